//! What the background tasks ask of the store.

use std::time::Duration;

use hookyard_model::TenantId;

use crate::{
    Head, Lane, Result, Store,
    backend::Lock,
    messages::{PUBLISHED, RECEIVED},
    retention::one_step_of,
    sql::{Row, Statement, sql},
};

/// Hops along the index from one endpoint to the next, so its cost follows the lanes and not their backlog.
pub(crate) const SURVEY: &str = "
    WITH RECURSIVE lanes (endpoint) AS (
        SELECT min(endpoint) FROM hookyard.queue WHERE status <> 'delivering'
        UNION ALL
        SELECT (SELECT min(endpoint) FROM hookyard.queue WHERE status <> 'delivering' AND endpoint > lanes.endpoint)
        FROM lanes WHERE endpoint IS NOT NULL
    )
    SELECT e.tenant, e.id, hookyard.now_ms(),
           (SELECT min(due_at) FROM hookyard.queue WHERE status <> 'delivering' AND endpoint = e.id),
           e.free_at_us / 1000
    FROM lanes CROSS JOIN hookyard.endpoints e WHERE e.id = lanes.endpoint AND e.status = 'active'";

/// The tables whose rows expire, and their primary keys.
const EXPIRING: [(&str, &str); 4] = [
    ("dedupe_keys", "tenant, hash"),
    ("versions", "tenant, endpoint, chain"),
    ("passes", "id"),
    ("activity", "tenant, length_ms, start"),
];

const PROBE_BYTES: usize = 64 * 1024;
const KEYS_STEP: usize = 1000;
const PURGE_STEP: usize = 200;

/// A row of the survey.
struct FirstDue {
    lane: Lane,
    now: i64,
    due_at: i64,
    free_at: i64,
}

fn read_lane(row: &mut Row) -> Result<Lane> {
    Ok(Lane { tenant: row.take()?, endpoint: row.take()? })
}

#[doc(hidden)]
impl Store {
    /// Every active lane that nodes send to and that has a delivery waiting, and when its first is due.
    pub async fn survey(&self) -> Result<Vec<(Lane, Head)>> {
        let lanes = self.first_due(" AND e.pull = 0").await?;
        self.backend.surveyed(&lanes.iter().map(|first| (first.lane.endpoint, first.due_at)).collect::<Vec<_>>());
        let head = |FirstDue { lane, now, due_at, free_at }| (lane, Head::new(due_at.max(free_at) - now, 0));
        // These only tell of the brake, and so must not come due before the next survey.
        let brake = |lane| (lane, Head { due_in: Duration::from_mins(1), size: 0, is_braked: true });
        Ok(lanes.into_iter().map(head).chain(self.braked().await?.into_iter().map(brake)).collect())
    }

    /// Every active lane, pulled ones too, whose first delivery has been due for longer than `lag`.
    pub async fn lanes_behind(&self, lag: Duration) -> Result<Vec<Lane>> {
        let is_behind = |first: &FirstDue| first.now - first.due_at > lag.as_millis() as i64;
        Ok(self.first_due("").await?.into_iter().filter(is_behind).map(|first| first.lane).collect())
    }

    /// Leaves out the lanes in which every delivery is held.
    async fn first_due(&self, condition: &str) -> Result<Vec<FirstDue>> {
        let read = |row: &mut Row| {
            let (lane, now, due_at) = (read_lane(row)?, row.take()?, row.take::<Option<i64>>()?);
            let free_at = row.take()?;
            Ok(due_at.map(|due_at| FirstDue { lane, now, due_at, free_at }))
        };
        Ok(self.all(sql!(format!("{SURVEY}{condition}")), read).await?.into_iter().flatten().collect())
    }

    /// Takes or renews the sole right to run a chore. Returns false while another worker has it.
    pub async fn lease_chore(&self, name: &str, worker: &str, duration: Duration) -> Result<bool> {
        let take = "INSERT INTO hookyard.chores VALUES ($1, $2, hookyard.now_ms() + $3)
                    ON CONFLICT (name) DO UPDATE SET worker = $2, expires_at = excluded.expires_at
                    WHERE chores.worker = $2 OR chores.expires_at <= hookyard.now_ms()";
        self.write(Lock::None, [sql!(take, name, worker, duration).required()]).await
    }

