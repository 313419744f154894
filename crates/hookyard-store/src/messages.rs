//! Reading messages.

use hookyard_model::{
    DedupeKey, DeliveryStatus, Message, MessageDetails, MessageFilter, MessageId, MessageStatus, Origin, Page, Paging,
    Repeats, SUPERSEDED, TenantId,
};

use crate::{
    Result, Store,
    deliveries::having_status,
    sql::{Row, Statement, from_json, sql},
};

/// A message's status is derived on reading, so that nodes that finish its deliveries never contend for it.
const SUMMARY: &str = "m.id, m.type, m.size, m.delivery_count, m.details, CASE
    WHEN m.standing IS NOT NULL THEN m.standing
    WHEN EXISTS (SELECT 1 FROM hookyard.queue WHERE message = m.id AND tenant = m.tenant) THEN 'pending'
    ELSE (SELECT CASE WHEN status = 'cancelled' AND last_error LIKE 'superseded:%' AND m.source IS NOT NULL
                      THEN 'ignored' ELSE status END
          FROM hookyard.history WHERE message = m.id AND tenant = m.tenant
          ORDER BY status = 'failed' DESC, status = 'delivered' DESC, 1 LIMIT 1) END,
    (SELECT count FROM hookyard.repeats WHERE message = m.id AND tenant = m.tenant),
    (SELECT latest FROM hookyard.repeats WHERE message = m.id AND tenant = m.tenant)";

/// Conditions on `hookyard.listing`, which has each message's tenant, origin and type.
pub(crate) const PUBLISHED: &str = "received = false";
pub(crate) const RECEIVED: &str = "received = true";

/// A list reads candidates from an index and then drops those that do not qualify. After this
/// many rounds it returns what it has, with a cursor, so that no request takes long.
const MAX_ROUNDS: usize = 8;
const CANDIDATES_PER_ROUND: usize = 400;

/// What an attempt needs of a message.
#[derive(Debug, Clone)]
pub struct SealedMessage {
    pub id: MessageId,
    pub event_type: Option<String>,
    pub details: MessageDetails,
    pub sealed_headers: Option<Vec<u8>>,
    pub sealed_payload: Vec<u8>,
}

fn read_details(row: &mut Row) -> Result<MessageDetails> {
    row.take::<Option<String>>()?.map_or_else(|| Ok(MessageDetails::default()), |json| from_json(&json))
}

fn read_summary(row: &mut Row) -> Result<Message> {
    let (id, event_type, size, delivery_count) =
        (row.take::<MessageId>()?, row.take()?, row.take()?, row.take::<u32>()?);
    let (mut details, status) = (read_details(row)?, row.take::<MessageStatus>()?);
    if status == MessageStatus::Ignored && delivery_count > 0 && details.ignored_by.is_none() {
        details.reason = Some(SUPERSEDED.into());
    }
    let (count, latest) = (row.take::<Option<i64>>()?, row.take::<Option<MessageId>>()?);
    let repeats = Repeats { duplicate_count: count.unwrap_or(0), last_received_at: latest.unwrap_or(id).time() };
    let is_received = details.source.is_some();
    Ok(Message {
        id,
        created_at: id.time(),
        event_type,
        size,
        delivery_count,
        details,
        status: if is_received { status.as_received() } else { status },
        repeats: is_received.then_some(repeats),
        headers: None,
        remote_address: None,
        payload: Default::default(),
        deliveries: None,
    })
}

#[doc(hidden)]
impl Store {
    pub async fn message(&self, tenant: TenantId, id: MessageId) -> Result<Option<Message>> {
        let sql = format!("SELECT {SUMMARY} FROM hookyard.messages m WHERE id = $1 AND tenant = $2");
        self.one(sql!(sql, id, tenant), read_summary).await
    }

    /// Those of the tenant's messages that exist, oldest first.
    pub async fn summaries(&self, tenant: TenantId, ids: &[MessageId]) -> Result<Vec<Message>> {
        let mut query = sql!("", tenant);
        let ids = query.bind_all(ids.iter().copied());
        query.sql =
            format!("SELECT {SUMMARY} FROM hookyard.messages m WHERE id IN ({ids}) AND tenant = $1 ORDER BY id");
        self.all(query, read_summary).await
    }

    /// The contents of those of `wanted` that exist, in no order.
    pub async fn contents(&self, wanted: &[(TenantId, MessageId)]) -> Result<Vec<SealedMessage>> {
        let mut query = Statement::default();
        query.sql = format!(
            "SELECT m.id, m.type, m.details, m.sealed_headers, m.sealed_payload
             FROM (VALUES {}) AS wanted CROSS JOIN hookyard.messages m
             WHERE m.id = wanted.column1 AND m.tenant = wanted.column2",
            query.bind_rows(wanted.iter().map(|&(tenant, id)| [id.into(), tenant.into()]))
        );
        let read = |row: &mut Row| {
            Ok(SealedMessage {
                id: row.take()?,
                event_type: row.take()?,
                details: read_details(row)?,
                sealed_headers: row.take()?,
                sealed_payload: row.take()?,
            })
        };
        self.all(query, read).await
    }

