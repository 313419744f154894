//! Reading deliveries and their attempts.

use std::cmp::Reverse;

use hookyard_model::{
    Attempt, AttemptId, Delivery, DeliveryFilter, DeliveryId, DeliveryStatus, EndpointId, MessageId, Page, Paging,
    TenantId, Timestamp,
};

use crate::{
    DeliveryRow, Lane, Result, Store,
    sql::{Row, Statement, sql},
};

/// A delivery with the names of what it belongs to.
#[derive(Debug, Clone)]
pub struct DeliveryRecord {
    pub row: DeliveryRow,
    /// When it is due, when its lease ends, or when it finished. `None` while it is held.
    pub at: Option<Timestamp>,
    /// Who holds its lease.
    pub worker: Option<String>,
    pub tenant_key: String,
    pub endpoint_key: String,
    pub event_type: Option<String>,
    pub is_received: bool,
}

impl DeliveryRecord {
    /// `None` if its message is gone.
    fn read(row: &mut Row) -> Result<Option<Self>> {
        let Some(is_received) = row.take()? else { return Ok(None) };
        Ok(Some(Self {
            is_received,
            row: DeliveryRow::read(row)?,
            at: row.take()?,
            worker: row.take()?,
            tenant_key: row.take()?,
            endpoint_key: row.take()?,
            event_type: row.take()?,
        }))
    }
}

impl From<DeliveryRecord> for Delivery {
    fn from(record: DeliveryRecord) -> Self {
        let DeliveryRow { id, state, .. } = record.row;
        Self {
            id,
            tenant: record.tenant_key,
            endpoint: record.endpoint_key,
            message_id: id.message(),
            event_type: record.event_type,
            status: state.status,
            attempt_count: state.attempts,
            last_http_status: state.last_http_status,
            last_error: state.last_error,
            replayed: state.replays > 0,
            created_at: id.time(),
            held: record.at.is_none(),
            next_attempt_at: record.at.filter(|_| state.status.is_waiting()),
            finished_at: record.at.filter(|_| state.status.is_finished()),
            payload: Default::default(),
        }
    }
}

/// An attempt whose `response` is still to be unsealed.
#[derive(Debug, Clone)]
pub struct SealedAttempt {
    pub attempt: Attempt,
    pub sealed_response: Option<Vec<u8>>,
}

/// The table and condition that hold deliveries of one status, spelt so that its partial indexes apply.
pub(crate) fn having_status(status: DeliveryStatus) -> String {
    match status {
        _ if status.is_finished() => format!("hookyard.history WHERE status = '{status}'"),
        _ if status.is_waiting() => format!("hookyard.queue WHERE status <> 'delivering' AND status = '{status}'"),
        _ => format!("hookyard.queue WHERE status = '{status}'"),
    }
}

pub(crate) fn select(finished: bool) -> String {
    let own = if finished { "finished_at AS at, CAST(NULL AS text) AS worker" } else { "due_at AS at, worker" };
    format!("SELECT {}, {own} FROM", DeliveryRow::COLUMNS)
}

/// Keeps the rows of deleted tenants, which wait to be purged, out of a list that spans tenants.
const LIVING: &str = " AND tenant NOT IN (SELECT id FROM hookyard.tenants WHERE key IS NULL)";

const MOST_ROUNDS: usize = 3;
const ROWS_PER_ROUND: usize = 500;
/// Sifting one round costs about as much as asking this many endpoints for their deliveries.
pub(crate) const ENDPOINTS_PER_ROUND: usize = 32;

const ATTEMPT: &str =
    "id, number, outcome, late, started_at, duration_ms, worker, actor, http_status, error, request_sent";

const NEWEST_FIRST: &str = "ORDER BY message DESC, ordinal DESC";

