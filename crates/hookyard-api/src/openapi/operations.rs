//! What the document says of every route: its group, parameters, key and errors.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{
    extend, items,
    limits::{key, printable, string, word},
    reference, referred, text,
};

/// A name, a description, and the path segments that put a route there. A route's last such segment decides.
const GROUPS: [(&str, &str, &[&str]); 13] = [
    ("Messages", "Publish events, and read what was published or received.", &["messages", "inbox"]),
    ("Endpoints", "Where a tenant's messages go.", &["endpoints"]),
    ("Deliveries", "One message on its way to one endpoint. A failed one is a dead letter.", &["deliveries"]),
    ("Sources", "Where a provider's webhooks come in.", &["sources", "in"]),
    ("Pulling", "Fetch deliveries in place of being called.", &["claim", "ack", "nack", "extend"]),
    (
        "Tenants",
        "A tenant owns endpoints, sources and messages. Most senders have one for each customer.",
        &["tenants"],
    ),
    ("Event types", "Describe the kinds of message, and give them schemas.", &["event-types"]),
    ("Jobs", "Work in bulk, which goes on in the background.", &["jobs", "purge", "cleanup"]),
    ("Links", "Let a customer into the portal, or an operator into the console.", &["portal-links", "console-links"]),
    ("Keys", "Credentials with scopes. Only an admin key manages them.", &["keys"]),
    ("Outbox", "The relay of an application's outbox table.", &["outbox"]),
    ("Oversight", "The state of the whole installation, and who did what.", &["status", "audit", "find"]),
    ("Health", "For supervisors, load balancers and Prometheus.", &["healthz", "readyz", "metrics"]),
];

const ERRORS: [(StatusCode, &str); 12] = [
    (StatusCode::BAD_REQUEST, "The body is not a JSON object."),
    (StatusCode::UNAUTHORIZED, "The key is missing or wrong. At a source, the request was not verified."),
    (StatusCode::FORBIDDEN, "The key lacks the scope, or is bound to another tenant."),
    (StatusCode::NOT_FOUND, "There is no such tenant or object."),
    (StatusCode::REQUEST_TIMEOUT, "The body came too slowly."),
    (StatusCode::CONFLICT, "The object's state does not allow this."),
    (StatusCode::GONE, "The payload was erased."),
    (StatusCode::PAYLOAD_TOO_LARGE, "The request is over a limit."),
    (StatusCode::UNSUPPORTED_MEDIA_TYPE, "The body has a `Content-Encoding`."),
    (StatusCode::UNPROCESSABLE_ENTITY, "A field or a parameter is wrong; `field` names it."),
    (StatusCode::TOO_MANY_REQUESTS, "The source's `rate_limit` is used up. Wait for `Retry-After`."),
    (StatusCode::SERVICE_UNAVAILABLE, "The node is full, or its database is down. Wait for `Retry-After`."),
];

pub(super) fn complete(document: &mut Value) {
    document["tags"] = GROUPS.iter().map(|(name, about, _)| json!({"name": name, "description": about})).collect();
    document["components"]["securitySchemes"]["key"] =
        json!({"type": "http", "scheme": "bearer", "description": "The admin key, or a key with scopes."});
    let content = json!({"application/problem+json": {"schema": reference("Problem")}});
    let problem = |about| json!({"description": about, "content": content});
    for (status, about) in ERRORS {
        document["components"]["responses"][status.as_str()] = problem(about);
    }
    document["components"]["responses"]["Error"] = problem("Any other error.");

    let schemas = document["components"]["schemas"].clone();
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            describe(path, operation);
            complete_parameters(path, operation);
            if let Some(body) = operation.get_mut("requestBody") {
                complete_body(method, body, &schemas);
            }
            complete_responses(path, method, operation);
        }
    }
}

fn needs_key(path: &str) -> bool {
    path.starts_with("/v1/") || path == "/metrics"
}

fn describe(path: &str, operation: &mut Value) {
    let is_job = operation["responses"]["202"]["content"]["application/json"]["schema"] == reference("Job");
    let mut segments = is_job.then_some("jobs").into_iter().chain(path.rsplit('/'));
    let group = segments.find_map(|segment| GROUPS.iter().find(|(_, _, segments)| segments.contains(&segment)));
    operation["tags"] = group.map(|(name, ..)| *name).into_iter().collect();
    operation["security"] = if needs_key(path) { json!([{"key": []}]) } else { json!([]) };

    let comment = text(&operation["summary"]).replace('\n', " ");
    let (summary, rest) = comment.split_once(". ").unwrap_or((&comment, ""));
    operation["summary"] = summary.trim_end_matches('.').into();
    if !rest.is_empty() {
        operation["description"] = format!("{rest} {}", text(&operation["description"])).trim_end().into();
    }
}

