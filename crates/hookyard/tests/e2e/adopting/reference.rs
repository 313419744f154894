use std::collections::HashSet;

use super::*;

/// A path, a method and what the document says of them.
fn operations(document: &Value) -> Vec<(&str, &str, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter();
    paths
        .flat_map(|(path, item)| {
            item.as_object().unwrap().iter().map(move |(method, about)| (&**path, &**method, about))
        })
        .collect()
}

fn resolved<'a>(document: &'a Value, part: &'a Value) -> &'a Value {
    part["$ref"].as_str().map_or(part, |to| document.pointer(&to[1..]).unwrap())
}

#[track_caller]
fn check(document: &Value, schema: &Value, value: &Value) {
    let whole = merged(schema.clone(), json!({"components": document["components"]}));
    let validator = jsonschema::options().should_validate_formats(true).build(&whole).unwrap();
    validator.validate(value).unwrap_or_else(|fault| panic!("{value} is no {schema}: {fault}"));
}

#[tokio::test]
async fn every_field_is_described_and_every_body_has_an_example_that_fits() {
    let document = Install::new().await.start().await.get("/openapi.json").await.ok();
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        for (field, about) in schema["properties"].as_object().into_iter().flatten() {
            assert!(about["description"].is_string(), "{name}.{field} has no description");
        }
        schema["examples"].get(0).into_iter().for_each(|example| check(&document, schema, example));
    }
    for (path, method, about) in operations(&document) {
        assert!(about["tags"][0].is_string(), "{method} {path} is in no group");
        for parameter in about["parameters"].as_array().unwrap() {
            assert!(parameter["description"].is_string(), "{method} {path}: {parameter}");
        }
        for body in about["responses"].as_object().unwrap().values().chain([&about["requestBody"]]) {
            let schema = resolved(&document, &body["content"]["application/json"]["schema"]);
            assert!(schema.is_null() || schema["examples"].is_array(), "{method} {path} lacks an example");
        }
    }
}

#[tokio::test]
async fn the_server_takes_each_example_and_answers_as_documented() {
    let (server, receiver) = (Install::new().await.start().await, Receiver::start().await);
    let document = server.get("/openapi.json").await.ok();
    server.endpoint("orders", &receiver, json!({})).await;
    server.put("endpoints/queue", json!({"pull": true, "event_types": ["pulled"]})).await.ok();
    server.source("stripe", "stripe", json!({})).await.send("evt_1").await;
    server.put("/v1/event-types/order.paid", "{}").await.ok();
    let message = server.publish(json!({})).await;
    let ids = json!({
        "messages": message,
        "deliveries": server.reaches(&message, "delivered").await["id"],
        "jobs": server.post("/v1/purge", "{}").await.ok()["id"],
        "keys": server.post("/v1/keys", json!({"name": "old", "scopes": ["read"]})).await.ok()["id"],
        "portal-links": server.post("portal-links", "{}").await.ok()["id"],
    });

    let all = operations(&document).into_iter().filter(|(path, ..)| path.starts_with("/v1"));
    let (deletes, others): (Vec<_>, Vec<_>) = all.partition(|(_, method, _)| *method == "delete");
    let mut refused = Vec::new();
    // Parts are deleted before what holds them, and everything else comes first.
    for (path, method, about) in others.into_iter().chain(deletes.into_iter().rev()) {
        let (mut path, request) = (path.to_owned(), &about["requestBody"]["content"]["application/json"]);
        let example = request.get("example").unwrap_or(&resolved(&document, &request["schema"])["examples"][0]);
        let mut body = if example.is_null() { String::new() } else { example.to_string() };
        body = body.replace("https://example.com", &receiver.url);
        if about["tags"][0] == "Pulling" {
            server.publish(json!({"type": "pulled", "endpoint": "queue"})).await;
            path = path.replace("{key}", "queue");
            if body.contains("LEASE") {
                let claimed = &server.post("endpoints/queue/claim", json!({"wait_seconds": 30})).await.ok()["data"][0];
                path = path.replace("{id}", &text(&claimed["id"]));
                body = body.replace("LEASE", &text(&claimed["lease"]));
                if let Some(example_id) = example["deliveries"][0]["id"].as_str() {
                    body = body.replace(example_id, &text(&claimed["id"]));
                }
            }
        }
        for (collection, id) in ids.as_object().unwrap() {
            path = path.replace(&format!("{collection}/{{id}}"), &format!("{collection}/{}", text(id)));
        }
        for parameter in about["parameters"].as_array().unwrap().iter().filter(|given| given["example"].is_string()) {
            path = path.replace(&format!("{{{}}}", text(&parameter["name"])), &text(&parameter["example"]));
        }
        let path = path.replace("/find", &format!("/find?id={message}"));

        let reply = server.call(&method.to_uppercase(), &path, body).await;
        let documented = resolved(&document, &about["responses"][reply.status.to_string()]);
        assert!(documented.is_object() && ![400, 422].contains(&reply.status), "{method} {path}: {reply:?}");
        let content_type = reply.headers.get("content-type").map_or("", |value| value.to_str().unwrap());
        if let Some(content) = documented["content"].get(content_type) {
            check(&document, &content["schema"], &reply.json);
        }
        refused.extend((reply.status >= 400 && reply.status != 409).then(|| text(&about["operationId"])));
    }
    assert_eq!(refused, ["get_outbox", "retry_outbox"], "this server has no outbox");
}

#[tokio::test]
async fn the_page_shows_every_operation_and_needs_nothing_from_outside() {
    let running = Install::new().await.start().await;
    let server = running.with_key("");
    let (page, document) = (server.get("/docs").await, server.get("/openapi.json").await.ok());
    assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
    assert!(!["<script", "<style", " style=", " src="].iter().any(|markup| page.text.contains(markup)));

    let values = |attribute| page.text.split(attribute).skip(1).map(|rest| rest.split('"').next().unwrap());
    let anchors: HashSet<_> = values(" id=\"").collect();
    assert_eq!(anchors.len(), values(" id=\"").count(), "an anchor is used twice");
    for (path, method, about) in operations(&document) {
        assert!(anchors.contains(&*text(&about["operationId"])), "{method} {path} is missing");
    }
    for link in values(" href=\"").filter(|link| *link != "data:,") {
        match link.strip_prefix('#') {
            Some(anchor) => assert!(anchors.contains(anchor), "{link} leads nowhere"),
            None => assert_eq!(server.get(&format!("/{link}")).await.status, 200, "{link} is not a relative link"),
        }
    }
}

#[tokio::test]
async fn a_worker_documents_only_what_it_serves() {
    let worker = Install::postgres().await.with("HOOKYARD_ROLE", "worker").start().await;
    let document = worker.get("/openapi.json").await.ok();
    let paths: Vec<_> = operations(&document).into_iter().map(|(path, ..)| path).collect();
    assert_eq!(paths, ["/healthz", "/metrics", "/readyz"]);
    assert_eq!(worker.get("/docs").await.status, 200);
}
