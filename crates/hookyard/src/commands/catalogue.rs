//! What is done alike to tenants, endpoints, sources and event types.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::flags::{InTenant, tenant_path};
use crate::{
    Usage,
    client::{Client, Record, escaped},
    output::Output,
};

/// One of them, which may or may not exist.
pub(super) struct Entry<'a> {
    client: &'a Client,
    noun: &'static str,
    key: String,
    pub(super) path: String,
}

impl<'a> Entry<'a> {
    pub(super) fn tenant(client: &'a Client, key: &str) -> Self {
        Self { client, noun: "tenant", key: key.into(), path: tenant_path(key, "") }
    }

    pub(super) fn event_type(client: &'a Client, name: &str) -> Self {
        let path = format!("/v1/event-types/{}", escaped(name));
        Self { client, noun: "event-type", key: name.into(), path }
    }

    pub(super) fn within(client: &'a Client, tenant: &InTenant, noun: &'static str, key: &str) -> Self {
        Self { client, noun, key: key.into(), path: tenant.path(format_args!("/{noun}s/{key}")) }
    }

    pub(super) async fn read(&self) -> Result<Record> {
        self.client.get(&self.path).record().await
    }

    /// A `PUT` alone would reset the fields of one that is there.
    pub(super) async fn create(&self, fields: &Value) -> Result<Record> {
        let Self { client, noun, key, path } = self;
        ensure!(!client.has(path).await?, "the {noun} `{key}` exists; change it with `hookyard {noun} edit`");
        client.put(path).json(fields).record().await
    }

    pub(super) async fn edit(&self, fields: &Value) -> Result<Record> {
        check_some(fields)?;
        self.client.patch(&self.path).json(fields).record().await
    }

    /// As [`Self::edit`], for what can only be replaced whole.
    pub(super) async fn replace_with(&self, changes: &Value) -> Result<Record> {
        check_some(changes)?;
        let mut whole = self.read().await?.without(&["key", "created_at"]);
        for (name, value) in changes.as_object().into_iter().flatten() {
            whole = if value.is_null() { whole.without(&[name]) } else { whole.with(name, value) };
        }
        self.client.put(&self.path).json(&whole).record().await
    }

    pub(super) async fn delete(&self, out: Output) -> Result<()> {
        let Self { client, noun, key, path } = self;
        client.delete(path).bytes().await?;
        out.either(&json!({"key": key, "deleted": true}), format_args!("Deleted the {noun} {key}."))
    }
}

fn check_some(changes: &Value) -> Result<()> {
    ensure!(*changes != json!({}), Usage("nothing is to be changed; --help lists the flags".into()));
    Ok(())
}
