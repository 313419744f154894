mod fields;

use std::time::Duration;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

pub(super) use self::fields::Fields;
use self::fields::{Route, SecretFlags};
use super::{
    catalogue::Entry,
    flags::{Extent, InTenant, Period, given},
    job::Following,
    parse,
};
use crate::{
    client::{Client, Record},
    output::{Output, note},
};

pub(super) const COLUMNS: &[&str] =
    &["key", "status", "url", "pull", "processor", "source", "event_types", "name", "disabled_reason"];

/// Outlasts the longest timeout that an endpoint can have.
const TEST_TIMEOUT: Duration = Duration::from_secs(330);

#[derive(Args)]
pub(super) struct EndpointCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    tenant: InTenant,
}

#[derive(Args)]
struct Named {
    /// The endpoint's key
    #[arg(value_name = "KEY", value_parser = parse::key)]
    endpoint: String,
}

#[derive(Args)]
struct Described {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    route: Route,
}

#[derive(Subcommand)]
enum Action {
    /// List a tenant's endpoints
    List {
        #[arg(long, value_parser = ["active", "paused", "disabled"])]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Create an endpoint
    #[command(group = ArgGroup::new("destination").required(true))]
    #[command(override_usage = "hookyard endpoint add [OPTIONS] <KEY> <URL|--pull|--processor <NAME>>")]
    Add(Described),
    /// Show an endpoint
    Show(Named),
    /// Change some of an endpoint's fields
    Edit(Described),
    /// Delete an endpoint. What is unfinished is cancelled, and its history stays
    Delete(Named),
    /// Queue new messages, and send none
    Pause(Named),
    /// Send again, after a pause or after it was disabled
    #[command(alias = "resume")]
    Enable(Named),
    /// Take no new messages, and send none
    Disable(Named),
    /// Print the secret that it signs with
    Secret(Named),
    /// Give it a new secret, and print that
    RotateSecret {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        secret: SecretFlags,
        /// How long the old one goes on signing [default: 24h]
        #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
        overlap: Option<u32>,
    },
    /// Make one attempt now and store nothing; exit 1 if it fails
    Test {
        #[command(flatten)]
        named: Named,
        /// The event's type [default: a sample]
        #[arg(value_name = "TYPE")]
        event_type: Option<String>,
        /// JSON, or @FILE, or - for standard input
        payload: Option<String>,
    },
    /// List the ordering keys whose first delivery is failing
    Blocked {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        extent: Extent,
    },
    /// Let a blocked ordering key go on, and leave what blocked it as a dead letter
    Release {
        #[command(flatten)]
        named: Named,
        /// Left out for the messages that have none
        ordering_key: Option<String>,
    },
    /// Send it what failed, or what it missed
    #[command(group = ArgGroup::new("what").required(true))]
    Replay {
        #[command(flatten)]
        named: Named,
        /// Its dead letters
        #[arg(long, group = "what")]
        failed: bool,
        /// Messages that it subscribes to and never got, from when it was made unless --since says otherwise
        #[arg(long, group = "what")]
        missed: bool,
        #[command(flatten)]
        period: Period,
        #[command(flatten)]
        following: Following,
    },
}

impl EndpointCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let entry = |named: &Named| Entry::within(client, &self.tenant, "endpoint", &named.endpoint);
        let under = |named: &Named, rest: &str| entry(named).path + rest;
        let set_status = async |named: Named, status: &str| {
            let endpoint = entry(&named).edit(&json!({"status": status})).await?;
            out.either(&endpoint, format_args!("The endpoint {} is {status}.", named.endpoint))
        };
        match self.action {
            Action::List { status, extent } => {
                let list = client.get(self.tenant.path("/endpoints")).query(json!({"status": status}));
                out.list(extent.of(list), COLUMNS).await
            }
            Action::Add(Described { named, route }) => out.record(&entry(&named).create(&route.body()).await?),
            Action::Show(named) => out.record(&entry(&named).read().await?),
            Action::Edit(Described { named, route }) => out.record(&entry(&named).edit(&route.body()).await?),
            Action::Delete(named) => entry(&named).delete(out).await,
            Action::Pause(named) => set_status(named, "paused").await,
            Action::Enable(named) => set_status(named, "active").await,
            Action::Disable(named) => set_status(named, "disabled").await,
            Action::Secret(named) => print_secret(client.get(under(&named, "/secret")).record().await?, out),
            Action::RotateSecret { named, secret, overlap } => {
                let rotation = given(secret.and(json!({"overlap_seconds": overlap})));
                print_secret(client.post(under(&named, "/secret/rotate")).json(&rotation).record().await?, out)
            }
            Action::Test { named, event_type, payload } => {
                let mut event = Record::default();
                if let Some(event_type) = event_type {
                    event = event.with("type", event_type);
                }
                if let Some(payload) = payload {
                    event = event.with("payload", parse::json_payload(&payload)?);
                }
                print_test(client.post(under(&named, "/test")).json(&event).timeout(TEST_TIMEOUT).record().await?, out)
            }
            Action::Blocked { named, extent } => {
                let columns =
                    ["ordering_key", "held_count", "id", "status", "attempt_count", "next_attempt_at", "last_error"];
                out.list(extent.of(client.get(under(&named, "/blocked"))), &columns).await
            }
            Action::Release { named, ordering_key } => {
                let request = json!({"ordering_key": ordering_key});
                let left = client.post(under(&named, "/release")).json(&request).record().await?;
                out.either(&left, format_args!("The key goes on, and {} is a dead letter.", left.text("id")))
            }
            Action::Replay { named, failed, period: Period { since, until }, following, .. } => {
                let request = json!({"what": if failed { "failed" } else { "missed" }, "since": since, "until": until});
                following.start(client, &under(&named, "/replay"), request, out).await
            }
        }
    }
}

/// The secret alone is the output, so that `$(…)` can take it.
fn print_secret(revealed: Record, out: Output) -> Result<()> {
    let remarks = [
        ("secret_ref", "The secret itself is never shown. The server reads it from"),
        ("public_key", "The receiver verifies with the public key"),
        ("overlap_ends_at", "An earlier secret goes on signing until"),
    ];
    out.either(&revealed, revealed.text("secret") + &revealed.text("secret_ref"))?;
    for (field, remark) in remarks {
        if out == Output::Text
            && let Some(value) = revealed.get::<String>(field)
        {
            note(format_args!("{remark} {value}"));
        }
    }
    Ok(())
}

fn print_test(attempt: Record, out: Output) -> Result<()> {
    out.record(&attempt)?;
    if !attempt.is("delivered") {
        bail!("the test was not delivered: {}", attempt.text("error"));
    }
    Ok(())
}
