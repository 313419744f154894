//! What a consumer and a pull endpoint say to each other.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    DeliveryId, DeliveryStatus, Invalid, MessageDetails, MessageId, SendResult, ShownPayload, Timestamp, check_word,
    invalid::ensure,
};

const MAX_LEASE_SECONDS: u32 = 12 * 3600;
const MOST_CLAIMED: u32 = 1000;

fn lease(seconds: Option<u32>) -> Result<Option<Duration>, Invalid> {
    let fits = seconds.is_none_or(|seconds| (1..=MAX_LEASE_SECONDS).contains(&seconds));
    ensure(fits, "lease_seconds", "must be from 1 second to 12 hours")?;
    Ok(seconds.map(|seconds| Duration::from_secs(seconds.into())))
}

/// A request for a pull endpoint's due deliveries, oldest first.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ClaimRequest {
    /// The most to take: 1 to 1000.
    pub limit: u32,
    /// How long to wait if none is due: 0 to 60.
    pub wait_seconds: u32,
    /// How long they are the consumer's. By default, twice the endpoint's timeout.
    pub lease_seconds: Option<u32>,
    /// A name for the history.
    pub consumer: Option<String>,
}

impl Default for ClaimRequest {
    fn default() -> Self {
        Self { limit: 1, wait_seconds: 0, lease_seconds: None, consumer: None }
    }
}

impl ClaimRequest {
    /// Checks the request, and returns the lease that it asks for.
    pub fn check(&self) -> Result<Option<Duration>, Invalid> {
        ensure((1..=MOST_CLAIMED).contains(&self.limit), "limit", "must be from 1 to 1000")?;
        ensure(self.wait_seconds <= 60, "wait_seconds", "must be 60 at most")?;
        self.consumer.iter().try_for_each(|name| check_word("consumer", name))?;
        lease(self.lease_seconds)
    }
}

/// A delivery that is leased to a consumer.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClaimedDelivery {
    /// The delivery's id.
    pub id: DeliveryId,
    /// Proves the claim to `ack`, `nack` and `extend`.
    pub lease: String,
    /// After this it may be handed out again, unless the lease is extended.
    pub lease_expires_at: Timestamp,
    /// The same each time that the message comes: dedupe on this.
    pub message_id: MessageId,
    /// The message's type. Null where a received message has none.
    #[serde(rename = "type")]
    pub event_type: Option<String>,
    /// The number that this try will have in the history.
    pub attempt: u32,
    /// When the message was accepted.
    pub created_at: Timestamp,
    /// The message's optional facts.
    #[serde(flatten)]
    pub details: MessageDetails,
    /// A published message's own headers, or a received one's content type and event headers.
    pub headers: BTreeMap<String, String>,
    /// The query of a received request, where its signature covers that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The message's payload.
    #[serde(flatten)]
    pub payload: ShownPayload,
}

/// Says that a delivery was handled.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Ack {
    /// The `lease` that the claim gave with this delivery.
    pub lease: String,
}

/// Says that several deliveries were handled.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Acks {
    /// At most 1000, from any of the tenant's claims.
    pub deliveries: Vec<Handled>,
}

impl Acks {
    /// Checks that there are no more than one claim can bring.
    pub fn check(&self) -> Result<(), Invalid> {
        ensure(self.deliveries.len() <= MOST_CLAIMED as usize, "deliveries", "must have 1000 at most")
    }
}

/// One of several deliveries that were handled.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Handled {
    /// The delivery's id.
    pub id: DeliveryId,
    /// The `lease` that the claim gave with it.
    pub lease: String,
}

/// What became of several acknowledgements.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AcksOutcome {
    /// The deliveries that are now `delivered`.
    pub delivered: Vec<DeliveryId>,
    /// Those whose lease was lost, and which were left as they are.
    pub lost: Vec<DeliveryId>,
}

/// Says that a delivery was not handled. It uses an attempt, as a failed request does.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Nack {
    /// The `lease` that the claim gave with this delivery.
    pub lease: String,
    /// For the history, which keeps the first 4 KiB, unsealed.
    pub error: Option<String>,
    /// Lengthens the wait, as `Retry-After` does.
    pub retry_after_seconds: Option<u32>,
    /// Makes it a dead letter now.
    #[serde(default)]
    pub permanent: bool,
}

impl Nack {
    /// The failed try that this stands for.
    pub fn result(&self) -> SendResult {
        let retry_after = self.retry_after_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        SendResult::refused(self.error.as_deref().unwrap_or("the consumer gave it back"), retry_after, self.permanent)
    }
}

/// What an `ack` or a `nack` made of a delivery.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Acknowledged {
    /// The delivery's id.
    pub id: DeliveryId,
    /// `delivered` after an `ack`; `retry_scheduled` or `failed` after a `nack`.
    pub status: DeliveryStatus,
}

/// Asks for more time.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Extension {
    /// The `lease` that the claim gave with this delivery.
    pub lease: String,
    /// Counted from now. By default, as long as the claim's.
    pub lease_seconds: Option<u32>,
}

impl Extension {
    /// Checks the request, and returns the lease that it asks for.
    pub fn check(&self) -> Result<Option<Duration>, Invalid> {
        lease(self.lease_seconds)
    }
}

/// A lease with a new end. Its token stays the same.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Extended {
    /// The delivery's id.
    pub id: DeliveryId,
    /// When the lease now ends.
    pub lease_expires_at: Timestamp,
}
