//! An endpoint's secret and headers.

use std::collections::BTreeMap;

use axum::{Json, http::StatusCode};
use hookyard_engine::Secret;
use hookyard_model::{EndpointEdit, Headers, Patch, RevealedSecret, Rotation};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{errors::conflict, in_app::InApp};
use crate::{
    problem::{Problem, Result},
    upload::Upload,
};

/// The headers whose values Svix never shows.
const SENSITIVE: [&str; 6] =
    ["authorization", "proxy-authenticate", "proxy-authorization", "www-authenticate", "x-api-key", "x-auth-token"];

/// For a signing key, the public half, which is what a receiver needs.
fn shown(revealed: RevealedSecret) -> Result<Json<Value>> {
    let key = revealed.public_key.or(revealed.secret.map(|secret| secret.expose().into()));
    let key = key.ok_or_else(|| conflict("the endpoint has a `secret_ref`, whose value is never shown"))?;
    Ok(Json(json!({"key": key})))
}

pub(super) async fn secret(app: InApp) -> Result<Json<Value>> {
    shown(app.caller.endpoint_secret(&app.tenant, &app.endpoint().await?.key).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct RotationIn {
    key: Option<Secret>,
    grace_period_seconds: Option<u32>,
}

/// Svix's own server answers with no body, but its newer SDKs need the secret.
pub(super) async fn rotate(app: InApp, body: Upload) -> Result<Json<Value>> {
    let RotationIn { key, grace_period_seconds } = body.json(&app.tenant).await?;
    let rotation = Rotation { secret: key, secret_ref: None, overlap_seconds: grace_period_seconds };
    shown(app.caller.rotate_endpoint_secret(&app.tenant, &app.endpoint().await?.key, rotation).await?)
}

async fn read(app: &InApp, key: &str) -> Result<BTreeMap<String, String>> {
    let hidden = || Problem::new(StatusCode::FORBIDDEN, "only a key that may edit the endpoint sees its headers");
    Ok(app.caller.endpoint(&app.tenant, key).await?.headers.ok_or_else(hidden)?.0)
}

async fn write(app: &InApp, key: &str, headers: BTreeMap<String, String>) -> Result<StatusCode> {
    let edit = EndpointEdit { headers: Patch::Set(Headers(headers)), ..EndpointEdit::default() };
    app.caller.patch_endpoint(&app.tenant, key, edit).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn headers(app: InApp) -> Result<Json<Value>> {
    let mut headers = read(&app, &app.endpoint().await?.key).await?;
    let sensitive = headers.extract_if(.., |name, _| SENSITIVE.contains(&name.to_lowercase().as_str()));
    let sensitive: Vec<_> = sensitive.map(|(name, _)| name).collect();
    Ok(Json(json!({"headers": headers, "sensitive": sensitive})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HeadersIn {
    headers: BTreeMap<String, String>,
}

pub(super) async fn replace_headers(app: InApp, body: Upload) -> Result<StatusCode> {
    let HeadersIn { headers } = body.json(&app.tenant).await?;
    write(&app, &app.endpoint().await?.key, headers).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct HeadersPatch {
    /// Null deletes one.
    headers: BTreeMap<String, Option<String>>,
    delete_headers: Option<Vec<String>>,
}

pub(super) async fn patch_headers(app: InApp, body: Upload) -> Result<StatusCode> {
    let HeadersPatch { headers: changes, delete_headers } = body.json(&app.tenant).await?;
    let key = app.endpoint().await?.key;
    let mut headers = read(&app, &key).await?;
    for (name, value) in delete_headers.into_iter().flatten().map(|name| (name, None)).chain(changes) {
        headers.retain(|old, _| !old.eq_ignore_ascii_case(&name));
        headers.extend(value.map(|value| (name, value)));
    }
    write(&app, &key, headers).await
}
