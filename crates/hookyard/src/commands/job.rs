//! Long work, which the server does in the background and a command can watch.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    flags::{Extent, given},
    parse,
    poll::Poll,
};
use crate::{
    client::{Client, Record},
    output::{Output, counted, note, progress},
};

#[derive(Subcommand)]
pub(super) enum JobCommand {
    /// List jobs
    List {
        #[arg(long, value_parser = ["running", "done", "cancelled"])]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Show a job
    Show(Named),
    /// Watch a job until it ends; exit 1 if it is cancelled
    Wait(Named),
    /// Stop a job. What it has done stays done
    Cancel(Named),
}

#[derive(Args)]
pub(super) struct Named {
    /// As in `job list`
    #[arg(value_parser = parse::key)]
    id: String,
}

impl JobCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        match self {
            Self::List { status, extent } => {
                let columns = [
                    "id",
                    "kind",
                    "status",
                    "tenant",
                    "endpoint",
                    "dry_run",
                    "examined",
                    "total",
                    "changed",
                    "actor",
                    "created_at",
                ];
                out.list(extent.of(client.get("/v1/jobs").query(json!({"status": status}))), &columns).await
            }
            Self::Show(Named { id }) => out.record(&client.get(path(&id)).record().await?),
            Self::Wait(Named { id }) => wait(client, client.get(path(&id)).record().await?, out).await,
            Self::Cancel(Named { id }) => cancel(client, &id, out).await,
        }
    }
}

pub(super) fn path(id: &str) -> String {
    format!("/v1/jobs/{id}")
}

pub(super) async fn cancel(client: &Client, id: &str, out: Output) -> Result<()> {
    let job = client.post(path(id) + "/cancel").record().await?;
    out.either(&job, format_args!("{id} is {}. {}", job.text("status"), summary(&job)))
}

#[derive(Args)]
pub(super) struct Following {
    /// Print the job's id and return; `job wait` watches it
    #[arg(long)]
    no_wait: bool,
}

impl Following {
    pub(super) async fn start(&self, client: &Client, route: &str, request: Value, out: Output) -> Result<()> {
        let job = client.post(route).json(&given(request)).record().await?;
        if self.no_wait {
            return out.either(&job, job.text("id"));
        }
        note(format_args!("Started {0}. It goes on after Ctrl-C; `hookyard job cancel {0}` stops it.", job.text("id")));
        wait(client, job, out).await
    }
}

async fn wait(client: &Client, mut job: Record, out: Output) -> Result<()> {
    let id = job.text("id");
    let bar = progress::counter();
    let mut poll = Poll::new();
    while job.text("status") == "running" {
        if let Some(total) = job.get("total") {
            progress::set_total(&bar, total);
        }
        bar.set_position(job.count("examined"));
        bar.set_message(summary(&job));
        poll.rest().await;
        job = client.get(path(&id)).patiently().record().await?;
    }
    bar.finish_and_clear();
    out.either(&job, summary(&job))?;
    ensure!(job.text("status") == "done", "{id} was {}", job.text("status"));
    Ok(())
}

fn summary(job: &Record) -> String {
    let (verb, noun) = match job.text("kind").as_str() {
        "cleanup" if job.is("dry_run") => ("Would remove", "message"),
        "cleanup" => ("Removed", "message"),
        "purge" => ("Purged", "dead letter"),
        _ => ("Queued", "delivery"),
    };
    let mut text = format!("{verb} {}", counted(job.count("changed"), noun));
    if let skipped @ 1.. = job.count("skipped") {
        text += &format!(", and skipped {skipped}");
    }
    if let skipped @ 1.. = job.count("endpoints_skipped") {
        text += &format!(". Passed over {} (disabled or deleted)", counted(skipped, "endpoint"));
    }
    text + "."
}
