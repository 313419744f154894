//! What the model checks or accepts in code, said again as JSON Schema. Rules that span fields, and limits that
//! are settings, stay in the descriptions.

use serde_json::{Value, json};

use super::{Schemas, extend, reference};

const DAY: u32 = 86_400;
const IDS: [(&str, &str); 6] = [
    ("MessageId", "msg"),
    ("DeliveryId", "dlv"),
    ("JobId", "job"),
    ("KeyId", "key"),
    ("AuditId", "aud"),
    ("PassId", "pas"),
];

pub(super) fn key() -> Value {
    json!({"minLength": 1, "maxLength": 128, "pattern": "^[A-Za-z0-9._-]+$"})
}

pub(super) fn printable() -> Value {
    json!({"minLength": 1, "maxLength": 256, "pattern": "^[!-~]([ -~]*[!-~])?$"})
}

pub(super) fn word() -> Value {
    json!({"minLength": 1, "maxLength": 256, "pattern": r"^[^\x00-\x1f\x7f-\x9f]+$"})
}

fn note() -> Value {
    json!({"maxLength": 4096, "pattern": r"^[^\x00]*$"})
}

fn range(least: u32, most: u32) -> Value {
    json!({"minimum": least, "maximum": most, "format": if i32::try_from(most).is_ok() { "int32" } else { "int64" }})
}

pub(super) fn string(mut limits: Value) -> Value {
    limits["type"] = "string".into();
    limits
}

pub(super) fn add(schemas: &mut Schemas) {
    for (name, more) in whole_schemas() {
        if let Some(schema) = schemas.get_mut(name) {
            extend(schema, &more);
        }
    }
    for (places, limits) in fields() {
        for (name, field) in places.split(' ').filter_map(|place| place.split_once('.')) {
            // A worker's document has few schemas.
            if let Some(schema) = schemas.get_mut(name) {
                extend(&mut schema["properties"][field], &limits);
            }
        }
    }
    if let Some(version) = schemas.get_mut("Version") {
        let forms = json!([{"type": "integer", "format": "int64"}, reference("Timestamp")]);
        *version = json!({"description": version["description"], "oneOf": forms});
    }
    if schemas.contains_key("RetryPolicy") {
        schemas.insert("RetryEdit".into(), retry_edit());
    }
}

fn whole_schemas() -> impl Iterator<Item = (&'static str, Value)> {
    let format = json!({"oneOf": [reference("Format"), {"type": "string", "enum": ["source"]}]});
    let formats = json!({"type": "array", "items": format, "minItems": 1, "maxItems": 8, "uniqueItems": true});
    let about = "One format, or a list that all sign. `source` signs as the provider of the endpoint's source would.";
    let others = [
        ("Timestamp", json!({"format": "date-time"})),
        ("Headers", json!({"maxProperties": 64})),
        ("RetryPolicy", json!({"description": "How often a delivery is tried."})),
        ("Signatures", json!({"description": about, "oneOf": [format["oneOf"][0], format["oneOf"][1], formats]})),
    ];
    IDS.map(|(name, prefix)| (name, json!({"pattern": format!("^{prefix}_[0-9a-f]{{32}}$")}))).into_iter().chain(others)
}

