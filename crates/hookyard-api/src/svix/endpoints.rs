use axum::{Json, http::StatusCode};
use hookyard_engine::Secret;
use hookyard_model::{Endpoint, EndpointEdit, EndpointStatus, Headers, Invalid, Metadata, Patch, Target, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    fields::{check_uid, given, listed, reset_if_absent},
    idempotency::RequestHash,
    in_app::InApp,
    paging::{List, Window},
    params::Params,
};
use crate::{problem::Result, upload::Upload};

const PREFIX: &str = "ep_";

/// The fields by which an endpoint treats its receiver as Svix would.
pub fn endpoint_behaviour() -> Map<String, Value> {
    let fields = [
        ("signature", json!("svix")),
        ("retry_client_errors", json!(true)),
        ("survives_gone", json!(true)),
        ("timeout_seconds", json!(30)),
    ];
    fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct EndpointIn {
    url: Option<Target>,
    uid: Patch<String>,
    description: Patch<String>,
    disabled: Option<bool>,
    #[serde(alias = "filterTypes")]
    event_types: Patch<Vec<String>>,
    channels: Patch<Vec<String>>,
    throttle_rate: Patch<f64>,
    /// The earlier name of `throttleRate`.
    rate_limit: Patch<f64>,
    metadata: Patch<Metadata>,
    secret: Option<Secret>,
    headers: Option<Headers>,
    version: Option<u32>,
}

impl EndpointIn {
    /// As a replacement, which still keeps the secret, the headers and all that Svix has no field for.
    fn whole(mut self) -> Result<Self> {
        self.url.as_ref().ok_or_else(|| Invalid::new("url", "is required"))?;
        reset_if_absent(&mut self.uid);
        reset_if_absent(&mut self.description);
        reset_if_absent(&mut self.event_types);
        reset_if_absent(&mut self.channels);
        reset_if_absent(&mut self.rate_limit);
        reset_if_absent(&mut self.metadata);
        Ok(Self { disabled: self.disabled.or(Some(false)), ..self })
    }

    fn edit(self, old: Option<&Endpoint>) -> Result<EndpointEdit> {
        check_uid("uid", given(&self.uid).map(String::as_str), PREFIX)?;
        if self.version.is_some_and(|version| version != 1) {
            return Err(Invalid::new("version", "is not kept by Hookyard; leave it out, or give 1").into());
        }
        for (field, list) in [("eventTypes", &self.event_types), ("channels", &self.channels)] {
            if given(list).is_some_and(Vec::is_empty) {
                return Err(Invalid::new(field, "must not be empty; give null for all").into());
            }
        }
        let base = match old {
            Some(_) => EndpointEdit::default(),
            None => serde_json::from_value(endpoint_behaviour().into()).expect("these are an endpoint's fields"),
        };
        Ok(EndpointEdit {
            url: self.url,
            alias: self.uid,
            description: self.description,
            event_types: self.event_types,
            channels: self.channels,
            rate_limit: if matches!(self.throttle_rate, Patch::Keep) { self.rate_limit } else { self.throttle_rate },
            metadata: self.metadata,
            secret: self.secret,
            headers: self.headers.map_or(Patch::Keep, Patch::Set),
            // A paused endpoint shows as not disabled, so saying that back must not resume it.
            status: match (self.disabled, old.map(|old| old.status)) {
                (Some(true), _) => Patch::Set(EndpointStatus::Disabled),
                (Some(false), Some(EndpointStatus::Disabled)) => Patch::Set(EndpointStatus::Active),
                _ => Patch::Keep,
            },
            ..base
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EndpointOut {
    id: String,
    uid: Option<String>,
    url: Option<String>,
    description: String,
    disabled: bool,
    event_types: Option<Vec<String>>,
    channels: Option<Vec<String>>,
    throttle_rate: Option<u32>,
    metadata: Metadata,
    created_at: Timestamp,
    updated_at: Timestamp,
    // For the SDKs before 2.0.
    filter_types: Option<Vec<String>>,
    rate_limit: Option<u32>,
    version: u32,
}

impl From<Endpoint> for EndpointOut {
    fn from(endpoint: Endpoint) -> Self {
        let event_types = listed(endpoint.event_types);
        let rate = endpoint.rate_limit.map(|rate| rate.ceil() as u32);
        Self {
            id: endpoint.key,
            uid: endpoint.alias,
            url: endpoint.url,
            description: endpoint.description.unwrap_or_default(),
            disabled: endpoint.status == EndpointStatus::Disabled,
            filter_types: event_types.clone(),
            event_types,
            channels: listed(endpoint.channels),
            throttle_rate: rate,
            rate_limit: rate,
            metadata: endpoint.label.metadata,
            created_at: endpoint.created_at,
            updated_at: endpoint.updated_at,
            version: 1,
        }
    }
}

/// Sorts by age, and still says where a page ended once its endpoint is deleted.
pub(super) fn place(endpoint: &Endpoint) -> String {
    format!("{:013}.{}", endpoint.created_at.millis(), endpoint.key)
}

pub(super) async fn list(app: InApp, mut params: Params) -> Result<Json<List<EndpointOut>>> {
    let window = Window::ordered(&mut params, false)?;
    params.finish()?;
    Ok(window.cut(app.endpoints().await?.into_iter().map(|endpoint| (place(&endpoint), endpoint.into())).collect()))
}

pub(super) async fn create(app: InApp, request: RequestHash, body: Upload) -> Result<(StatusCode, Json<EndpointOut>)> {
    add(&app, &request, body.json(&app.tenant).await?).await
}

async fn add(app: &InApp, request: &RequestHash, fields: EndpointIn) -> Result<(StatusCode, Json<EndpointOut>)> {
    let key = request.id(PREFIX);
    let endpoint = match app.find_endpoint(&key).await? {
        Some(first) => first,
        None => app.caller.put_endpoint(&app.tenant, &key, fields.edit(None)?).await?.value,
    };
    Ok((StatusCode::CREATED, Json(endpoint.into())))
}

async fn change(app: &InApp, old: &Endpoint, fields: EndpointIn) -> Result<Json<EndpointOut>> {
    Ok(Json(app.caller.patch_endpoint(&app.tenant, &old.key, fields.edit(Some(old))?).await?.into()))
}

pub(super) async fn read(app: InApp) -> Result<Json<EndpointOut>> {
    Ok(Json(app.endpoint().await?.into()))
}

pub(super) async fn replace(app: InApp, request: RequestHash, body: Upload) -> Result<(StatusCode, Json<EndpointOut>)> {
    let fields = body.json::<EndpointIn>(&app.tenant).await?.whole()?;
    match app.find_endpoint(app.in_path("endpoint")).await? {
        Some(old) => Ok((StatusCode::OK, change(&app, &old, fields).await?)),
        None => add(&app, &request, fields).await,
    }
}

pub(super) async fn patch(app: InApp, body: Upload) -> Result<Json<EndpointOut>> {
    let fields = body.json(&app.tenant).await?;
    change(&app, &app.endpoint().await?, fields).await
}

pub(super) async fn delete(app: InApp) -> Result<StatusCode> {
    app.caller.delete_endpoint(&app.tenant, &app.endpoint().await?.key).await?;
    Ok(StatusCode::NO_CONTENT)
}
