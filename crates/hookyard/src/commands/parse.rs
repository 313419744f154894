//! How the values of flags and arguments are written.

use std::{io::Read, time::Duration};

use anyhow::{Context, Result};
use hookyard_model::{Target, Timestamp};
use reqwest::header::{HeaderName, HeaderValue};
use serde_json::{Value, value::RawValue};

use crate::{Usage, text_file};

/// The key of a tenant, an endpoint or a source, which goes into a path.
pub(super) fn key(text: &str) -> Result<String, String> {
    hookyard_model::check_key("", text).map(|()| text.to_owned()).map_err(|invalid| invalid.problem)
}

pub(super) fn seconds(text: &str) -> Result<u32, &'static str> {
    let whole = humantime::parse_duration(text.trim()).ok().filter(|duration| duration.subsec_nanos() == 0);
    whole.and_then(|duration| duration.as_secs().try_into().ok()).ok_or("expected a time such as 30s, 2h or 7d")
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    seconds(text).map(|seconds| Duration::from_secs(seconds.into()))
}

pub(super) fn past_moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = duration(text).map(|duration| Timestamp::now() - duration);
    ago.or_else(|_| Timestamp::try_from(text.trim().to_owned()))
        .map_err(|_| "expected how long ago, such as 2h, or a time with its offset, such as 2027-01-31T09:30:00Z")
}

pub(super) fn future_moment(text: &str) -> Result<Timestamp, &'static str> {
    let ahead = duration(text).map(|duration| Timestamp::now() + duration);
    ahead
        .or_else(|_| Timestamp::try_from(text.trim().to_owned()))
        .map_err(|_| "expected how long from now, such as 2h, or a time with its offset, such as 2027-01-31T09:30:00Z")
}

pub(super) fn file_text(path: &str) -> std::io::Result<String> {
    text_file::read(path)
}

/// JSON, or `@FILE` for a file of it.
pub(super) fn json(argument: &str) -> Result<Value, String> {
    let text = match argument.strip_prefix('@') {
        Some(path) => file_text(path).map_err(|why| why.to_string())?,
        None => argument.into(),
    };
    serde_json::from_str(&text).map_err(|why| format!("is not JSON, nor @FILE of it: {why}"))
}

/// JSON where it is that, and otherwise text.
pub(super) fn json_or_text(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Err(why) if text.trim_start().starts_with(['{', '[']) => Err(format!("is not JSON: {why}")),
        parsed => Ok(parsed.unwrap_or_else(|_| text.into())),
    }
}

pub(super) fn assignment(text: &str) -> Result<(String, Value), String> {
    let (field, value) = text.split_once('=').ok_or("expected FIELD=JSON, as in timeout_seconds=30")?;
    Ok((field.trim().replace('-', "_"), json_or_text(value)?))
}

pub(super) fn target(url: &str) -> Result<Target, String> {
    Target::try_from(url.to_owned())
}

pub(super) fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let read = |(name, value): (&str, &str)| {
        Some((name.trim().parse().ok()?, HeaderValue::from_bytes(value.trim().as_bytes()).ok()?))
    };
    text.split_once(':').and_then(read).ok_or("expected 'Name: value'")
}

/// A [`payload`] that must be JSON. Its bytes are kept.
pub(super) fn json_payload(argument: &str) -> Result<Box<RawValue>> {
    let text = String::from_utf8(payload(argument)?).map_err(|_| Usage("the payload is not UTF-8".into()))?;
    let not_json = |error| Usage(format!(r#"the payload is not JSON such as '{{"id": 7}}': {error}"#));
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(not_json)?)
}

/// The argument itself, `@FILE`, or `-` for standard input.
pub(super) fn payload(argument: &str) -> Result<Vec<u8>> {
    match argument.strip_prefix('@') {
        Some(path) => std::fs::read(path).with_context(|| format!("cannot read {path}")),
        None if argument == "-" => {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input").map(|_| bytes)
        }
        None => Ok(argument.into()),
    }
}
