use anyhow::Result;
use clap::Args;
use hookyard_model::{Receipt, Timestamp, Version};
use hookyard_signature::Secret;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{flags::InTenant, parse, sample::Sample};
use crate::{
    client::Client,
    output::{Output, counted},
};

#[derive(Args, Serialize)]
pub(super) struct Send {
    /// The event's type, such as order.paid
    #[arg(value_name = "TYPE", required_unless_present = "source")]
    #[serde(rename = "type")]
    event_type: Option<String>,
    /// JSON, or @FILE, or - for standard input
    #[arg(allow_negative_numbers = true, required_unless_present = "source")]
    #[serde(skip)]
    payload: Option<String>,
    /// Post to this source instead, signed as its provider would; TYPE and PAYLOAD default to a sample
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    #[arg(conflicts_with_all = ["endpoint", "channels", "idempotency_key", "ordering_key", "deliver_at"])]
    #[serde(skip)]
    source: Option<String>,
    /// What to sign with, where the source has only references or public keys
    #[arg(long, requires = "source", allow_hyphen_values = true)]
    #[serde(skip)]
    secret: Option<Secret>,
    /// Send to this endpoint alone
    #[arg(long, value_name = "KEY")]
    endpoint: Option<String>,
    /// A channel that the message belongs to; may be repeated
    #[arg(long = "channel", value_name = "NAME")]
    channels: Vec<String>,
    /// What the event is about, for endpoints that have an order
    #[arg(long, value_name = "KEY")]
    ordering_key: Option<String>,
    /// How new it is among those of its ordering key: an integer or a time
    #[arg(long, requires = "ordering_key", allow_negative_numbers = true)]
    version: Option<Version>,
    /// Send it no sooner than this: how long from now, such as 2h, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = parse::future_moment)]
    deliver_at: Option<Timestamp>,
    /// Makes it safe to run the command again
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    tenant: InTenant,
}

#[derive(Serialize)]
struct Request<'a> {
    #[serde(flatten)]
    fields: &'a Send,
    payload: &'a RawValue,
}

impl Send {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        if let Some(source) = &self.source {
            let event_type = self.event_type.as_deref().unwrap_or("sample.created");
            let body = self.payload.as_deref().map(parse::payload).transpose()?;
            let sample = Sample { tenant: &self.tenant, source, event_type, body, secret: self.secret };
            return sample.send(client, out).await;
        }
        let payload = parse::json_payload(self.payload.as_deref().unwrap_or_default())?;
        let request = Request { fields: &self, payload: &payload };
        let receipt @ Receipt { id, duplicate, deliveries } =
            client.post(self.tenant.path("/messages")).json(&request).read().await?;
        let text = match (duplicate, deliveries) {
            (true, _) => format!("{id} was published before with this idempotency key"),
            (_, 0) => format!("{id} is stored, but no endpoint subscribes to it; try `hookyard listen`"),
            _ => format!("{id} is queued for {}", counted(deliveries.into(), "endpoint")),
        };
        out.either(&receipt, text)
    }
}