/// Each row has the fields, as `Schema.field`, and what to add to them.
fn fields() -> Vec<(&'static str, Value)> {
    let ignored = json!({"description": "Ignored, so that what you read can be sent back."});
    let secrets = json!({"oneOf": [reference("Secret"), reference("SourceSecret")]});
    vec![
        ("NewMessage.type Trial.type NewMessage.event_id", printable()),
        ("NewMessage.endpoint EndpointEdit.source EndpointEdit.processor NewKey.tenant Purge.endpoint", key()),
        ("NewMessage.idempotency_key NewMessage.ordering_key ClaimRequest.consumer", word()),
        ("TenantEdit.name EndpointEdit.name SourceEdit.name NewKey.name NewPortalLink.name", word()),
        ("EndpointEdit.description EventTypeEdit.description SetAside.reason", note()),
        ("NewMessage.channels EndpointEdit.channels", json!({"maxItems": 100, "items": string(word())})),
        ("EndpointEdit.event_types", json!({"maxItems": 1000, "items": string(printable())})),
        ("EndpointEdit.rate_limit SourceEdit.rate_limit", json!({"minimum": 0.001, "maximum": 1_000_000})),
        ("EndpointEdit.timeout_seconds", range(1, 300)),
        ("EndpointEdit.max_concurrency", range(1, 10_000)),
        ("EndpointEdit.retry", json!({"anyOf": [reference("RetryEdit"), {"type": "null"}]})),
        ("SourceEdit.secrets", json!({"minItems": 1, "maxItems": 8, "items": secrets})),
        ("SourceEdit.allow_from", json!({"maxItems": 1000})),
        ("SourceEdit.tolerance_seconds NewPortalLink.expires_in_seconds", range(1, 30 * DAY)),
        ("SourceEdit.dedupe_window_seconds", range(1, 365 * DAY)),
        ("Rotation.overlap_seconds AdminRotation.overlap_seconds", range(0, 90 * DAY)),
        ("ClaimRequest.limit", range(1, 1000)),
        ("ClaimRequest.wait_seconds", range(0, 60)),
        ("ClaimRequest.lease_seconds Extension.lease_seconds", range(1, DAY / 2)),
        ("TenantEdit.retention_seconds Tenant.retention_seconds", range(1, u32::MAX)),
        ("Cleanup.older_than_seconds Job.older_than_seconds Nack.retry_after_seconds", range(0, u32::MAX)),
        ("EventTypeEdit.examples", json!({"maxItems": 10})),
        ("EventTypeEdit.schema", json!({"type": ["object", "boolean", "null"]})),
        ("SourceEdit.max_body_bytes", json!({"minimum": 1})),
        ("Declaration.endpoints Declaration.sources", json!({"propertyNames": key()})),
        ("NewKey.scopes", json!({"minItems": 1})),
        ("TenantEdit.key TenantEdit.created_at", ignored.clone()),
        ("EventTypeEdit.name EventTypeEdit.created_at EventTypeEdit.updated_at", ignored.clone()),
        ("SourceEdit.key SourceEdit.url SourceEdit.created_at SourceEdit.updated_at", ignored.clone()),
        ("EndpointEdit.key EndpointEdit.created_at EndpointEdit.updated_at", ignored.clone()),
        ("EndpointEdit.disabled_reason EndpointEdit.next_probe_at", ignored),
        ("Problem.type", json!({"description": "Always `about:blank`."})),
        ("Problem.title", json!({"description": "The name of the status."})),
        ("Problem.status", json!({"description": "The HTTP status."})),
    ]
}

/// A policy is read in more forms than it is shown in.
fn retry_edit() -> Value {
    let wait = json!({"type": "integer", "minimum": 0, "maximum": 30 * DAY});
    json!({"description": "How often to try a delivery: a preset, waits that double, or a list of waits.", "anyOf": [
        {"type": "string", "enum": ["quick", "aggressive"], "description": "5 attempts, or 10."},
        {"type": "object", "additionalProperties": false, "description": "Each wait is about twice the last.",
         "properties": {
            "max_attempts": {"type": ["integer", "null"], "minimum": 1, "maximum": 1000,
                "description": "Including the first; 24 by default."},
            "initial_seconds": {"type": ["number", "null"], "exclusiveMinimum": 0, "maximum": 30 * DAY,
                "description": "The first wait; 5 by default."},
            "max_seconds": {"type": ["number", "null"], "minimum": 1, "maximum": 30 * DAY,
                "description": "The longest wait; 6 hours by default."}}},
        {"type": "object", "additionalProperties": false, "description": "One attempt, then one after each wait.",
         "required": ["schedule"],
         "properties": {"schedule": {"type": "array", "maxItems": 999, "items": wait, "description": "In seconds."}}}
    ]})
}
