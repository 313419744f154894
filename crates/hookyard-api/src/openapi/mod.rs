//! The OpenAPI document, and the page that shows it.
//!
//! The handlers and the model's types give a draft. It is then made fit for client generators, and given what
//! no handler should have to repeat: limits, examples, parameters and errors.

mod limits;
mod operations;
mod page;
mod shapes;

use std::sync::{Arc, LazyLock};

use axum::{
    Router,
    http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    routing::get,
};
use bytes::Bytes;
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

use crate::{Shared, problem::Problem};

const SCHEMAS: &str = "#/components/schemas/";
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

const DESCRIPTION: &str = "\
Hookyard sends your events to your customers' URLs, and receives webhooks from providers.

Send a key with each call under `/v1`, as `Authorization: Bearer KEY`. The first start writes the admin key to \
`admin.key` in the data folder, and makes the tenant `default`.

Bodies are JSON objects, and an unknown field is refused. Times are RFC 3339. `PUT` creates or replaces; `PATCH` \
changes the fields that you give, and null resets one.

Lists are newest first. Pass a page's `next` as `cursor` until it is null.

Errors are RFC 9457 problem documents. After a 503 or a lost answer a write may have happened, so publish with an \
idempotency key and send the same request again.";

#[derive(OpenApi)]
#[openapi(
    info(title = "Hookyard"),
    components(schemas(
        Problem,
        hookyard_model::MessageStatus,
        hookyard_model::DeliveryStatus,
        hookyard_model::JobStatus
    ))
)]
struct Base;

type Schemas = Map<String, Value>;

pub(crate) fn base() -> utoipa::openapi::OpenApi {
    Base::openapi()
}

pub(crate) fn routes(draft: utoipa::openapi::OpenApi, public_url: Option<String>) -> Router<Shared> {
    // Most nodes are never asked, so neither is made at the start.
    let made = Arc::new(LazyLock::new(move || {
        let document = complete(json!(draft), public_url);
        (Bytes::from(document.to_string()), Bytes::from(page::render(&document).into_string()))
    }));
    let (for_json, for_html) = (made.clone(), made);
    let typed = |content_type| {
        [(CONTENT_TYPE, content_type), (CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff")]
    };
    Router::new()
        .route("/openapi.json", get(async move || (typed("application/json"), for_json.0.clone())))
        .route("/docs", get(async move || (typed("text/html; charset=utf-8"), for_html.1.clone())))
        .route("/docs/style.css", get(async move || (typed("text/css; charset=utf-8"), page::STYLE)))
}

fn complete(mut document: Value, public_url: Option<String>) -> Value {
    document["info"]["description"] = DESCRIPTION.into();
    // A relative address holds under a proxy's path prefix, and where the public one leads only to `/in`.
    let here = json!({"url": ".", "description": "Where this document is served."});
    let public = public_url.map(|url| json!({"url": url, "description": "The public address."}));
    document["servers"] = public.into_iter().chain([here]).collect();

    shapes::simplify(&mut document);
    if let Some(schemas) = document["components"]["schemas"].as_object_mut() {
        limits::add(schemas);
        add_examples(schemas);
    }
    operations::complete(&mut document);
    document
}

fn add_examples(schemas: &mut Schemas) {
    let examples: Schemas = serde_json::from_str(include_str!("examples.json")).expect("examples.json is an object");
    for (name, schema) in schemas {
        let list = || {
            let item = examples.get(referred(&schema["properties"]["data"]["items"])?)?;
            Some(if name.ends_with("Page") { json!({"data": [item], "next": null}) } else { json!({"data": [item]}) })
        };
        if let Some(example) = examples.get(name).cloned().or_else(list) {
            schema["examples"] = json!([example]);
        }
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("{SCHEMAS}{name}")})
}

/// The name of the schema that this one refers to.
fn referred(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix(SCHEMAS)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Sets each key of `more` in `object`.
fn extend(object: &mut Value, more: &Value) {
    for (key, value) in entries(more) {
        object[key] = value.clone();
    }
}
