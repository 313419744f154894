//! What only SQLite has to show.

use hookyard_model::*;
use rusqlite::Connection;

use super::connection::WAL_CAP_BYTES;
use crate::{conformance::*, deliveries, messages, sql::*, upkeep, *};

#[tokio::test]
async fn one_process_owns_the_file_and_the_next_takes_back_its_leases() {
    let f = Fixture::sqlite().await;
    let (path, leased) = (f.folder.path().join("test.db"), f.delivery(Some(LEASE)).await);
    assert!(matches!(Store::sqlite(&path), Err(Error::InUse)));
    f.store.close().await;
    assert_eq!(Store::sqlite(&path).unwrap().expired(9).await.unwrap()[0].row, leased);
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let f = Fixture::sqlite().await;
    let path = f.folder.path().join("test.db");
    f.store.close().await;
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(matches!(Store::sqlite(&path), Err(Error::NewerFormat { found: 99, .. })));
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn commits_are_synced() {
    let folder = tempfile::tempdir().unwrap();
    let writer = super::connection::writer(&folder.path().join("test.db")).unwrap();
    assert_eq!(writer.pragma_query_value(None, "synchronous", |row| row.get(0)), Ok(2), "2 is FULL");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_causes_no_lock_errors_and_the_log_returns_under_its_cap() {
    let f = Fixture::sqlite().await;
    let log_bytes = || f.folder.path().join("test.db-wal").metadata().unwrap().len();
    let write_and_read = async || {
        let large = MessageRow { sealed_payload: vec![7; 4 << 20], ..message(&[f.lane], None) };
        let filter = MessageFilter::default();
        tokio::join!(f.publish(vec![large]), f.store.messages(f.lane.tenant, &filter, first(9))).1.unwrap();
    };
    let backup = Connection::open(f.folder.path().join("test.db")).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM tenants;").unwrap();
    while log_bytes() <= WAL_CAP_BYTES {
        write_and_read().await;
    }
    drop(backup);
    for _ in 0..100 {
        write_and_read().await;
        if log_bytes() <= WAL_CAP_BYTES {
            return;
        }
    }
    panic!("the log stayed at {} bytes", log_bytes());
}

/// The steps of a query's plan that touch a table.
async fn table_steps(f: &Fixture, query: Statement) -> Vec<String> {
    let explain = Statement { sql: format!("EXPLAIN QUERY PLAN {}", query.sql), ..query };
    let read = |row: &mut Row| (row.take::<i64>(), row.take::<i64>(), row.take::<i64>(), row.take::<String>()).3;
    let mut steps = f.store.all(explain, read).await.unwrap();
    steps.retain(|step| {
        ["queue", "history", "messages", "filed", "m"].contains(&step.split(' ').nth(1).unwrap_or_default())
    });
    assert!(!steps.is_empty());
    steps
}

#[tokio::test]
async fn every_list_is_a_range_of_an_index_that_fits_its_filter() {
    use MessageStatus::*;
    let (f, id, time) = (Fixture::sqlite().await, MessageId::mint(), Some(Timestamp::now()));
    let Lane { tenant, endpoint } = f.lane;
    for (cursor, since) in [(None, None), (Some(id), None), (Some(id), time)] {
        for (tenant, endpoint, narrowest) in
            [(None, None, "status"), (Some(tenant), None, "tenant"), (Some(tenant), Some(endpoint), "endpoint")]
        {
            let paging = Paging { limit: 50, cursor: cursor.map(|id| id.delivery(0)) };
            let query =
                deliveries::page_query(tenant, endpoint, &DeliveryFilter { since, ..Default::default() }, paging);
            let steps = table_steps(&f, query).await;
            // The deliveries in flight are few, and have only the index by status.
            let indexes = ["queue", "status", "queue", "history", "history", "history"].map(|table| match table {
                "status" => "queue_by_status".to_owned(),
                table => format!("{table}_by_{narrowest}"),
            });
            assert!(
                steps.iter().zip(indexes).all(|(step, index)| step.starts_with("SEARCH") && step.contains(&index)),
                "{steps:#?}"
            );
        }
        let (published, inbox) = (|| Origin::Published, || Origin::Received(None));
        let filters = [
            (published(), None, None, None, "filed USING PRIMARY KEY (tenant=? AND received=?"),
            (published(), None, Some("a"), None, "filed_by_type"),
            (published(), Some(Unrouted), None, None, "messages_by_standing"),
            (published(), Some(Pending), None, None, "queue_by_tenant"),
            (published(), Some(Failed), Some("a"), None, "history_by_tenant"),
            (published(), Some(Delivered), None, None, "history_by_tenant"),
            (inbox(), None, None, None, "filed USING PRIMARY KEY (tenant=? AND received=?"),
            (inbox(), Some(RejectedSignature), None, None, "messages_by_standing"),
            (inbox(), None, Some("a"), Some("evt"), "messages_by_event_id"),
            (Origin::Received(Some("shop".into())), None, None, None, "filed_by_source"),
        ];
        for (origin, status, event_type, event_id, index) in filters {
            let (event_type, event_id) = (event_type.map(Into::into), event_id.map(Into::into));
            let filter = MessageFilter { origin, status, event_type, event_id, since, until: None };
            let steps = table_steps(
                &f,
                messages::candidates_query(
                    tenant,
                    &filter,
                    messages::Index::all_for(&filter)[0],
                    Paging { limit: 50, cursor },
                ),
            )
            .await;
            let by_message = steps.iter().rev().take(3).all(|step| step.contains("=? AND tenant=?)"));
            assert!(
                steps[0].contains(index) && by_message && steps.iter().all(|step| step.starts_with("SEARCH")),
                "{steps:#?}"
            );
        }
    }
    let steps = table_steps(&f, sql!(upkeep::SURVEY)).await;
    assert!(steps.iter().all(|step| step.starts_with("SEARCH") && step.contains("queue_by_due")), "{steps:#?}");
}
