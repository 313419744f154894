//! What our transactions set for themselves, whatever the database's defaults.

use std::sync::Arc;

use super::*;
use crate::postgres::Postgres;

async fn make_serializable(database: &Database) {
    database.sql(&format!("ALTER DATABASE {} SET default_transaction_isolation = serializable", database.name)).await;
}

/// Writes to a table of each kind, and returns the settings under which those writes committed.
async fn settings_at_commit(database: &Database, node: Fixture) -> Vec<String> {
    let record = "CREATE TABLE seen (name text, settings text);
        CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
            INSERT INTO seen VALUES (
                TG_TABLE_NAME, current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'));
            RETURN NEW;
        END $$";
    database.sql(record).await;
    for table in ["tenants", "endpoints", "messages", "queue", "history"] {
        database.sql(&format!("CREATE {} EXECUTE FUNCTION record()", at_commit(table))).await;
    }
    node.endpoint("other", "main", EndpointStatus::Active).await;
    node.delivery(None).await;
    node.apply(answered(&node.claim(1, 9999).await.0[0], 200)).await;

    assert_eq!(database.sql("SELECT count(DISTINCT name) FROM seen").await, ["5"]);
    database.sql("SELECT DISTINCT settings FROM seen").await
}

#[tokio::test]
async fn every_write_is_durable_and_reads_what_has_committed() {
    for is_serializable in [false, true] {
        let database = awkward_database().await;
        if is_serializable {
            make_serializable(&database).await;
        }
        let node = Fixture::postgres(&database.url).await;
        assert_eq!(settings_at_commit(&database, node).await, ["on, read committed"]);
    }
}

#[tokio::test]
async fn an_isolation_that_changes_under_a_running_node_is_overridden_too() {
    let database = awkward_database().await;
    let node = Fixture::postgres(&database.url).await;
    // The connection for batches is not open yet, and so will have the new default.
    make_serializable(&database).await;
    assert_eq!(settings_at_commit(&database, node).await, ["on, read committed"]);
}

#[tokio::test]
async fn a_default_that_is_stricter_than_ours_is_kept() {
    let database = Database::new().await;
    database.sql(&format!("ALTER DATABASE {} SET synchronous_commit = remote_apply", database.name)).await;
    let node = Fixture::postgres(&database.url).await;
    assert_eq!(settings_at_commit(&database, node).await, ["remote_apply, read committed"]);
}

/// Behind a pooler, the next transaction on the connection is someone else's.
#[tokio::test]
async fn no_setting_or_lock_outlasts_its_transaction() {
    let database = awkward_database().await;
    let backend = Arc::new(Postgres::open(&database.url, 1).await.unwrap());
    let node = Fixture { store: Store { backend: backend.clone() }, ..Fixture::postgres(&database.url).await };
    node.endpoint("other", "main", EndpointStatus::Active).await;
    node.delivery(None).await;
    for pool in [&backend.pool, &backend.batches.pool] {
        let session = pool.session().await.unwrap();
        let changed = session.query_typed("SELECT name FROM pg_settings WHERE source = 'session'", &[]).await.unwrap();
        assert_eq!(Vec::from_iter(changed.iter().map(|row| row.get::<_, &str>(0))), [""; 0]);
    }
    let locks = format!(
        "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid IN (SELECT pid {})",
        database.sessions()
    );
    assert_eq!(database.sql(&locks).await, [""; 0]);
}
