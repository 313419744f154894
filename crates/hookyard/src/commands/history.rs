//! Lists of what has happened: messages, the inbox and deliveries.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{
    flags::{Extent, InTenant, Period, Reach},
    parse,
};
use crate::{
    client::{Call, Client, Pages},
    output::Output,
};

/// What the lists of published and of received messages have in common.
#[derive(Args)]
struct MessageList {
    /// Only this exact type
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
    /// The publisher's or the provider's own id
    #[arg(long, value_name = "ID")]
    event_id: Option<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    tenant: InTenant,
    #[command(flatten)]
    extent: Extent,
}

impl MessageList {
    fn pages<'a>(&self, client: &'a Client, route: &str, own_filter: Value) -> Pages<'a> {
        let list = client.get(self.tenant.path(route)).query(own_filter).query(json!(self.period));
        self.extent.of(list.query(json!({"type": self.event_type, "event_id": self.event_id})))
    }
}

#[derive(Args)]
pub(super) struct Messages {
    #[arg(long, value_parser = ["pending", "delivered", "failed", "cancelled", "ignored", "unrouted"])]
    status: Option<String>,
    #[command(flatten)]
    list: MessageList,
}

impl Messages {
    pub(super) async fn list(self, client: &Client, out: Output) -> Result<()> {
        let pages = self.list.pages(client, "/messages", json!({"status": self.status}));
        out.list(pages, &["id", "created_at", "type", "status", "delivery_count", "event_id", "reason"]).await
    }
}

#[derive(Args)]
pub(super) struct Inbox {
    #[arg(long, value_parser = [
        "processing", "processed", "failed", "cancelled", "ignored", "verified",
        "rejected_signature", "duplicate_ignored",
    ])]
    status: Option<String>,
    /// Only from this source
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    source: Option<String>,
    #[command(flatten)]
    list: MessageList,
}

impl Inbox {
    pub(super) async fn list(self, client: &Client, out: Output) -> Result<()> {
        let pages = self.list.pages(client, "/inbox", json!({"status": self.status, "source": self.source}));
        let columns = ["id", "created_at", "source", "type", "status", "event_id", "duplicate_count", "reason"];
        out.list(pages, &columns).await
    }
}

#[derive(Args)]
pub(super) struct DeliveryFilter {
    /// Only to this endpoint
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    pub(super) endpoint: Option<String>,
    #[command(flatten)]
    pub(super) period: Period,
    #[command(flatten)]
    pub(super) reach: Reach,
}

impl DeliveryFilter {
    pub(super) fn list<'a>(&self, client: &'a Client, status: Option<&str>) -> Call<'a> {
        let list = client.get(self.reach.path("/deliveries")).query(json!(self.period));
        list.query(json!({"status": status, "endpoint": self.endpoint}))
    }

    pub(super) async fn print(&self, client: &Client, status: Option<&str>, extent: Extent, out: Output) -> Result<()> {
        // No field has the empty name, so that column is left out.
        let tenant = if self.reach.tenant().is_none() { "tenant" } else { "" };
        let columns =
            ["id", "created_at", tenant, "endpoint", "type", "status", "attempt_count", "replayed", "last_error"];
        out.list(extent.of(self.list(client, status)), &columns).await
    }
}

#[derive(Args)]
pub(super) struct Deliveries {
    #[arg(long, value_parser = ["pending", "delivering", "retry_scheduled", "delivered", "failed", "cancelled"])]
    status: Option<String>,
    #[command(flatten)]
    filter: DeliveryFilter,
    #[command(flatten)]
    extent: Extent,
}

impl Deliveries {
    pub(super) async fn list(self, client: &Client, out: Output) -> Result<()> {
        self.filter.print(client, self.status.as_deref(), self.extent, out).await
    }
}
