use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{
    flags::{Extent, Period},
    parse,
};
use crate::{
    client::Client,
    output::{Output, export},
};

#[derive(Subcommand)]
pub(super) enum AuditCommand {
    /// List who changed, replayed or read what
    List {
        #[command(flatten)]
        filter: AuditFilter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Print every entry that matches, as JSON lines
    Export(AuditFilter),
}

#[derive(Args, Serialize)]
pub(super) struct AuditFilter {
    /// Only in this tenant [default: in all]
    #[arg(long, value_parser = parse::key)]
    tenant: Option<String>,
    /// Only by this actor, as the list names it
    #[arg(long)]
    actor: Option<String>,
    /// Only this action, such as endpoint.update or payload.read
    #[arg(long)]
    action: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    period: Period,
}

impl AuditCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let list = |filter: AuditFilter| client.get("/v1/audit").query(json!(filter));
        match self {
            Self::List { filter, extent } => {
                out.list(extent.of(list(filter)), &["at", "actor", "action", "tenant", "subject", "detail"]).await
            }
            Self::Export(filter) => export(list(filter).pages(None), "entry", |entry| entry).await,
        }
    }
}
