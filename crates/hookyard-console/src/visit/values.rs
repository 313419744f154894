use std::collections::BTreeMap;

use axum::{body::to_bytes, extract::Request};
use hookyard_engine::{Error, ErrorKind};
use hookyard_model::{Invalid, Timestamp};
use serde::de::DeserializeOwned;

use crate::Shared;

/// The names and values of a query or a form. The values of a repeated name are on lines of their own.
#[derive(Default, Clone)]
pub(crate) struct Values(pub(crate) BTreeMap<String, String>);

impl Values {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        let mut values = BTreeMap::<_, String>::new();
        for (name, value) in form_urlencoded::parse(encoded) {
            let value = value.replace("\r\n", "\n");
            values.entry(name.into()).and_modify(|lines| lines.extend(["\n", &value])).or_insert(value);
        }
        Self(values)
    }

    /// Reads a posted form of at most `bytes`.
    pub(crate) async fn read(console: &Shared, request: Request, bytes: usize) -> Result<Self, Error> {
        match tokio::time::timeout(console.options.body_timeout, to_bytes(request.into_body(), bytes)).await {
            Ok(Ok(body)) => Ok(Self::parse(&body)),
            _ => Err(Error::new(ErrorKind::TooLarge, "the form is too large, or came too slowly")),
        }
    }

    /// `None` where it is blank.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(Into::into)
    }

    pub(crate) fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Invalid> {
        serde_json::from_value(self.get(name).into()).map_err(|why| Invalid::new(name, why))
    }

    /// What a browser's date and time field gave, which the pages label as UTC.
    pub(crate) fn time(&self, name: &str) -> Result<Option<Timestamp>, Invalid> {
        self.get(name).map(|time| format!("{time}Z").try_into()).transpose().map_err(|why| Invalid::new(name, why))
    }
}
