//! The catalogue of event types, which all tenants share.

use std::collections::BTreeMap;

use hookyard_model::{EventType, EventTypeEdit, Invalid, Page, Paging, Scope, Timestamp};
use hookyard_rules::Subject;

use super::{Caller, Saved};
use crate::{
    Error, Result,
    catalogue::{MAX_CONFLICTS, too_many_conflicts},
    event_types::KnownType,
    offload,
};

const MOST_TYPES: usize = 2000;

impl Caller {
    /// Lists the event types, newest first.
    pub async fn event_types(&self, paging: Paging<i64>) -> Result<Page<EventType>> {
        self.actor.may_in_portal(Scope::Read, None)?;
        let (paging, types) = (paging.checked()?, self.core.catalogues.event_types.fresh().await?);
        let mut older: Vec<_> =
            types.by_name.values().filter(|known| known.id < paging.cursor.unwrap_or(i64::MAX)).collect();
        older.sort_by_key(|known| -known.id);
        Page::cut(older, paging.limit, |known| known.id).try_map(|known| Ok(known.definition.clone()))
    }

    /// What `pick` takes from each event type, in the order of their names. It spares copying every schema.
    pub async fn pick_event_types<T>(&self, pick: impl FnMut(&EventType) -> Option<T>) -> Result<Vec<T>> {
        self.actor.may_in_portal(Scope::Read, None)?;
        let types = self.core.catalogues.event_types.fresh().await?;
        Ok(types.by_name.values().map(|known| &known.definition).filter_map(pick).collect())
    }

    /// An event type with its schema and examples.
    pub async fn event_type(&self, name: &str) -> Result<EventType> {
        self.actor.may_in_portal(Scope::Read, None)?;
        let types = self.core.catalogues.event_types.fresh().await?;
        let known = types.by_name.get(name).ok_or_else(|| Error::not_found("event type", name))?;
        Ok(known.definition.clone())
    }

    /// Creates or replaces an event type. Its schema applies at once, to every tenant.
    ///
    /// Fails with `Invalid` if the schema is malformed or refers outside itself, or an example breaks it.
    pub async fn put_event_type(&self, name: &str, edit: EventTypeEdit) -> Result<Saved<EventType>> {
        self.actor.may(Scope::Manage, None)?;
        let new = edit.create(name, Timestamp::now())?;
        let new = offload(move || with_valid_examples(new)).await?;
        for _ in 0..MAX_CONFLICTS {
            let types = self.core.catalogues.event_types.fresh().await?;
            let old = types.by_name.get(name).map(|known| &known.definition);
            if old.is_none() && types.by_name.len() >= MOST_TYPES {
                let why = format_args!("there may be {MOST_TYPES} event types; delete one first");
                return Err(Invalid::new("name", why).into());
            }
            let value = EventType { created_at: old.unwrap_or(&new).created_at, ..new.clone() };
            let entry = self.entry(if old.is_some() { "event_type.update" } else { "event_type.create" }, None, name);
            if self.core.store.save_event_type(types.version, name, Some(&value), &entry).await? {
                return Ok(Saved { value, created: old.is_none() });
            }
        }
        Err(too_many_conflicts())
    }

    /// Deletes an event type. Its messages can still be published, unchecked.
    pub async fn delete_event_type(&self, name: &str) -> Result<()> {
        self.actor.may(Scope::Manage, None)?;
        for _ in 0..MAX_CONFLICTS {
            let types = self.core.catalogues.event_types.fresh().await?;
            types.by_name.get(name).ok_or_else(|| Error::not_found("event type", name))?;
            let entry = self.entry("event_type.delete", None, name);
            if self.core.store.save_event_type(types.version, name, None, &entry).await? {
                return Ok(());
            }
        }
        Err(too_many_conflicts())
    }
}

fn with_valid_examples(definition: EventType) -> Result<EventType, Invalid> {
    let known = KnownType::new(0, definition)?;
    for (index, example) in known.definition.examples.iter().enumerate() {
        let payload = example.to_string();
        known.check(&format!("examples[{index}]"), &Subject::new(None, &BTreeMap::new, payload.as_bytes()))?;
    }
    Ok(known.definition)
}
