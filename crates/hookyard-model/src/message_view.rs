//! A stored message, as users see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Delivery, Invalid, MessageDetails, MessageId, ShownPayload, Timestamp,
    invalid::{check_note, ensure},
};

/// Where a message stands. Where it has deliveries it follows from them: unfinished ones count first, then
/// failed, delivered and cancelled ones.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr, strum::Display,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageStatus {
    /// Published, and no endpoint subscribed to it.
    Unrouted,
    /// Published, and a delivery is unfinished.
    Pending,
    /// Published, and a delivery arrived.
    Delivered,
    /// A delivery is a dead letter.
    Failed,
    /// Every delivery was cancelled.
    Cancelled,
    /// Received and wanted by no endpoint or superseded, or else set aside by an operator.
    Ignored,
    /// Received by a source that has no endpoints.
    Verified,
    /// Received, and a delivery is unfinished.
    Processing,
    /// Received, and a delivery arrived.
    Processed,
    /// A request that was not verified.
    RejectedSignature,
    /// A request that carried another message's signed bytes under a new id.
    DuplicateIgnored,
}

impl MessageStatus {
    /// The name that this status has in the inbox.
    pub fn as_received(self) -> Self {
        match self {
            Self::Pending => Self::Processing,
            Self::Delivered => Self::Processed,
            same => same,
        }
    }

    /// Whether its deliveries have all ended, with one delivered and none failed.
    pub fn has_arrived(self) -> bool {
        matches!(self, Self::Delivered | Self::Processed)
    }

    /// Whether this is only the record of a refused request, which is never delivered.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::RejectedSignature | Self::DuplicateIgnored)
    }

    /// Whether a received, or else a published, message can have this status.
    pub(crate) fn suits(self, received: bool) -> bool {
        match self {
            Self::Failed | Self::Cancelled | Self::Ignored => true,
            Self::Unrouted | Self::Pending | Self::Delivered => !received,
            _ => received,
        }
    }
}

/// How often a received message came again. For a refused request, how many more like it were not kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Repeats {
    /// How many came after the first.
    pub duplicate_count: i64,
    /// When the latest came.
    pub last_received_at: Timestamp,
}

/// A stored message, published or received.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Message {
    /// Sorts by when it was accepted.
    pub id: MessageId,
    /// Null where a received message has none.
    #[serde(rename = "type")]
    pub event_type: Option<String>,
    /// Where it stands.
    pub status: MessageStatus,
    /// When it was published or first received.
    pub created_at: Timestamp,
    /// The payload's length in bytes.
    pub size: u32,
    /// How many endpoints it was routed to.
    pub delivery_count: u32,
    /// The optional facts about it.
    #[serde(flatten)]
    pub details: MessageDetails,
    /// How often a received message came again.
    #[serde(flatten)]
    pub repeats: Option<Repeats>,
    /// A received request's headers, with credentials as `***`. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<BTreeMap<String, String>>,
    /// Where a received request came from. Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_address: Option<String>,
    /// Not in lists.
    #[serde(flatten)]
    pub payload: ShownPayload,
    /// Not in lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliveries: Option<Vec<Delivery>>,
}

/// A message without what depends on its deliveries.
#[derive(Debug, Clone)]
pub struct MessageBrief {
    /// Sorts by when it was accepted.
    pub id: MessageId,
    /// `None` where a received message has none.
    pub event_type: Option<String>,
    /// The payload's length in bytes.
    pub size: u32,
    /// The optional facts about it.
    pub details: MessageDetails,
    /// Empty unless it was read with its payload.
    pub payload: ShownPayload,
}

impl From<Message> for MessageBrief {
    fn from(Message { id, event_type, size, details, payload, .. }: Message) -> Self {
        Self { id, event_type, size, details, payload }
    }
}

/// A request to set a message aside for good.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SetAside {
    /// For whoever finds the message later.
    pub reason: String,
}

impl SetAside {
    /// Refuses a reason that is blank, is longer than 4096 bytes or holds a NUL.
    pub fn check(&self) -> Result<(), Invalid> {
        ensure(!self.reason.trim().is_empty(), "reason", "must say why")?;
        check_note("reason", &self.reason)
    }
}
