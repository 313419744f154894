//! Every API key's hash, in memory.
//!
//! A revocation must apply within a second, even if it was made on another node or its caller hung up. So no key is
//! accepted from an older copy than that. A busy node reads ahead, and its requests never wait.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use foldhash::HashMap;
use hookyard_model::Key;
use hookyard_signature::Secret;
use hookyard_store::{KeyRow, Store};
use parking_lot::RwLock;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use super::Actor;
use crate::{Error, ErrorKind, Result};

const READ_AHEAD_AFTER: Duration = Duration::from_millis(400);
const OLDEST_COPY: Duration = Duration::from_millis(900);
const READ_TIMEOUT: Duration = Duration::from_secs(3);

type Hash = [u8; 32];

pub(crate) fn hash(secret: &str) -> Hash {
    digest(&SHA256, secret.as_bytes()).as_ref().try_into().expect("a digest has 32 bytes")
}

struct Held {
    key: Key,
    actor: Arc<Actor>,
    ends: Option<Instant>,
}

struct Snapshot {
    version: i64,
    /// When the read that it reflects began.
    read_at: Instant,
    keys: HashMap<Vec<u8>, Held>,
}

pub(crate) struct Keyring {
    store: Store,
    /// The admin key that this node was started with.
    pub(crate) configured: Option<Hash>,
    admin: Arc<Actor>,
    copy: RwLock<Snapshot>,
    /// Locked during a read, so that callers share one.
    reading: Arc<Mutex<()>>,
}

impl Keyring {
    pub(crate) async fn load(store: Store, admin_key: Option<&Secret>) -> Result<Arc<Self>> {
        let keyring = Self {
            store,
            configured: admin_key.map(|key| hash(key.expose())),
            admin: Actor::admin("admin").into(),
            copy: RwLock::new(Snapshot { version: 0, read_at: Instant::now(), keys: HashMap::default() }),
            reading: Arc::default(),
        };
        keyring.read_changes().await?;
        if keyring.configured.is_some_and(|configured| keyring.recall(&configured).is_err()) {
            tracing::warn!("the configured admin key was rotated and no longer works; configure the new one");
        }
        Ok(keyring.into())
    }

    pub(crate) async fn authenticate(self: &Arc<Self>, hash: &Hash) -> Result<Arc<Actor>> {
        let age = self.copy.read().read_at.elapsed();
        match self.recall(hash) {
            Ok(actor) if age < OLDEST_COPY => {
                if age > READ_AHEAD_AFTER
                    && let Ok(turn) = self.reading.clone().try_lock_owned()
                {
                    let keyring = self.clone();
                    tokio::spawn(async move {
                        let _turn = turn;
                        // If this fails the copy ages, and a caller then reads for itself.
                        let _ = keyring.read_changes().await;
                    });
                }
                Ok(actor)
            }
            _ => Box::pin(self.refresh()).await.and_then(|()| self.recall(hash)),
        }
    }

    /// By the copy at hand, however old.
    pub(crate) fn recall(&self, hash: &Hash) -> Result<Arc<Actor>> {
        let keys = &self.copy.read().keys;
        // An operator who configures an admin key that the store has never seen means to replace all others.
        let follows_configured = || self.configured.is_some_and(|configured| keys.contains_key(&configured[..]));
        let refuse = |why| Err(Error::new(ErrorKind::Unauthorized, why));
        match keys.get(&hash[..]) {
            Some(held) if held.ends.is_some_and(|ends| ends <= Instant::now()) => refuse("the key was revoked"),
            Some(held) if !held.key.admin || follows_configured() => Ok(held.actor.clone()),
            None if self.configured.as_ref() == Some(hash) => Ok(self.admin.clone()),
            _ => refuse("the key is not valid"),
        }
    }

    /// Makes the copy no older than this call.
    pub(crate) async fn refresh(&self) -> Result<()> {
        let asked_at = Instant::now();
        let read = async {
            let _turn = self.reading.lock().await;
            if self.copy.read().read_at > asked_at { Ok(()) } else { self.read_changes().await }
        };
        timeout(READ_TIMEOUT, read).await.unwrap_or_else(|_| Err(Error::unavailable("the database is unavailable")))
    }

    async fn read_changes(&self) -> Result<()> {
        let (began, version) = (Instant::now(), self.copy.read().version);
        let changes = self.store.keys_since(version).await?;
        let mut copy = self.copy.write();
        for KeyRow { key, version, hash, ends_in } in changes {
            copy.version = copy.version.max(version);
            copy.keys.insert(hash, Held { actor: Actor::of(&key).into(), key, ends: ends_in.map(|left| began + left) });
        }
        copy.read_at = began;
        Ok(())
    }

    /// Every key that was ever made, revoked ones too.
    pub(crate) async fn all(&self) -> Result<Vec<Key>> {
        self.refresh().await?;
        Ok(self.copy.read().keys.values().map(|held| held.key.clone()).collect())
    }
}
