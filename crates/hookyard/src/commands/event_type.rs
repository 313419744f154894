use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{
    catalogue::Entry,
    flags::{Extent, given},
    parse,
};
use crate::{client::Client, output::Output};

#[derive(Subcommand)]
pub(super) enum EventTypeCommand {
    /// List event types
    List(Extent),
    /// Create an event type
    Add(Fields),
    /// Show an event type
    Show(Named),
    /// Change some of an event type's fields
    Edit(Fields),
    /// Delete an event type. Its messages can still be published, unchecked
    Delete(Named),
}

#[derive(Args)]
pub(super) struct Named {
    /// The type, such as order.paid
    #[arg(value_name = "TYPE")]
    name: String,
}

#[derive(Args)]
pub(super) struct Fields {
    #[command(flatten)]
    named: Named,
    /// Free text for people
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The JSON Schema that payloads must meet, or @FILE; null for none
    #[arg(long, value_name = "JSON", value_parser = parse::json)]
    schema: Option<Value>,
    /// A payload, or @FILE; may be repeated. They replace those that it has
    #[arg(long = "example", value_name = "JSON", value_parser = parse::json)]
    examples: Vec<Value>,
}

impl Fields {
    fn body(&self) -> Value {
        let mut body = given(json!({"description": self.description, "examples": self.examples}));
        // Apart from the others, because `null`, `false` and `{}` each say something here.
        if let Some(schema) = &self.schema {
            body["schema"] = schema.clone();
        }
        body
    }
}

impl EventTypeCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let entry = |named: &Named| Entry::event_type(client, &named.name);
        match self {
            Self::List(extent) => {
                out.list(extent.of(client.get("/v1/event-types")), &["name", "description", "updated_at"]).await
            }
            Self::Add(fields) => out.record(&entry(&fields.named).create(&fields.body()).await?),
            Self::Show(named) => out.record(&entry(&named).read().await?),
            Self::Edit(fields) => out.record(&entry(&fields.named).replace_with(&fields.body()).await?),
            Self::Delete(named) => entry(&named).delete(out).await,
        }
    }
}
