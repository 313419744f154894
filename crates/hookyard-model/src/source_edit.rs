//! Creating, replacing and editing a source.

use std::net::IpAddr;

use hookyard_signature::{Format, Scheme, Secret};
use ipnet::IpNet;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    Invalid, Label, Metadata, Patch, SecretRef, SecretSource, SourceConfig, SourceSecret, SourceStatus, Timestamp,
    check_word,
    headers::check_not_reserved,
    invalid::{check_rate, check_versioned, ensure},
    time::DAY_SECONDS,
};

const MAX_SECRETS: usize = 8;
const MAX_NETWORKS: usize = 1000;

/// A source's fields. `PUT` needs `scheme` and resets the rest; `PATCH` keeps what is left out, and resets
/// what is null. Both keep the secrets and the verify token unless new ones are given.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SourceEdit {
    /// How requests are verified. A change to another scheme needs new secrets.
    pub scheme: Option<Scheme>,
    /// For people: 1 to 256 bytes.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub name: Patch<String>,
    /// Any JSON object of at most 16 KiB. It replaces the old one whole.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub metadata: Patch<Metadata>,
    /// The secret or public key that the provider gave.
    pub secret: Option<Secret>,
    /// In place of a `secret`: where to read it from at each use.
    pub secret_ref: Option<SecretRef>,
    /// Several, while rotating. An entry may also be just the secret's text.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<SourceSecret>>))]
    pub secrets: Option<Vec<Value>>,
    /// For Meta's handshake.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub verify_token: Patch<Secret>,
    /// How old a signed time may be.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
    pub tolerance_seconds: Patch<u32>,
    /// Networks that requests must come from, as well as being signed. Empty means any.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub allow_from: Patch<Vec<String>>,
    /// The largest body: from 1 to the installation's `max_large_inbound`. By default, the installation's limit.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
    pub max_body_bytes: Patch<u32>,
    /// Verified requests a second, on each node.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<f64>))]
    pub rate_limit: Patch<f64>,
    /// How long equal bodies count as one event, where there is no event id.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
    pub dedupe_window_seconds: Patch<u32>,
    /// A JSON pointer to each event's ordering key, such as `/data/object/id`.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub ordering_key: Patch<String>,
    /// A JSON pointer to each event's version, such as `/created`.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub version: Patch<String>,
    /// `active` by default.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<SourceStatus>))]
    pub status: Patch<SourceStatus>,
    // What a read adds, so that its answer can be sent back.
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub key: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub url: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub created_at: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub updated_at: IgnoredAny,
}

impl SourceEdit {
    /// A source with one secret.
    pub fn new(scheme: Scheme, secret: Secret) -> Self {
        Self { scheme: Some(scheme), secret: Some(secret), ..Self::default() }
    }

    /// The source that this edit makes in place of `old`, from which only the secrets and age carry over.
    pub fn replace(self, old: Option<&SourceConfig>, now: Timestamp) -> Result<SourceConfig, Invalid> {
        let scheme = self.scheme.clone().ok_or_else(|| Invalid::new("scheme", "is required"))?;
        let blank = SourceConfig {
            label: Label::default(),
            verify_token: old.and_then(|old| old.verify_token.clone()).filter(|_| scheme.takes_verify_token()),
            scheme: old.map_or(scheme, |old| old.scheme.clone()),
            secrets: old.map_or_default(|old| old.secrets.clone()),
            tolerance_seconds: None,
            allow_from: Vec::new(),
            max_body_bytes: None,
            rate_limit: None,
            dedupe_window_seconds: None,
            ordering_key: None,
            version: None,
            status: SourceStatus::Active,
            created_at: old.map_or(now, |old| old.created_at),
            updated_at: now,
        };
        self.patch(blank, now)
    }

    /// `old` with this edit's fields changed.
    pub fn patch(self, old: SourceConfig, now: Timestamp) -> Result<SourceConfig, Invalid> {
        let scheme = self.scheme.clone().unwrap_or_else(|| old.scheme.clone());
        check_scheme(&scheme)?;
        let new = SourceConfig {
            secrets: self.secrets_for(&scheme, &old)?,
            scheme,
            label: Label {
                name: self.name.over(old.label.name),
                metadata: self.metadata.over_value(old.label.metadata),
            },
            verify_token: self.verify_token.over(old.verify_token),
            tolerance_seconds: self.tolerance_seconds.over(old.tolerance_seconds),
            allow_from: match self.allow_from {
                Patch::Keep => old.allow_from,
                given => networks(&given.over(None).unwrap_or_default())?,
            },
            max_body_bytes: self.max_body_bytes.over(old.max_body_bytes),
            rate_limit: self.rate_limit.over(old.rate_limit),
            dedupe_window_seconds: self.dedupe_window_seconds.over(old.dedupe_window_seconds),
            ordering_key: self.ordering_key.over(old.ordering_key),
            version: self.version.over(old.version),
            status: self.status.over_value(old.status),
            created_at: old.created_at,
            updated_at: now,
        };
        check_settings(&new).map(|()| new)
    }

