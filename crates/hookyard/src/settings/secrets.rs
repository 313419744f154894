//! Settings that are given either as text or in a file. No error quotes one.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookyard_engine::MIN_KEY_CHARS;
use hookyard_signature::Secret;

use crate::Usage;

/// Without a byte order mark, which `Secret::new` drops, and then without the spaces around it.
fn trimmed(text: &str) -> Secret {
    Secret::new(Secret::new(text).expose().trim())
}

fn read_secret(path: &Path) -> Result<Secret> {
    Ok(trimmed(&std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?))
}

pub(super) fn given_secret(text: Option<&str>, file: Option<&Path>) -> Result<Option<Secret>> {
    Ok(text.map(trimmed).or(file.map(read_secret).transpose()?))
}

pub(super) fn given_key(name: &str, text: Option<&str>, file: Option<&Path>) -> Result<Option<Secret>> {
    match text {
        Some(text) => checked_key(name, trimmed(text)).map(Some),
        None => file.map(read_key).transpose(),
    }
}

pub(crate) fn read_key(path: &Path) -> Result<Secret> {
    checked_key(&format!("the key in {}", path.display()), read_secret(path)?)
}

fn checked_key(name: &str, key: Secret) -> Result<Secret> {
    let usable = key.expose().chars().count() >= MIN_KEY_CHARS && !key.expose().contains(char::is_control);
    ensure!(
        usable,
        Usage(format!("{name} must be one line of {MIN_KEY_CHARS} characters or more; try `openssl rand -hex 32`"))
    );
    Ok(key)
}
