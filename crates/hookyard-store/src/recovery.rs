//! What bulk replays and purges read: a lane's dead letters and missed messages, oldest first.

use std::time::Duration;

use hookyard_model::{EndpointId, MessageId, TenantId, Timestamp};

use crate::{
    DeliveryRow, Lane, Result, Store,
    messages::PUBLISHED,
    sql::{Row, Statement, sql},
};

/// Counting stops here, so that starting a job stays quick.
const MOST_COUNTED: i64 = 5_000_000;

/// The message ids after one and before another.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub after: MessageId,
    pub before: MessageId,
}

impl Span {
    pub(crate) fn holds(self, query: &mut Statement, column: &str) -> String {
        format!("{column} > {} AND {column} < {}", query.bind(self.after), query.bind(self.before))
    }
}

/// A lane's due deliveries.
#[derive(Debug, Clone, Copy)]
pub struct Waiting {
    pub count: usize,
    /// How long the first has been due.
    pub lag: Duration,
}

/// The condition for a source's messages, or else the published ones.
fn origin(query: &mut Statement, source: Option<&str>) -> String {
    source.map_or(PUBLISHED.into(), |source| format!("source = {}", query.bind(source)))
}

#[doc(hidden)]
impl Store {
    /// Counts up to `limit`.
    pub async fn waiting(&self, lane: Lane, limit: usize) -> Result<Waiting> {
        let sql = "SELECT count(*), hookyard.now_ms() - min(due_at) FROM (
                       SELECT due_at FROM hookyard.queue
                       WHERE endpoint = $1 AND status <> 'delivering' AND due_at <= hookyard.now_ms()
                       ORDER BY due_at LIMIT $2) AS due";
        let mut row = self.backend.query(sql!(sql, lane.endpoint, limit)).await?.remove(0);
        let (count, lag) = (row.take::<u32>()?, row.take::<Option<i64>>()?);
        Ok(Waiting { count: count as usize, lag: Duration::from_millis(lag.unwrap_or(0) as u64) })
    }

    /// Each with the time at which it failed.
    pub async fn dead_letters(&self, lane: Lane, span: Span, limit: usize) -> Result<Vec<(DeliveryRow, Timestamp)>> {
        let mut query = sql!("", lane.tenant, lane.endpoint);
        query.sql = format!(
            "SELECT {}, finished_at FROM hookyard.history
             WHERE tenant = $1 AND endpoint = $2 AND status = 'failed' AND {} ORDER BY message LIMIT {limit}",
            DeliveryRow::COLUMNS,
            span.holds(&mut query, "message")
        );
        self.all(query, |row| Ok((DeliveryRow::read(row)?, row.take()?))).await
    }

    /// The messages of the lane's origin, each with its number of deliveries if the lane lacks it. What was
    /// delivered to a deleted endpoint of the same key is not lacking.
    pub async fn lacking(
        &self,
        (lane, key): (Lane, &str),
        source: Option<&str>,
        span: Span,
        limit: usize,
    ) -> Result<Vec<(MessageId, Option<u32>)>> {
        let mut query = sql!("", lane.tenant, lane.endpoint, key);
        let (origin, span) = (origin(&mut query, source), span.holds(&mut query, "id"));
        // The sums keep the planner on the primary keys.
        query.sql = format!(
            "SELECT id, CASE WHEN coalesce(
                 (SELECT 1 FROM hookyard.history WHERE message = m.id AND tenant = $1 AND (endpoint + 0 = $2
                      OR (status = 'delivered'
                          AND endpoint + 0 IN (SELECT id FROM hookyard.endpoints WHERE key = $3 AND tenant = $1)))
                  LIMIT 1),
                 (SELECT 1 FROM hookyard.queue WHERE message = m.id AND tenant = $1 AND endpoint + 0 = $2 LIMIT 1)
             ) IS NULL THEN (SELECT delivery_count FROM hookyard.messages WHERE id = m.id AND tenant = $1) END
             FROM (SELECT id FROM hookyard.listing WHERE tenant = $1 AND {origin} AND {span} ORDER BY id LIMIT {limit}) AS m
             ORDER BY id"
        );
        self.all(query, |row| Ok((row.take()?, row.take()?))).await
    }

    /// `None` if there are too many to count.
    pub async fn count_dead_letters(
        &self,
        tenant: Option<TenantId>,
        endpoint: Option<EndpointId>,
        span: Span,
    ) -> Result<Option<i64>> {
        let mut query = Statement::default();
        let scope = query.and_equal("tenant", tenant) + &query.and_equal("endpoint", endpoint);
        query.sql =
            format!("hookyard.history WHERE status = 'failed'{scope} AND {}", span.holds(&mut query, "message"));
        self.count(query).await
    }

    /// Counts one tenant's messages of one origin. `None` if there are too many.
    pub async fn count_from(&self, tenant: TenantId, source: Option<&str>, span: Span) -> Result<Option<i64>> {
        let mut query = sql!("", tenant);
        let (origin, span) = (origin(&mut query, source), span.holds(&mut query, "id"));
        self.count(Statement { sql: format!("hookyard.listing WHERE tenant = $1 AND {origin} AND {span}"), ..query })
            .await
    }

    /// Counts the rows of a table that meet a condition.
    pub(crate) async fn count(&self, rows: Statement) -> Result<Option<i64>> {
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {}) AS counted", rows.sql, MOST_COUNTED + 1);
        Ok(self.one(Statement { sql, ..rows }, Row::take).await?.filter(|count| *count <= MOST_COUNTED))
    }
}
