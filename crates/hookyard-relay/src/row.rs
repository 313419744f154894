//! From a row to a message.

use hookyard_engine::model::{Invalid, NewMessage, Payload, Timestamp};
use serde::de::DeserializeOwned;

use crate::connection::Values;

pub(crate) struct Row {
    pub(crate) id: i64,
    size: i64,
    /// In the order of [`Self::columns`].
    values: Vec<Option<Vec<u8>>>,
}

impl Row {
    /// The relay's own key, and then what an application writes.
    pub(crate) fn columns() -> impl Iterator<Item = &'static str> {
        ["dedupe_key"].into_iter().chain(hookyard_app::outbox::Row::COLUMNS)
    }

    pub(crate) fn new(([id, size], values): Values<2>) -> Self {
        Self { id, size, values }
    }

    fn bytes(&self, column: &str) -> Option<&[u8]> {
        self.values[Self::columns().position(|name| name == column)?].as_deref()
    }

    pub(crate) fn dedupe_key(&self) -> &[u8] {
        self.bytes("dedupe_key").unwrap_or_default()
    }

    /// Empty text counts as null, because some frameworks write the one for the other.
    fn text(&self, column: &str) -> Result<Option<&str>, Invalid> {
        let text = self.bytes(column).filter(|bytes| !bytes.is_empty()).map(str::from_utf8).transpose();
        text.map_err(|_| Invalid::new(column, "is not UTF-8"))
    }

    fn required(&self, column: &str) -> Result<&str, Invalid> {
        self.text(column)?.ok_or_else(|| Invalid::new(column, "is empty"))
    }

    fn owned(&self, column: &str) -> Result<Option<String>, Invalid> {
        Ok(self.text(column)?.map(Into::into))
    }

    fn time(&self, column: &str) -> Result<Option<Timestamp>, Invalid> {
        self.owned(column)?.map(TryInto::try_into).transpose().map_err(|why| Invalid::new(column, why))
    }

    fn json<T: DeserializeOwned>(&self, column: &str, expected: &str) -> Result<Option<T>, Invalid> {
        let parsed = self.text(column)?.map(serde_json::from_str::<Option<T>>).transpose();
        parsed.map(Option::flatten).map_err(|_| Invalid::new(column, format_args!("must be {expected}")))
    }

    /// The tenant, and the message.
    pub(crate) fn message(&self, largest: usize) -> Result<(&str, NewMessage), Invalid> {
        if self.size > largest as i64 {
            return Err(Invalid::new("payload", format_args!("has {} bytes, and the limit is {largest}", self.size)));
        }
        let payload = Payload::parse(self.required("payload")?.trim_start_matches('\u{feff}'))?;
        let message = NewMessage {
            idempotency_key: self.owned("idempotency_key")?,
            endpoint: self.owned("endpoint")?,
            channels: self.json("channels", r#"a JSON list such as ["eu"]"#)?,
            headers: self.json("headers", r#"a JSON object such as {"X-Region": "eu"}"#)?,
            event_id: self.owned("event_id")?,
            occurred_at: self.time("occurred_at")?,
            deliver_at: self.time("deliver_at")?,
            version: self.text("version")?.map(str::parse).transpose()?,
            ordering_key: self.owned("ordering_key")?,
            fallback_key: Some(format!("outbox/{}", self.required("dedupe_key")?)),
            ..NewMessage::new(self.required("type")?, payload)
        };
        message.check()?;
        Ok((self.required("tenant")?, message))
    }
}
