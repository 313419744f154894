//! Consumers of pull endpoints.

use std::collections::HashSet;

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

async fn start(endpoint: Value) -> Server {
    let server = Install::new().await.start().await;
    server.put("endpoints/queue", merged(json!({"pull": true}), endpoint)).await.ok();
    server
}

async fn claim(server: &Api, request: Value) -> Vec<Value> {
    server.post("endpoints/queue/claim", request).await.ok()["data"].as_array().unwrap().clone()
}

async fn next(server: &Api, request: Value) -> Value {
    claim(server, merged(json!({"wait_seconds": 50}), request)).await.remove(0)
}

async fn say(server: &Api, job: &Value, action: &str, fields: Value) -> Reply {
    server.act(job, action, merged(json!({"lease": job["lease"]}), fields)).await
}

#[tokio::test]
async fn a_waiting_consumer_gets_a_received_event_and_acknowledges_it() {
    let server = Install::new().await.start().await;
    let github = server.source("shop", "github", json!({})).await;
    server.put("endpoints/queue", json!({"pull": true, "source": "shop"})).await.ok();
    let event = github.request("d1", &[("x-github-event", "push")], b"\xff".to_vec());
    let publish_later = async {
        assert!(claim(&server, json!({})).await.is_empty());
        text(&github.post(&event).await.ok()["id"])
    };
    let (job, id) = tokio::join!(next(&server, json!({"consumer": "worker-7"})), publish_later);
    let facts = ["message_id", "source", "event_id", "type", "payload_base64"].map(|field| text(&job[field]));
    assert_eq!(facts, [&id, "shop", "d1", "push", "/w=="]);
    assert_eq!((&job["headers"]["x-github-event"], &job["attempt"]), (&json!("push"), &json!(1)));

    for _ in 0..2 {
        assert_eq!(say(&server, &job, "ack", json!({})).await.ok()["status"], "delivered");
    }
    let attempts = server.attempts(&server.becomes(&id, "processed").await["deliveries"][0]).await;
    assert_eq!(
        (column(&attempts, "outcome"), column(&attempts, "worker")),
        (json!(["delivered"]), json!(["worker-7"]))
    );
}

#[tokio::test]
async fn several_are_acknowledged_at_once_and_a_lost_lease_stops_no_other() {
    let server = start(json!({})).await;
    for _ in 0..3 {
        server.publish(json!({})).await;
    }
    let jobs = claim(&server, json!({"limit": 3})).await;
    let ack = async |pairs: &[(usize, usize)]| {
        let handled = pairs.iter().map(|(id, lease)| json!({"id": jobs[*id]["id"], "lease": jobs[*lease]["lease"]}));
        server.post("deliveries/ack", json!({"deliveries": Vec::from_iter(handled)})).await
    };
    for (wrong, field) in [(&[(0, 0), (1, 2)][..], "deliveries[1].lease"), (&[(0, 0); 1001], "deliveries")] {
        ack(wrong).await.blames(422, field);
    }
    assert_eq!(server.list("deliveries?status=delivering").await.len(), 3);

    server.act(&jobs[1], "cancel", json!({"force": true})).await.ok();
    for _ in 0..2 {
        let outcome = ack(&[(0, 0), (1, 1), (2, 2)]).await.ok();
        assert_eq!(outcome, json!({"delivered": [jobs[0]["id"], jobs[2]["id"]], "lost": [jobs[1]["id"]]}));
    }
    assert_eq!(server.list("deliveries?status=delivered").await.len(), 2);
}

#[tokio::test]
async fn a_nack_is_retried_by_the_policy_and_ends_as_a_dead_letter() {
    let server = start(json!({"retry": {"schedule": [0]}})).await;
    let id = server.publish(json!({"payload": {"n": 1.10}})).await;
    for (attempt, status) in [(1, "retry_scheduled"), (2, "failed")] {
        let job = next(&server, json!({})).await;
        assert_eq!((&job["attempt"], &job["payload"]), (&json!(attempt), &json!({"n": 1.1})));
        assert_eq!(say(&server, &job, "nack", json!({"error": "no\0stock"})).await.ok()["status"], status);
        say(&server, &job, "ack", json!({})).await.problem(409);
    }
    let dead = server.reaches(&id, "failed").await;
    assert_eq!(dead["last_error"], "no\u{fffd}stock");

    server.act(&dead, "replay", "").await.ok();
    let job = next(&server, json!({})).await;
    assert_eq!(say(&server, &job, "nack", json!({"permanent": true})).await.ok()["status"], "failed");
    assert_eq!(server.attempts(&dead).await.pop().unwrap()["outcome"], "failed_permanent");
}

