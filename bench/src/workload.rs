use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookyard_engine::model::Timestamp;

use crate::tls::Protocol;

/// The payloads of a batch, such that one on each connection stays within the server's `intake_memory`.
const MOST_BATCH_BYTES: usize = 2 << 20;

/// How messages come in and leave.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// Published through the API, and sent to a URL.
    Sent,
    /// Published through the API that Svix's SDKs speak, and sent to a URL.
    Adapted,
    /// Posted to a source as Stripe would, and forwarded to a URL.
    Forwarded,
    /// Published through the API, and claimed and acknowledged by consumers.
    Pulled,
    /// Inserted into an application's outbox table, relayed, and sent to a URL.
    Relayed,
    /// Published by calling an engine inside the driver, and sent to a URL.
    Embedded,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) way: Way,
    /// Tenants whose receivers answer.
    pub(crate) tenants: usize,
    /// Further tenants, whose receivers never do.
    pub(crate) hung_tenants: usize,
    pub(crate) endpoints: usize,
    pub(crate) connections: usize,
    pub(crate) payload_bytes: usize,
    /// Messages in a request.
    pub(crate) batch: usize,
    pub(crate) keyed: bool,
    /// Whether a consumer acknowledges all that it claimed in one request.
    pub(crate) bulk_acks: bool,
    /// Over all tenants. With any, the endpoints have the order `fifo`.
    pub(crate) ordering_keys: usize,
    /// One that every message passes.
    pub(crate) filter: Option<&'static str>,
    /// Each endpoint's, which the delivered rate should then equal.
    pub(crate) rate_limit: Option<u32>,
    /// What the receivers speak inside TLS, if they use it.
    pub(crate) tls: Option<Protocol>,
    /// Whether the endpoints sign with a `whsk_` key.
    pub(crate) ed25519: bool,
    pub(crate) receiver_delay: Duration,
    /// Messages a second. A paced workload is judged by latency, and the others by rate.
    pub(crate) pace: Option<u32>,
    /// Messages delivered before the run, which retention removes during it.
    pub(crate) history: usize,
    /// Messages queued for the hung tenants before the run, and drained after it.
    pub(crate) backlog: usize,
    /// Messages published before the run, and due long after it.
    pub(crate) scheduled: usize,
    pub(crate) deliver_at: Option<Timestamp>,
}

const STEADY: Workload = Workload {
    name: "steady",
    way: Way::Sent,
    tenants: 10,
    hung_tenants: 0,
    endpoints: 1,
    connections: 64,
    payload_bytes: 1024,
    batch: 1,
    keyed: false,
    bulk_acks: false,
    ordering_keys: 0,
    filter: None,
    rate_limit: None,
    tls: None,
    ed25519: false,
    receiver_delay: Duration::ZERO,
    pace: None,
    history: 0,
    backlog: 0,
    scheduled: 0,
    deliver_at: None,
};

const USUAL: [Workload; 22] = [
    STEADY,
    Workload { name: "keyed", keyed: true, ..STEADY },
    Workload { name: "fanout", endpoints: 10, ..STEADY },
    Workload { name: "large", payload_bytes: 64 * 1024, ..STEADY },
    Workload { name: "slow", tenants: 100, connections: 128, receiver_delay: Duration::from_millis(200), ..STEADY },
    Workload { name: "single", connections: 1, ..STEADY },
    Workload { name: "quiet", pace: Some(200), ..STEADY },
    Workload { name: "none-hung", pace: Some(400), ..STEADY },
    Workload { name: "hung", pace: Some(400), tenants: 8, hung_tenants: 2, ..STEADY },
    Workload { name: "batch", batch: 100, ..STEADY },
    Workload { name: "fifo", ordering_keys: 1000, ..STEADY },
    Workload { name: "filter", filter: Some("type.startsWith('order.') && payload.lines[0].cents > 0"), ..STEADY },
    Workload { name: "limited", tenants: 1, pace: Some(750), rate_limit: Some(500), ..STEADY },
    Workload { name: "https", tls: Some(Protocol::Http2), ..STEADY },
    Workload { name: "https-1.1", tls: Some(Protocol::Http1), ..STEADY },
    Workload { name: "ed25519", ed25519: true, ..STEADY },
    Workload { name: "adapter", way: Way::Adapted, ..STEADY },
    Workload { name: "inbound", way: Way::Forwarded, ..STEADY },
    Workload { name: "pull", way: Way::Pulled, ..STEADY },
    Workload { name: "pull-bulk", way: Way::Pulled, bulk_acks: true, ..STEADY },
    // In transactions of many rows, so that the application's own commits do not take the cores.
    Workload { name: "outbox", way: Way::Relayed, connections: 1, batch: 100, ..STEADY },
    Workload { name: "library", way: Way::Embedded, ..STEADY },
];

const GROWTH: [Workload; 5] = [
    Workload { name: "many-tenants", tenants: 10_000, ..STEADY },
    Workload { name: "many-hung", pace: Some(1000), tenants: 1000, hung_tenants: 1000, ..STEADY },
    Workload { name: "backlog", pace: Some(400), tenants: 9, hung_tenants: 1, backlog: 1_000_000, ..STEADY },
    Workload { name: "scheduled", scheduled: 1_000_000, ..STEADY },
    Workload { name: "history", history: 5_000_000, ..STEADY },
];

impl Workload {
    pub(crate) fn usual() -> Vec<Self> {
        USUAL.to_vec()
    }

    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        let all = || USUAL.into_iter().chain(GROWTH);
        PossibleValuesParser::new(all().map(|workload| workload.name))
            .try_map(move |name| all().find(|workload| workload.name == name).ok_or("no such workload"))
    }

    /// Svix only sends, has no batches, order, filters or limits, and would take hours to set the growth cases up.
    /// The driver does not set it up for TLS or Ed25519.
    pub(crate) fn suits_svix(&self) -> bool {
        let is_plain = self.batch == 1 && self.ordering_keys == 0 && self.filter.is_none() && self.rate_limit.is_none();
        let needs_setup = self.tls.is_some() || self.ed25519;
        self.way == Way::Sent && is_plain && !needs_setup && USUAL.iter().any(|usual| usual.name == self.name)
    }

    /// The same with another size of payload. Batches of large ones are shorter.
    pub(crate) fn with_payloads_of(&self, payload_bytes: usize) -> Self {
        Self { payload_bytes, batch: self.batch.min((MOST_BATCH_BYTES / payload_bytes).max(2)), ..*self }
    }

    /// The same tenants and payloads, published in bulk.
    pub(crate) fn in_bulk(&self) -> Self {
        Self { batch: 100, connections: 4, pace: None, ..*self }.with_payloads_of(self.payload_bytes)
    }
}
