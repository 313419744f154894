//! Receiving is publishing with a verifier in front: judge, dedupe, store, and only then acknowledge.
//!
//! A message, its dedupe key, the memory of its signed bytes and its deliveries are one commit. A request
//! that is refused takes no key, so it can never keep the real event out.

mod accept;
mod desk;
mod exchange;
mod judge;
mod keys;
mod refusals;

use std::{net::IpAddr, sync::Arc, time::Instant};

use hookyard_model::{SourceStatus, client_address};
use hookyard_signature::Verified;
use http::Method;

pub use self::exchange::{Inbound, Reception};
use self::judge::{Genuine, Verdict};
pub(crate) use self::{desk::Desk, keys::Keys, refusals::count_unkept};
use crate::{
    Engine, Error, ErrorKind, Result,
    catalogue::{Catalogue, MAX_CONFLICTS, SourceEntry, too_many_conflicts},
    engine::Core,
    error::within_limit,
};

impl Engine {
    /// Refuses what can be refused before a request's body is read, and otherwise returns the largest body
    /// that the source takes. `announced` is the length that the request gives, or 0.
    pub async fn admit(&self, tenant: &str, source: &str, head: &Inbound, announced: usize) -> Result<usize> {
        let core = &self.core;
        let limit = |catalogue: &Arc<Catalogue>| {
            let source = source_that_takes(core, catalogue, source, &head.method, announced)?;
            let is_allowed = source.config.allows(remote_address(core, head));
            is_allowed.then(|| core.config.limits.inbound_for(&source.config)).ok_or_else(refusals::unverified)
        };
        let refused = match core.catalogues.consult(tenant, limit).await {
            Err(error) if error.kind == ErrorKind::Unauthorized => error,
            answer => return answer.map_err(hide_what_is_missing),
        };
        // It is recorded without its body.
        let visit = Visit { core, source, request: Arc::new(head.clone()), is_counted: false };
        if let Some(catalogue) = core.catalogues.cached(tenant)
            && let Ok(source) = catalogue.source(source)
            && let Err(refusal) = visit.check_address(source)
        {
            Box::pin(visit.refuse(&catalogue, source, refusal)).await;
        }
        Err(refused)
    }

    /// Verifies a request and stores its event once. It needs no caller: the signature is the credential.
    pub async fn receive(&self, tenant: &str, source: &str, request: Inbound) -> Result<Reception> {
        let mut visit = Visit { core: &self.core, source, request: Arc::new(request), is_counted: false };
        let mut earlier = None;
        if let Some(cached) = self.core.catalogues.cached(tenant)
            && let Ok(source) = visit.admit(&cached)
        {
            let verdict = visit.judge(&cached, &source).await;
            if let Ok(genuine) = &verdict
                && !genuine.verified.is_handshake
                && visit.fits_rate_limit(&source)
                && let Some(reception) = visit.accept(&cached, &source, genuine).await?
            {
                return Ok(reception);
            }
            earlier = Some((source, verdict));
        }
        Box::pin(visit.by_fresh_catalogue(tenant, earlier)).await.map_err(hide_what_is_missing)
    }
}

fn too_fast() -> Error {
    Error::new(ErrorKind::TooFast, "the source's rate limit is used up; try again shortly")
}

/// Strangers may not learn which tenants exist.
fn hide_what_is_missing(error: Error) -> Error {
    if error.kind == ErrorKind::NotFound { Error::new(error.kind, "there is no such source") } else { error }
}

/// The source, unless it is disabled or refuses the method or the size.
fn source_that_takes(
    core: &Core,
    catalogue: &Catalogue,
    key: &str,
    method: &Method,
    bytes: usize,
) -> Result<Arc<SourceEntry>> {
    let source = catalogue.source(key)?;
    if source.config.status == SourceStatus::Disabled {
        return Err(Error::unavailable("the source is disabled; nothing was stored, so try again later"));
    }
    if method != Method::POST && !(method == Method::GET && source.config.scheme.takes_get()) {
        return Err(Error::new(ErrorKind::WrongMethod, "this source takes webhooks by POST"));
    }
    within_limit("body", bytes, core.config.limits.inbound_for(&source.config), "bytes").map(|()| source.clone())
}

fn remote_address(core: &Core, request: &Inbound) -> Option<IpAddr> {
    client_address(request.peer?, &request.headers, &core.config.trusted_proxies)
}

/// One request on its way in.
struct Visit<'a> {
    core: &'a Arc<Core>,
    source: &'a str,
    request: Arc<Inbound>,
    /// Whether the rate limit has counted it.
    is_counted: bool,
}

impl Visit<'_> {
    fn admit(&self, catalogue: &Catalogue) -> Result<Arc<SourceEntry>> {
        source_that_takes(self.core, catalogue, self.source, &self.request.method, self.request.body.len())
    }

    /// The slow way, for all that no commit checks against the catalogue's version: refusals and handshakes.
    async fn by_fresh_catalogue(
        &mut self,
        tenant: &str,
        earlier: Option<(Arc<SourceEntry>, Verdict)>,
    ) -> Result<Reception> {
        let _no_edits = self.core.catalogues.hold_still(tenant).await;
        for _ in 0..MAX_CONFLICTS {
            let catalogue = self.core.catalogues.fresh(tenant).await?;
            let source = self.admit(&catalogue)?;
            let verdict = match &earlier {
                Some((judged_by, verdict)) if Arc::ptr_eq(judged_by, &source) => verdict.clone(),
                _ => self.judge(&catalogue, &source).await,
            };
            let reception = match verdict {
                Err(refusal) => return Err(self.refuse(&catalogue, &source, refusal).await),
                Ok(Genuine { verified: Verified { is_handshake: true, reply: Some(reply), .. }, .. }) => {
                    Some(Reception::Reply(reply))
                }
                Ok(genuine) if self.fits_rate_limit(&source) => self.accept(&catalogue, &source, &genuine).await?,
                Ok(_) => return Err(too_fast()),
            };
            if let Some(reception) = reception {
                return Ok(reception);
            }
        }
        Err(too_many_conflicts())
    }

    /// Counts the request against the rate limit, once. Only verified requests count, or a forger could use
    /// the limit up.
    fn fits_rate_limit(&mut self, source: &SourceEntry) -> bool {
        self.is_counted = self.is_counted || source.pace.as_ref().is_none_or(|pace| pace.lock().allows(Instant::now()));
        self.is_counted
    }
}
