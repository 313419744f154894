//! An operator's hand on one message: `payload`, `erase`, `cancel` and `ignore`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::{
    find::{Kind, Lookup},
    flags::Consent,
    job,
};
use crate::{
    Usage,
    client::{Client, Record},
    output::{Output, print_exactly},
};

pub(super) async fn payload(lookup: Lookup, client: &Client) -> Result<()> {
    let message = lookup.one(client).await?.message()?;
    print_exactly(&client.get(message.path() + "/payload").bytes().await?)?;
    if std::io::stdout().is_terminal() { print_exactly(b"\n") } else { Ok(()) }
}

#[derive(Args)]
pub(super) struct Erase {
    #[command(flatten)]
    lookup: Lookup,
    #[command(flatten)]
    consent: Consent,
}

impl Erase {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let message = self.lookup.one(client).await?.message()?;
        let id = &message.id;
        self.consent.require(format_args!("erase the payload of {id}, and cancel its unfinished deliveries"))?;
        client.delete(message.path() + "/payload").bytes().await?;
        let erased = json!({"id": id, "erased": true});
        out.either(&erased, format_args!("Erased the payload, headers and responses of {id}."))
    }
}

#[derive(Args)]
pub(super) struct Ignore {
    #[command(flatten)]
    lookup: Lookup,
    /// Why, for whoever finds the message later
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Ignore {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let found = self.lookup.one(client).await?;
        let message = found.message()?;
        // Ignoring reaches every delivery of the message, which the id of one does not ask for.
        let mend = format!("a whole message is ignored, not one delivery; give {}, or use `cancel`", message.id);
        ensure!(found.kind == Kind::Message, Usage(mend));
        let ignored = client.post(message.path() + "/ignore").json(&json!({"reason": self.reason})).record().await?;
        out.either(&ignored, format_args!("{} is ignored for good.", message.id))
    }
}

pub(super) async fn cancel(lookup: Lookup, client: &Client, out: Output) -> Result<()> {
    let found = lookup.one(client).await?;
    let targets = match found.kind {
        Kind::Job => return job::cancel(client, &found.id, out).await,
        Kind::Delivery => vec![found.clone()],
        _ => {
            let message = client.get(found.message()?.path()).without_payloads().record().await?;
            let unfinished = message.records("deliveries").into_iter().filter(|delivery| !delivery.is_finished());
            unfinished.map(|delivery| found.delivery(delivery.text("id"))).collect()
        }
    };
    ensure!(!targets.is_empty(), "{} has no unfinished delivery; `hookyard ignore` sets dead letters aside", found.id);
    let mut cancelled = Vec::new();
    for delivery in targets {
        cancelled.push(client.post(delivery.path() + "/cancel").record().await?);
    }
    let line = |delivery: &Record| format!("Cancelled {} to {}.", delivery.text("id"), delivery.text("endpoint"));
    out.either(&cancelled, cancelled.iter().map(line).collect::<Vec<_>>().join("\n"))
}
