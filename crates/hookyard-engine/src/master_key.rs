//! The master key, which seals each tenant's data key, and its rotation.

use hookyard_model::{AuditEntry, Paging, TenantEdit};
use hookyard_signature::Secret;
use hookyard_store::{Store, TenantWrite};

use crate::{
    Error, ErrorKind, Result,
    access::OURSELVES,
    builder::check_key_length,
    seal::{Place, Sealer},
};

const TENANTS_AT_ONCE: usize = 200;
const WRONG_KEY: &str = "the master key is not the one that this data was sealed with";
const UNFINISHED: &str = "a rotation of the master key is unfinished; give the new key and the previous one";

/// A master key, and during a rotation the one before it.
///
/// To rotate, give every node both keys, call [`rotate`](Self::rotate), and then drop the previous one. A node
/// that lacks the new key fails its calls from then on, and loses nothing.
#[derive(Clone)]
pub struct MasterKeys {
    current: Sealer,
    previous: Option<Sealer>,
}

impl MasterKeys {
    /// Fails if the current key is too short.
    pub fn new(current: &Secret, previous: Option<&Secret>) -> Result<Self> {
        check_key_length("master_key", current)?;
        let sealer = |key: &Secret| Sealer::new(key.expose().as_bytes());
        Ok(Self { current: sealer(current), previous: previous.map(sealer) })
    }

    /// What `sealed` holds, and the key that opened it.
    fn open(&self, place: Place<'_>, sealed: &[u8]) -> Option<(Vec<u8>, &Sealer)> {
        [&self.current].into_iter().chain(&self.previous).find_map(|key| Some((key.open(place, sealed).ok()?, key)))
    }

    pub(crate) fn data_key(&self, tenant: &str, wrapped: &[u8]) -> Result<Vec<u8>> {
        let rotated = || Error::unavailable("this node lacks the master key in force; start it again with the new one");
        self.open(Place::DataKey { tenant }, wrapped).map(|(key, _)| key).ok_or_else(rotated)
    }

    /// A new tenant's data key, wrapped by the master key in force, and what the store knows that one by.
    pub(crate) async fn new_data_key(&self, store: &Store, tenant: &str) -> Result<(Vec<u8>, Vec<u8>)> {
        let key_check = store.key_checks().await?.into_iter().next().unwrap_or_default();
        let (_, in_force) = self.open(Place::KeyCheck, &key_check).ok_or_else(|| Error::unavailable(WRONG_KEY))?;
        Ok((wrap_new_key(in_force, tenant), key_check))
    }

    /// Binds a new store to the current key, and refuses a store that needs another.
    pub(crate) async fn unlock(&self, store: &Store) -> Result<()> {
        if store.key_checks().await?.is_empty() {
            let wrapped_key = &wrap_new_key(&self.current, "default");
            let tenant = TenantWrite { key: "default", settings: &TenantEdit::default(), wrapped_key };
            store.initialise(&self.current.seal(Place::KeyCheck, b""), tenant).await?;
        }
        self.check(store).await
    }

    /// Fails with `Unauthorized` unless these keys open all that is in the store.
    pub async fn check(&self, store: &Store) -> Result<()> {
        let key_checks = store.key_checks().await?;
        if key_checks.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, "the database holds no Hookyard installation"));
        }
        if key_checks.iter().all(|check| self.open(Place::KeyCheck, check).is_some()) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unauthorized, if key_checks.len() > 1 { UNFINISHED } else { WRONG_KEY }))
    }

    /// Wraps every tenant's data key with the current master key, and returns how many were not yet. If it is cut
    /// off, the store needs both keys until it is run again.
    pub async fn rotate(&self, store: &Store) -> Result<usize> {
        self.check(store).await?;
        let overtaken = || Error::conflict("another rotation has begun meanwhile; run this again");
        let mut key_check = store.key_checks().await?.remove(0);
        if self.current.open(Place::KeyCheck, &key_check).is_err() {
            let old = std::mem::replace(&mut key_check, self.current.seal(Place::KeyCheck, b""));
            let entry = AuditEntry::new(OURSELVES, "master_key.rotate", None, "master key");
            store.begin_rotation(&old, &key_check, &entry).await?.ok_or_else(overtaken)?;
        }
        let (mut paging, mut rewrapped) = (Paging { limit: TENANTS_AT_ONCE, cursor: None }, 0);
        loop {
            let (page, mut changes) = (store.tenants(paging).await?, Vec::new());
            for tenant in &page.data {
                let place = Place::DataKey { tenant: &tenant.key };
                if self.current.open(place, &tenant.wrapped_key).is_err() {
                    let data_key = self.data_key(&tenant.key, &tenant.wrapped_key)?;
                    changes.push((tenant.id, self.current.seal(place, &data_key)));
                }
            }
            store.rewrap(&key_check, &changes).await?.ok_or_else(overtaken)?;
            rewrapped += changes.len();
            paging.cursor = page.data.last().map(|tenant| tenant.id.0);
            if page.next.is_none() {
                return store.finish_rotation(&key_check).await?.then_some(rewrapped).ok_or_else(overtaken);
            }
        }
    }
}

fn wrap_new_key(master: &Sealer, tenant: &str) -> Vec<u8> {
    master.seal(Place::DataKey { tenant }, &rand::random::<[u8; 32]>())
}