    /// Fails unless the database can grow. It writes more than a page, and then deletes that.
    pub async fn probe(&self) -> Result<()> {
        let grow = "INSERT INTO hookyard.chores VALUES ('probe', $1, 0) ON CONFLICT (name) DO UPDATE SET worker = $1";
        let shrink = "DELETE FROM hookyard.chores WHERE name = 'probe'";
        let filler: String = (0..PROBE_BYTES / 32).map(|_| uuid::Uuid::now_v7().simple().to_string()).collect();
        self.write(Lock::None, [sql!(grow, filler.as_str()), sql!(shrink)]).await.map(drop)
    }

    /// Does nothing unless that is worth it.
    pub async fn vacuum_queue(&self) -> Result<()> {
        self.backend.vacuum_queue().await
    }

    /// Deleted endpoints that may still have unfinished deliveries.
    pub async fn lanes_to_clear(&self) -> Result<Vec<Lane>> {
        self.all(sql!("SELECT tenant, id FROM hookyard.endpoints WHERE status = 'deleting'"), read_lane).await
    }

    pub async fn mark_cleared(&self, lane: Lane) -> Result<()> {
        let sql = "UPDATE hookyard.endpoints SET status = 'deleted' WHERE tenant = $1 AND id = $2";
        self.write(Lock::None, [sql!(sql, lane.tenant, lane.endpoint)]).await.map(drop)
    }

    /// Removes some rows whose time is over, and returns whether there were any.
    pub async fn forget_expired_keys(&self) -> Result<bool> {
        for (table, key) in EXPIRING {
            let expired = format!("FROM hookyard.{table} WHERE expires_at <= hookyard.now_ms()");
            // The test is made again on each row, which a batch may have taken anew in the meantime.
            let delete = format!("DELETE {expired} AND ({key}) IN (SELECT {key} {expired} LIMIT {KEYS_STEP})");
            if self.one(sql!(format!("SELECT expires_at {expired} LIMIT 1")), Row::take::<i64>).await?.is_some() {
                return self.write(Lock::None, [sql!(delete).required()]).await;
            }
        }
        Ok(false)
    }

    /// Removes a few rows of a deleted tenant, and returns whether there was one.
    pub async fn purge(&self) -> Result<bool> {
        let deleted = sql!("SELECT id FROM hookyard.tenants WHERE key IS NULL LIMIT 1");
        let Some(tenant) = self.one(deleted, Row::take::<TenantId>).await? else { return Ok(false) };
        let some_messages = |origin: &str| {
            let own = format!("SELECT id FROM hookyard.listing WHERE tenant = $1 AND {origin}");
            let while_any =
                format!("UPDATE hookyard.tenants SET version = version + 1 WHERE id = $1 AND EXISTS ({own})");
            let step = one_step_of(&format!("tenant = $1 AND id IN ({own} ORDER BY id LIMIT {PURGE_STEP})"));
            let delete = |(table, id)| {
                format!("DELETE FROM hookyard.{table} WHERE tenant = $1 AND {id} IN (SELECT id FROM {step})")
            };
            let parts = ["queue", "history", "attempts", "repeats"].map(|table| (table, "message"));
            let deletes = parts.into_iter().chain([("messages", "id")]).map(delete);
            [sql!(while_any, tenant).required()].into_iter().chain(deletes.map(|sql| sql!(sql, tenant))).collect()
        };
        let [keys, versions, passes, activity] = EXPIRING.map(|(table, key)| {
            let own = format!("FROM hookyard.{table} WHERE tenant = $1");
            let delete =
                format!("DELETE FROM hookyard.{table} WHERE ({key}) IN (SELECT {key} {own} LIMIT {PURGE_STEP})");
            vec![sql!(delete, tenant).required()]
        });
        let stages: [Vec<Statement>; 7] = [
            some_messages(PUBLISHED),
            some_messages(RECEIVED),
            keys,
            versions,
            passes,
            activity,
            vec![
                sql!("DELETE FROM hookyard.tenants WHERE id = $1", tenant),
                sql!("DELETE FROM hookyard.endpoints WHERE tenant = $1", tenant),
                sql!("DELETE FROM hookyard.sources WHERE tenant = $1", tenant),
                sql!("DELETE FROM hookyard.jobs WHERE tenant = $1 AND finished_at IS NOT NULL", tenant),
            ],
        ];
        for stage in stages {
            if self.write(Lock::None, stage).await? {
                break;
            }
        }
        Ok(true)
    }
}
