//! Bad input, and the checks that several nouns share.

use std::{fmt::Display, time::Duration};

use crate::time::DAY_SECONDS;

/// Input that was refused: the field, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    /// The path to the input at fault, such as `event_types[2]`.
    pub field: String,
    /// Words that follow the field's name, such as "must be from 1 to 300".
    pub problem: String,
}

impl Invalid {
    /// Blames `field` for `problem`.
    pub fn new(field: impl Display, problem: impl Display) -> Self {
        Self { field: field.to_string(), problem: problem.to_string() }
    }
}

pub(crate) fn ensure(holds: bool, field: impl Display, problem: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, problem)) }
}

/// Checks the key of a tenant, an endpoint or a source.
pub fn check_key(field: &str, key: &str) -> Result<(), Invalid> {
    check_path_part(field, key, 128)
}

/// Checks the second name of a tenant or an endpoint.
pub fn check_alias(alias: &str) -> Result<(), Invalid> {
    check_path_part("alias", alias, 256)
}

fn check_path_part(field: &str, key: &str, most: usize) -> Result<(), Invalid> {
    let allowed = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    ensure(
        allowed && (1..=most).contains(&key.len()),
        field,
        format_args!("must be 1 to {most} of A-Z a-z 0-9 . _ -"),
    )?;
    ensure(key != "." && key != "..", field, "must not be `.` or `..`, which a URL path cannot hold")
}

const MAX_WORD_BYTES: usize = 256;

/// Checks text that is sent in a header, where spaces at the ends would be lost.
pub(crate) fn check_printable(field: impl Display, text: &str) -> Result<(), Invalid> {
    let printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    ensure(
        printable && (1..=MAX_WORD_BYTES).contains(&text.len()),
        field,
        format_args!("must be 1 to {MAX_WORD_BYTES} printable ASCII characters, with no space at either end"),
    )
}

/// Checks a short name or key in any script.
pub fn check_word(field: impl Display, text: &str) -> Result<(), Invalid> {
    ensure(
        (1..=MAX_WORD_BYTES).contains(&text.len()) && !text.contains(char::is_control),
        field,
        format_args!("must be 1 to {MAX_WORD_BYTES} bytes, with no control characters"),
    )
}

/// Checks free text that a person writes.
pub fn check_note(field: &str, text: &str) -> Result<(), Invalid> {
    ensure(text.len() <= 4096 && !text.contains('\0'), field, "must be at most 4096 bytes, with no NUL")
}

pub(crate) fn check_list(
    field: &str,
    items: &[String],
    most: usize,
    check: impl Fn(String, &str) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    ensure(items.len() <= most, field, format_args!("must have at most {most} entries"))?;
    items.iter().enumerate().try_for_each(|(index, item)| check(format!("{field}[{index}]"), item))
}

pub(crate) const MAX_CHANNELS: usize = 100;

pub(crate) fn check_channels(channels: &[String]) -> Result<(), Invalid> {
    check_list("channels", channels, MAX_CHANNELS, check_word)
}

pub(crate) fn check_rate(per_second: Option<f64>) -> Result<(), Invalid> {
    ensure(per_second.is_none_or(|rate| (0.001..=1e6).contains(&rate)), "rate_limit", "must be from 0.001 to 1000000")
}

pub(crate) fn check_versioned(has_version: bool, has_ordering_key: bool) -> Result<(), Invalid> {
    ensure(!has_version || has_ordering_key, "version", "needs an `ordering_key`, which says what it is a version of")
}

/// Checks how long a secret or a key goes on working after it is rotated.
pub(crate) fn check_overlap(seconds: u32) -> Result<Duration, Invalid> {
    ensure(seconds <= 90 * DAY_SECONDS, "overlap_seconds", "must be 90 days at most")?;
    Ok(Duration::from_secs(seconds.into()))
}
