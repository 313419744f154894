//! Sends one message or delivery again, and says how that went.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::{
    find::{Found, Kind, Lookup},
    flags::tenant_path,
    parse,
    poll::Poll,
};
use crate::{
    client::{Client, Record},
    output::{Output, counted, joined},
};

/// For the delivery's turn to come, on top of the attempt itself.
const QUEUE_WAIT: Duration = Duration::from_secs(30);

/// A consumer that is running claims at once, and there may be none.
const CONSUMER_WAIT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub(super) struct Replay {
    #[command(flatten)]
    lookup: Lookup,
    /// Even if it has arrived before
    #[arg(long)]
    force: bool,
    /// How long to wait for the attempt [default: the endpoint's timeout and 30s; 10s for a pull endpoint]
    #[arg(long, value_name = "TIME", value_parser = parse::duration)]
    wait: Option<Duration>,
    /// Return once it is queued
    #[arg(long, conflicts_with = "wait")]
    no_wait: bool,
}

impl Replay {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let found = self.lookup.one(client).await?;
        let queued = self.queue(client, &found).await?;
        if self.no_wait {
            return out.either(&queued, format_args!("Queued {}.", counted(queued.len() as u64, "delivery")));
        }
        let began = Instant::now();
        let mut results = Vec::new();
        let mut lines = Vec::new();
        let mut failures = 0;
        for delivery in queued {
            let (patience, why_none) = self.patience(client, &delivery).await;
            let path = found.delivery(delivery.text("id")).path();
            let attempt = first_attempt(client, &path, began + patience).await?;
            failures += u64::from(attempt.as_ref().is_none_or(|attempt| attempt.text("outcome") != "delivered"));
            let result = attempt.as_ref().map_or_else(
                || format!("queued, and not yet attempted: {why_none}"),
                |attempt| joined(attempt, &["outcome", "http_status", "error"]),
            );
            lines.push(format!("{}  {result}", joined(&delivery, &["id", "endpoint"])));
            results.push(client.get(path).without_payloads().record().await?.with("attempt", attempt));
        }
        out.either(&results, lines.join("\n"))?;
        ensure!(failures == 0, "{} did not arrive; see `hookyard show {}`", counted(failures, "delivery"), found.id);
        Ok(())
    }

    /// Returns the deliveries that were queued.
    async fn queue(&self, client: &Client, found: &Found) -> Result<Vec<Record>> {
        let replay = client.post(found.path() + "/replay").json(&json!({"force": self.force}));
        if found.kind == Kind::Delivery {
            return Ok(vec![replay.record().await?]);
        }
        // A quick one may have ended again by the time that the server answers, but not at the same moment.
        let ending = |delivery: &Record| (delivery.text("id"), delivery.text("finished_at"));
        let before = client.get(found.message()?.path()).without_payloads().record().await?;
        let before: HashSet<_> = before.records("deliveries").iter().map(ending).collect();
        let mut after = replay.record().await?.records("deliveries");
        after.retain(|delivery| !before.contains(&ending(delivery)));
        Ok(after)
    }

    /// How long to wait for an attempt, and what it means if none comes.
    async fn patience(&self, client: &Client, delivery: &Record) -> (Duration, &'static str) {
        let path = tenant_path(&delivery.text("tenant"), format_args!("/endpoints/{}", delivery.text("endpoint")));
        // The replay stands even where the endpoint cannot be read.
        let endpoint = client.get(path).record().await.unwrap_or_default();
        let (usual, why_none) = if endpoint.text("status") == "paused" {
            (Duration::ZERO, "its endpoint is paused")
        } else if endpoint.is("pull") {
            (CONSUMER_WAIT, "no consumer has answered")
        } else {
            (Duration::from_secs(endpoint.count("timeout_seconds")) + QUEUE_WAIT, "its turn has not come")
        };
        (self.wait.unwrap_or(usual), why_none)
    }
}

/// The first attempt since the latest replay, or the cancel that came before it.
async fn first_attempt(client: &Client, delivery: &str, deadline: Instant) -> Result<Option<Record>> {
    let counts = |entry: &Record| {
        !entry.is("late") && (entry.get::<u32>("number").is_some() || entry.text("outcome") == "cancelled")
    };
    let mut poll = Poll::new();
    loop {
        let newest_first = client.get(format_args!("{delivery}/attempts")).without_payloads().data().await?;
        let since_replay = newest_first.into_iter().take_while(|entry| entry.text("outcome") != "replayed");
        match since_replay.filter(counts).last() {
            None if Instant::now() < deadline => poll.rest().await,
            first => return Ok(first),
        }
    }
}
