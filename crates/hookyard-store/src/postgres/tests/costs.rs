//! How much the database reads for each operation. It is counted, so a busy machine changes nothing.

use std::sync::Arc;

use hookyard_testkit::eventually;

use super::*;
use crate::postgres::Postgres;

/// Rows of each kind in a full table. A scan of them costs several times what any test allows.
const MANY: usize = 8000;

/// Statistics must change only when a test says so.
const NO_AUTOVACUUM: &str = "DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'hookyard' LOOP
        EXECUTE format('ALTER TABLE hookyard.%I SET (autovacuum_enabled = false)', name);
    END LOOP; END $$";

const READ_SO_FAR: &str = "
    SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)::bigint + sum(idx_tup_read)::bigint,
           sum(idx_blks_hit + idx_blks_read)::bigint
    FROM pg_stat_user_indexes JOIN pg_statio_user_indexes USING (indexrelid)";

#[derive(Debug, Clone, Copy, PartialEq)]
struct Cost {
    rows: i64,
    /// An index scan on the wrong column passes over entries without counting them as rows.
    index_pages: i64,
}

impl Cost {
    fn is_small(self) -> bool {
        self.rows < 400 && self.index_pages < 400
    }
}

/// A node with one connection for batches and one for queries, whose reads are counted.
struct Metered {
    node: Fixture,
    backend: Arc<Postgres>,
    database: Database,
    observer: Client,
}

impl Metered {
    async fn new() -> Self {
        let database = Database::new().await;
        let backend = Arc::new(Postgres::open(&database.url, 1).await.unwrap());
        let node = Fixture { store: Store { backend: backend.clone() }, ..Fixture::postgres(&database.url).await };
        database.sql(NO_AUTOVACUUM).await;
        Self { node, backend, observer: hookyard_testkit::connect(&database.url).await, database }
    }

    /// Runs on the node's own connection, so that what it reads is counted before the next measurement.
    async fn maintain(&self, command: &str) {
        let session = self.backend.pool.session().await.unwrap();
        session.run(async { Ok(session.batch_execute(command).await?) }).await.unwrap();
    }

    async fn read_so_far(&self) -> Cost {
        for pool in [&self.backend.pool, &self.backend.batches.pool] {
            let session = pool.session().await.unwrap();
            session.run(async { Ok(session.batch_execute("SELECT pg_stat_force_next_flush()").await?) }).await.unwrap();
        }
        let totals = self.observer.query_typed_one(READ_SO_FAR, &[]).await.unwrap();
        Cost { rows: totals.get(0), index_pages: totals.get(1) }
    }

    async fn cost_of(&self, work: impl Future) -> Cost {
        let before = self.read_so_far().await;
        work.await;
        let after = self.read_so_far().await;
        assert!(after.index_pages > before.index_pages || after.rows > before.rows, "nothing was counted");
        Cost { rows: after.rows - before.rows, index_pages: after.index_pages - before.index_pages }
    }

    /// Adds messages for one lane. They wait, or else are claimed and answered with `status`.
    async fn add(&self, tenant: &str, lane: Lane, count: usize, status: Option<u16>) {
        let node = Fixture { lane, store: self.node.store.clone(), folder: tempfile::tempdir().unwrap() };
        for start in (0..count).step_by(1000) {
            let one = |_| MessageRow { dedupe_key: Some(rand::random()), ..message(&[lane], None) };
            let publications =
                vec![node.publication(tenant, (start..count.min(start + 1000)).map(one).collect()).await];
            node.commit(Batch { publications, ..Batch::default() }).await;
            if let Some(status) = status {
                apply_all(&node, node.claim(1000, 1 << 30).await.0.iter().map(|row| answered(row, status))).await;
            }
        }
    }

