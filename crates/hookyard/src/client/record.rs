use base64::prelude::*;
use hookyard_model::DeliveryStatus;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

/// An object as the server wrote it. Its fields keep their order and their bytes, so a payload passes through
/// unchanged, and so does whatever a newer server adds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record(IndexMap<String, Box<RawValue>>);

impl Record {
    /// `None` where the field is missing, null or of another type.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    pub(crate) fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.get())
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.get(name) == Some(true)
    }

    pub(crate) fn count(&self, name: &str) -> u64 {
        self.get(name).unwrap_or_default()
    }

    pub(crate) fn records(&self, name: &str) -> Vec<Self> {
        self.get(name).unwrap_or_default()
    }

    /// The field for people to read. It is empty where the field says nothing.
    pub(crate) fn text(&self, name: &str) -> String {
        match self.raw(name) {
            None | Some("null" | "false" | "{}") => String::new(),
            Some("true") => "yes".into(),
            Some(json) => {
                let joined = || self.get::<Vec<String>>(name).map(|items| items.join(", "));
                self.get(name).or_else(joined).unwrap_or_else(|| json.into())
            }
        }
    }

    /// Whether this is a delivery that has ended.
    pub(crate) fn is_finished(&self) -> bool {
        self.get("status").is_some_and(DeliveryStatus::is_finished)
    }

    /// The server gives it in base64 wherever its JSON is not exact.
    pub(crate) fn payload(&self) -> Option<Vec<u8>> {
        let decoded = self.get::<String>("payload_base64").and_then(|text| BASE64_STANDARD.decode(text).ok());
        decoded.or_else(|| self.raw("payload").map(Into::into))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.insert(name.into(), to_raw_value(&value).expect("a field is JSON"));
        self
    }

    pub(crate) fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
        self
    }
}
