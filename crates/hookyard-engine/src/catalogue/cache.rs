//! Keeps each tenant's latest known catalogue, and reads what has changed.

use std::{sync::Arc, time::Instant};

use hookyard_model::{EndpointConfig, SourceConfig, TenantId, check_alias, check_key};
use hookyard_store::{Lane, Store, TenantRow};
use tokio::sync::{Mutex, OwnedRwLockReadGuard, RwLock};

use super::{Catalogue, Entry, SourceEntry};
use crate::{
    Error, MasterKeys, Result,
    event_types::EventTypes,
    offload,
    pace::Pace,
    routing::Effort,
    seal::{Place, Sealer},
};

const CACHED_TENANTS: usize = 50_000;

/// How often a write is decided again after another node's got in first.
pub(crate) const MAX_CONFLICTS: usize = 100;

pub(crate) fn too_many_conflicts() -> Error {
    Error::unavailable("this is being changed by others too quickly; nothing was stored, so try again")
}

#[derive(Default)]
struct Slot {
    cached: parking_lot::Mutex<Option<Arc<Catalogue>>>,
    /// When the latest finished read of the store began. Locked during a read, so that callers share one.
    read_at: Mutex<Option<Instant>>,
    /// Held exclusively for an edit, so that this node's own edits never conflict.
    edits: Arc<RwLock<()>>,
}

pub(crate) struct Catalogues {
    store: Store,
    pub(crate) master: MasterKeys,
    pub(crate) event_types: EventTypes,
    slots: quick_cache::sync::Cache<String, Arc<Slot>>,
    /// The key that each alias last led to. Only a hint: the catalogue says whether it still does.
    aliases: quick_cache::sync::Cache<String, String>,
}

impl Catalogues {
    pub(crate) fn new(store: Store, master: MasterKeys) -> Self {
        Self {
            event_types: EventTypes::new(store.clone()),
            store,
            master,
            slots: quick_cache::sync::Cache::new(CACHED_TENANTS),
            aliases: quick_cache::sync::Cache::new(CACHED_TENANTS),
        }
    }

    fn slot(&self, key: &str) -> Arc<Slot> {
        let Ok(slot) = self.slots.get_or_insert_with(key, || Ok::<_, !>(Arc::default()));
        slot
    }

    /// Whatever version is at hand.
    pub(crate) fn cached(&self, key: &str) -> Option<Arc<Catalogue>> {
        self.slots.get(key)?.cached.lock().clone()
    }

    /// Whatever version is at hand that has `name` as its key or its alias.
    pub(crate) fn cached_by_name(&self, name: &str) -> Option<Arc<Catalogue>> {
        let has_alias = |catalogue: &Arc<Catalogue>| catalogue.tenant.settings.alias.as_deref() == Some(name);
        self.cached(name).or_else(|| self.cached(&self.aliases.get(name)?).filter(has_alias))
    }

    /// The key of the tenant that now has `name` as its key or its alias.
    pub(crate) async fn key_of(&self, name: &str) -> Result<Option<String>> {
        let key = if check_alias(name).is_ok() { self.store.tenant_named(name).await? } else { None };
        if let Some(key) = key.as_ref().filter(|key| *key != name) {
            // A deleted tenant may have had the name as its key.
            if let Some(slot) = self.slots.get(name) {
                *slot.cached.lock() = None;
            }
            self.aliases.insert(name.into(), key.clone());
        }
        Ok(key)
    }

    /// A version no older than this call.
    pub(crate) async fn fresh(&self, key: &str) -> Result<Arc<Catalogue>> {
        self.find(key).await?.ok_or_else(|| Error::not_found("tenant", key))
    }

    /// The id of a tenant, where one is named.
    pub(crate) async fn id_of(&self, key: Option<&str>) -> Result<Option<TenantId>> {
        let Some(key) = key else { return Ok(None) };
        Ok(Some(self.fresh(key).await?.tenant.id))
    }

    /// Asks the version at hand, and a fresh one if that refuses: only a fresh one may refuse.
    pub(crate) async fn consult<T>(&self, key: &str, ask: impl Fn(&Arc<Catalogue>) -> Result<T>) -> Result<T> {
        match self.cached(key).map(|cached| ask(&cached)) {
            Some(Ok(answer)) => Ok(answer),
            _ => ask(&Box::pin(self.fresh(key)).await?),
        }
    }

