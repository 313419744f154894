use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    DedupeKey, Headers, Invalid, MessageId, Payload, Timestamp, Version, check_key, dedupe_key,
    invalid::{check_channels, check_printable, check_versioned, check_word, ensure},
    publication_key,
};

const FARTHEST_DAYS: u64 = 400;

/// An event to publish.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    /// Printable ASCII, such as `order.paid`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Any JSON, kept byte for byte: at most 5 MiB by default.
    pub payload: Payload,
    /// A key used before returns the first message and stores nothing.
    pub idempotency_key: Option<String>,
    /// Send to this endpoint alone, whatever it subscribes to.
    pub endpoint: Option<String>,
    /// Endpoints that list channels take only messages that name one of them.
    #[serde(default, deserialize_with = "crate::capped::channels")]
    pub channels: Option<Vec<String>>,
    /// Sent with each attempt, replacing the endpoint's headers of the same name.
    pub headers: Option<Headers>,
    /// The id that receivers see in place of ours.
    pub event_id: Option<String>,
    /// When the event happened. It is the `timestamp` of a `nextpdf` envelope.
    pub occurred_at: Option<Timestamp>,
    /// Send it no sooner than this, at most 400 days ahead.
    pub deliver_at: Option<Timestamp>,
    /// What the event is about. An endpoint with an `order` takes one key's messages one at a time. It is also the
    /// `job_id` of a `nextpdf` envelope.
    pub ordering_key: Option<String>,
    /// How new the event is among those of its `ordering_key`, for endpoints with the order `latest`.
    pub version: Option<Version>,
    /// Stands in where there is no idempotency key, and never meets one. The key of a batch or an outbox row
    /// goes here.
    #[serde(skip)]
    pub fallback_key: Option<String>,
    /// Names the request that brings it, so that a resend of that request can be told from another use of its
    /// idempotency key.
    #[serde(skip)]
    pub request_key: Option<String>,
}

impl NewMessage {
    /// A message with none of the optional fields.
    pub fn new(event_type: impl Into<String>, payload: Payload) -> Self {
        Self {
            event_type: event_type.into(),
            payload,
            idempotency_key: None,
            endpoint: None,
            channels: None,
            headers: None,
            event_id: None,
            occurred_at: None,
            deliver_at: None,
            ordering_key: None,
            version: None,
            fallback_key: None,
            request_key: None,
        }
    }

    /// Refuses a malformed field. The payload's size, and whether the endpoint exists, are checked on publishing.
    pub fn check(&self) -> Result<(), Invalid> {
        check_printable("type", &self.event_type)?;
        self.idempotency_key.iter().try_for_each(|key| check_word("idempotency_key", key))?;
        self.endpoint.iter().try_for_each(|key| check_key("endpoint", key))?;
        self.ordering_key.iter().try_for_each(|key| check_word("ordering_key", key))?;
        check_channels(self.channels())?;
        check_versioned(self.version.is_some(), self.ordering_key.is_some())?;
        let is_near = |time| time < Timestamp::now() + Duration::from_hours(FARTHEST_DAYS * 24);
        ensure(self.deliver_at.is_none_or(is_near), "deliver_at", format_args!("must be within {FARTHEST_DAYS} days"))?;
        if let Some(event_id) = &self.event_id {
            check_printable("event_id", event_id)?;
            ensure(!event_id.contains('.'), "event_id", "must not hold a dot, which separates the signed parts")?;
        }
        self.headers.iter().try_for_each(|headers| headers.check(&[]))
    }

    /// The channels that it names, which may be none.
    pub fn channels(&self) -> &[String] {
        self.channels.as_deref().unwrap_or_default()
    }

    /// The idempotency key, scoped to the named endpoint if there is one.
    pub fn dedupe_key(&self) -> Option<DedupeKey> {
        let endpoint = self.endpoint.as_deref().unwrap_or_default();
        match (&self.idempotency_key, &self.fallback_key) {
            (Some(key), _) => Some(publication_key(endpoint, key)),
            (None, Some(key)) => Some(dedupe_key("fallback", endpoint, key.as_bytes())),
            (None, None) => None,
        }
    }

    /// What it is routed by, unless it names an endpoint.
    pub fn topic(&self) -> Topic<'_> {
        Topic { source: None, event_type: Some(&self.event_type), channels: self.channels() }
    }

    /// The optional facts that are stored with it.
    pub fn details(&self) -> MessageDetails {
        MessageDetails {
            idempotency_key: self.idempotency_key.clone(),
            request_key: self.request_key.clone(),
            endpoint: self.endpoint.clone(),
            channels: self.channels().to_vec(),
            event_id: self.event_id.clone(),
            occurred_at: self.occurred_at,
            deliver_at: self.deliver_at,
            ordering_key: self.ordering_key.clone(),
            version: self.version,
            ..MessageDetails::default()
        }
    }
}

/// What endpoints subscribe to.
#[derive(Debug, Clone, Copy)]
pub struct Topic<'a> {
    /// `None` for a published message.
    pub source: Option<&'a str>,
    /// `None` where a received message has none.
    pub event_type: Option<&'a str>,
    /// Empty for a received message.
    pub channels: &'a [String],
}

/// The optional facts about a message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct MessageDetails {
    /// The key that it was published with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    /// The request that first brought that key, where its publisher told the two apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_key: Option<String>,
    /// The one endpoint that it was addressed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The channels that it was published to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
    /// The publisher's or the provider's own id for the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<String>,
    /// When the event happened, as its publisher said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<Timestamp>,
    /// The time before which it is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliver_at: Option<Timestamp>,
    /// What the event is about, as its publisher said or its source found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<String>,
    /// How new it is among the events of its ordering key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// The source that received it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The scheme that it was judged by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<String>,
    /// Which of the source's secrets matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_id: Option<String>,
    /// Why it was rejected or ignored, or why its id, type, ordering key or version could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Who set it aside for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored_by: Option<String>,
    /// When it was set aside for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored_at: Option<Timestamp>,
    /// Who erased its payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_by: Option<String>,
    /// When its payload, headers and responses were erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
    /// The W3C trace context of its acceptance, if it is traced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

impl MessageDetails {
    /// Adds to the reason.
    pub fn explain(&mut self, why: impl std::fmt::Display) {
        self.reason = Some(self.reason.take().map_or_else(|| why.to_string(), |first| format!("{first}; {why}")));
    }

    /// How long it still has to wait for its `deliver_at`.
    pub fn delay(&self) -> Duration {
        self.deliver_at.map_or_default(|time| time.since(Timestamp::now()))
    }

    /// What the message is routed by, unless it names an endpoint.
    pub fn topic<'a>(&'a self, event_type: Option<&'a str>) -> Topic<'a> {
        Topic { source: self.source.as_deref(), event_type, channels: &self.channels }
    }
}

/// The answer to a publish, given once the message is on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    /// The message's id. For a duplicate, the first one's.
    pub id: MessageId,
    /// The idempotency key was used before: this describes the first message.
    pub duplicate: bool,
    /// How many endpoints the message goes to.
    pub deliveries: u32,
}
