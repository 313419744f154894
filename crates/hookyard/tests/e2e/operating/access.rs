use std::collections::BTreeSet;

use super::*;

const SCOPES: [&str; 6] = ["publish", "consume", "read", "payloads", "manage", "metrics"];

/// Each route with the scope that it needs, a body, and whether a key that is bound to a tenant may call it.
const ROUTES: &[(&str, &str, &str, bool)] = &[
    ("GET /metrics", "metrics", "", false),
    ("GET /v1/audit", "manage", "", true),
    ("POST /v1/cleanup", "manage", "", true),
    ("POST /v1/console-links", "read", "", true),
    ("GET /v1/deliveries", "read", "", true),
    ("GET /v1/event-types", "read", "", true),
    ("PUT /v1/event-types/{name}", "manage", "", false),
    ("GET /v1/event-types/{name}", "read", "", true),
    ("DELETE /v1/event-types/{name}", "manage", "", false),
    ("GET /v1/find", "read", "", true),
    ("GET /v1/jobs", "read", "", true),
    ("GET /v1/jobs/{id}", "read", "", true),
    ("POST /v1/jobs/{id}/cancel", "manage", "", true),
    ("GET /v1/keys", "admin", "", false),
    ("POST /v1/keys", "admin", r#"{"name":"more","scopes":["read"]}"#, false),
    ("POST /v1/keys/admin/rotate", "admin", "", false),
    ("GET /v1/keys/{id}", "admin", "", false),
    ("DELETE /v1/keys/{id}", "admin", "", false),
    ("GET /v1/outbox", "read", "", false),
    ("POST /v1/outbox/retry", "manage", "", false),
    ("POST /v1/purge", "manage", "", true),
    ("POST /v1/replay", "manage", r#"{"what":"failed"}"#, true),
    ("GET /v1/status", "read", "", false),
    ("GET /v1/tenants", "read", "", true),
    ("GET T", "read", "", true),
    ("PUT T", "manage", "", false),
    ("POST T/apply", "manage", "", true),
    ("GET T/deliveries", "read", "", true),
    ("GET T/deliveries/{id}", "read", "", true),
    ("POST T/deliveries/ack", "consume", r#"{"deliveries":[]}"#, true),
    ("POST T/deliveries/{id}/ack", "consume", r#"{"lease":"x"}"#, true),
    ("GET T/deliveries/{id}/attempts", "read", "", true),
    ("POST T/deliveries/{id}/cancel", "manage", "", true),
    ("POST T/deliveries/{id}/extend", "consume", r#"{"lease":"x"}"#, true),
    ("POST T/deliveries/{id}/nack", "consume", r#"{"lease":"x"}"#, true),
    ("POST T/deliveries/{id}/replay", "manage", "", true),
    ("GET T/endpoints", "read", "", true),
    ("GET T/endpoints/{key}", "read", "", true),
    ("PUT T/endpoints/{key}", "manage", r#"{"pull":true}"#, true),
    ("PATCH T/endpoints/{key}", "manage", "", true),
    ("GET T/endpoints/{key}/blocked", "read", "", true),
    ("POST T/endpoints/{key}/release", "manage", "", true),
    ("POST T/endpoints/{key}/claim", "consume", "", true),
    ("POST T/endpoints/{key}/replay", "manage", r#"{"what":"missed"}"#, true),
    ("GET T/endpoints/{key}/secret", "manage", "", true),
    ("POST T/endpoints/{key}/secret/rotate", "manage", "", true),
    ("POST T/endpoints/{key}/test", "manage", "", true),
    ("DELETE T/endpoints/{key}", "manage", "", true),
    ("GET T/inbox", "read", "", true),
    ("GET T/messages", "read", "", true),
    ("POST T/messages", "publish", r#"{"type":"a","payload":1}"#, true),
    ("POST T/messages/batch", "publish", r#"{"messages":[{"type":"a","payload":1}]}"#, true),
    ("GET T/messages/{id}", "read", "", true),
    ("POST T/messages/{id}/ignore", "manage", r#"{"reason":"x"}"#, true),
    ("GET T/messages/{id}/payload", "payloads", "", true),
    ("DELETE T/messages/{id}/payload", "manage", "", true),
    ("POST T/messages/{id}/replay", "manage", "", true),
    ("GET T/portal-links", "manage", "", true),
    ("POST T/portal-links", "manage and payloads", "", true),
    ("DELETE T/portal-links/{id}", "manage", "", true),
    ("DELETE T/portal-links", "manage", "", true),
    ("POST T/replay", "manage", r#"{"what":"failed"}"#, true),
    ("GET T/sources", "read", "", true),
    ("GET T/sources/{key}", "read", "", true),
    ("PUT T/sources/{key}", "manage", r#"{"scheme":"github"}"#, true),
    ("PATCH T/sources/{key}", "manage", "", true),
    ("GET T/sources/{key}/secrets", "manage", "", true),
    ("DELETE T/sources/{key}", "manage", "", true),
    ("DELETE T", "manage", "", false),
];

/// How the routes begin that a portal token gets past. A space at the end makes it the whole route.
const IN_PORTAL: &[&str] = &[
    "GET /v1/deliveries",
    "GET /v1/event-types",
    "GET /v1/jobs/",
    "GET T ",
    "GET T/deliveries",
    "GET T/endpoints",
    "GET T/messages",
    "POST T/deliveries/{id}/cancel",
    "POST T/deliveries/{id}/replay",
    "POST T/endpoints/{key}/re",
    "POST T/endpoints/{key}/secret/rotate",
    "POST T/endpoints/{key}/test",
    "PATCH T/endpoints",
    "DELETE T/endpoints",
];

/// A tenant with one of everything, and the ids of those things.
async fn furnish(server: &Server, key: &str) -> (Api, [(&'static str, String); 3]) {
    let api = server.tenant(key).await;
    api.put("endpoints/main", json!({"pull": true})).await.ok();
    api.source("main", "github", json!({})).await;
    let message = api.publish(json!({})).await;
    let job = api.run_job("replay", json!({"what": "failed"})).await;
    let delivery = text(&api.list("deliveries").await[0]["id"]);
    (api, [("messages/", message), ("deliveries/", delivery), ("jobs/", text(&job["id"]))])
}

fn fill_in(route: &str, tenant: &str, ids: &[(&str, String)]) -> (String, String) {
    let (method, path) = route.split_once(' ').unwrap();
    let mut path = path
        .replacen('T', &format!("/v1/tenants/{tenant}"), 1)
        .replace("{key}", "main")
        .replace("{name}", "main")
        .replace("find", "find?id=x");
    for (kind, id) in ids {
        path = path.replace(&format!("{kind}{{id}}"), &format!("{kind}{id}"));
    }
    let path = path.replace("links/{id}", "links/pas_00000000000000000000000000000000");
    (method.into(), path.replace("{id}", "key_00000000000000000000000000000000"))
}

#[tokio::test]
async fn every_route_answers_every_kind_of_key_as_its_scope_and_tenant_allow() {
    let server = Install::new().await.start().await;
    let mut documented = BTreeSet::new();
    for (path, item) in server.get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
        let guarded = item.as_object().unwrap().iter().filter(|(_, operation)| operation["security"][0].is_object());
        documented.extend(
            guarded
                .map(|(method, _)| format!("{} {}", method.to_uppercase(), path.replace("/v1/tenants/{tenant}", "T"))),
        );
        assert!(
            path.starts_with("/in/")
                || ["/healthz", "/readyz"].contains(&&**path)
                || item.to_string().contains("security")
        );
    }
    assert_eq!(documented, ROUTES.iter().map(|(route, ..)| route.to_string()).collect());

    let ((_, own), (_, foreign)) = (furnish(&server, "own").await, furnish(&server, "foreign").await);
    let mut keys = Vec::new();
    for (scope, tenant) in SCOPES.into_iter().flat_map(|scope| [(scope, Some("own")), (scope, None)]) {
        if (scope, tenant.is_some()) != ("metrics", true) {
            keys.push((scope, tenant.is_some(), server.key(&[scope], tenant).await));
        }
    }
    // The one that may delete the tenant goes last.
    keys.sort_by_key(|(scope, is_bound, _)| (*scope == "manage", !is_bound));
    let everything = server.key(&SCOPES[..5], Some("own")).await;

    let customer = server.with_key(&text(&server.of("own").post("portal-links", "").await.ok()["token"]));
    for (route, _, body, _) in ROUTES {
        let (method, path) = fill_in(route, "own", &own);
        // What the tenant has is the operator's, so a route that the portal may call finds none of it.
        let status = customer.call(&method, &path, body).await.status;
        assert_eq!(
            ![401, 403].contains(&status),
            IN_PORTAL.iter().any(|open| route.starts_with(open) || open.trim() == *route),
            "{route}: {status}"
        );
        assert!(status >= 400 || method == "GET", "{route}: {status}");
    }

    for (route, needs, body, suits_bound) in ROUTES {
        let (method, path) = fill_in(route, "own", &own);
        server.with_key("hky_unknown").call(&method, &path, body).await.problem(401);
        Reply::to(server.anonymous(&method, &path)).await.unwrap().problem(401);
        if route.contains(" T") {
            let (_, path) = fill_in(route, "foreign", &foreign);
            everything.call(&method, &path, body).await.problem(403);
        }
        if route.contains("{id}") && !route.contains("keys") {
            let status = everything.call(&method, &fill_in(route, "own", &foreign).1, body).await.status;
            assert_eq!(status, if *needs == "consume" { 422 } else { 404 }, "{route} with a foreign id");
        }
        for (scope, is_bound, api) in &keys {
            let is_allowed = (scope == needs || (*scope, *needs) == ("manage", "read")) && (*suits_bound || !is_bound);
            let reply = api.call(&method, &path, body).await;
            let is_right = if is_allowed { ![401, 403, 500].contains(&reply.status) } else { reply.status == 403 };
            assert!(is_right, "{route} with {scope}, bound: {is_bound}: {reply:?}");
        }
    }
    assert_eq!(column(&server.tenant("foreign").await.list("deliveries").await, "status"), json!(["pending"]));
}

#[tokio::test]
async fn what_spans_tenants_shows_a_bound_key_only_its_own() {
    let server = Install::new().await.start().await;
    let ((_, own), (foreign, ids)) = (furnish(&server, "own").await, furnish(&server, "foreign").await);
    foreign.publish(json!({"event_id": "evt_1", "idempotency_key": "once"})).await;
    let bound = server.key(&["manage", "payloads"], Some("own")).await;

    assert_eq!(column(&bound.list("/v1/tenants").await, "key"), json!(["own"]));
    for list in ["/v1/deliveries", "/v1/deliveries?payloads=true", "/v1/jobs", "/v1/audit"] {
        let items = bound.list(list).await;
        assert!(!items.is_empty() && items.iter().all(|item| item["tenant"] == "own"), "{list}: {items:?}");
    }
    for id in ids.iter().map(|(_, id)| id.as_str()).chain(["evt_1", "once"]) {
        assert_eq!(bound.get(&format!("/v1/find?id={id}")).await.ok(), json!({"data": []}));
        assert_eq!(column(&server.list(&format!("/v1/find?id={id}")).await, "tenant"), json!(["foreign"]));
    }
    assert_eq!(bound.list(&format!("/v1/find?id={}", own[1].1)).await[0]["kind"], "delivery");
    bound.get("/v1/audit?tenant=foreign").await.problem(403);
    bound.post("/v1/purge", json!({"tenant": "foreign"})).await.problem(403);
    bound.post("/v1/cleanup", json!({"older_than_seconds": 0})).await.problem(403);
    assert_eq!(bound.run_job("/v1/replay", json!({"what": "missed"})).await["tenant"], "own");
}

#[tokio::test]
async fn only_an_admin_handles_what_reaches_the_operators_network_or_secrets() {
    let (server, receiver) = (Install::new().await.with("SIGNING", SECRET).start().await, Receiver::start().await);
    let manager = server.key(&["manage"], None).await;
    let by_reference = json!({"scheme": "gitlab", "secret_ref": "env:SIGNING"});
    manager.put("sources/git", &by_reference).await.blames(403, "secret_ref");
    server.put("sources/git", by_reference).await.ok();

    let privileged = [
        ("internal", json!({"internal": true})),
        ("secret_ref", json!({"secret_ref": "env:SIGNING"})),
        ("signature", json!({"source": "git", "signature": "source"})),
    ];
    for (field, fields) in privileged {
        let endpoint = merged(json!({"url": receiver.url, "headers": {"X-Key": "ours"}}), fields);
        manager.put("endpoints/new", &endpoint).await.blames(403, field);
        manager
            .post("apply", json!({"endpoints": {"new": endpoint}}))
            .await
            .blames(403, &format!("endpoints.new.{field}"));
        server.put("endpoints/ours", endpoint).await.ok();
        manager.put("endpoints/ours", json!({"url": receiver.url, "secret": SECRET})).await.blames(403, field);
        for (method, path) in
            [("PATCH", ""), ("DELETE", ""), ("GET", "/secret"), ("POST", "/secret/rotate"), ("POST", "/test")]
        {
            manager.call(method, &format!("endpoints/ours{path}"), "").await.blames(403, field);
        }
        manager.post("apply", json!({"prune": true})).await.problem(403);
        assert_eq!(manager.get("endpoints/ours").await.ok()["headers"], Value::Null);
        server.delete("endpoints/ours").await.ok();
    }
    manager.put("endpoints/new", json!({"processor": "ship"})).await.blames(403, "processor");
    for (method, path) in [
        ("PATCH", "sources/git"),
        ("DELETE", "sources/git"),
        ("GET", "sources/git/secrets"),
        ("DELETE", "/v1/tenants/default"),
    ] {
        manager.call(method, path, "").await.blames(403, "secret_ref");
    }
    assert!(receiver.all().is_empty());
}

#[tokio::test]
async fn reading_shows_no_payload_header_or_response_without_the_scope() {
    let (server, provider, receiver) = start_receiving("stripe", json!({"headers": {"X-Key": "marker"}})).await;
    receiver.will_answer(200, &[], "marker");
    let request = provider.request("evt_1", &[("x-note", "marker")], r#"{"id":"evt_1","note":"marker"}"#);
    let id = text(&provider.post(&request).await.ok()["id"]);
    let delivery = text(&server.reaches(&id, "delivered").await["id"]);
    let (reader, trusted) = (server.key(&["read"], None).await, server.key(&["manage", "payloads"], None).await);

    for path in [format!("messages/{id}"), format!("deliveries/{delivery}"), format!("deliveries/{delivery}/attempts")]
    {
        assert!(trusted.get(&path).await.text.contains("marker"), "{path}");
        for shown in [reader.get(&path).await, trusted.get(&format!("{path}?payloads=false")).await] {
            assert!(!shown.ok().to_string().contains("marker"), "{path}");
        }
    }
    assert_eq!(reader.get("endpoints/main").await.ok()["headers"], Value::Null);
    assert_eq!(trusted.get("endpoints/main").await.ok()["headers"], json!({"X-Key": "marker"}));
    reader.get("deliveries?payloads=true").await.problem(403);
}
