//! Links into the console and the portal.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{
    flags::{Extent, InTenant, given},
    parse,
};
use crate::{client::Client, output::Output};

pub(super) async fn console(client: &Client, out: Output) -> Result<()> {
    let url = client.url.clone() + &client.post("/v1/console-links").record().await?.text("path");
    out.either(&json!({"url": url}), &url)
}

#[derive(Args)]
pub(super) struct PortalCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    tenant: InTenant,
}

#[derive(Subcommand)]
enum Action {
    /// Print a new link for the tenant's customer
    Link {
        /// Who it is for
        #[arg(long)]
        name: Option<String>,
        /// It shows, and changes nothing
        #[arg(long)]
        read_only: bool,
        /// How long it works [default: 24h]
        #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
        expires_in: Option<u32>,
    },
    /// List the links that still work
    List(Extent),
    /// End one link, or all of the tenant's
    Revoke {
        #[arg(required_unless_present = "all")]
        id: Option<hookyard_model::PassId>,
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

impl PortalCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let path = self.tenant.path("/portal-links");
        match self.action {
            Action::Link { name, read_only, expires_in } => {
                let request = given(json!({"name": name, "read_only": read_only, "expires_in_seconds": expires_in}));
                let link = client.post(path).json(&request).record().await?;
                out.either(&link, link.text("url"))
            }
            Action::List(extent) => {
                out.list(extent.of(client.get(path)), &["id", "name", "read_only", "expires_at"]).await
            }
            Action::Revoke { id, .. } => {
                let one = id.map_or_default(|id| format!("/{id}"));
                client.delete(path + &one).bytes().await?;
                out.either(&json!({"id": id, "revoked": true}), "Revoked.")
            }
        }
    }
}
