//! A URL at which one provider's webhooks come in.

use std::{net::IpAddr, time::Duration};

use hookyard_signature::{Scheme, Secret};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Label, MessageDetails, SecretRef, SecretSource, Timestamp, Version, check_word, time::DAY_SECONDS};

const DEFAULT_DEDUPE_WINDOW_SECONDS: u32 = DAY_SECONDS;

/// Whether a source takes requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SourceStatus {
    /// Verifies requests and stores their events.
    #[default]
    Active,
    /// Answers 503, so that the provider tries again later.
    Disabled,
}

/// Everything about a source, as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceConfig {
    /// Its name and metadata.
    pub label: Label,
    /// How requests are verified.
    pub scheme: Scheme,
    /// Each with a random id, by which the inbox says which one matched.
    pub secrets: Vec<(String, SecretSource)>,
    /// For Meta's handshake.
    pub verify_token: Option<Secret>,
    /// How old a signed time may be. `None` follows the scheme.
    pub tolerance_seconds: Option<u32>,
    /// Networks that requests must come from. Empty means any.
    pub allow_from: Vec<IpNet>,
    /// The largest body. `None` follows the installation's limit.
    pub max_body_bytes: Option<u32>,
    /// Verified requests a second, on each node. `None` means no limit.
    pub rate_limit: Option<f64>,
    /// How long equal bodies count as one event, where there is no event id. `None` means 24 hours.
    pub dedupe_window_seconds: Option<u32>,
    /// A JSON pointer to each event's ordering key.
    pub ordering_key: Option<String>,
    /// A JSON pointer to each event's version.
    pub version: Option<String>,
    /// Whether it takes requests.
    pub status: SourceStatus,
    /// When it was first saved. Replacing it keeps this.
    pub created_at: Timestamp,
    /// When it was last saved.
    pub updated_at: Timestamp,
}

impl SourceConfig {
    /// Its own dedupe window, or else 24 hours.
    pub fn dedupe_window(&self) -> Duration {
        Duration::from_secs(self.dedupe_window_seconds.unwrap_or(DEFAULT_DEDUPE_WINDOW_SECONDS).into())
    }

    /// Whether a request may come from `address`, which is `None` where it is not known.
    pub fn allows(&self, address: Option<IpAddr>) -> bool {
        self.allow_from.is_empty()
            || address.is_some_and(|address| self.allow_from.iter().any(|net| net.contains(&address)))
    }

    /// Takes the ordering key and the version from a body, or adds the reason why one is not there.
    pub fn read_order(&self, body: &[u8], message: &mut MessageDetails) {
        let Some(pointer) = &self.ordering_key else { return };
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let key = match json.pointer(pointer) {
            Some(Value::Number(number)) => Some(number.to_string()),
            other => other.and_then(Value::as_str).map(Into::into),
        };
        message.ordering_key = key.filter(|key| check_word("", key).is_ok());
        if message.ordering_key.is_none() {
            return message.explain(format_args!("the body has no ordering key at {pointer}"));
        }
        let Some(pointer) = &self.version else { return };
        message.version = json.pointer(pointer).and_then(|value| Version::deserialize(value).ok());
        if message.version.is_none() {
            message.explain(format_args!("the body has no integer or time at {pointer} to be its version"));
        }
    }

    /// Whether any of its secrets is read from the operator's own variables or files.
    pub fn has_reference(&self) -> bool {
        self.secrets.iter().any(|(_, secret)| secret.reference().is_some())
    }

    /// The secrets, with the text of those that are stored if `revealed`.
    pub fn list_secrets(&self, revealed: bool) -> Vec<SourceSecret> {
        let describe = |(id, source): &(String, SecretSource)| SourceSecret {
            id: id.clone(),
            secret: source.stored().filter(|_| revealed).cloned(),
            secret_ref: source.reference().cloned(),
        };
        self.secrets.iter().map(describe).collect()
    }

    /// What users see.
    pub fn describe(&self, key: &str, url: String, max_body_bytes: usize) -> Source {
        Source {
            key: key.to_owned(),
            label: self.label.clone(),
            url,
            scheme: self.scheme.clone(),
            secrets: self.list_secrets(false),
            tolerance_seconds: self.tolerance_seconds,
            allow_from: self.allow_from.iter().map(ToString::to_string).collect(),
            max_body_bytes,
            rate_limit: self.rate_limit,
            dedupe_window_seconds: self.dedupe_window().as_secs(),
            ordering_key: self.ordering_key.clone(),
            version: self.version.clone(),
            status: self.status,
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}

/// One of a source's secrets. In an edit, give `secret`, `secret_ref`, or the `id` of one to keep.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SourceSecret {
    /// Given by Hookyard. A received message's `secret_id` says which one matched.
    pub id: String,
    /// The text of a stored secret. Shown only where the secrets themselves are asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
    /// Where the secret is read from, if Hookyard does not store it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

/// Where a provider's webhooks come in.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Source {
    /// Names it in URLs. Unique in its tenant.
    pub key: String,
    /// Its name and metadata.
    #[serde(flatten)]
    pub label: Label,
    /// What to give to the provider.
    pub url: String,
    /// How requests are verified.
    pub scheme: Scheme,
    /// Without their text.
    pub secrets: Vec<SourceSecret>,
    /// Null where the scheme's own applies.
    pub tolerance_seconds: Option<u32>,
    /// Networks that requests must come from, as well as being signed. Empty means any.
    pub allow_from: Vec<String>,
    /// The largest body that it takes: its own limit, or else the installation's.
    pub max_body_bytes: usize,
    /// Verified requests a second, on each node. Null means no limit.
    pub rate_limit: Option<f64>,
    /// How long equal bodies count as one event, where there is no event id.
    pub dedupe_window_seconds: u64,
    /// A JSON pointer to each event's ordering key.
    pub ordering_key: Option<String>,
    /// A JSON pointer to each event's version.
    pub version: Option<String>,
    /// Whether it takes requests.
    pub status: SourceStatus,
    /// When it was first saved. Replacing it keeps this.
    pub created_at: Timestamp,
    /// When it was last saved.
    pub updated_at: Timestamp,
}
