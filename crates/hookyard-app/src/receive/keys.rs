//! What a verified event's repeats are known by, and for how long.

use std::time::Duration;

use axum::http::HeaderMap;
use hookyard_signature::Verified;

use crate::{Scheme, replay::digest};

/// No scheme accepts an older signature by default. It is SendGrid's.
const LONGEST_TOLERANCE: Duration = Duration::from_hours(25);
/// How far ahead of the clock every scheme lets a signed time be.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

/// What a replay key is made of, where the sender does not sign the event's id. A signed id is always the key.
///
/// Two requests that differ only in what is unsigned may be two events, or one event and a doctored copy; nothing
/// tells which. For most senders they are never two events, and [`Signed`](Self::Signed) is the default. With
/// `shopify`, `x-webhook`, `twilio` and `mailgun`, and a described scheme that leaves its id or type unsigned, each
/// choice has a cost, so their receivers must make one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyedBy {
    /// The signed body, less what the sender changes on a retry. A copy never gets a fresh key, but two events with
    /// the same body count as one: give each Shopify topic a receiver of its own.
    ///
    /// Mailgun signs a token and not the body, so its key is the token, and a retry that has a new one is new.
    Signed,
    /// The body together with the unsigned id, or with the type if there is no id. Events are kept apart and retries
    /// are known, but whoever holds a copy of a request can have it handled again, while its signature is accepted.
    UnsignedId,
}

impl KeyedBy {
    /// `None` where a default could lose or repeat real events without anyone knowing.
    pub(super) fn default_for(scheme: &Scheme) -> Option<Self> {
        let must_choose = match scheme.described() {
            None => matches!(scheme.name(), "shopify" | "x-webhook" | "twilio" | "mailgun"),
            Some(hmac) if hmac.signed_text.uses("id") => false,
            Some(hmac) => hmac.id_header.is_some() || (hmac.type_header.is_some() && !hmac.signed_text.uses("type")),
        };
        (!must_choose).then_some(Self::Signed)
    }

    pub(super) fn digest(self, scheme: &Scheme, headers: &HeaderMap, verified: &Verified) -> [u8; 32] {
        let (Self::Signed, Some(content)) = (self, verified.identity.content) else { return verified.identity.digest };
        match (scheme.name(), verified.signed_bytes) {
            ("mailgun", Some(token)) => token.digest,
            ("twilio", _) => twilio_signature(headers),
            _ => digest(&[&content, signed_type(scheme, headers).unwrap_or_default()]),
        }
    }
}

/// Only a described scheme signs a type that is not in the body.
fn signed_type<'a>(scheme: &Scheme, headers: &'a HeaderMap) -> Option<&'a [u8]> {
    let name = scheme.described().filter(|hmac| hmac.signed_text.uses("type"))?.type_header.as_ref()?;
    Some(headers.get(&name.0)?.as_bytes())
}

/// Twilio signs a form's sorted fields, so a copy can spell the body anew. It signs no time, so its signature is the
/// same on each retry. That too has several spellings, which differ in the padding and in the last digit.
fn twilio_signature(headers: &HeaderMap) -> [u8; 32] {
    let text = headers.get("x-twilio-signature").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let digits = text.trim_end_matches('=').as_bytes();
    digest(&[&digits[..digits.len().saturating_sub(1)]])
}

/// The longest that one signed time can be accepted for.
pub(super) fn window(tolerance: Option<Duration>) -> Duration {
    tolerance.unwrap_or(LONGEST_TOLERANCE).saturating_add(CLOCK_SKEW)
}
