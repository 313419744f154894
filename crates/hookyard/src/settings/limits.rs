use std::{
    num::{NonZeroU16, NonZeroU32, NonZeroUsize},
    time::Duration,
};

use clap::Args;
use hookyard_engine::Limits;

use super::values::{self, Size};

const fn count(limit: usize) -> NonZeroUsize {
    NonZeroUsize::new(limit).unwrap()
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitSettings {
    /// A message's payload
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.payload_bytes),
          value_parser = values::stored_size)]
    max_payload: Size,
    /// A received body, unless its source says otherwise
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.inbound_bytes),
          value_parser = values::stored_size)]
    max_inbound: Size,
    /// A body from GitHub or GitLab, and the most that a source may ask for
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.large_inbound_bytes),
          value_parser = values::stored_size)]
    max_large_inbound: Size,
    /// The body of a batch
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.batch_bytes),
          value_parser = values::stored_size)]
    max_batch: Size,
    /// Messages in a batch
    #[arg(long, value_name = "N", default_value_t = count(Limits::DEFAULT.batch_messages))]
    max_batch_messages: NonZeroUsize,
    /// Deliveries that a batch fans out to
    #[arg(long, value_name = "N", default_value_t = count(Limits::DEFAULT.batch_deliveries))]
    max_batch_deliveries: NonZeroUsize,
    /// Endpoints in a tenant
    #[arg(long, value_name = "N", default_value = Limits::DEFAULT.endpoints.to_string())]
    max_endpoints: NonZeroU16,
    /// Sources in a tenant
    #[arg(long, value_name = "N", default_value = Limits::DEFAULT.sources.to_string())]
    max_sources: NonZeroU16,
    /// Requests in flight to one endpoint
    #[arg(long, value_name = "N", default_value_t = count(Limits::DEFAULT.endpoint_sends))]
    max_endpoint_sends: NonZeroUsize,
    /// Requests in flight to all endpoints
    #[arg(long, value_name = "N", default_value_t = count(Limits::DEFAULT.sends))]
    max_sends: NonZeroUsize,
    /// Memory for payloads being sent, and as much again for those being pulled
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.send_memory))]
    send_memory: Size,
    /// Memory for each of: API request bodies, unverified bodies, and messages that wait for their commit
    #[arg(long, value_name = "SIZE", default_value_t = Size(Limits::DEFAULT.intake_memory))]
    intake_memory: Size,
    /// Open connections to the API
    #[arg(long, value_name = "N", default_value = "4096")]
    pub(super) max_connections: NonZeroU32,
    /// A request's headers
    #[arg(long, value_name = "SIZE", default_value = "64 KiB")]
    pub(super) max_headers: Size,
    /// For a request's headers to arrive
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::duration)]
    pub(super) header_timeout: Duration,
    /// For a request's body to arrive, and for a client to read on in its answer
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = values::duration)]
    pub(super) body_timeout: Duration,
    /// How long a connection is kept between requests
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = values::duration)]
    pub(super) idle_timeout: Duration,
}

impl LimitSettings {
    pub(crate) fn for_engine(&self) -> Limits {
        Limits {
            payload_bytes: self.max_payload.0,
            inbound_bytes: self.max_inbound.0,
            large_inbound_bytes: self.max_large_inbound.0,
            batch_messages: self.max_batch_messages.get(),
            batch_bytes: self.max_batch.0,
            batch_deliveries: self.max_batch_deliveries.get(),
            endpoints: self.max_endpoints.get(),
            sources: self.max_sources.get(),
            endpoint_sends: self.max_endpoint_sends.get(),
            sends: self.max_sends.get(),
            send_memory: self.send_memory.0,
            intake_memory: self.intake_memory.0,
        }
    }
}
