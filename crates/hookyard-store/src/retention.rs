//! Finding and removing old messages.

use std::time::Duration;

use hookyard_model::{MessageId, TenantId, Timestamp};

use crate::{
    DeliveryRow, Result, Span, Store,
    backend::Lock,
    messages::{PUBLISHED, RECEIVED},
    sql::{Row, Statement, sql},
};

/// Providers retry for weeks.
const LONGEST_RETRYING: Duration = Duration::from_hours(31 * 24);

/// How long after a message came its dedupe key lasts at least, for each origin.
const KEY_LIVES: [(&str, Duration); 2] =
    [("source IS NULL", Duration::from_hours(24)), ("source IS NOT NULL", LONGEST_RETRYING)];

const DELIVERIES_PER_STEP: usize = 2000;

/// Subqueries about the message `m`. As scalar ones, they are looked up by key whatever the statistics say.
const IS_UNFINISHED: &str = "coalesce(
    (SELECT 1 FROM hookyard.queue WHERE message = m.id AND tenant = m.tenant LIMIT 1),
    (SELECT 1 FROM hookyard.history WHERE message = m.id AND tenant = m.tenant AND coalesce(turn, 1) = 0 LIMIT 1)) IS NOT NULL";
const TROUBLED_UNTIL: &str = "(SELECT max(finished_at) FROM hookyard.history
    WHERE message = m.id AND tenant = m.tenant AND (replays > 0 OR status = 'failed'))";

/// What decides whether an old message can go.
#[derive(Debug, Clone, Copy)]
pub struct OldMessage {
    pub id: MessageId,
    pub size: u32,
    pub has_key: bool,
    /// A dead letter that blocks its chain counts too.
    pub is_unfinished: bool,
    pub deliver_at: Option<Timestamp>,
    /// When the last of its dead letters and replays ended.
    pub troubled_until: Option<Timestamp>,
}

/// The first of the messages that meet `condition`, as `m`. A step's cost follows their deliveries, so those are bounded.
pub(crate) fn one_step_of(condition: &str) -> String {
    format!(
        "(SELECT id, tenant, size, dedupe_key, deliver_at, sum(delivery_count) OVER (ORDER BY id) - delivery_count AS earlier
          FROM hookyard.messages WHERE {condition}) AS m WHERE earlier < {DELIVERIES_PER_STEP}"
    )
}

fn of_tenant(query: &mut Statement, tenant: TenantId, span: Span) -> [String; 2] {
    let scope = format!("tenant = {} AND {}", query.bind(tenant), span.holds(query, "id"));
    [PUBLISHED, RECEIVED].map(|origin| format!("hookyard.listing WHERE {origin} AND {scope}"))
}

#[doc(hidden)]
impl Store {
    /// The tenants that have a retention of their own.
    pub async fn own_retentions(&self) -> Result<Vec<(TenantId, Duration)>> {
        let read = |row: &mut Row| Ok((row.take()?, Duration::from_millis(row.take::<i64>()? as u64)));
        self.all(sql!("SELECT id, retention_ms FROM hookyard.tenants WHERE retention_ms IS NOT NULL"), read).await
    }

    /// The oldest messages of one tenant or of all, from an index alone.
    pub async fn oldest(
        &self,
        tenant: Option<TenantId>,
        span: Span,
        limit: usize,
    ) -> Result<Vec<(MessageId, TenantId)>> {
        let mut query = Statement::default();
        let first = |rows: String| format!("SELECT id, tenant FROM {rows} ORDER BY id LIMIT {limit}");
        query.sql = match tenant {
            None => first(format!("hookyard.messages WHERE {}", span.holds(&mut query, "id"))),
            Some(tenant) => {
                let [published, received] = of_tenant(&mut query, tenant, span).map(first);
                first(format!("({published}) AS published UNION ALL SELECT * FROM ({received}) AS received"))
            }
        };
        self.all(query, |row| Ok((row.take()?, row.take()?))).await
    }

    /// Counts the messages of one tenant or of all. `None` if there are too many.
    pub async fn count_messages(&self, tenant: Option<TenantId>, span: Span) -> Result<Option<i64>> {
        let mut query = Statement::default();
        let ranges = match tenant {
            None => vec![format!("hookyard.messages WHERE {}", span.holds(&mut query, "id"))],
            Some(tenant) => of_tenant(&mut query, tenant, span).into(),
        };
        let mut counts = Vec::new();
        for sql in ranges {
            counts.push(self.count(Statement { sql, ..query.clone() }).await?);
        }
        Ok(counts.into_iter().sum())
    }