    /// The secrets that the edit gives, each with the field that gave it.
    fn given_secrets(&self, old: &SourceConfig) -> Result<Option<Vec<(String, SecretSource)>>, Invalid> {
        let single = SecretSource::given(self.secret.clone(), self.secret_ref.clone())?;
        let Some(list) = &self.secrets else { return Ok(single.map(|single| vec![("secret".into(), single)])) };
        ensure(single.is_none(), "secrets", "cannot be given together with `secret` or `secret_ref`")?;
        ensure((1..=MAX_SECRETS).contains(&list.len()), "secrets", format_args!("must list 1 to {MAX_SECRETS}"))?;
        let read = |(index, entry)| {
            let field = format!("secrets[{index}]");
            listed_secret(entry, old).map(|secret| (field.clone(), secret)).map_err(|why| Invalid::new(field, why))
        };
        list.iter().enumerate().map(read).collect::<Result<_, _>>().map(Some)
    }

    fn secrets_for(&self, scheme: &Scheme, old: &SourceConfig) -> Result<Vec<(String, SecretSource)>, Invalid> {
        // Mending a described scheme changes no kind of key.
        let is_same_scheme = scheme.name() == old.scheme.name();
        let kept = || old.secrets.iter().map(|(_, secret)| ("secret".to_owned(), secret.clone())).collect();
        let given = self.given_secrets(old)?.unwrap_or_else(kept);
        ensure(!given.is_empty(), "secret", "is required, or else `secret_ref` or `secrets`")?;
        let admit = |(field, secret): (String, SecretSource)| {
            let known = old.secrets.iter().find(|(_, known)| *known == secret).map(|(id, _)| id.clone());
            let why = "must be new when the scheme changes, so that a public key never becomes an HMAC key";
            ensure(is_same_scheme || known.is_none(), &field, why)?;
            if let Some(text) = secret.stored() {
                scheme.check_secret(text).map_err(|why| Invalid::new(field, why))?;
            }
            Ok((known.unwrap_or_else(|| format!("sec_{:08x}", rand::random::<u32>())), secret))
        };
        given.into_iter().map(admit).collect()
    }
}

fn listed_secret(entry: &Value, old: &SourceConfig) -> Result<SecretSource, String> {
    const FORMS: &str = r#"must be a secret's text, {"secret_ref": …}, or {"id": …} to keep one that the source has"#;
    let SourceSecret { id, secret, secret_ref } = match entry {
        Value::String(text) => SourceSecret { secret: Some(Secret::new(text)), ..SourceSecret::default() },
        object => SourceSecret::deserialize(object).map_err(|_| FORMS)?,
    };
    let kept = || old.secrets.iter().find(|(known, _)| *known == id).map(|(_, secret)| secret.clone());
    Ok(SecretSource::given(secret, secret_ref).map_err(|invalid| invalid.problem)?.or_else(kept).ok_or(FORMS)?)
}

fn networks(texts: &[String]) -> Result<Vec<IpNet>, Invalid> {
    ensure(texts.len() <= MAX_NETWORKS, "allow_from", format_args!("must have at most {MAX_NETWORKS} entries"))?;
    let read = |(index, text): (usize, &String)| {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network.map_err(|_| Invalid::new(format_args!("allow_from[{index}]"), "must be a network such as 192.0.2.0/24"))
    };
    texts.iter().enumerate().map(read).collect()
}

fn check_scheme(scheme: &Scheme) -> Result<(), Invalid> {
    scheme.check().map_err(|why| Invalid::new("scheme", why))?;
    // A described scheme's headers are forwarded.
    let Some(described) = scheme.described() else { return Ok(()) };
    let headers = Format::Hmac(described.clone().into()).headers();
    let check =
        |name| check_not_reserved(name).map_err(|why| Invalid::new("scheme", format_args!("the header {name} {why}")));
    headers.iter().try_for_each(check)
}

fn check_settings(source: &SourceConfig) -> Result<(), Invalid> {
    let scheme = &source.scheme;
    source.label.check()?;
    if let Some(token) = &source.verify_token {
        ensure(scheme.takes_verify_token(), "verify_token", format_args!("is not used by `{scheme}`; leave it out"))?;
        check_word("verify_token", token.expose())?;
    }
    if let Some(seconds) = source.tolerance_seconds {
        ensure(scheme.has_timestamp(), "tolerance_seconds", format_args!("has no effect: `{scheme}` signs no time"))?;
        ensure((1..=30 * DAY_SECONDS).contains(&seconds), "tolerance_seconds", "must be from 1 second to 30 days")?;
    }
    let window_fits = source.dedupe_window_seconds.is_none_or(|seconds| (1..=365 * DAY_SECONDS).contains(&seconds));
    ensure(window_fits, "dedupe_window_seconds", "must be from 1 second to 365 days")?;
    ensure(source.max_body_bytes != Some(0), "max_body_bytes", "must be 1 or more")?;
    for (field, pointer) in [("ordering_key", &source.ordering_key), ("version", &source.version)] {
        let Some(pointer) = pointer else { continue };
        check_word(field, pointer)?;
        ensure(pointer.starts_with('/'), field, "must be a JSON pointer, such as /data/object/id")?;
    }
    check_versioned(source.version.is_some(), source.ordering_key.is_some())?;
    check_rate(source.rate_limit)
}
