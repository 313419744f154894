//! Values as people read them.

use std::{fmt::Display, time::Duration};

use serde::Serialize;

/// An engine's message, which begins in lower case and has no full stop.
pub(crate) fn sentence(message: impl Display) -> String {
    let mut text = message.to_string().replace(r#"give {"force": true}"#, "use force");
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text + "."
}

/// The name that the API has for a status, an outcome or a kind.
pub(crate) fn name_of(value: impl Serialize) -> String {
    match serde_json::json!(value) {
        serde_json::Value::String(name) => name,
        other => other.to_string(),
    }
}

pub(crate) fn number(count: impl Into<i64>) -> String {
    let digits = count.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn counted(count: impl Into<i64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn length(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{} h", (seconds + 1800) / 3600),
        seconds => format!("{} days", (seconds + 43_200) / 86_400),
    }
}

pub(crate) fn millis(millis: f64) -> String {
    if millis < 1000.0 { format!("{millis:.0} ms") } else { format!("{:.1} s", millis / 1000.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lengths_read_well() {
        assert_eq!([0, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([5, 90, 7000, 2_592_000].map(Duration::from_secs).map(length), ["5 s", "2 min", "2 h", "30 days"]);
    }
}