    /// Takes a message through every statement of the hot path.
    async fn one_life(&self) {
        let (node, dedupe_key) = (&self.node, Some(rand::random()));
        node.publish(vec![MessageRow { dedupe_key, ..message(&[node.lane], None) }]).await;
        node.publish(vec![MessageRow { dedupe_key, ..message(&[], None) }]).await;
        let leased = node.claim(1, 9999).await.0.remove(0);
        let (failure, late) = (answered(&leased, 400), answered(&leased, 200));
        let dead = failure.next.clone();
        assert!(node.apply(failure).await && !node.apply(late).await);
        assert!(node.apply(dead.transition(dead.state.replay("ann"))).await);
        assert!(node.apply(answered(&node.claim(1, 9999).await.0[0], 200)).await);
    }

    /// A claim looks back a moment, so the rows that were deleted last are in its way for that long.
    async fn assert_a_life_becomes_cheap(&self) {
        let cheap = async || {
            let cost = self.cost_of(self.one_life()).await;
            println!("{cost:?}");
            cost.is_small().then_some(())
        };
        eventually("a message to be cheap", cheap).await;
    }
}

#[tokio::test]
async fn plans_made_while_the_tables_were_empty_do_not_scan_them_once_they_are_full() {
    let metered = Metered::new().await;
    metered.maintain("ANALYZE").await;
    // A session settles on a plan by the sixth use.
    for _ in 0..7 {
        metered.one_life().await;
    }
    metered.add("acme", metered.node.lane, MANY, Some(200)).await;
    metered.add("acme", metered.node.lane, MANY, None).await;
    metered.assert_a_life_becomes_cheap().await;
}

#[tokio::test]
async fn a_long_transaction_does_not_slow_the_hot_path_and_its_bloat_ends_with_it() {
    let metered = Metered::new().await;
    let (node, store) = (&metered.node, &metered.node.store);
    let report = metered.database.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
    metered.add("acme", node.lane, MANY, Some(200)).await;
    metered.assert_a_life_becomes_cheap().await;

    let searches =
        async || metered.cost_of(async { (store.survey().await.unwrap(), store.expired(9).await.unwrap()) }).await;
    let bloated = searches().await;
    // Each delivery has left two dead rows, which the searches may read, but not again and again.
    assert!(bloated.rows < 3 * MANY as i64, "{bloated:?}");
    drop(report);
    let recovered = async || {
        store.vacuum_queue().await.unwrap();
        searches().await.is_small().then_some(())
    };
    eventually("the searches to be cheap", recovered).await;
}

#[tokio::test]
async fn removing_a_few_messages_reads_few_however_old_the_statistics() {
    let metered = Metered::new().await;
    let (node, store) = (&metered.node, &metered.node.store);
    metered.add("acme", node.lane, 20, Some(200)).await;
    let old = Span { after: MessageId::first_at(Timestamp::from_millis(0)), before: MessageId::mint() };
    for round in ["of 20 messages", "of half the messages"] {
        metered.maintain("ANALYZE").await;
        metered.add("acme", node.lane, MANY, Some(200)).await;
        let ids: Vec<_> = store.oldest(None, old, 5).await.unwrap().into_iter().map(|(id, _)| id).collect();
        let remove = async {
            let messages = store.old_messages(&ids).await.unwrap();
            assert_eq!(store.remove(&messages, Timestamp::now()).await.unwrap(), 5);
        };
        let cost = metered.cost_of(remove).await;
        assert!(cost.is_small(), "with statistics {round}: {cost:?}");
    }
}

