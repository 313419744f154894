//! API keys, and what they allow.

use std::time::Duration;

use hookyard_signature::Secret;
use serde::{Deserialize, Serialize};

use crate::{
    Invalid, KeyId, Timestamp, check_key, check_word,
    invalid::{check_overlap, ensure},
};

/// A kind of thing that a key may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    /// Publish messages.
    Publish,
    /// Claim and settle the deliveries of pull endpoints.
    Consume,
    /// List and read, without payloads, headers, responses or secrets.
    Read,
    /// Read payloads, received headers and responses.
    Payloads,
    /// All of `read`, and edit, read secrets, replay, cancel, erase and read the audit log.
    Manage,
    /// Scrape `/metrics`.
    Metrics,
}

/// An API key, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Key {
    /// Names it in URLs and in the audit log.
    pub id: KeyId,
    /// What it is for.
    pub name: String,
    /// What it may do. Empty for an admin key.
    pub scopes: Vec<Scope>,
    /// The one tenant that it reaches. Null for all.
    pub tenant: Option<String>,
    /// Whether it may do everything.
    pub admin: bool,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stopped working, or will at the end of an overlap.
    pub revoked_at: Option<Timestamp>,
}

/// A request for a key.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// What it is for. It acts as `key:NAME`.
    pub name: String,
    /// What it may do: at least one.
    pub scopes: Vec<Scope>,
    /// The one tenant that it reaches. Deleting the tenant revokes it.
    pub tenant: Option<String>,
}

impl NewKey {
    /// The key that this asks for.
    pub fn into_key(self) -> Result<Key, Invalid> {
        let Self { name, mut scopes, tenant } = self;
        check_word("name", &name)?;
        tenant.iter().try_for_each(|tenant| check_key("tenant", tenant))?;
        ensure(!scopes.is_empty(), "scopes", "must list at least one")?;
        let is_too_wide = tenant.is_some() && scopes.contains(&Scope::Metrics);
        ensure(!is_too_wide, "scopes", "cannot have `metrics` together with `tenant`: metrics cover all tenants")?;
        scopes.sort();
        scopes.dedup();
        Ok(Key { name, scopes, tenant, admin: false, ..Key::admin() })
    }
}

impl Key {
    /// A new admin key.
    pub fn admin() -> Self {
        let (id, name) = (KeyId::mint(), "admin".into());
        Self { id, name, scopes: Vec::new(), tenant: None, admin: true, created_at: id.time(), revoked_at: None }
    }
}

/// A key as it is shown once, when it is made.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedKey {
    /// All but the secret.
    #[serde(flatten)]
    pub key: Key,
    /// The bearer key. Only its hash is stored.
    pub secret: Secret,
}

/// A request to replace the admin key.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AdminRotation {
    /// The new key, of 32 characters or more. One is generated if this is left out.
    pub secret: Option<Secret>,
    /// How long the old key goes on working. By default it stops at once, and at most after 90 days.
    pub overlap_seconds: u32,
}

impl AdminRotation {
    /// Refuses an overlap of more than 90 days.
    pub fn overlap(&self) -> Result<Duration, Invalid> {
        check_overlap(self.overlap_seconds)
    }
}
