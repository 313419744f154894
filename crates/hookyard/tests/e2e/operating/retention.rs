use super::*;
use crate::faults::Load;

async fn set_retention(server: &Server, tenant: &str, seconds: u32) {
    let saved = server.put(&format!("/v1/tenants/{tenant}"), json!({"retention_seconds": seconds})).await.ok();
    server.put(&format!("/v1/tenants/{tenant}"), &saved).await.ok();
    assert_eq!(saved["retention_seconds"], seconds);
}

#[tokio::test]
async fn old_messages_go_by_themselves_unless_their_tenant_keeps_them_or_they_are_in_flight() {
    let (server, receiver) =
        (Install::new().await.with("HOOKYARD_RETENTION", "200ms").start().await, Receiver::start().await);
    let (keeper, busy, stalled) = (server.tenant("keeper").await, server.tenant("busy").await, Receiver::start().await);
    set_retention(&server, "keeper", 3600).await;
    keeper.publish_many(1000).await;
    stalled.hold(true);
    busy.endpoint("main", &stalled, json!({"timeout_seconds": 100})).await;
    let in_flight = busy.publish(json!({})).await;

    let provider = server.source("shop", "stripe", json!({})).await;
    let (received, published) =
        (provider.send("evt_1").await, server.publish(json!({"idempotency_key": "once"})).await);
    server.publish_many(1000).await;
    server.endpoint("main", &receiver, json!({})).await;
    server.publish_many(3).await;
    server.comes_to("messages?limit=1000", 0).await;
    server.comes_to("inbox", 0).await;
    assert!(server.list("deliveries").await.is_empty());

    assert_eq!(keeper.list("messages?limit=1000").await.len(), 1000);
    busy.reaches(&in_flight, "delivering").await;
    // Dedupe keys last for a day and for 31 days at least.
    assert_eq!(provider.post(&provider.event("evt_1")).await.ok(), json!({"id": received, "duplicate": true}));
    assert_eq!(server.publish(json!({"idempotency_key": "once"})).await, published);

    stalled.hold(false);
    busy.comes_to("messages", 0).await;
    set_retention(&server, "keeper", 1).await;
    keeper.comes_to("messages?limit=1000", 0).await;
}

#[tokio::test]
async fn a_delivery_that_still_waits_expires_alerts_and_can_be_replayed_for_one_more_period() {
    let install = Install::new().await.with("HOOKYARD_RETENTION", "200ms").with("HOOKYARD_ALERT_AFTER", "100ms");
    let (server, receiver) = (install.start().await, Receiver::start().await);
    let alerts = server.tenant("hookyard.alerts").await;
    set_retention(&server, "hookyard.alerts", 3600).await;
    set_retention(&server, "default", 3).await;
    server.endpoint("main", &receiver, json!({"status": "paused"})).await;
    let id = server.publish(json!({})).await;

    let dead = server.reaches(&id, "failed").await;
    assert!(text(&dead["last_error"]).starts_with("expired"));
    server.act(&dead, "replay", "").await.ok();
    assert_eq!(alerts.comes_to("messages", 1).await[0]["type"], "endpoint.dead_letters");
    // Retention has been round since the replay, once it has taken a message that came later.
    let other = server.tenant("other").await;
    other.publish(json!({})).await;
    other.comes_to("messages", 0).await;

    server.edit("main", json!({"status": "active"})).await.ok();
    server.reaches(&id, "delivered").await;
    assert_eq!(column(&server.attempts(&dead).await, "outcome"), json!(["expired", "replayed", "delivered"]));
    server.comes_to("messages", 0).await;
}

#[tokio::test]
async fn a_cleanup_counts_first_keeps_to_its_tenant_and_age_and_never_takes_unfinished_work() {
    let (server, receiver) = start_with(json!({})).await;
    let other = server.tenant("other").await;
    other.publish_many(700).await;
    server.publish_many(3).await;
    server.settled().await;
    server.edit("main", json!({"status": "paused"})).await.ok();
    let waiting = server.publish(json!({})).await;
    other.publish_many(700).await;
    let clean = async |body| pick(&server.run_job("/v1/cleanup", body).await, &["changed", "skipped"]);

    assert_eq!(clean(json!({})).await, json!([0, 0]));
    assert_eq!(clean(json!({"older_than_seconds": 3600})).await, json!([0, 0]));
    assert_eq!(clean(json!({"older_than_seconds": 0, "dry_run": true})).await, json!([1403, 1]));
    assert_eq!(clean(json!({"older_than_seconds": 0, "tenant": "default"})).await, json!([3, 1]));
    assert_eq!(clean(json!({"older_than_seconds": 0})).await, json!([1400, 1]));
    server.post("/v1/cleanup", json!({"tenant": "nobody"})).await.problem(404);

    server.edit("main", json!({"status": "active"})).await.ok();
    assert_eq!(receiver.nth(4).await.id(), waiting);
}

#[tokio::test]
async fn sqlite_uses_the_freed_space_again() {
    let server = Install::sqlite().start().await;
    let mut pages = Vec::new();
    for _ in 0..3 {
        let batch = vec![json!({"type": "a", "payload": "x".repeat(3000)}); 1000];
        server.post("messages/batch", json!({"messages": batch})).await.ok();
        pages.push(
            server.install.open_sqlite().pragma_query_value(None, "page_count", |row| row.get::<_, u32>(0)).unwrap(),
        );
        server.run_job("/v1/cleanup", json!({"older_than_seconds": 0})).await;
    }
    assert!(pages[0] > 750 && pages[2] < pages[0] + 20, "{pages:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn under_load_every_table_that_grew_with_the_messages_shrinks_and_unfinished_work_stays() {
    let (server, provider, receiver) = start_receiving("stripe", json!({})).await;
    server.endpoint("400", &receiver, json!({"event_types": ["order.*"]})).await;
    server.endpoint("200", &receiver, json!({"event_types": ["order.*"], "order": "latest"})).await;
    let old: Vec<_> = (0..100)
        .map(|key| json!({"type": "order.paid", "payload": 1, "ordering_key": key.to_string(), "version": 1}))
        .collect();
    server.post("messages/batch", json!({"messages": old})).await.ok();
    server.publish_many(1000).await;
    server.publish_many(1000).await;
    for number in 0..50 {
        provider.send(&format!("evt_{number}")).await;
        provider.post(&provider.event(&format!("evt_{number}"))).await.ok();
    }
    server.settled().await;
    let (busy, mut load) = (server.tenant("busy").await, Load::default());
    busy.put("endpoints/queue", json!({"pull": true})).await.ok();
    load.against(&busy, 1);
    load.acknowledges(1).await;

    set_retention(&server, "default", 1).await;
    let are_gone = async |list| (server.get(list).await.json["data"] == json!([])).then_some(());
    for list in ["messages?limit=1", "inbox?limit=1"] {
        eventually("the old messages to go", async || are_gone(list).await).await;
    }
    let acknowledged = load.end().await;
    let server = server.stop().await.start().await;
    let waiting = server.of("busy").list("deliveries?status=pending&limit=1000").await;
    assert!(acknowledged.is_subset(&waiting.iter().map(|delivery| text(&delivery["message_id"])).collect()));
    for (table, rows) in server.install.rows().await {
        match table.as_str() {
            "messages" | "listing" | "queue" => assert_eq!(rows, waiting.len(), "{table}"),
            // These outlive their messages.
            "dedupe_keys" | "versions" => assert!(rows <= 100, "{table} has {rows}"),
            _ => assert!(rows < 30, "{table} has {rows}"),
        }
    }
}
