use std::fmt;

use http::HeaderName;

use crate::{
    Described, Secret, SignError,
    provider::{Provider, Signing},
    providers,
};

/// The way that one sender authenticates its requests: a provider's, by name, or a described HMAC.
///
/// In text and JSON it is the name, such as `"stripe"`, or `{"hmac": {…}}`.
#[derive(Clone)]
pub struct Scheme(Kind);

#[derive(Clone)]
enum Kind {
    Named(&'static Provider<'static>),
    Described(Box<Described>),
}

impl Scheme {
    /// Standard Webhooks.
    pub fn standard() -> Self {
        Self(Kind::Named(&providers::standard::PROVIDER))
    }

    /// Every scheme that has a name.
    pub fn named() -> impl Iterator<Item = Self> {
        providers::ALL.iter().map(|provider| Self(Kind::Named(provider)))
    }

    /// The name, which is `hmac` for a described scheme.
    pub fn name(&self) -> &'static str {
        self.provider().name
    }

    /// The description, if the scheme is a described one.
    pub fn described(&self) -> Option<&Described> {
        match &self.0 {
            Kind::Named(_) => None,
            Kind::Described(described) => Some(described),
        }
    }

    pub(crate) fn provider(&self) -> Provider<'_> {
        match &self.0 {
            Kind::Named(provider) => **provider,
            Kind::Described(described) => Provider::new("hmac", Signing::Header(described.layout())),
        }
    }

    /// Checks that requests can be verified as described. The error starts with the field at fault.
    pub fn check(&self) -> Result<(), String> {
        self.described().map_or(Ok(()), Described::check_for_receiving).map_err(|(field, why)| format!("{field} {why}"))
    }

    /// Checks that this scheme can verify with `secret`.
    pub fn check_secret(&self, secret: &Secret) -> Result<(), SignError> {
        self.provider().shape().algorithm.key(secret).map(drop)
    }

    /// Whether a source's `secret` is a public key, with which [`sign`](Self::sign) cannot work.
    pub fn verifies_with_public_key(&self, secret: &Secret) -> bool {
        self.provider().shape().algorithm.key(secret).is_ok_and(|key| key.is_public())
    }

    /// Whether `name` is one of the provider's descriptive headers, which are forwarded with an event.
    pub fn is_event_header(&self, name: &HeaderName) -> bool {
        self.provider().forms().any(|form| form.is_event_header(name.as_str()))
    }

    /// Whether `name` carries a signature or a token, and is to be masked when shown.
    pub fn is_signature_header(&self, name: &HeaderName) -> bool {
        self.provider().forms().any(|form| form.is_signature_header(name.as_str()))
    }

    /// Whether `name` carries the secret itself, and must never be stored.
    pub fn is_secret_header(&self, name: &HeaderName) -> bool {
        self.provider().shape().reveals_secret && self.is_signature_header(name)
    }

    /// Whether the signature covers all of the body.
    pub fn signs_body(&self) -> bool {
        self.provider().shape().signs_body
    }

    /// Whether the signature can be checked with the body still compressed.
    pub fn verifies_as_received(&self) -> bool {
        let provider = self.provider();
        matches!(provider.signing, Signing::Header(_)) && !provider.shape().bound_to_body
    }

    /// Whether the signature covers the URL, so that the public one must be known.
    pub fn signs_url(&self) -> bool {
        self.provider().shape().signs_url
    }

    /// Whether the signature covers a time, so that a tolerance applies.
    pub fn has_timestamp(&self) -> bool {
        self.provider().shape().signs_time
    }

    /// Whether the provider sends `GET` requests as well as `POST`.
    pub fn takes_get(&self) -> bool {
        self.provider().takes_get
    }

    /// Whether the provider's handshake needs a verify token.
    pub fn takes_verify_token(&self) -> bool {
        self.provider().takes_verify_token
    }

    /// Whether the provider sends bodies of up to 25 MiB.
    pub fn has_large_bodies(&self) -> bool {
        self.provider().has_large_bodies
    }
}

impl From<Described> for Scheme {
    fn from(described: Described) -> Self {
        Self(Kind::Described(Box::new(described)))
    }
}

impl PartialEq for Scheme {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.described() == other.described()
    }
}

impl Eq for Scheme {}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.described() {
            Some(described) => described.fmt(f),
            None => f.write_str(self.name()),
        }
    }
}