/// The newest deliveries that meet `conditions`: a merge of one index range for each status.
pub(crate) fn newest(statuses: &[DeliveryStatus], conditions: &str, limit: usize) -> String {
    let ranges = statuses.iter().map(|&status| {
        let (select, source) = (select(status.is_finished()), having_status(status));
        format!("SELECT * FROM ({select} {source}{conditions} {NEWEST_FIRST} LIMIT {limit}) AS {status}")
    });
    format!("{} {NEWEST_FIRST} LIMIT {limit}", ranges.collect::<Vec<_>>().join(" UNION ALL "))
}

fn in_either_table(conditions: &str) -> String {
    format!(
        "{} hookyard.queue WHERE {conditions} UNION ALL {} hookyard.history WHERE {conditions}",
        select(false),
        select(true)
    )
}

#[doc(hidden)]
impl Store {
    /// Runs a query for delivery rows and adds the names.
    pub(crate) async fn records(&self, rows: Statement) -> Result<Vec<DeliveryRecord>> {
        // Subqueries, because PostgreSQL may plan a join as a scan of the tenant's endpoints or messages for each row.
        let sql = format!(
            "SELECT (SELECT source IS NOT NULL FROM hookyard.messages WHERE id = d.message AND tenant = d.tenant),
                    d.*, t.key, (SELECT key FROM hookyard.endpoints WHERE id = d.endpoint),
                    (SELECT type FROM hookyard.messages WHERE id = d.message AND tenant = d.tenant)
             FROM ({}) AS d CROSS JOIN hookyard.tenants t WHERE t.id = d.tenant AND t.key IS NOT NULL",
            rows.sql
        );
        let records = self.all(Statement { sql, ..rows }, DeliveryRecord::read).await?;
        let mut records: Vec<_> = records.into_iter().flatten().collect();
        records.sort_by_key(|record| Reverse(record.row.id));
        Ok(records)
    }

    pub async fn delivery(&self, tenant: TenantId, id: DeliveryId) -> Result<Option<DeliveryRecord>> {
        let sql = in_either_table("message = $1 AND tenant = $2 AND ordinal = $3");
        Ok(self.records(sql!(sql, id.message(), tenant, id.ordinal())).await?.pop())
    }

    /// A message's deliveries, in the order that they were routed.
    pub async fn deliveries_of(&self, tenant: TenantId, message: MessageId) -> Result<Vec<DeliveryRecord>> {
        let mut records = self.records(sql!(in_either_table("message = $1 AND tenant = $2"), message, tenant)).await?;
        records.reverse();
        Ok(records)
    }

