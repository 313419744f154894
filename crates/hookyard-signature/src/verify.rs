//! The steps that every scheme shares: the proof, the clock, then the event's names, identity and answer.

use std::time::Duration;

use crate::{
    Identity, Rejection, Reply, Request, Scheme, Secret, SignedBytes,
    identity::sha256,
    names::{self, Name},
    proof::Proven,
    provider::{Accepted, Answer, Provider},
    time,
};

/// What a request is judged by.
#[derive(Debug, Clone, Copy)]
pub struct Trust<'a> {
    /// The secrets in force. Any of them may match.
    pub secrets: &'a [Secret],
    /// The second secret of a scheme that [takes one](Scheme::takes_verify_token).
    pub verify_token: Option<&'a Secret>,
    /// How old a signed time may be, in place of the scheme's own limit.
    pub tolerance: Option<Duration>,
    /// The time now.
    pub unix_millis: i64,
}

/// A request that can be trusted as far as its scheme goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    /// The index of the secret that matched. `None` only for a handshake that has no signature.
    pub secret: Option<usize>,
    /// The provider's id for the event: 1 to 256 printable ASCII characters, with no space at either end.
    pub event_id: Option<String>,
    /// The event's type, within the same limits.
    pub event_type: Option<String>,
    /// Why there is no id or type, where the scheme expects one.
    pub unreadable: Option<String>,
    /// What a repeat of this event is known by.
    pub identity: Identity,
    /// Present where a time is signed and an id is not.
    pub signed_bytes: Option<SignedBytes>,
    /// What the provider requires in place of the usual answer.
    pub reply: Option<Reply>,
    /// This is no event: send `reply`, and store and forward nothing.
    pub is_handshake: bool,
}

impl Verified {
    fn unsigned_handshake(reply: Reply) -> Self {
        Self {
            secret: None,
            event_id: None,
            event_type: None,
            unreadable: None,
            identity: Identity::of_content("", &[]),
            signed_bytes: None,
            reply: Some(reply),
            is_handshake: true,
        }
    }
}

impl Scheme {
    /// Verifies a request. The clock is consulted only once the signature has matched.
    pub fn verify(&self, request: &Request<'_>, trust: &Trust<'_>) -> Result<Verified, Rejection> {
        let provider = self.provider();
        match (provider.probe)(request, trust) {
            Some(reply) => reply.map(Verified::unsigned_handshake),
            None => verify_signed(provider.form_of(request.headers), request, trust),
        }
    }
}

fn verify_signed(provider: &Provider<'_>, request: &Request<'_>, trust: &Trust<'_>) -> Result<Verified, Rejection> {
    let shape = provider.shape();
    let Proven { secret, time, names } = provider
        .proof()
        .verify(request, trust.secrets)
        .map_err(|why| if shape.signs_url { why.for_url(request.url) } else { why })?;
    let max_age = trust.tolerance.unwrap_or(provider.max_age);
    if let Some(signed) = &time {
        time::check(signed.unix_millis, trust.unix_millis, max_age)?;
    }

    let signs_id = names.is_some() || if provider.id_at.is_empty() { shape.signs_id_header } else { shape.signs_body };
    let (id, event_type) = match names {
        Some((id, event_type)) => (Name::Given(id.into()), Name::Given(event_type.into())),
        None => names::read(provider, &shape, request),
    };
    let content = || {
        let mut pieces = (provider.stable_body)(request);
        pieces.extend(shape.signs_url.then(|| request.query().as_bytes()));
        pieces
    };
    let identity = match id.raw() {
        Some(id) if signs_id => Identity::of_signed_id(id),
        Some(id) => Identity::of_unsigned_id(id, &content()),
        None => Identity::of_content(event_type.raw().unwrap_or_default(), &content()),
    };
    // `Content-Encoding` is not signed, and a copy without it would not show its id.
    let is_encoded = request.headers.contains_key(http::header::CONTENT_ENCODING);
    let signed_bytes = time
        .filter(|_| is_encoded || !(signs_id && identity.has_id))
        .map(|signed| SignedBytes { digest: sha256(&signed.text), remember_for: time::memory(max_age) });

    let accepted = Accepted { request, secret: &trust.secrets[secret], event_type: event_type.raw() };
    let (reply, is_handshake) = match (provider.answer)(&accepted) {
        Answer::Usual => (None, false),
        Answer::Receipt(reply) => (Some(reply), false),
        Answer::Handshake(reply) => (Some(reply), true),
    };
    let (id, event_type) = (id.checked("id"), event_type.checked("type"));
    let reasons: Vec<_> = [&id, &event_type].into_iter().filter_map(|name| name.as_ref().err().cloned()).collect();
    Ok(Verified {
        secret: Some(secret),
        event_id: id.unwrap_or_default(),
        event_type: event_type.unwrap_or_default(),
        unreadable: (!reasons.is_empty() && !is_handshake).then(|| reasons.join("; ")),
        identity,
        signed_bytes,
        reply,
        is_handshake,
    })
}