fn complete_parameters(path: &str, operation: &mut Value) {
    let segments: Vec<_> = path.split('/').collect();
    let in_path = segments.windows(2).filter_map(|pair| {
        let name = pair[1].strip_circumfix('{', '}')?;
        Some(path_parameter(pair[0], name))
    });
    // The two lists of messages share their query, and only the inbox has sources.
    let others = items(&operation["parameters"])
        .iter()
        .filter(|parameter| parameter["in"] != "path" && (parameter["name"] != "source" || path.ends_with("/inbox")));
    operation["parameters"] = in_path.chain(others.cloned().map(other_parameter)).collect();
}

fn complete_body(method: &str, body: &mut Value, schemas: &Value) {
    as_bytes(&mut body["content"]);
    let Some(content) = body["content"].get_mut("application/json") else { return };
    // A body that is optional can be left out, and cannot be null.
    if let Some(schema) = items(&content["schema"]["anyOf"]).first() {
        content["schema"] = schema.clone();
    }
    if method == "patch" {
        content["example"] = json!({"status": "disabled"});
    }
    // No body counts as `{}`. These two need some field in a `PUT`, and share their schemas with `PATCH`.
    let name = referred(&content["schema"]).unwrap_or_default();
    let is_whole = method == "put" && matches!(name, "EndpointEdit" | "SourceEdit");
    body["required"] = (is_whole || !items(&schemas[name]["required"]).is_empty()).into();
}

/// Generators pass over a body of any type.
fn as_bytes(content: &mut Value) {
    if content.get("*/*").is_some() {
        content["*/*"] = json!({});
        content["application/octet-stream"] = json!({"schema": {"type": "string", "format": "binary"}});
    }
}

fn path_parameter(collection: &str, name: &str) -> Value {
    let chosen = |about, schema, example| json!({"description": about, "schema": string(schema), "example": example});
    let id = |about, schema| json!({"description": about, "schema": reference(schema)});
    let mut parameter = match collection {
        "tenants" | "in" => chosen("The tenant's key.", key(), "default"),
        "endpoints" => chosen("The endpoint's key, which you choose.", key(), "orders"),
        "sources" | "{tenant}" => chosen("The source's key, which you choose.", key(), "stripe"),
        "event-types" => chosen("The event type's name.", printable(), "order.paid"),
        "messages" => id("The message's id.", "MessageId"),
        "deliveries" => id("The delivery's id.", "DeliveryId"),
        "jobs" => id("The job's id.", "JobId"),
        "keys" => id("The key's id.", "KeyId"),
        "portal-links" => id("The link's id.", "PassId"),
        _ => json!({"schema": {"type": "string"}}),
    };
    extend(&mut parameter, &json!({"name": name, "in": "path", "required": true}));
    parameter
}

fn other_parameter(mut parameter: Value) -> Value {
    let (about, limits) = match text(&parameter["name"]) {
        "limit" => ("The most items in a page.", json!({"minimum": 1, "maximum": 1000, "default": 50})),
        "cursor" => ("The `next` of the page before.", json!({"minLength": 1})),
        "status" => ("Only those with this status.", Value::Null),
        "tenant" => ("Only this tenant's.", Value::Null),
        "since" => ("At or after this time.", Value::Null),
        "until" => ("Before this time.", Value::Null),
        "type" => ("Only those of this type.", printable()),
        "event_id" => ("", printable()),
        "source" => ("", key()),
        "Idempotency-Key" | "id" => ("", word()),
        _ => return parameter,
    };
    extend(&mut parameter["schema"], &limits);
    if parameter.get("description").is_none() {
        parameter["description"] = about.into();
    }
    parameter
}

fn complete_responses(path: &str, method: &str, operation: &mut Value) {
    let has_body = operation.get("requestBody").is_some();
    let is_inbound = path.starts_with("/in/");
    let has_input = has_body || !items(&operation["parameters"]).is_empty();
    let responses = &mut operation["responses"];
    for (status, response) in responses.as_object_mut().into_iter().flatten() {
        response["description"] = match (status.as_str(), method) {
            ("200", "put") => "It was replaced.",
            ("201", _) => "It was created.",
            ("202", _) => "It is stored, and the work goes on in the background.",
            ("204", _) => "It is done.",
            _ => "It worked.",
        }
        .into();
        if let Some(content) = response.get_mut("content") {
            as_bytes(content);
        }
    }
    for (status, _) in ERRORS {
        let can_happen = match status.as_u16() {
            400 | 408 | 413 => has_body,
            401 => needs_key(path) || is_inbound,
            403 => needs_key(path),
            404 => has_body || path.contains('{') || path.starts_with("/v1/outbox"),
            409 => method != "get" && !is_inbound,
            410 => method == "get" && path.ends_with("/payload"),
            415 => has_body && !is_inbound,
            422 => has_input && !is_inbound,
            429 => is_inbound,
            _ => true,
        };
        if can_happen {
            responses[status.as_str()] = json!({"$ref": format!("#/components/responses/{}", status.as_str())});
        }
    }
    responses["default"] = json!({"$ref": "#/components/responses/Error"});
}