    /// The message that holds a dedupe key.
    pub async fn keyed_message(&self, tenant: TenantId, key: DedupeKey) -> Result<Option<MessageId>> {
        let sql = "SELECT message FROM hookyard.dedupe_keys WHERE tenant = $1 AND hash = $2";
        self.one(sql!(sql, tenant, &key[..]), Row::take).await
    }

    /// Lists messages. A page by status, or by several filters, may be short, or even empty, and still have a `next`.
    pub async fn messages(
        &self,
        tenant: TenantId,
        filter: &MessageFilter,
        paging: Paging<MessageId>,
    ) -> Result<Page<Message>> {
        let mut found = Vec::new();
        let mut round = Paging { limit: paging.limit + 1, ..paging };
        for index in Index::all_for(filter).into_iter().cycle().take(MAX_ROUNDS) {
            let candidates = self.all(candidates_query(tenant, filter, index, round), read_summary).await?;
            let exhausted = candidates.len() < round.limit;
            round = Paging { limit: CANDIDATES_PER_ROUND, cursor: candidates.last().map(|last| last.id) };
            found.extend(candidates.into_iter().filter(|message| filter.admits(message)));
            if exhausted || found.len() > paging.limit {
                return Ok(Page::cut(found, paging.limit, |message| message.id));
            }
        }
        Ok(Page { data: found, next: round.cursor.map(|cursor| cursor.to_string()) })
    }
}

/// An index that holds every message that one part of a filter admits.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Index<'a> {
    EventId(&'a str),
    Status(MessageStatus),
    Type(&'a str),
    Origin(&'a Origin),
}

impl<'a> Index<'a> {
    /// The likely narrowest first. Rounds take them in turn, so each skips what the others would wade through.
    pub(crate) fn all_for(filter: &'a MessageFilter) -> Vec<Self> {
        let (event_id, event_type) = (filter.event_id.as_deref(), filter.event_type.as_deref());
        let narrow = [event_id.map(Self::EventId), filter.status.map(Self::Status), event_type.map(Self::Type)];
        narrow.into_iter().flatten().chain([Self::Origin(&filter.origin)]).collect()
    }
}

/// The newest messages on `index`.
pub(crate) fn candidates_query(
    tenant: TenantId,
    filter: &MessageFilter,
    index: Index<'_>,
    paging: Paging<MessageId>,
) -> Statement {
    use DeliveryStatus::*;
    let mut query = sql!("", tenant);
    let end = paging.cursor.into_iter().chain(filter.until.map(MessageId::first_at)).min();
    let newest = format!("ORDER BY message DESC LIMIT {}", paging.limit);
    let with_delivery = |statuses: &[DeliveryStatus]| {
        statuses.iter().map(|&status| format!("DISTINCT message FROM {}", having_status(status))).collect()
    };
    let among = |table: &str, condition: &str| {
        vec![format!(
            "message FROM (SELECT id AS message, tenant FROM hookyard.{table} WHERE {condition}) AS m WHERE true"
        )]
    };

    let sources: Vec<String> = match index {
        Index::EventId(event_id) => among("messages", &format!("event_id = {}", query.bind(event_id))),
        Index::Status(MessageStatus::Pending | MessageStatus::Processing) => {
            with_delivery(&[Pending, Delivering, RetryScheduled])
        }
        Index::Status(MessageStatus::Delivered | MessageStatus::Processed) => with_delivery(&[Delivered]),
        Index::Status(MessageStatus::Failed) => with_delivery(&[Failed]),
        Index::Status(MessageStatus::Cancelled) => with_delivery(&[Cancelled]),
        Index::Status(MessageStatus::Ignored) => {
            [among("messages", "standing = 'ignored'"), with_delivery(&[Cancelled])].concat()
        }
        Index::Status(standing) => among("messages", &format!("standing = '{standing}'")),
        Index::Type(event_type) => among("listing", &format!("type = {}", query.bind(event_type))),
        Index::Origin(Origin::Published) => among("listing", PUBLISHED),
        Index::Origin(Origin::Received(None)) => among("listing", RECEIVED),
        Index::Origin(Origin::Received(Some(source))) => {
            among("listing", &format!("source = {}", query.bind(source.as_str())))
        }
    };
    let between = query.between("message", filter.since, end);
    let ranges = sources
        .iter()
        .map(|source| format!("SELECT * FROM (SELECT {source} AND tenant = $1{between} {newest}) AS ids"));
    query.sql = format!(
        "SELECT {SUMMARY} FROM ({} {newest}) AS found CROSS JOIN hookyard.messages m
         WHERE m.id = found.message AND m.tenant = $1 ORDER BY found.message DESC",
        ranges.collect::<Vec<_>>().join(" UNION ")
    );
    query
}
