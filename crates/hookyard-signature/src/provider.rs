//! All that is known about one sender, as a row of data.

use std::time::Duration;

use http::HeaderMap;

use crate::{
    Rejection, Reply, Request, Secret, Trust,
    layout::Layout,
    proof::{Proof, Shape},
    time::CLOCK_SKEW,
};

/// One sender's conventions. A row gives what differs from [`Provider::new`]. Header names are in lower case.
#[derive(Clone, Copy)]
pub(crate) struct Provider<'a> {
    pub name: &'static str,
    pub signing: Signing<'a>,
    /// How old a signed time may be.
    pub max_age: Duration,
    /// Dotted paths to the id in a JSON body; the first that is there counts. With none, the id header does.
    pub id_at: &'static [&'static str],
    /// The same for the type.
    pub type_at: &'static [&'static str],
    /// Some kinds of event have no id, so that a missing one is not worth a remark.
    pub id_is_optional: bool,
    /// Besides JSON it posts forms, which have no id or type.
    pub posts_forms: bool,
    /// The id and type headers are forwarded with the event.
    pub forwards_names: bool,
    /// Its other descriptive headers.
    pub event_headers: &'static [&'static str],
    /// Older signatures, which are never verified.
    pub legacy_headers: &'static [&'static str],
    /// The pieces of the plain body that a retry leaves as they were.
    pub stable_body: for<'r> fn(&Request<'r>) -> Vec<&'r [u8]>,
    pub probe: Probe,
    /// What a verified request must be answered with.
    pub answer: fn(&Accepted<'_>) -> Answer,
    pub takes_get: bool,
    pub takes_verify_token: bool,
    pub has_large_bodies: bool,
    /// A JSON or form body, in which `$id`, `$type`, `$seconds` and `$millis` are filled in.
    pub sample: &'static str,
    /// Another form in which it sends, known by its signature header.
    pub variant: Option<&'static Provider<'static>>,
}

/// How a provider authenticates its requests.
#[derive(Clone, Copy)]
pub(crate) enum Signing<'a> {
    Header(Layout<'a>),
    Own(&'static dyn Proof),
}

/// Answers a handshake that has no signature; `None` if the request is not one. It can only give a reply,
/// so nothing unsigned ever becomes an event.
pub(crate) type Probe = fn(&Request<'_>, &Trust<'_>) -> Option<Result<Reply, Rejection>>;

/// A verified request that is still to be answered.
pub(crate) struct Accepted<'a> {
    pub request: &'a Request<'a>,
    pub secret: &'a Secret,
    pub event_type: Option<&'a str>,
}

pub(crate) enum Answer {
    /// An event, for which any 200 will do.
    Usual,
    /// An event that needs this reply.
    Receipt(Reply),
    /// No event; it needs this reply and nothing else.
    Handshake(Reply),
}

impl<'a> Provider<'a> {
    pub(crate) const fn new(name: &'static str, signing: Signing<'a>) -> Self {
        Self {
            name,
            signing,
            max_age: CLOCK_SKEW,
            id_at: &[],
            type_at: &[],
            id_is_optional: false,
            posts_forms: false,
            forwards_names: true,
            event_headers: &[],
            legacy_headers: &[],
            stable_body: |request| vec![request.plain_body],
            probe: |_, _| None,
            answer: |_| Answer::Usual,
            takes_get: false,
            takes_verify_token: false,
            has_large_bodies: false,
            sample: r#"{"id":"$id","type":"$type","data":{"message":"A sample event"}}"#,
            variant: None,
        }
    }

    pub(crate) fn proof(&self) -> &dyn Proof {
        match &self.signing {
            Signing::Header(layout) => layout,
            Signing::Own(proof) => *proof,
        }
    }

    pub(crate) fn shape(&self) -> Shape<'_> {
        self.proof().shape()
    }

    /// This provider, and its variant.
    pub(crate) fn forms(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.variant)
    }

    /// The form that a request with these headers is in.
    pub(crate) fn form_of(&self, headers: &HeaderMap) -> &Self {
        let is_used = |form: &&Self| form.shape().signature_header.is_some_and(|name| headers.contains_key(name));
        self.forms().find(is_used).unwrap_or(self)
    }

    pub(crate) fn is_signature_header(&self, name: &str) -> bool {
        self.shape().signature_header == Some(name) || self.legacy_headers.contains(&name)
    }

    pub(crate) fn is_event_header(&self, name: &str) -> bool {
        let shape = self.shape();
        self.event_headers.contains(&name)
            || (self.forwards_names && [shape.id_header, shape.type_header].contains(&Some(name)))
    }
}
