use anyhow::{Result, ensure};
use base64::prelude::*;
use clap::Subcommand;
use serde_json::{json, value::RawValue};

use super::{
    flags::{Consent, Extent, Period},
    history::DeliveryFilter,
    job::Following,
};
use crate::{
    Usage,
    client::{Client, Record},
    output::{Output, export},
};

const FAILED: Option<&str> = Some("failed");

#[derive(Subcommand)]
pub(super) enum DeadLettersCommand {
    /// List deliveries that have failed for good
    List {
        #[command(flatten)]
        filter: DeliveryFilter,
        #[command(flatten)]
        extent: Extent,
    },
    /// Print them with their payloads, as JSON lines
    Export(DeliveryFilter),
    /// Queue them again
    Replay {
        #[command(flatten)]
        filter: DeliveryFilter,
        #[command(flatten)]
        following: Following,
    },
    /// Give up on them: they become cancelled
    Purge {
        #[command(flatten)]
        filter: DeliveryFilter,
        #[command(flatten)]
        consent: Consent,
        #[command(flatten)]
        following: Following,
    },
}

impl DeadLettersCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        match self {
            Self::List { filter, extent } => filter.print(client, FAILED, extent, out).await,
            Self::Export(filter) => {
                let list = filter.list(client, FAILED).query(json!({"payloads": true}));
                export(list.pages(None), "dead letter", on_one_line).await
            }
            Self::Replay { filter, following } => {
                let mend = "an endpoint is replayed in one tenant; give --tenant in place of --all-tenants";
                ensure!(filter.endpoint.is_none() || filter.reach.tenant().is_some(), Usage(mend.into()));
                let of_endpoint = filter.endpoint.map_or_default(|key| format!("/endpoints/{key}"));
                let Period { since, until } = filter.period;
                let request = json!({"what": "failed", "since": since, "until": until});
                following.start(client, &filter.reach.path(&format!("{of_endpoint}/replay")), request, out).await
            }
            Self::Purge { filter, consent, following } => {
                let (endpoint, tenant) = (filter.endpoint.as_deref(), filter.reach.tenant());
                let Period { since, until } = filter.period;
                let which = [
                    endpoint.map(|key| format!(" of the endpoint {key}")),
                    Some(tenant.map_or(" in every tenant".into(), |key| format!(" in the tenant {key}"))),
                    since.map(|time| format!(" since {time}")),
                    until.map(|time| format!(" until {time}")),
                ];
                let which: String = which.into_iter().flatten().collect();
                consent.require(format_args!("cancel the dead letters{which}"))?;
                let request = json!({"tenant": tenant, "endpoint": endpoint, "since": since, "until": until});
                following.start(client, "/v1/purge", request, out).await
            }
        }
    }
}

/// A payload's line breaks, which in JSON are only white space, become spaces. Its bytes are then added in base64.
fn on_one_line(letter: Record) -> Record {
    const BREAKS: [char; 2] = ['\n', '\r'];
    let Some(payload) = letter.raw("payload").filter(|payload| payload.contains(BREAKS)) else { return letter };
    let flat = RawValue::from_string(payload.replace(BREAKS, " ")).ok();
    let exact = letter.get::<String>("payload_base64");
    let exact = exact.unwrap_or_else(|| BASE64_STANDARD.encode(payload));
    letter.with("payload", flat).with("payload_base64", exact)
}
