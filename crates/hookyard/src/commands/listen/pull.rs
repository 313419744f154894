//! A consumer that claims one delivery at a time, and settles it by what became of it here.

use anyhow::{Context, Result};
use reqwest::StatusCode;
use serde_json::json;

use super::{
    forward::{self, Forwarder},
    heard::Heard,
};
use crate::{
    client::{Client, Record, unless},
    commands::flags::InTenant,
    output::{Output, note},
};

/// Shorter than the time after which proxies tend to drop an idle request.
const WAIT_SECONDS: u32 = 25;

pub(super) struct Consumer<'a> {
    pub(super) client: &'a Client,
    pub(super) tenant: &'a InTenant,
    pub(super) forwarder: Option<Forwarder>,
    pub(super) out: Output,
}

impl Consumer<'_> {
    pub(super) async fn claim_from(&self, endpoint: &str) -> Result<()> {
        let lease = forward::TIMEOUT.as_secs() * 2;
        let request = json!({"wait_seconds": WAIT_SECONDS, "lease_seconds": lease, "consumer": "hookyard listen"});
        loop {
            for claimed in self.client.post(format_args!("{endpoint}/claim")).json(&request).patiently().data().await? {
                self.handle(&claimed).await?;
            }
        }
    }

    async fn handle(&self, claimed: &Record) -> Result<()> {
        let body = claimed.payload().context("the claim came with no payload")?;
        let result = match &self.forwarder {
            Some(forwarder) => forwarder.send(claimed, body.clone()).await.map(|status| format!("forwarded: {status}")),
            None => Ok("claimed".into()),
        };
        let (verb, mut settlement, text) = match result {
            Ok(text) => ("ack", json!({}), text),
            Err(why) => ("nack", json!({"error": format!("{why:#}")}), format!("failed: {why:#}")),
        };
        Heard { event_type: &claimed.text("type"), id: &claimed.text("message_id"), body: &body }
            .print(&text, self.out)?;

        settlement["lease"] = json!(claimed.text("lease"));
        let settle = self.client.post(self.tenant.path(format_args!("/deliveries/{}/{verb}", claimed.text("id"))));
        if unless(StatusCode::CONFLICT, settle.json(&settlement).patiently().bytes().await)?.is_none() {
            note("Its lease was lost, so it may come again.");
        }
        Ok(())
    }
}
