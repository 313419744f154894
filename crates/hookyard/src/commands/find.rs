//! From any id to the thing that it names.

use anyhow::{Result, bail, ensure};
use clap::Args;
use hookyard_model::DeliveryId;
use serde::Deserialize;
use serde_json::json;

use super::{flags::tenant_path, job, parse};
use crate::{Usage, client::Client, output::indented};

#[derive(Args)]
pub(super) struct Lookup {
    /// One of Hookyard's ids, a provider's or a publisher's event id, or an idempotency key
    id: String,
    /// Look only in this tenant [default: in all]
    #[arg(long, value_parser = parse::key)]
    tenant: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Message,
    Delivery,
    Job,
    Key,
}

#[derive(Clone, Deserialize)]
pub(super) struct Found {
    pub(super) kind: Kind,
    pub(super) id: String,
    tenant: Option<String>,
}

#[derive(Deserialize)]
struct Matches {
    data: Vec<Found>,
}

impl Lookup {
    /// At least one.
    pub(super) async fn all(&self, client: &Client) -> Result<Vec<Found>> {
        let id = self.id.trim();
        let Matches { data } = client.get("/v1/find").query(json!({"id": id, "tenant": self.tenant})).read().await?;
        ensure!(!data.is_empty(), "nothing has the id `{id}`, or it is past its retention");
        Ok(data)
    }

    pub(super) async fn one(&self, client: &Client) -> Result<Found> {
        match &self.all(client).await?[..] {
            [only] => Ok(only.clone()),
            several => {
                let lines: Vec<_> = several.iter().map(|found| format!("{} in {}", found.id, found.tenant())).collect();
                let lines = indented(&lines.join("\n"));
                bail!(Usage(format!("`{}` names several; give one of these:\n{lines}", self.id)))
            }
        }
    }
}

impl Found {
    pub(super) fn tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or_default()
    }

    pub(super) fn path(&self) -> String {
        let id = &self.id;
        match self.kind {
            Kind::Message => tenant_path(self.tenant(), format_args!("/messages/{id}")),
            Kind::Delivery => tenant_path(self.tenant(), format_args!("/deliveries/{id}")),
            Kind::Job => job::path(id),
            Kind::Key => format!("/v1/keys/{id}"),
        }
    }

    /// This message, or the one that this delivery carries.
    pub(super) fn message(&self) -> Result<Self> {
        let id = match (self.kind, self.id.parse::<DeliveryId>()) {
            (Kind::Message, _) => self.id.clone(),
            (Kind::Delivery, Ok(delivery)) => delivery.message().to_string(),
            _ => bail!(Usage(format!("{} is neither a message nor a delivery", self.id))),
        };
        Ok(Self { kind: Kind::Message, id, tenant: self.tenant.clone() })
    }

    /// A delivery in the same tenant.
    pub(super) fn delivery(&self, id: String) -> Self {
        Self { kind: Kind::Delivery, id, tenant: self.tenant.clone() }
    }
}