#[tokio::test]
async fn a_lease_that_runs_out_passes_on_and_the_late_result_changes_nothing() {
    let server = start(json!({})).await;
    let id = server.publish(json!({})).await;
    let stalled = next(&server, json!({"lease_seconds": 1})).await;
    let again = next(&server, json!({})).await;
    for action in ["extend", "nack"] {
        assert!(say(&server, &stalled, action, json!({})).await.problem(409).contains("claimed again"));
    }
    say(&server, &again, "ack", json!({})).await.ok();
    let attempts = server.attempts(&server.reaches(&id, "delivered").await).await;
    assert_eq!(column(&attempts, "outcome"), json!(["lease_expired", "retry_scheduled", "delivered"]));
    assert_eq!(
        (column(&attempts, "late"), column(&attempts, "number")),
        (json!([false, true, false]), json!([null, null, 1]))
    );
}

#[tokio::test]
async fn a_late_result_counts_if_no_one_has_claimed_again() {
    let server = start(json!({})).await;
    let id = server.publish(json!({})).await;
    let slow = next(&server, json!({"lease_seconds": 1})).await;
    server.reaches(&id, "pending").await;
    assert_eq!(say(&server, &slow, "ack", json!({})).await.ok()["status"], "delivered");
    assert!(claim(&server, json!({})).await.is_empty());
}

#[tokio::test]
async fn an_extended_lease_outlasts_its_first_end_and_a_restart() {
    let server = start(json!({})).await;
    server.publish_many(2).await;
    let jobs = claim(&server, json!({"limit": 2, "lease_seconds": 3})).await;
    say(&server, &jobs[0], "extend", json!({"lease_seconds": 600})).await.ok();
    let server = server.kill().await.start().await;
    assert_eq!(column(&claim(&server, json!({"limit": 2, "wait_seconds": 50})).await, "id"), json!([jobs[1]["id"]]));
    say(&server, &jobs[0], "ack", json!({})).await.ok();
}

#[tokio::test]
async fn competing_consumers_get_each_delivery_once() {
    let server = start(json!({})).await;
    server.publish_many(300).await;
    let consume = async || {
        let mut ids = Vec::new();
        while let jobs = claim(&server, json!({"limit": 7})).await
            && !jobs.is_empty()
        {
            for job in jobs {
                ids.push(text(&say(&server, &job, "ack", json!({})).await.ok()["id"]));
            }
        }
        ids
    };
    let ids = join_all((0..8).map(|_| consume())).await.concat();
    assert_eq!((ids.len(), ids.iter().collect::<HashSet<_>>().len()), (300, 300));
}

#[tokio::test]
async fn a_claim_keeps_to_the_endpoints_kind_and_status_and_a_lease_to_its_delivery() {
    let (server, receiver) = (start(json!({"status": "paused"})).await, Receiver::start().await);
    server.publish_many(3).await;
    assert!(claim(&server, json!({})).await.is_empty());
    server.edit("queue", json!({"status": "active"})).await.ok();
    let jobs = claim(&server, json!({"limit": 2})).await;
    for lease in [jobs[1]["lease"].clone(), json!("")] {
        say(&server, &jobs[0], "ack", json!({"lease": lease})).await.blames(422, "lease");
    }
    say(&server.tenant("other").await, &jobs[0], "ack", json!({})).await.blames(422, "lease");
    for (request, field) in [
        (json!({"limit": 0}), "limit"),
        (json!({"wait_seconds": 61}), "wait_seconds"),
        (json!({"lease_seconds": 0}), "lease_seconds"),
    ] {
        server.post("endpoints/queue/claim", request).await.blames(422, field);
    }
    server.post("endpoints/nobody/claim", "").await.problem(404);

    server.edit("queue", json!({"url": receiver.url})).await.ok();
    receiver.nth(1).await;
    server.post("endpoints/queue/claim", "").await.problem(409);
}

#[tokio::test]
async fn a_stop_ends_a_long_poll() {
    let server = start(json!({})).await;
    let stop = async {
        assert!(claim(&server, json!({"wait_seconds": 1})).await.is_empty());
        server.signal(Signal::TERM);
    };
    assert!(tokio::join!(claim(&server, json!({"wait_seconds": 60})), stop).0.is_empty());
    server.stop().await;
}
