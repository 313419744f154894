use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    catalogue::Entry,
    flags::{Consent, Extent, OtherFields},
    parse,
};
use crate::{client::Client, output::Output};

#[derive(Subcommand)]
pub(super) enum TenantCommand {
    /// List tenants
    List(Extent),
    /// Create a tenant
    Add(Fields),
    /// Show a tenant
    Show(Named),
    /// Change some of a tenant's fields
    Edit(Fields),
    /// Delete a tenant with its endpoints, sources, messages and history
    Delete {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub(super) struct Named {
    /// The tenant's key
    #[arg(value_name = "KEY", value_parser = parse::key)]
    tenant: String,
}

#[derive(Args)]
pub(super) struct Fields {
    #[command(flatten)]
    named: Named,
    /// How long its messages are kept, such as 7d [default: the installation's]
    #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
    retention: Option<u32>,
    #[command(flatten)]
    others: OtherFields,
}

impl Fields {
    fn body(&self) -> Value {
        self.others.and(json!({"retention_seconds": self.retention}))
    }
}

impl TenantCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let entry = |named: &Named| Entry::tenant(client, &named.tenant);
        match self {
            Self::List(extent) => {
                let columns = ["key", "name", "retention_seconds", "created_at"];
                out.list(extent.of(client.get("/v1/tenants")), &columns).await
            }
            Self::Add(fields) => out.record(&entry(&fields.named).create(&fields.body()).await?),
            Self::Show(named) => out.record(&entry(&named).read().await?),
            Self::Edit(fields) => out.record(&entry(&fields.named).replace_with(&fields.body()).await?),
            Self::Delete { named, consent } => {
                consent.require(format_args!("delete the tenant {} with all its messages", named.tenant))?;
                entry(&named).delete(out).await
            }
        }
    }
}
