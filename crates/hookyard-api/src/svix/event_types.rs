//! Event types. Svix's `schemas` only describe, so they are kept in the metadata, apart from the `schema` that the
//! engine holds payloads to.

use std::collections::BTreeMap;

use axum::{Json, http::StatusCode};
use hookyard_engine::{Caller, Error, ErrorKind};
use hookyard_model::{EventType, EventTypeEdit, Invalid, Metadata, Paging, Patch, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    errors::found,
    fields::{Unsupported, reset_if_absent},
    paging::{List, Window},
    params::Params,
};
use crate::{
    extract::{Auth, Path},
    problem::Result,
    upload::Upload,
};

const MOST_EXAMPLES: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct EventTypeIn {
    name: Option<String>,
    description: Option<String>,
    archived: Patch<bool>,
    deprecated: Patch<bool>,
    /// By version.
    schemas: Patch<BTreeMap<String, Metadata>>,
    #[serde(rename = "featureFlag")]
    _feature_flag: Unsupported,
    #[serde(rename = "featureFlags")]
    _feature_flags: Unsupported,
    #[serde(rename = "groupName")]
    _group_name: Unsupported,
}

impl EventTypeIn {
    async fn read(caller: &Caller, body: Upload) -> Result<Self> {
        body.json(caller.own_tenant().unwrap_or_default()).await
    }

    fn whole(mut self) -> Result<Self> {
        self.description.as_ref().ok_or_else(|| Invalid::new("description", "is required"))?;
        reset_if_absent(&mut self.archived);
        reset_if_absent(&mut self.deprecated);
        reset_if_absent(&mut self.schemas);
        Ok(self)
    }

    async fn save(self, caller: &Caller, name: &str, old: Option<EventType>) -> Result<Json<EventTypeOut>> {
        if self.name.is_some_and(|given| given != name) {
            return Err(Invalid::new("name", "cannot be changed").into());
        }
        let mut edit = old.map_or_else(EventTypeEdit::default, |old| {
            let EventType { description, schema, examples, metadata, .. } = old;
            EventTypeEdit { description, schema, examples, metadata, ..EventTypeEdit::default() }
        });
        edit.description = self.description.or(edit.description);
        if let Patch::Set(schemas) = &self.schemas {
            edit.examples = newest_examples(schemas);
        }
        keep(&mut edit.metadata, "archived", self.archived);
        keep(&mut edit.metadata, "deprecated", self.deprecated);
        keep(&mut edit.metadata, "schemas", self.schemas);
        Ok(Json(caller.put_event_type(name, edit).await?.value.into()))
    }
}

fn keep(metadata: &mut Metadata, name: &str, patch: Patch<impl Serialize>) {
    match patch {
        Patch::Keep => {}
        Patch::Reset => _ = metadata.remove(name),
        Patch::Set(value) => _ = metadata.insert(name.into(), serde_json::json!(value)),
    }
}

fn newest_examples(schemas: &BTreeMap<String, Metadata>) -> Vec<Value> {
    // By length first, so that version 10 comes after version 9.
    let newest = schemas.iter().max_by_key(|(version, _)| (version.len(), *version));
    let examples = newest.and_then(|(_, schema)| schema.get("examples")?.as_array());
    examples.into_iter().flatten().take(MOST_EXAMPLES).cloned().collect()
}

fn is(event_type: &EventType, flag: &str) -> bool {
    event_type.metadata.get(flag) == Some(&Value::Bool(true))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EventTypeOut {
    name: String,
    description: String,
    archived: bool,
    deprecated: bool,
    schemas: Option<Value>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<EventType> for EventTypeOut {
    fn from(mut event_type: EventType) -> Self {
        Self {
            archived: is(&event_type, "archived"),
            deprecated: is(&event_type, "deprecated"),
            schemas: event_type.metadata.remove("schemas"),
            name: event_type.name,
            description: event_type.description.unwrap_or_default(),
            created_at: event_type.created_at,
            updated_at: event_type.updated_at,
        }
    }
}

pub(super) async fn list(Auth(caller): Auth, mut params: Params) -> Result<Json<List<EventTypeOut>>> {
    let window = Window::ordered(&mut params, true)?;
    let with_archived = params.flag("include_archived", false)?;
    let with_content = params.flag("with_content", false)?;
    params.finish()?;
    let (mut all, mut cursor) = (Vec::new(), None);
    loop {
        let page = caller.event_types(Paging::parse(Some(1000), cursor.as_deref())?).await?;
        for mut out in page.data.into_iter().map(EventTypeOut::from).filter(|out| with_archived || !out.archived) {
            out.schemas.take_if(|_| !with_content);
            // A name may start with `-`, which would turn the iterator round.
            all.push((format!("type.{}", out.name), out));
        }
        let Some(next) = page.next else { return Ok(window.cut(all)) };
        cursor = Some(next);
    }
}

pub(super) async fn create(Auth(caller): Auth, body: Upload) -> Result<(StatusCode, Json<EventTypeOut>)> {
    let fields = EventTypeIn::read(&caller, body).await?.whole()?;
    let name = fields.name.clone().ok_or_else(|| Invalid::new("name", "is required"))?;
    let old = found(caller.event_type(&name).await)?;
    if old.as_ref().is_some_and(|old| !is(old, "archived")) {
        let taken = Error::new(ErrorKind::Conflict, "is that of an event type which exists");
        return Err(Error { field: Some("name".into()), ..taken }.into());
    }
    Ok((StatusCode::CREATED, fields.save(&caller, &name, old).await?))
}

pub(super) async fn read(Auth(caller): Auth, Path(name): Path<String>) -> Result<Json<EventTypeOut>> {
    Ok(Json(caller.event_type(&name).await?.into()))
}

pub(super) async fn replace(
    Auth(caller): Auth,
    Path(name): Path<String>,
    body: Upload,
) -> Result<(StatusCode, Json<EventTypeOut>)> {
    let fields = EventTypeIn::read(&caller, body).await?.whole()?;
    let old = found(caller.event_type(&name).await)?;
    let status = if old.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, fields.save(&caller, &name, old).await?))
}

pub(super) async fn patch(Auth(caller): Auth, Path(name): Path<String>, body: Upload) -> Result<Json<EventTypeOut>> {
    let fields = EventTypeIn::read(&caller, body).await?;
    fields.save(&caller, &name, Some(caller.event_type(&name).await?)).await
}

pub(super) async fn delete(Auth(caller): Auth, Path(name): Path<String>, mut params: Params) -> Result<StatusCode> {
    let expunge = params.flag("expunge", false)?;
    params.finish()?;
    if expunge {
        caller.delete_event_type(&name).await?;
    } else {
        let archive = EventTypeIn { archived: Patch::Set(true), ..EventTypeIn::default() };
        _ = archive.save(&caller, &name, Some(caller.event_type(&name).await?)).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