    /// As [`Self::fresh`], where a missing tenant is no error.
    pub(crate) async fn find(&self, key: &str) -> Result<Option<Arc<Catalogue>>> {
        if check_key("tenant", key).is_err() {
            return Ok(None);
        }
        let (slot, asked_at) = (self.slot(key), Instant::now());
        let mut read_at = slot.read_at.lock().await;
        let known = slot.cached.lock().clone();
        if read_at.is_some_and(|at| at > asked_at) {
            return Ok(known);
        }
        let began = Instant::now();
        let current = match self.store.tenant(key).await? {
            Some(tenant) => Some(self.load(tenant, known).await?),
            None => None,
        };
        slot.cached.lock().clone_from(&current);
        *read_at = Some(began);
        Ok(current)
    }

    /// The tenant at `version` or later, or `None` if it was deleted.
    pub(crate) async fn at_least(&self, key: &str, id: TenantId, version: i64) -> Result<Option<Arc<Catalogue>>> {
        let will_do = |catalogue: &Arc<Catalogue>| catalogue.tenant.id == id && catalogue.tenant.version >= version;
        match self.cached(key).filter(will_do) {
            Some(catalogue) => Ok(Some(catalogue)),
            None => Ok(self.find(key).await?.filter(will_do)),
        }
    }

    /// Brings `known` up to `tenant`'s version, reading only what changed.
    async fn load(&self, tenant: TenantRow, known: Option<Arc<Catalogue>>) -> Result<Arc<Catalogue>> {
        let (since, mut endpoints, mut sources) = match known.filter(|known| known.tenant.id == tenant.id) {
            Some(known) if known.tenant.routing_version() == tenant.routing_version() => return Ok(known),
            Some(known) => (known.tenant.version, known.endpoints.clone(), known.sources.clone()),
            None => Default::default(),
        };
        let sealer = Sealer::new(&self.master.data_key(&tenant.key, &tenant.wrapped_key)?);
        for row in self.store.endpoints_since(tenant.id, since).await? {
            let Some(sealed) = row.sealed_config else {
                endpoints.remove(&row.id);
                continue;
            };
            let config: EndpointConfig = sealer.open_json(Place::Endpoint { key: &row.key }, &sealed)?;
            // A filter's patterns can take long to compile.
            let (lane, is_quick) = (Lane { tenant: tenant.id, endpoint: row.id }, config.filter.is_none());
            let entry = move || Entry::new(lane, row.key, config);
            endpoints.insert(lane.endpoint, Arc::new(if is_quick { entry() } else { offload(entry).await }?));
        }
        for row in self.store.sources_since(tenant.id, since).await? {
            let Some(sealed) = row.sealed_config else {
                sources.remove(&row.key);
                continue;
            };
            let config: SourceConfig = sealer.open_json(Place::Source { key: &row.key }, &sealed)?;
            let pace = config.rate_limit.map(|rate| Pace::per_second(rate, Instant::now()).into());
            sources.insert(row.key.clone(), Arc::new(SourceEntry { id: row.id, key: row.key, config, pace }));
        }
        let types = self.event_types.at_least(tenant.types_version).await?;
        let effort = Effort::of(endpoints.values().filter(|entry| entry.filter.is_some()).count(), &types);
        Ok(Arc::new(Catalogue { tenant, sealer, endpoints, sources, types: self.event_types.latest.clone(), effort }))
    }

    /// Keeps this node from editing the tenant, so that a stream of edits cannot starve a publish.
    pub(crate) async fn hold_still(&self, key: &str) -> OwnedRwLockReadGuard<()> {
        self.slot(key).edits.clone().read_owned().await
    }

    /// Runs `write` on the current version until it returns a value, which means that it met no conflict.
    pub(crate) async fn edit<T, F: Future<Output = Result<Option<T>>>>(
        &self,
        key: &str,
        write: impl Fn(Arc<Catalogue>) -> F,
    ) -> Result<T> {
        let _alone = self.slot(key).edits.clone().write_owned().await;
        for _ in 0..MAX_CONFLICTS {
            if let Some(done) = write(self.fresh(key).await?).await? {
                // Otherwise the next publish would need a commit to learn of the edit. It still can, if this fails.
                let _ = self.find(key).await;
                return Ok(done);
            }
        }
        Err(too_many_conflicts())
    }
}
