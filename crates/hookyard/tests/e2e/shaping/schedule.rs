use std::time::Duration;

use hookyard_model::Timestamp;

use super::*;

#[tokio::test]
async fn a_scheduled_message_waits_through_a_restart_and_can_be_cancelled() {
    let (server, receiver) = start_with(json!({})).await;
    let soon = Timestamp::now() + Duration::from_millis(1500);
    let (kept, dropped) = (
        server.publish(json!({"deliver_at": soon})).await,
        server.publish(json!({"deliver_at": soon + Duration::from_secs(60)})).await,
    );
    let overdue = server.publish(json!({"deliver_at": "2020-01-01T00:00:00Z"})).await;
    server.reaches(&overdue, "delivered").await;
    server.act(&server.reaches(&dropped, "pending").await, "cancel", "").await.ok();

    let server = server.kill().await.start().await;
    let attempts = server.attempts(&server.reaches(&kept, "delivered").await).await;
    assert!(Timestamp::try_from(text(&attempts[0]["started_at"])).unwrap() >= soon);
    assert_eq!(receiver.arrivals(), [(overdue, 1), (kept, 1)].into());
}

#[tokio::test]
async fn a_rerouted_message_keeps_its_time_if_the_node_dies_before_placing_it() {
    let (server, receiver) = start_with(json!({})).await;
    let later = Timestamp::now() + Duration::from_hours(1);
    let id = server.publish(json!({"deliver_at": later})).await;
    let install = server.kill().await;
    install
        .execute(
            "UPDATE hookyard.queue SET status = 'delivering', replays = 1, due_at = 0; DELETE FROM hookyard.chores",
        )
        .await;

    let server = install.start().await;
    let due = Timestamp::try_from(text(&server.reaches(&id, "pending").await["next_attempt_at"])).unwrap();
    assert!(due >= later && receiver.arrivals().is_empty());
}

#[tokio::test]
async fn retention_and_the_backlog_count_from_when_a_message_is_due() {
    let (server, receiver) =
        (Install::new().await.with("HOOKYARD_RETENTION", "1s").start().await, Receiver::start().await);
    server.endpoint("main", &receiver, json!({})).await;
    let later = Timestamp::now() + Duration::from_hours(1);
    let (scheduled, plain) = (server.publish(json!({"deliver_at": later})).await, server.publish(json!({})).await);
    eventually("retention", async || (server.get(&format!("messages/{plain}")).await.status == 404).then_some(()))
        .await;
    assert_eq!(server.reaches(&scheduled, "pending").await["next_attempt_at"], json!(later));
    let status = server.get("/v1/status").await.ok();
    assert_eq!(
        [&status["backlog"], &status["scheduled"], &status["oldest_unprocessed_at"]],
        [&json!(0), &json!(1), &Value::Null]
    );
}
