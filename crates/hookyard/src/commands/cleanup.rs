use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{flags::Consent, job::Following, parse};
use crate::{
    client::Client,
    output::{Output, span},
};

#[derive(Args)]
pub(super) struct Cleanup {
    /// Only in this tenant [default: in all]
    #[arg(long, value_parser = parse::key)]
    tenant: Option<String>,
    /// Remove what is older than this, such as 7d [default: each tenant's retention]
    #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
    older_than: Option<u32>,
    /// Count what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    following: Following,
}

impl Cleanup {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        if let Some(seconds) = self.older_than.filter(|_| !self.dry_run) {
            let age = span(Duration::from_secs(seconds.into()));
            let whose = self.tenant.as_deref().unwrap_or("every tenant");
            self.consent.require(format_args!("remove the finished messages of {whose} that are older than {age}"))?;
        }
        let request = json!({"tenant": self.tenant, "older_than_seconds": self.older_than, "dry_run": self.dry_run});
        self.following.start(client, "/v1/cleanup", request, out).await
    }
}