    /// Oldest first, and no more than one transaction can remove the deliveries of.
    pub async fn old_messages(&self, ids: &[MessageId]) -> Result<Vec<OldMessage>> {
        let mut query = Statement::default();
        query.sql = format!(
            "SELECT id, size, dedupe_key IS NOT NULL, {IS_UNFINISHED}, deliver_at, {TROUBLED_UNTIL} FROM {} ORDER BY id",
            one_step_of(&format!("id IN ({})", query.bind_all(ids.iter().copied())))
        );
        let read = |row: &mut Row| {
            Ok(OldMessage {
                id: row.take()?,
                size: row.take()?,
                has_key: row.take()?,
                is_unfinished: row.take()?,
                deliver_at: row.take()?,
                troubled_until: row.take()?,
            })
        };
        self.all(query, read).await
    }

    /// Some of these messages' deliveries that wait or block, and have not been replayed since `cutoff`.
    pub async fn overdue(&self, ids: &[MessageId], cutoff: Timestamp, limit: usize) -> Result<Vec<DeliveryRow>> {
        let mut query = sql!("", cutoff);
        let (columns, ids) = (DeliveryRow::COLUMNS, query.bind_all(ids.iter().copied()));
        query.sql = format!(
            "SELECT * FROM (
                 SELECT {columns} FROM hookyard.queue WHERE message IN ({ids}) AND status || '' <> 'delivering'
                 UNION ALL SELECT {columns} FROM hookyard.history WHERE message IN ({ids}) AND coalesce(turn, 1) = 0) AS q
             WHERE (SELECT 1 FROM hookyard.attempts WHERE message = q.message AND tenant = q.tenant AND ordinal = q.ordinal
                      AND outcome = 'replayed' AND started_at >= $1 LIMIT 1) IS NULL
             LIMIT {limit}"
        );
        self.all(query, DeliveryRow::read).await
    }

    /// Removes those of the messages that are still finished and untroubled since `cutoff`, with all that belongs
    /// to them, and returns how many that were.
    pub async fn remove(&self, messages: &[OldMessage], cutoff: Timestamp) -> Result<u64> {
        let Some(newest) = messages.iter().map(|message| message.id.time()).max() else { return Ok(0) };
        let mut with_ids = sql!("", cutoff);
        let ids = with_ids.bind_all(messages.iter().map(|message| message.id));
        let statement = |sql: String| Statement { sql, ..with_ids.clone() };
        let is_over = format!("NOT ({IS_UNFINISHED}) AND coalesce({TROUBLED_UNTIL}, 0) < $1");
        let can_go = format!("id IN ({ids}) AND {is_over}");

        let mut statements = Vec::new();
        for (origin, life) in KEY_LIVES.iter().filter(|_| messages.iter().any(|message| message.has_key)) {
            let expires_at = newest + *life;
            let release = if expires_at <= Timestamp::now() {
                "DELETE FROM hookyard.dedupe_keys".to_owned()
            } else {
                format!("UPDATE hookyard.dedupe_keys SET expires_at = {}", expires_at.millis())
            };
            // The CASE keeps the planner off the indexes by origin, which it would read whole.
            statements.push(statement(format!(
                "{release} WHERE (tenant, hash) IN (
                     SELECT tenant, CASE WHEN {origin} THEN dedupe_key END FROM hookyard.messages m WHERE {can_go})"
            )));
        }
        let forgotten_at = (newest + LONGEST_RETRYING).millis();
        statements.push(statement(format!(
            "UPDATE hookyard.versions SET expires_at = {forgotten_at} WHERE message IN ({ids})
             AND (SELECT 1 FROM hookyard.messages m WHERE id = versions.message AND {is_over}) IS NOT NULL"
        )));
        let main_delete = statements.len();
        statements.push(statement(format!("DELETE FROM hookyard.messages AS m WHERE {can_go}")));
        for table in ["history", "attempts", "repeats"] {
            statements.push(statement(format!(
                "DELETE FROM hookyard.{table} AS part WHERE message IN ({ids})
                 AND (SELECT 1 FROM hookyard.messages WHERE id = part.message AND tenant = part.tenant) IS NULL"
            )));
        }
        Ok(self.backend.write(Lock::Removal, statements).await?.map_or(0, |changed| changed[main_delete]))
    }
}
