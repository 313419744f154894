//! Who may edit an endpoint, and the checks that need more than the endpoint itself.

use std::sync::Arc;

use hookyard_egress::Reach;
use hookyard_model::{Change, ChangeKind, EndpointConfig, Invalid, SourceConfig, Timestamp};
use hookyard_rules::Filter;

use super::Caller;
use crate::{
    Error, Result,
    catalogue::{Catalogue, Entry, tls_of},
    offload,
};

/// Looks a source up by its key.
type Sources<'a> = &'a (dyn Fn(&str) -> Option<SourceConfig> + Sync);

pub(super) fn sources_of(catalogue: &Catalogue) -> impl Fn(&str) -> Option<SourceConfig> + Sync {
    |key| catalogue.sources.get(key).map(|entry| entry.config.clone())
}

impl Caller {
    /// The endpoint, unless it has what only an admin may handle and the actor is none.
    pub(super) fn editable<'a>(&self, catalogue: &'a Catalogue, key: &str) -> Result<&'a Arc<Entry>> {
        let entry = self.visible(catalogue, key)?;
        self.may_handle_endpoint(&entry.config, &sources_of(catalogue)).map(|()| entry)
    }

    fn may_handle_endpoint(&self, config: &EndpointConfig, sources: Sources<'_>) -> Result<()> {
        if !self.actor.sees(config) {
            return Err(Error::forbidden("a portal link cannot set `source`, `pull`, `processor` or `internal`"));
        }
        // Signing as a source uses its secret, and some schemes send that as it is.
        let signs_as = config.source.as_deref().filter(|_| config.signature.as_source()).and_then(sources);
        let borrows_reference = signs_as.is_some_and(|source| source.has_reference());
        self.actor.may_handle(config.privileged_field(Timestamp::now()).or(borrows_reference.then_some("signature")))
    }

    /// Checks all that an endpoint cannot check of itself, and returns what saving it would change.
    pub(super) async fn check_endpoint(
        &self,
        key: &str,
        old: Option<&EndpointConfig>,
        new: &EndpointConfig,
        sources: Sources<'_>,
    ) -> Result<Change> {
        old.into_iter().chain([new]).try_for_each(|config| self.may_handle_endpoint(config, sources))?;
        self.check_reach(old, new).await?;
        check_source_fits(sources, old, new)?;
        tls_of(new)?;
        if let Some(filter) = new.filter.clone() {
            offload(move || Filter::compile(&filter)).await.map_err(|why| Invalid::new("filter", why))?;
        }
        Ok(Change::between(ChangeKind::Endpoint, key, old, Some(new)))
    }

    /// Checks what the endpoint points at. An address that is left as it was is not checked, so that an
    /// endpoint which stricter settings now refuse can still be paused.
    async fn check_reach(&self, old: Option<&EndpointConfig>, new: &EndpointConfig) -> Result<()> {
        if let Some(url) = new.destination.url()
            && old.is_none_or(|old| old.destination != new.destination || old.internal != new.internal)
        {
            let url = url.uri().map_err(Error::internal)?;
            let guard = self.core.egress.guard();
            guard.check_url(&url, Reach::of(new.internal)).map_err(|why| Invalid::new("url", why))?;
        }
        // In a cluster, another node may have it.
        if let Some(name) = new.destination.processor().filter(|_| !self.core.store.is_shared())
            && old.is_none_or(|old| old.destination != new.destination)
            && !self.core.config.processors.contains_key(name)
        {
            let why = format_args!("this program has registered no processor `{name}`");
            return Err(Invalid::new("processor", why).into());
        }
        if let Some(reference) = new.secrets.current.reference() {
            self.core.secret_refs.check(reference).await.map_err(|why| Invalid::new("secret_ref", why))?;
        }
        Ok(())
    }
}

/// An endpoint whose source was deleted may keep it, and takes its messages again if it comes back.
fn check_source_fits(sources: Sources<'_>, old: Option<&EndpointConfig>, new: &EndpointConfig) -> Result<(), Invalid> {
    let Some(key) = &new.source else { return Ok(()) };
    let Some(source) = sources(key) else {
        let is_kept = old.is_some_and(|old| old.source == new.source);
        return is_kept
            .ok_or_else(|| Invalid::new("source", format_args!("there is no source `{key}`; create it first")));
    };
    let own_headers = new.signature.formats().iter().flat_map(|format| format.headers());
    match own_headers.filter(|_| new.signature.as_source()).find(|name| source.scheme.is_signature_header(name)) {
        Some(name) => Err(Invalid::new("signature", format_args!("the header {name} is used twice"))),
        None => Ok(()),
    }
}
