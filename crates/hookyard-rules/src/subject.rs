use std::{cell::OnceCell, collections::BTreeMap};

use serde_json::Value;

use crate::json;

/// One message as rules see it. The payload is parsed at most once, lazily, and shared by its schema and all filters.
pub struct Subject<'a> {
    event_type: &'a str,
    read_headers: &'a dyn Fn() -> BTreeMap<String, String>,
    bytes: &'a [u8],
    headers: OnceCell<Value>,
    payload: OnceCell<Result<Value, String>>,
}

impl<'a> Subject<'a> {
    /// Does no work yet. `headers` is called at most once, when a filter first uses them.
    pub fn new(
        event_type: Option<&'a str>,
        headers: &'a dyn Fn() -> BTreeMap<String, String>,
        payload: &'a [u8],
    ) -> Self {
        Self {
            event_type: event_type.unwrap_or_default(),
            read_headers: headers,
            bytes: payload,
            headers: OnceCell::new(),
            payload: OnceCell::new(),
        }
    }

    pub(crate) fn event_type(&self) -> &str {
        self.event_type
    }

    pub(crate) fn headers(&self) -> &Value {
        self.headers.get_or_init(|| {
            (self.read_headers)().into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect()
        })
    }

    /// The error completes a sentence that starts with "the payload".
    pub(crate) fn payload(&self) -> Result<&Value, &str> {
        self.payload.get_or_init(|| json::parse(self.bytes)).as_ref().map_err(String::as_str)
    }
}