    /// Lists one tenant's deliveries, or everyone's.
    pub async fn deliveries(
        &self,
        tenant: Option<TenantId>,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<DeliveryRecord>> {
        let whole = vec![(tenant, None)];
        let Some(key) = &filter.endpoint else { return self.deliveries_among(whole, filter, paging).await };
        let scopes = self.endpoints_ever_named(tenant, key).await?;
        // Where many endpoints share the key, sifting the whole list usually fills the page sooner than asking each.
        // Their deliveries may be rare, so it is soon given up.
        let (mut found, mut round) = (Vec::new(), Paging { limit: ROWS_PER_ROUND, ..paging });
        for _ in 0..MOST_ROUNDS.min(scopes.len() / ENDPOINTS_PER_ROUND) {
            let Page { data, next } = self.deliveries_among(whole.clone(), filter, round).await?;
            round.cursor = data.last().map(|last| last.row.id);
            found.extend(data.into_iter().filter(|record| record.endpoint_key == *key));
            if next.is_none() || found.len() > paging.limit {
                return Ok(Page::cut(found, paging.limit, |record| record.row.id));
            }
        }
        let is_many = scopes.len() > paging.limit + 1;
        let scopes = if is_many { self.endpoints_on_page(tenant, key, filter, paging).await? } else { scopes };
        self.deliveries_among(scopes, filter, paging).await
    }

    /// The endpoints of this key that can be on the page. Each one's newest delivery takes a place on it, so those
    /// whose newest comes after a page of these have none.
    async fn endpoints_on_page(
        &self,
        tenant: Option<TenantId>,
        key: &str,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Vec<(Option<TenantId>, Option<EndpointId>)>> {
        let mut query = sql!("", key);
        let own = format!(" AND tenant = e.tenant AND endpoint = e.id{}", bounds(&mut query, filter, paging));
        query.sql = format!(
            "SELECT (SELECT message FROM ({}) AS newest), tenant, id FROM hookyard.endpoints e WHERE key = $1{}{LIVING}",
            newest(statuses_of(filter), &own, 1),
            query.and_equal("tenant", tenant)
        );
        let read = |row: &mut Row| Ok(row.take::<Option<MessageId>>()?.zip(Some((row.take()?, row.take()?))));
        let mut endpoints: Vec<_> = self.all(query, read).await?.into_iter().flatten().collect();
        endpoints.sort_by_key(|(newest, _)| Reverse(*newest));
        let oldest = endpoints.get(paging.limit).map(|(newest, _)| *newest);
        Ok(endpoints.into_iter().filter(|(newest, _)| Some(*newest) >= oldest).map(|(_, scope)| scope).collect())
    }

    /// Merges the lists of several tenants or endpoints, whatever endpoint the filter names.
    pub async fn deliveries_among(
        &self,
        scopes: Vec<(Option<TenantId>, Option<EndpointId>)>,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<DeliveryRecord>> {
        let mut records = Vec::new();
        for (tenant, endpoint) in scopes {
            records.extend(self.records(page_query(tenant, endpoint, filter, paging)).await?);
            records.sort_by_key(|record| Reverse(record.row.id));
            records.truncate(paging.limit + 1);
        }
        Ok(Page::cut(records, paging.limit, |record| record.row.id))
    }

    /// A key can be used again after a delete, and its history is that of all its bearers.
    async fn endpoints_ever_named(
        &self,
        tenant: Option<TenantId>,
        key: &str,
    ) -> Result<Vec<(Option<TenantId>, Option<EndpointId>)>> {
        let mut query = sql!("SELECT tenant, id FROM hookyard.endpoints WHERE key = $1", key);
        let of_tenant = tenant.map(|tenant| format!(" AND tenant = {}", query.bind(tenant)));
        query.sql.extend(of_tenant);
        self.all(query, |row| Ok((row.take()?, row.take()?))).await
    }

    /// How many of a lane's deliveries have `status`, among those of the messages accepted in a period.
    pub async fn count_deliveries(
        &self,
        lane: Lane,
        status: DeliveryStatus,
        (since, until): (Timestamp, Timestamp),
    ) -> Result<i64> {
        let mut query = sql!("", lane.tenant, lane.endpoint);
        let between = query.between("message", Some(since), Some(MessageId::first_at(until)));
        query.sql =
            format!("SELECT count(*) FROM {} AND tenant = $1 AND endpoint = $2{between}", having_status(status));
        Ok(self.one(query, Row::take).await?.unwrap_or_default())
    }

    /// Some of a lane's unfinished deliveries.
    pub async fn unfinished(&self, lane: Lane, limit: usize) -> Result<Vec<DeliveryRow>> {
        let statuses: Vec<_> = DeliveryStatus::ALL.iter().copied().filter(|status| !status.is_finished()).collect();
        let sql = newest(&statuses, &format!(" AND tenant = $1 AND endpoint = $2{LIVING}"), limit);
        self.all(sql!(sql, lane.tenant, lane.endpoint), DeliveryRow::read).await
    }

    /// The oldest deliveries whose lease has run out, so that later ones cannot keep them waiting.
    pub async fn expired(&self, limit: usize) -> Result<Vec<DeliveryRecord>> {
        let (select, leased) = (select(false), having_status(DeliveryStatus::Delivering));
        let sql = format!(
            "{select} {leased} AND due_at <= hookyard.now_ms(){LIVING} ORDER BY message, ordinal LIMIT {limit}"
        );
        self.records(sql!(sql)).await
    }

    pub async fn attempts(
        &self,
        tenant: TenantId,
        delivery: DeliveryId,
        paging: Paging<AttemptId>,
    ) -> Result<Page<SealedAttempt>> {
        let query = sql!(
            format!(
                "SELECT {ATTEMPT}, sealed_response FROM hookyard.attempts
                 WHERE message = $1 AND tenant = $2 AND ordinal = $3 AND id < $4 ORDER BY id DESC LIMIT $5"
            ),
            delivery.message(),
            tenant,
            delivery.ordinal(),
            paging.cursor.unwrap_or(AttemptId(uuid::Uuid::max())),
            paging.limit + 1
        );
        Ok(Page::cut(self.all(query, read_sealed).await?, paging.limit, |sealed| sealed.attempt.id))
    }

    /// The history of all of a message's deliveries, newest first and without responses.
    pub async fn attempts_of(&self, tenant: TenantId, message: MessageId) -> Result<Vec<(DeliveryId, Attempt)>> {
        let sql = format!(
            "SELECT ordinal, {ATTEMPT} FROM hookyard.attempts WHERE message = $1 AND tenant = $2 ORDER BY id DESC"
        );
        self.all(sql!(sql, message, tenant), |row| Ok((message.delivery(row.take()?), read_attempt(row)?))).await
    }

    /// Those of `wanted` that exist, in no order. There must be at least one.
    pub async fn attempts_by_id(
        &self,
        tenant: TenantId,
        wanted: &[(DeliveryId, AttemptId)],
    ) -> Result<Vec<(DeliveryId, SealedAttempt)>> {
        let mut query = sql!("", tenant);
        let keys = wanted.iter().map(|&(of, id)| [of.message().into(), of.ordinal().into(), id.into()]);
        query.sql = format!(
            "SELECT message, ordinal, {ATTEMPT}, sealed_response FROM (VALUES {}) AS wanted CROSS JOIN hookyard.attempts
             WHERE message = wanted.column1 AND tenant = $1 AND ordinal = wanted.column2 AND id = wanted.column3",
            query.bind_rows(keys)
        );
        self.all(query, |row| Ok((row.take::<MessageId>()?.delivery(row.take()?), read_sealed(row)?))).await
    }
}

pub(crate) fn page_query(
    tenant: Option<TenantId>,
    endpoint: Option<EndpointId>,
    filter: &DeliveryFilter,
    paging: Paging<DeliveryId>,
) -> Statement {
    let mut query = Statement::default();
    let mut conditions = tenant.map_or(LIVING.into(), |tenant| format!(" AND tenant = {}", query.bind(tenant)));
    conditions.extend(endpoint.map(|endpoint| format!(" AND endpoint = {}", query.bind(endpoint))));
    conditions += &bounds(&mut query, filter, paging);
    Statement { sql: newest(statuses_of(filter), &conditions, paging.limit + 1), ..query }
}

/// The conditions on a page's ids.
fn bounds(query: &mut Statement, filter: &DeliveryFilter, paging: Paging<DeliveryId>) -> String {
    // One upper bound, so that the database cannot start from the wider of two.
    let until = filter.until.map(|until| MessageId::first_at(until).delivery(0));
    query.between("message", filter.since, None) + &query.before(paging.cursor.into_iter().chain(until).min())
}

fn statuses_of(filter: &DeliveryFilter) -> &[DeliveryStatus] {
    filter.status.as_ref().map_or(DeliveryStatus::ALL, std::slice::from_ref)
}

fn read_attempt(row: &mut Row) -> Result<Attempt> {
    Ok(Attempt {
        id: row.take()?,
        number: row.take()?,
        outcome: row.take()?,
        late: row.take()?,
        started_at: row.take()?,
        duration_ms: row.take()?,
        worker: row.take()?,
        actor: row.take()?,
        http_status: row.take()?,
        error: row.take()?,
        request_sent: row.take()?,
        response: None,
    })
}

fn read_sealed(row: &mut Row) -> Result<SealedAttempt> {
    Ok(SealedAttempt { attempt: read_attempt(row)?, sealed_response: row.take()? })
}
