//! The whole story of one message or delivery.

use anyhow::Result;
use clap::Args;

use super::find::{Found, Kind, Lookup};
use crate::{
    client::{Client, Record},
    output::{Output, fields, indented, print, table},
};

/// Enough to recognise a payload by.
const PAYLOAD_BYTES: usize = 2048;

const ATTEMPT_COLUMNS: &[&str] =
    &["number", "started_at", "outcome", "late", "http_status", "duration_ms", "actor", "error", "response"];

#[derive(Args)]
pub(super) struct Show {
    #[command(flatten)]
    lookup: Lookup,
    /// Leave out the payload, the headers and the responses, each read of which goes into the audit log
    #[arg(long)]
    no_payloads: bool,
}

impl Show {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        for (index, found) in self.lookup.all(client).await?.iter().enumerate() {
            if index > 0 && out == Output::Text {
                print("")?;
            }
            match found.kind {
                Kind::Job | Kind::Key => out.record(&client.get(found.path()).record().await?)?,
                Kind::Message | Kind::Delivery => self.tell(client, found, out).await?,
            }
        }
        Ok(())
    }

    /// A delivery's story is its message's, without the other deliveries.
    async fn tell(&self, client: &Client, found: &Found, out: Output) -> Result<()> {
        let read = |path: String| if self.no_payloads { client.get(path).without_payloads() } else { client.get(path) };
        let message = read(found.message()?.path()).record().await?;
        let mut deliveries = Vec::new();
        for delivery in message.records("deliveries") {
            if found.kind == Kind::Message || delivery.text("id") == found.id {
                let path = found.delivery(delivery.text("id")).path() + "/attempts";
                let mut attempts = read(path).pages(None).collect().await?;
                attempts.reverse();
                deliveries.push(delivery.with("attempts", attempts));
            }
        }
        let story = message.with("tenant", found.tenant()).with("deliveries", deliveries);
        out.either(&story, as_text(&story))
    }
}

fn as_text(story: &Record) -> String {
    let facts = story.clone().without(&["id", "headers", "payload", "payload_base64", "deliveries"]);
    let mut parts = vec![section(&format!("Message {}", story.text("id")), &fields(&facts))];
    parts.extend(story.get("headers").map(|headers| section("Headers", &fields(&headers))));
    parts.extend(story.payload().map(|payload| section("Payload", &preview(&payload, &story.text("id")))));
    parts.extend(story.records("deliveries").into_iter().map(delivery));
    parts.join("\n\n")
}

fn delivery(delivery: Record) -> String {
    let title = format!("Delivery {} to {}", delivery.text("id"), delivery.text("endpoint"));
    let history = match &delivery.records("attempts")[..] {
        [] => "There has been no attempt.".into(),
        attempts => table(attempts, ATTEMPT_COLUMNS),
    };
    let told = ["id", "endpoint", "tenant", "message_id", "type", "created_at", "attempts"];
    section(&title, &format!("{}\n\n{history}", fields(&delivery.without(&told))))
}

fn section(title: &str, body: &str) -> String {
    format!("{title}\n{}", indented(body))
}

fn preview(payload: &[u8], id: &str) -> String {
    let start = String::from_utf8_lossy(&payload[..payload.len().min(PAYLOAD_BYTES)]);
    match payload.len() {
        ..=PAYLOAD_BYTES => start.into(),
        _ => format!("{start}…\n`hookyard payload {id}` prints all of it."),
    }
}
