//! Hookyard's nouns and the rules that need no I/O.
//!
//! A *tenant* owns everything else. A *message* is immutable bytes and a type. An *endpoint* is where
//! messages go, and a *source* is a URL at which a provider's come in. A *delivery* is one message to one
//! endpoint, and the only state machine; a failed one is a *dead letter*. An *attempt* is the record of one try,
//! or of an operator's replay or cancel.
//!
//! Every change of a delivery's state is a [`Step`] computed here. Stores apply steps and decide nothing.

#![warn(missing_docs)]

/// Documents a type in OpenAPI as the string that it serialises to.
macro_rules! string_schema {
    ($type:ty, $description:literal) => {
        #[cfg(feature = "openapi")]
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                use utoipa::openapi::{ObjectBuilder, Type};
                ObjectBuilder::new().schema_type(Type::String).description(Some($description)).into()
            }
        }
        #[cfg(feature = "openapi")]
        impl utoipa::ToSchema for $type {}
    };
}

mod access;
mod activity;
mod arrival;
mod attempt;
mod audit;
mod capped;
mod client_address;
mod declaration;
mod dedupe;
mod delivery;
mod endpoint;
mod endpoint_edit;
mod event_type;
mod found;
#[cfg(test)]
mod fuzz;
mod headers;
mod health;
mod id;
mod invalid;
mod job;
mod label;
mod message;
mod message_view;
mod nextpdf;
mod order;
mod page;
mod patch;
mod payload;
mod portal;
mod pull;
mod retry;
mod secret_ref;
mod secrets;
mod signatures;
mod source;
mod source_edit;
mod target;
mod tenant;
mod time;
mod tls;
mod trial;

pub use access::{AdminRotation, IssuedKey, Key, NewKey, Scope};
pub use activity::{Activity, Cause, RequestOutline, Window};
pub use arrival::Arrival;
pub use attempt::{Attempt, Outcome, Response, SendResult};
pub use audit::{AuditEntry, AuditFilter};
pub use client_address::client_address;
pub use declaration::{Action, Change, ChangeKind, Declaration};
pub use dedupe::{DedupeKey, dedupe_key, publication_key};
pub use delivery::{Delivery, DeliveryState, DeliveryStatus, Step};
pub use endpoint::{Destination, Endpoint, EndpointConfig, EndpointDefaults, EndpointStatus, lease_for};
pub use endpoint_edit::EndpointEdit;
pub use event_type::{EventType, EventTypeEdit};
pub use found::{Found, FoundKind};
pub use headers::Headers;
pub use health::{ALERTS_TENANT, Backlog, HealthPolicy, Status, Trouble, TroubleKind};
pub use id::{AttemptId, AuditId, DeliveryId, EndpointId, JobId, KeyId, MessageId, PassId, TenantId};
pub use invalid::{Invalid, check_alias, check_key, check_note, check_word};
pub use job::{BulkReplay, Cleanup, Job, JobKind, JobProgress, JobStatus, JobTask, Purge, ReplayKind};
pub use label::{Label, Metadata};
pub use message::{MessageDetails, NewMessage, Receipt, Topic};
pub use message_view::{Message, MessageBrief, MessageStatus, Repeats, SetAside};
pub use nextpdf::nextpdf_envelope;
pub use order::{BlockedKey, Link, Order, Release, SUPERSEDED, Version, chain_of};
pub use page::{DeliveryFilter, MessageFilter, Origin, Page, Paging};
pub use patch::Patch;
pub use payload::{Payload, ShownPayload};
pub use portal::{IssuedPortalLink, NewPortalLink, PortalLink};
pub use pull::{
    Ack, Acknowledged, Acks, AcksOutcome, ClaimRequest, ClaimedDelivery, Extended, Extension, Handled, Nack,
};
pub use retry::RetryPolicy;
pub use secret_ref::{BoxError, SecretRef, SecretResolver};
pub use secrets::{RevealedSecret, Rotation, SecretSource, Secrets};
pub use signatures::Signatures;
pub use source::{Source, SourceConfig, SourceSecret, SourceStatus};
pub use source_edit::SourceEdit;
pub use target::Target;
pub use tenant::{Tenant, TenantEdit};
pub use time::Timestamp;
pub use tls::Tls;
pub use trial::{Trial, TrialResult};
