//! New messages as they come, and how their deliveries go.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use clap::Args;
use hookyard_model::{MessageId, MessageStatus, Timestamp};
use reqwest::{Method, StatusCode, header::DATE};
use serde_json::json;
use tokio::signal::unix::SignalKind;

use super::{flags::InTenant, parse};
use crate::{
    client::{Client, Record, unless},
    output::{Output, joined, note},
    signals,
};

const POLL: Duration = Duration::from_millis(500);

/// A message commits a little after its id is made, so each look goes this far back into the last one.
const OVERLAP_MILLIS: i64 = 5000;

// No one can read faster than these allow, and they bound both the memory here and the load on the server.
const MOST_NEW: usize = 1000;
const MOST_WATCHED: usize = 1000;
const MOST_CHECKED: usize = 100;

#[derive(Args)]
pub(super) struct Tail {
    /// Only this exact type
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// Only what this source receives
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    source: Option<String>,
    /// Only deliveries to this endpoint
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    endpoint: Option<String>,
    /// Only failed attempts and refused requests
    #[arg(long)]
    failures: bool,
    /// Begin in the past: how long ago, such as 5m, or RFC 3339 [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse::past_moment)]
    since: Option<Timestamp>,
    #[command(flatten)]
    tenant: InTenant,
}

/// A message with an unfinished delivery.
struct Watched {
    id: MessageId,
    /// What was last printed of each delivery.
    told: HashMap<String, String>,
}

impl Tail {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let stop = signals::any_of(&[SignalKind::interrupt(), SignalKind::terminate()])?;
        tokio::select! {
            failed = self.follow(client, out) => failed,
            () = stop => Ok(()),
        }
    }

    async fn follow(&self, client: &Client, out: Output) -> Result<()> {
        client.get(self.tenant.path("")).bytes().await?;
        let lead = clock_lead(client).await?;
        let window = || Timestamp::from_millis(Timestamp::now().millis() + lead - OVERLAP_MILLIS);
        let (mut seen, mut watched) = (BTreeSet::new(), VecDeque::new());
        let mut since = self.since.unwrap_or_else(window);
        if self.since.is_none() {
            self.unseen(client, since, &mut seen).await?;
        }
        note(format_args!("Watching the tenant {}. Ctrl-C ends it.", self.tenant.tenant));
        loop {
            let next_since = window().max(since);
            let mut fresh = VecDeque::new();
            for (id, message) in self.unseen(client, since, &mut seen).await? {
                self.print_message(&message, out)?;
                if message.count("delivery_count") > 0 {
                    fresh.push_back(Watched { id, told: HashMap::new() });
                }
            }
            since = next_since;
            seen = seen.split_off(&MessageId::first_at(since));

            // New messages go first, and the rest take turns.
            fresh.append(&mut watched);
            watched = fresh;
            if watched.len() > MOST_WATCHED {
                note(format_args!("Too many are unfinished; no longer watching {}.", watched.len() - MOST_WATCHED));
                watched.truncate(MOST_WATCHED);
            }
            for mut message in watched.drain(..watched.len().min(MOST_CHECKED)).collect::<Vec<_>>() {
                if self.print_deliveries(client, &mut message, out).await? {
                    watched.push_back(message);
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Oldest first.
    async fn unseen(
        &self,
        client: &Client,
        since: Timestamp,
        seen: &mut BTreeSet<MessageId>,
    ) -> Result<Vec<(MessageId, Record)>> {
        let mut unseen = Vec::new();
        for list in if self.source.is_some() { &["/inbox"][..] } else { &["/messages", "/inbox"] } {
            let filter = json!({"since": since, "type": self.event_type, "source": self.source});
            let mut pages = client.get(self.tenant.path(list)).query(filter).patiently().pages(Some(MOST_NEW));
            let page = pages.collect().await?;
            let (count, before) = (page.len(), unseen.len());
            let with_ids = page.into_iter().filter_map(|message| Some((message.get("id")?, message)));
            unseen.extend(with_ids.filter(|(id, _)| seen.insert(*id)));
            if pages.has_more() && unseen.len() - before == count {
                note("Messages come faster than they can be shown, and some are left out. Narrow it with --type.");
            }
        }
        unseen.sort_by_key(|(id, _)| *id);
        Ok(unseen)
    }

    fn print_message(&self, message: &Record, out: Output) -> Result<()> {
        let is_refusal = message.get("status").is_some_and(MessageStatus::is_refusal);
        if self.endpoint.is_some() || (self.failures && !is_refusal) {
            return Ok(());
        }
        let verb = if message.text("source").is_empty() { "published" } else { "received" };
        // Where there are deliveries, their own lines say how it stands.
        let status = if message.count("delivery_count") == 0 { "status" } else { "" };
        let message = message.clone().with("event", verb);
        out.event(&message, joined(&message, &["created_at", "id", "event", "source", "type", status, "reason"]))
    }

    /// Prints what has changed, and returns whether there is more to come.
    async fn print_deliveries(&self, client: &Client, message: &mut Watched, out: Output) -> Result<bool> {
        let read = client.get(self.tenant.path(format_args!("/messages/{}", message.id)));
        let read = unless(StatusCode::NOT_FOUND, read.without_payloads().patiently().record().await)?;
        let mut deliveries = read.unwrap_or_default().records("deliveries");
        deliveries.retain(|delivery| self.endpoint.as_ref().is_none_or(|key| *key == delivery.text("endpoint")));
        for delivery in &deliveries {
            let status = delivery.text("status");
            let state = joined(delivery, &["status", "attempt_count"]);
            let is_wanted = match status.as_str() {
                "failed" | "retry_scheduled" => true,
                _ => delivery.is_finished() && !self.failures,
            };
            if is_wanted && message.told.insert(delivery.text("id"), state.clone()) != Some(state) {
                let at = delivery.get("finished_at").unwrap_or_else(Timestamp::now);
                let facts = joined(delivery, &["id", "status", "endpoint", "type", "last_http_status", "last_error"]);
                out.event(&delivery.clone().with("event", "delivery"), format_args!("{at}  {facts}"))?;
            }
        }
        Ok(!deliveries.iter().all(Record::is_finished))
    }
}

/// How many milliseconds the server's clock is ahead of ours, to within a second.
async fn clock_lead(client: &Client) -> Result<i64> {
    let response = client.send(client.anonymous(Method::GET, "/healthz")).await?;
    let date = response.headers().get(DATE).and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
    let unix = date.unwrap_or_else(SystemTime::now).duration_since(SystemTime::UNIX_EPOCH);
    Ok(unix.context("the server's clock is before 1970")?.as_millis() as i64 - Timestamp::now().millis())
}
