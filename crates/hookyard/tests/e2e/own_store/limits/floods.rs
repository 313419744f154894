//! Strangers and customers who send all that they can.

use std::io::Write;

use futures_util::{StreamExt, future::join_all, stream};

use super::*;

/// 200 MiB of spaces, in about 200 KiB.
fn gzip_bomb() -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(&vec![b' '; MIB]).unwrap();
    encoder.finish().unwrap().repeat(200)
}

#[tokio::test]
async fn a_flood_of_forgeries_fills_neither_disk_log_nor_memory_and_real_events_go_on() {
    let (server, receiver) = (Install::sqlite().start_with(&["--max-inbound=256KiB"]).await, Receiver::start().await);
    let (stripe, twilio) =
        (server.source("shop", "stripe", json!({})).await, server.source("texts", "twilio", json!({})).await);
    server.endpoint("main", &receiver, json!({"source": "shop"})).await;
    let noise: Vec<u8> = std::iter::repeat_with(rand::random).take(32 * KIB).collect();
    let forged = stripe.with_secret("wrong").request("a", &[], noise);
    // Twilio signs the plain text, so a stranger's body has to be inflated.
    let mut bomb = hookyard_signature::Draft { body: gzip_bomb(), ..twilio.event("a") };
    bomb.headers.insert("content-encoding", "gzip".parse().unwrap());
    let (before, stranger) = (server.install.rows_from_requests().await, Visitor::anonymous(&server));

    let round = async |number: usize| {
        assert_eq!(stripe.post(&forged).await.status, 401);
        assert_eq!(server.post(&format!("/in/tenant-{number}/shop"), "").await.status, 404);
        for key in [format!("{number}"), format!("hkp_{number}")] {
            assert_eq!(server.with_key(&key).try_publish(json!({})).await.status, 401);
            assert_eq!(stranger.post("sign-in", &[("key", &key)]).await.status, 401);
        }
        if number.is_multiple_of(10) {
            assert_eq!(twilio.post(&bomb).await.status, 401);
            stripe.send(&format!("evt_{number}")).await;
        }
    };
    stream::iter(0..300).for_each_concurrent(16, round).await;
    server.settled().await;

    assert_eq!(receiver.arrivals().len(), 30);
    // The real events, and about 20 samples at each source.
    for (table, rows) in server.install.rows_from_requests().await {
        let most = if table == "messages" || table == "listing" { 30 + 2 * 25 } else { 30 };
        assert!(rows - before[&table] <= most, "{table} has {rows}");
    }
    let used = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes: u32 = server.install.open_sqlite().query_row(used, [], |row| row.get(0)).unwrap();
    assert!((bytes as usize) < MIB && server.install.log().lines().count() <= 2, "{bytes}: {}", server.install.log());
    server.assert_memory_under(128 * MIB);
}

#[tokio::test]
async fn large_uploads_that_never_end_stay_within_the_budget() {
    let server = Install::sqlite().start_with(&["--intake-memory=16MiB", "--body-timeout=1h"]).await;
    let (stripe, most) = (server.source("shop", "stripe", json!({})).await, vec![b' '; 4 * MIB]);
    let mut stalled = Vec::new();
    for path in ["/in/default/shop", "/v1/tenants/other/messages"].repeat(30) {
        let mut wire = server.wire(format!("{}content-length: {}\r\n\r\n", post_head(path), 5 * MIB)).await;
        wire.send(&most).await;
        stalled.push(wire);
    }
    stripe.send("evt_1").await;
    server.publish(json!({})).await;
    server.assert_memory_under(128 * MIB);
}

#[tokio::test]
async fn a_customers_stalled_uploads_keep_out_nothing_that_is_published_for_them() {
    let server = Install::sqlite().start_with(&["--intake-memory=4MiB", "--body-timeout=1h"]).await;
    let token = text(&server.post("portal-links", "").await.ok()["token"]);
    let rest = format!("expect: 100-continue\r\ncontent-length: {MIB}\r\n\r\n");
    let heads = [
        post_head("/v1/tenants/default/messages").replace(ADMIN_KEY, &token),
        format!("POST /portal/default/new-endpoint HTTP/1.1\r\nhost: a\r\ncookie: hookyard_portal={token}\r\n"),
    ];
    let stall = heads.map(async |head| {
        let mut first = server.wire(format!("{head}{rest}")).await;
        assert_eq!(first.status().await, Some(100));
        assert_eq!(server.wire(format!("{head}{rest}")).await.status().await, Some(503), "{head}");
        first
    });
    let _stalled = join_all(stall).await;
    server.publish(json!({})).await;
    let operator = Visitor::operator(&server).await;
    assert_eq!(operator.submit("keys", "new-tenant", &[("tenant", "acme")]).await.status, 303);
}
