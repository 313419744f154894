//! The installation's event types, cached by version as the catalogues are.

use std::{collections::BTreeMap, sync::Arc};

use hookyard_model::{EventType, Invalid};
use hookyard_rules::{Schema, Subject, Violation};
use hookyard_store::{EventTypeRow, Store};
use parking_lot::RwLock;
use tokio::sync::Mutex;

use crate::{Error, Result, offload};

/// An event type, ready to check payloads.
pub(crate) struct KnownType {
    pub(crate) id: i64,
    pub(crate) definition: EventType,
    schema: Option<Schema>,
}

impl KnownType {
    pub(crate) fn new(id: i64, definition: EventType) -> Result<Self, Invalid> {
        let schema = definition.schema.as_ref().map(Schema::compile).transpose();
        Ok(Self { id, schema: schema.map_err(|why| Invalid::new("schema", why))?, definition })
    }

    pub(crate) fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    /// Refuses a payload that breaks the schema. `field` is what its path starts with.
    pub(crate) fn check(&self, field: &str, payload: &Subject<'_>) -> Result<(), Invalid> {
        self.schema.iter().try_for_each(|schema| schema.check(payload)).map_err(|Violation { path, reason }| {
            let name = &self.definition.name;
            Invalid::new(format_args!("{field}{path}"), format_args!("{reason}, by the schema of `{name}`"))
        })
    }
}

/// One version of the event types.
#[derive(Default, Clone)]
pub(crate) struct Types {
    pub(crate) version: i64,
    pub(crate) by_name: BTreeMap<String, Arc<KnownType>>,
}

impl Types {
    fn updated(&self, version: i64, changes: Vec<EventTypeRow>) -> Result<Self, Invalid> {
        let mut by_name = self.by_name.clone();
        for EventTypeRow { name, id, definition } in changes {
            match definition {
                Some(definition) => by_name.insert(name, KnownType::new(id, definition)?.into()),
                None => by_name.remove(&name),
            };
        }
        Ok(Self { version, by_name })
    }
}

/// The newest version that this node has read. Catalogues share it, so that none keeps an old one in memory.
#[derive(Default, Clone)]
pub(crate) struct LatestTypes(Arc<RwLock<Arc<Types>>>);

impl LatestTypes {
    pub(crate) fn named(&self, name: &str) -> Option<Arc<KnownType>> {
        self.0.read().by_name.get(name).cloned()
    }
}

pub(crate) struct EventTypes {
    store: Store,
    pub(crate) latest: LatestTypes,
    /// Locked during a read of the store, so that callers share one.
    reading: Mutex<()>,
}

impl EventTypes {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, latest: LatestTypes::default(), reading: Mutex::default() }
    }

    /// A version no older than this call.
    pub(crate) async fn fresh(&self) -> Result<Arc<Types>> {
        self.at_least(self.store.types_version().await?).await
    }

    pub(crate) async fn at_least(&self, version: i64) -> Result<Arc<Types>> {
        let _alone = self.reading.lock().await;
        let known = self.latest.0.read().clone();
        if known.version >= version {
            return Ok(known);
        }
        let changes = self.store.event_types_since(known.version).await?;
        let updated = Arc::new(offload(move || known.updated(version, changes)).await.map_err(Error::internal)?);
        *self.latest.0.write() = updated.clone();
        Ok(updated)
    }
}