#[tokio::test]
async fn a_wide_message_is_read_in_one_pass_where_other_tenants_have_few_endpoints() {
    const ENDPOINTS: usize = 200;
    let metered = Metered::new().await;
    let node = &metered.node;
    let add_endpoints = |tenant: &str, count: usize| {
        format!(
            "INSERT INTO hookyard.endpoints (tenant, key, version, status, pull)
             SELECT {tenant}, n::text, 1, 'active', 0 FROM generate_series(1, {count}) n RETURNING id"
        )
    };
    metered.database.sql(&add_endpoints("n + 100", MANY)).await;
    metered.maintain("ANALYZE").await;
    let own = metered.database.sql(&add_endpoints(&node.lane.tenant.0.to_string(), ENDPOINTS)).await;
    let lanes = Vec::from_iter(own.iter().map(|id| Lane { endpoint: EndpointId(id.parse().unwrap()), ..node.lane }));
    let id = node.publish(vec![message(&lanes, None)]).await[0].id;

    let read = async { assert_eq!(node.store.deliveries_of(node.lane.tenant, id).await.unwrap().len(), ENDPOINTS) };
    let cost = metered.cost_of(read).await;
    assert!(cost.rows < 10 * ENDPOINTS as i64, "{cost:?}");
}

#[tokio::test]
async fn every_list_reads_little_more_than_its_page() {
    let metered = Metered::new().await;
    let node = &metered.node;
    // What the narrow filters look for is rare and old, so that walking back from the newest would be dear.
    let rare = node.endpoint("acme", "rare", EndpointStatus::Active).await;
    node.publish(vec![MessageRow { event_type: Some("rare".into()), ..message(&[], None) }]).await;
    metered.add("acme", rare, 20, Some(400)).await;
    metered.add("acme", rare, 20, None).await;
    let deep = MessageId::mint();
    metered.add("acme", node.lane, MANY, Some(200)).await;
    metered.add("acme", node.lane, MANY, None).await;
    let other = node.endpoint("other", "main", EndpointStatus::Active).await;
    metered.add("other", other, MANY / 4, Some(400)).await;
    metered.add("other", other, MANY / 4, None).await;

    let dear = async || costs_of_lists(&metered, deep).await.into_iter().filter(|(_, cost)| !cost.is_small());
    metered.maintain("VACUUM").await;
    // Until its first statistics, the planner may look for an endpoint's backlog within its tenant's.
    assert_eq!(dear().await.find(|(list, _)| !list.contains("endpoint: Some")), None);
    metered.maintain("ANALYZE").await;
    assert_eq!(dear().await.next(), None);
}

/// What each search and each filter costs, on the first page and from `deep` on.
async fn costs_of_lists(metered: &Metered, deep: MessageId) -> Vec<(String, Cost)> {
    let (store, tenant) = (&metered.node.store, metered.node.lane.tenant);
    let mut costs = vec![("survey".to_owned(), metered.cost_of(async { store.survey().await.unwrap() }).await)];
    costs.push(("expired".to_owned(), metered.cost_of(async { store.expired(10).await.unwrap() }).await));
    for cursor in [None, Some(deep)] {
        for status in [None, Some(DeliveryStatus::Failed), Some(DeliveryStatus::Pending)] {
            for (tenant, endpoint) in [(None, None), (Some(tenant), None), (Some(tenant), Some("rare".to_owned()))] {
                let filter = DeliveryFilter { status, endpoint, ..Default::default() };
                let paging = Paging { limit: 10, cursor: cursor.map(|id| id.delivery(0)) };
                let list =
                    async { assert_eq!(store.deliveries(tenant, &filter, paging).await.unwrap().data.len(), 10) };
                costs.push((format!("{tenant:?} {filter:?} {cursor:?}"), metered.cost_of(list).await));
            }
        }
        use MessageStatus::*;
        let statuses = [None, Some(Unrouted), Some(Pending), Some(Failed), Some(Delivered), Some(Cancelled)];
        for (status, event_type) in
            statuses.map(|status| (status, None)).into_iter().chain([(None, Some("rare".into()))])
        {
            let filter = MessageFilter { status, event_type, ..Default::default() };
            let list = async { store.messages(tenant, &filter, Paging { limit: 10, cursor }).await.unwrap() };
            costs.push((format!("{filter:?} {cursor:?}"), metered.cost_of(list).await));
        }
    }
    costs
}
