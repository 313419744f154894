//! Copies what is set up in a Svix server.
//!
//! Each thing is saved by itself and under its own id, so a run can be repeated.

mod catalogue;
mod endpoints;
mod report;
mod svix;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hookyard_signature::Secret;

use self::{report::Report, svix::Svix};
use crate::{
    client::Client,
    output::{Output, counted, progress},
};

#[derive(Subcommand)]
pub(super) enum ImportCommand {
    /// Copy applications, event types and endpoints from a running Svix server; exit 1 if any had to be left out
    Svix(FromSvix),
}

#[derive(Args)]
pub(super) struct FromSvix {
    /// The Svix server, such as http://localhost:8071
    #[arg(value_name = "URL", value_parser = svix::address)]
    server: String,
    /// A token of its organisation
    #[arg(long, env = "SVIX_AUTH_TOKEN", hide_env_values = true)]
    token: String,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

struct Import<'a> {
    svix: Svix,
    client: &'a Client,
    dry_run: bool,
    report: Report,
}

impl ImportCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let Self::Svix(FromSvix { server, token, dry_run }) = self;
        let svix = Svix::new(server, Secret::new(&token))?;
        let mut import = Import { svix, client, dry_run, report: Report::default() };
        let copied = import.everything().await;
        // What was done before a failure is still worth knowing.
        if copied.is_ok() || !import.report.is_empty() {
            out.either(&import.report, import.report.text(dry_run))?;
        }
        copied?;
        let left_out = import.report.left_out();
        ensure!(left_out == 0, "{} cannot be imported", counted(left_out, "item"));
        Ok(())
    }
}

impl Import<'_> {
    async fn everything(&mut self) -> Result<()> {
        for event_type in self.svix.list("/event-type", "include_archived=true&with_content=true").await? {
            self.event_type(event_type).await?;
        }
        let bar = progress::counter();
        for application in self.svix.list("/app", "order=ascending").await? {
            self.application(application).await?;
            bar.inc(1);
        }
        bar.finish_and_clear();
        Ok(())
    }
}
