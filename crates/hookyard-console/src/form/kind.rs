//! What a field holds, and its way from JSON to text and back.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

pub(crate) enum Kind {
    Text,
    /// Filled in only with what was just typed.
    Secret,
    Lines,
    Number,
    Json,
    /// A name from the list, or JSON.
    NameOrJson(Vec<String>),
    /// Entries with commas between.
    List,
    Headers,
    Flag,
    /// Values and their labels. The empty value stands for none.
    Choice(Vec<(String, String)>),
    /// Boxes, each with its value and description, and perhaps room for other entries.
    Ticks {
        boxes: Vec<(String, String)>,
        takes_others: bool,
    },
}

impl Kind {
    pub(crate) fn choice(choices: &[(&str, &str)]) -> Self {
        Self::Choice(choices.iter().map(|&(value, label)| (value.into(), label.into())).collect())
    }

    pub(super) fn text_of(&self, value: &Value) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        match (self, value) {
            (Self::Secret, _) | (_, Value::Null) | (Self::Flag, Value::Bool(false)) => String::new(),
            (Self::List, Value::Array(items)) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            (Self::Ticks { .. }, Value::Array(items)) => items.iter().map(plain).collect::<Vec<_>>().join("\n"),
            (Self::Headers, Value::Object(headers)) => {
                headers.iter().map(|(name, value)| format!("{name}: {}\n", plain(value))).collect()
            }
            (Self::Json, _) if ["{}", "[]"].contains(&&*value.to_string()) => String::new(),
            (Self::Json, _) => format!("{value:#}"),
            _ => plain(value),
        }
    }

    pub(super) fn value_of(&self, text: &str) -> Result<Value, String> {
        // A browser sends every line break in this form, however it got it.
        let text = text.replace("\r\n", "\n");
        let text = text.trim();
        let json = |text| serde_json::from_str(text).map_err(|why| format!("is not JSON: {why}"));
        let header = |line: &str| line.split_once(':').map(|(name, value)| (name.trim().into(), value.trim().into()));
        match self {
            Self::Flag => Ok((!text.is_empty()).into()),
            _ if text.is_empty() => Ok(Value::Null),
            Self::Number => text.parse().map(Value::Number).map_err(|_| "must be a number, such as 30".into()),
            Self::Json => json(text),
            Self::NameOrJson(_) if text.starts_with(['{', '[']) => json(text),
            Self::List => Ok(entries(text, &[]).into()),
            Self::Ticks { boxes, .. } => Ok(entries(text, boxes).into()),
            Self::Headers => {
                let headers =
                    text.lines().filter(|line| !line.trim().is_empty()).map(header).collect::<Option<Map<_, _>>>();
                headers.map(Value::Object).ok_or("must have one `Name: value` on each line".into())
            }
            _ => Ok(text.into()),
        }
    }
}

/// Sorted, so that the order in which boxes are ticked is no change.
pub(super) fn entries<'a>(text: &'a str, boxes: &[(String, String)]) -> Vec<&'a str> {
    let mut entries = BTreeSet::new();
    for line in text.lines() {
        // A ticked box is a line of its own, and an event type's name may hold a comma.
        if boxes.iter().any(|(value, _)| value == line) {
            entries.insert(line);
        } else {
            entries.extend(line.split(',').map(str::trim).filter(|entry| !entry.is_empty()));
        }
    }
    entries.into_iter().collect()
}
