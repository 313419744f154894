//! Lists of messages and attempts: what they show, to whom, and what the audit log says of it.

use super::*;

const APP: &str = "/api/v1/app/acme";

async fn page(api: &Api, path: &str) -> Vec<Value> {
    api.get(&format!("{APP}/{path}")).await.ok()["data"].as_array().unwrap().clone()
}

/// Every page of a list whose path has a query.
async fn walk(api: &Api, path: &str) -> Vec<Value> {
    let (mut all, mut iterator) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("{APP}/{path}{iterator}")).await.ok();
        all.extend(page["data"].as_array().unwrap().clone());
        if page["done"] == true {
            return all;
        }
        iterator = format!("&iterator={}", text(&page["iterator"]));
    }
}

async fn audited(server: &Api, action: &str) -> Vec<Value> {
    server.list(&format!("/v1/audit?action={action}")).await
}

#[tokio::test]
async fn only_the_responses_that_are_shown_are_audited() {
    let (server, receiver) = (Install::new().await.start().await, Receiver::start().await);
    let acme = server.of(&application(&server, "acme").await);
    for uid in ["a", "b", "c"] {
        endpoint(&server, "acme", uid, &receiver, json!({})).await;
        receiver.will_answer(200, &[], "thanks");
    }
    let message = text(&send(&server, "acme", json!({})).await.ok()["id"]);
    acme.settled().await;

    let all = walk(&server, &format!("attempt/msg/{message}?limit=2&with_content=false")).await;
    assert_eq!(column(&all, "response"), json!(["{}", "{}", "{}"]));
    assert!(page(&server, &format!("attempt/msg/{message}?channel=other")).await.is_empty());
    let key = server.post("/v1/keys", json!({"name": "reader", "scopes": ["read"]})).await.ok();
    let reader = server.with_key(&text(&key["secret"]));
    assert_eq!(column(&page(&reader, "attempt/endpoint/a").await, "response"), json!([""]));
    assert!(audited(&server, "response.read").await.is_empty());

    let one = server.get(&format!("{APP}/msg/{message}/attempt/{}", text(&all[0]["id"]))).await.ok();
    assert_eq!(one, merged(all[0].clone(), json!({"response": "thanks"})));
    assert_eq!(audited(&server, "response.read").await.len(), 1);
    let two = page(&server, &format!("attempt/msg/{message}?limit=2")).await;
    assert_eq!(column(&two, "response"), json!(["thanks", "thanks"]));
    assert_eq!(column(&page(&server, "attempt/endpoint/a").await, "response"), json!(["thanks"]));
    assert_eq!(audited(&server, "response.read").await.len(), 4);
}

#[tokio::test]
async fn a_sifted_list_has_each_match_once_and_audits_only_those() {
    let (server, receiver) = (Install::new().await.start().await, Receiver::start().await);
    let acme = server.of(&application(&server, "acme").await);
    endpoint(&server, "acme", "main", &receiver, json!({})).await;
    let mut ids = Vec::new();
    for number in 0..3 {
        ids.insert(
            0,
            send(&server, "acme", json!({"channels": ["x"], "payload": {"n": number}})).await.ok()["id"].take(),
        );
        acme.publish_many(70).await;
    }
    acme.settled().await;
    server.delete(&format!("{APP}/msg/{}/content", text(&ids[1]))).await.ok();

    for list in ["msg", "endpoint/main/msg"] {
        let found = walk(&server, &format!("{list}?channel=x&limit=2")).await;
        assert_eq!(column(&found, "id"), json!(ids));
        assert_eq!(column(&found, "payload"), json!([{"n": 2}, {"expired": true}, {"n": 0}]));
    }
    assert_eq!(column(&walk(&server, "attempt/endpoint/main?channel=x&limit=2").await, "msgId"), json!(ids));
    assert_eq!(column(&audited(&server, "payload.read").await, "subject"), json!([ids[2], ids[0], ids[2], ids[0]]));
}

#[tokio::test]
async fn a_customer_sees_no_history_of_the_operators_endpoints() {
    let (server, receiver) = (Install::new().await.start().await, Receiver::start().await);
    let acme = server.of(&application(&server, "acme").await);
    let main = endpoint(&server, "acme", "main", &receiver, json!({})).await;
    acme.endpoint("ours", &receiver, json!({"internal": true})).await;
    let shared = acme.publish(json!({"idempotency_key": "private"})).await;
    let theirs = acme.publish(json!({"endpoint": main})).await;
    let ours = acme.publish(json!({"endpoint": "ours"})).await;
    acme.settled().await;
    let access = server.post("/api/v1/auth/app-portal-access/acme", json!({})).await.ok();
    let customer = server.with_key(&text(&access["token"]));

    for list in ["msg", "endpoint/main/msg"] {
        let found = page(&customer, list).await;
        assert_eq!(column(&found, "id"), json!([theirs, shared]));
        assert_eq!((&found[1]["payload"], &found[1]["eventId"]), (&json!({"n": 1}), &Value::Null));
    }
    assert_eq!(column(&page(&customer, &format!("attempt/msg/{shared}")).await, "endpointId"), json!([main]));
    let hidden = text(&page(&server, &format!("attempt/msg/{shared}?endpoint_id=ours")).await[0]["id"]);
    for path in [format!("attempt/msg/{ours}"), format!("msg/{shared}/attempt/{hidden}")] {
        assert_eq!(customer.get(&format!("{APP}/{path}")).await.status, 404, "{path}");
    }
}
