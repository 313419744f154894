//! Each tenant's data key, endpoints and sources, cached by version and never by time.
//!
//! A cached catalogue may be old. That is safe because every write names the version that it relied on,
//! and the store refuses it if the tenant has moved on.

mod cache;

use std::{collections::BTreeMap, sync::Arc};

use hookyard_egress::EndpointTls;
use hookyard_model::{
    Destination, EndpointConfig, EndpointDefaults, EndpointId, EndpointStatus, Invalid, RetryPolicy, SourceConfig,
    SourceStatus,
};
use hookyard_rules::Filter;
use hookyard_store::{Lane, TenantRow};
use http::{HeaderValue, Uri};

pub(crate) use self::cache::{Catalogues, MAX_CONFLICTS, too_many_conflicts};
use crate::{Error, Result, config::Config, event_types::LatestTypes, pace::Pace, routing::Effort, seal::Sealer};

/// One version of a tenant.
pub(crate) struct Catalogue {
    pub(crate) tenant: TenantRow,
    pub(crate) sealer: Sealer,
    pub(crate) endpoints: BTreeMap<EndpointId, Arc<Entry>>,
    pub(crate) sources: BTreeMap<String, Arc<SourceEntry>>,
    /// No older than the tenant's `types_version`.
    pub(crate) types: LatestTypes,
    pub(crate) effort: Effort,
}

/// An endpoint, ready to be sent to.
pub(crate) struct Entry {
    pub(crate) lane: Lane,
    pub(crate) key: String,
    pub(crate) config: EndpointConfig,
    /// `None` unless it has a URL.
    pub(crate) uri: Option<Uri>,
    pub(crate) authorization: Option<HeaderValue>,
    /// One that no longer compiles fails each delivery, and not its whole tenant.
    pub(crate) filter: Option<Result<Filter, String>>,
    pub(crate) tls: Option<EndpointTls>,
}

pub(crate) fn tls_of(config: &EndpointConfig) -> Result<Option<EndpointTls>, Invalid> {
    let Some(tls) = &config.tls else { return Ok(None) };
    let built =
        EndpointTls::new(tls.ca.as_deref(), tls.certificate.as_deref(), tls.key.as_ref().map(|key| key.expose()));
    built.map(Some).map_err(|invalid| Invalid::new(format_args!("tls.{}", invalid.part), invalid.why))
}

impl Entry {
    fn new(lane: Lane, key: String, config: EndpointConfig) -> Result<Self> {
        let url = config.destination.url();
        let (uri, authorization) = (url.map(|url| url.uri()).transpose(), url.and_then(|url| url.authorization()));
        let (filter, tls) = (config.filter.as_deref().map(Filter::compile), tls_of(&config).map_err(Error::internal)?);
        Ok(Self { lane, key, config, uri: uri.map_err(Error::internal)?, authorization, filter, tls })
    }

    /// Whether this node makes its attempts now.
    pub(crate) fn is_sent_to(&self, node: &Config) -> bool {
        self.config.status == EndpointStatus::Active
            && match &self.config.destination {
                Destination::Url(_) => true,
                Destination::Pull => false,
                Destination::Processor(name) => node.processors.contains_key(name),
            }
    }
}

/// A source, ready to receive.
pub(crate) struct SourceEntry {
    pub(crate) id: i64,
    pub(crate) key: String,
    pub(crate) config: SourceConfig,
    pub(crate) pace: Option<parking_lot::Mutex<Pace>>,
}

impl Catalogue {
    pub(crate) fn endpoint(&self, key: &str) -> Result<&Arc<Entry>> {
        self.endpoints.values().find(|entry| entry.key == key).ok_or_else(|| Error::not_found("endpoint", key))
    }

    pub(crate) fn source(&self, key: &str) -> Result<&Arc<SourceEntry>> {
        self.sources.get(key).ok_or_else(|| Error::not_found("source", key))
    }

    /// Why nothing can be replayed to a lane now, if that is so.
    pub(crate) fn replayable(&self, lane: Lane) -> Result<&Arc<Entry>, String> {
        let entry = self.endpoints.get(&lane.endpoint).ok_or("the endpoint was deleted")?;
        match entry.config.source.as_ref().and_then(|key| self.sources.get(key)) {
            _ if entry.config.status == EndpointStatus::Disabled => {
                Err(format!("the endpoint `{}` is disabled; set it to active", entry.key))
            }
            Some(source) if source.config.status == SourceStatus::Disabled => {
                Err(format!("the source `{}` is disabled; set it to active", source.key))
            }
            _ => Ok(entry),
        }
    }

    pub(crate) fn retry_policy<'a>(&'a self, lane: Lane, defaults: &'a EndpointDefaults) -> &'a RetryPolicy {
        self.endpoints.get(&lane.endpoint).map_or(&defaults.retry, |entry| entry.config.retry(defaults))
    }
}
