//! Alerts are ordinary webhooks, which the server publishes in a tenant of their own.

use anyhow::{Result, ensure};
use clap::Subcommand;
use hookyard_model::Target;
use serde_json::json;

use super::{
    catalogue::Entry,
    endpoint::{self, Fields},
    flags::{Extent, InTenant},
    parse,
};
use crate::{
    client::Client,
    output::{Output, note},
};

const TENANT: &str = "hookyard.alerts";

#[derive(Subcommand)]
pub(super) enum AlertsCommand {
    /// Send alerts to a URL: a failing or disabled endpoint, dead letters, a backlog, a source that rejects
    Add {
        /// Where to post them
        #[arg(value_name = "URL", value_parser = parse::target)]
        target: Target,
        /// A key for the new endpoint
        #[arg(long, value_name = "KEY", default_value = "alerts", value_parser = parse::key)]
        endpoint: String,
        #[command(flatten)]
        fields: Box<Fields>,
    },
    /// List the endpoints that get alerts
    List(Extent),
}

impl AlertsCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let tenant = InTenant { tenant: TENANT.into() };
        let has_tenant = client.has(&tenant.path("")).await?;
        match self {
            Self::Add { target, endpoint, fields } => {
                if !has_tenant {
                    client.put(tenant.path("")).json(&json!({"name": "Alerts"})).record().await?;
                }
                let entry = Entry::within(client, &tenant, "endpoint", &endpoint);
                let mend = format!("the endpoint `{endpoint}` of {TENANT} exists; give another key with --endpoint");
                ensure!(!client.has(&entry.path).await?, mend);
                out.record(&client.put(&entry.path).json(&fields.and(json!({"url": target}))).record().await?)?;
                note(format_args!("\nTo try it: hookyard endpoint test {endpoint} --tenant {TENANT}"));
                Ok(())
            }
            Self::List(extent) if has_tenant => {
                out.list(extent.of(client.get(tenant.path("/endpoints"))), endpoint::COLUMNS).await
            }
            Self::List(_) => out.either(&json!([]), "No one gets alerts. Add a URL with `hookyard alerts add`."),
        }
    }
}
