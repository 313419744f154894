//! The few changes to a message after it is stored.

use std::time::Duration;

use hookyard_model::{AttemptId, DeliveryState, DeliveryStatus, Message, MessageId, TenantId};

use crate::{
    DeliveryRow, Edit, Result, Route, Store, Transition,
    backend::Lock,
    sql::{Statement, Value, sql, to_json},
};

/// Endpoints that get a first delivery of a stored message.
pub struct NewRoutes {
    /// The message as it was seen, with its details as they are to be.
    pub message: Message,
    pub routes: Vec<Route>,
}

/// How long a new delivery is leased while it waits for the transition that places it.
const PLACING_MS: i64 = 10_000;

impl NewRoutes {
    fn deliveries(&self, tenant: TenantId) -> impl Iterator<Item = DeliveryRow> {
        self.routes.iter().zip(self.message.delivery_count as u16..=u16::MAX).map(move |(route, ordinal)| {
            let needs_placing = route.link.is_some() || route.filter_error.is_some();
            let status = if needs_placing { DeliveryStatus::Delivering } else { DeliveryStatus::Pending };
            let last_error = route.filter_error.clone();
            let state = DeliveryState { status, replays: 1, last_error, ..DeliveryState::default() };
            let row = route.row(tenant, self.message.id.delivery(ordinal), self.message.size);
            DeliveryRow { state, link: route.link, ..row }
        })
    }

    /// Only a batch can put a delivery into a chain or make it a dead letter. So such a one is added leased, and
    /// needs this transition afterwards. If that never comes, it is made when the lease ends.
    pub fn placements(&self, tenant: TenantId) -> impl Iterator<Item = Transition> {
        let unplaced = self.deliveries(tenant).filter(DeliveryRow::is_unplaced);
        unplaced.map(|row| row.placement(self.message.details.delay()))
    }
}

impl DeliveryRow {
    /// Whether it was added to a stored message, and still lacks its [placement](NewRoutes::placements).
    pub fn is_unplaced(&self) -> bool {
        self.state.status == DeliveryStatus::Delivering && self.state.fence == 0 && self.state.replays > 0
    }

    /// Queues an unplaced delivery, due after `wait`. One that has an error failed its filter.
    pub fn placement(&self, wait: Duration) -> Transition {
        match &self.state.last_error {
            Some(error) => self.transition(self.state.after_filter_error(error)),
            None => Transition { wait, ..self.transition(self.state.give_back()) },
        }
    }
}

/// A way to end a message for good.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retirement {
    Ignore,
    /// Takes its payload, its headers and the responses to it.
    Erase,
}

#[doc(hidden)]
impl Store {
    /// Queues the deliveries as replays by `actor`. Returns false, with nothing changed, if the catalogue or one of
    /// the messages has moved on.
    pub async fn add_routes(&self, tenant: TenantId, version: i64, actor: &str, routes: &[NewRoutes]) -> Result<bool> {
        let (mut changes, mut deliveries) = (Vec::new(), Vec::new());
        for new @ NewRoutes { message, .. } in routes {
            let (id, count) = (message.id, message.delivery_count as usize);
            changes.push([
                id.into(),
                count.into(),
                (count + new.routes.len()).into(),
                to_json(&message.details)?.into(),
            ]);
            deliveries.extend(new.deliveries(tenant).map(|row| (row, message.details.delay())));
        }

        let mut update = Statement { must_change: routes.len() as u64, ..sql!("", tenant, version) };
        // Without the list of ids, SQLite would scan every message for those that the rows name.
        let ids = update.bind_all(routes.iter().map(|new| new.message.id));
        update.sql = format!(
            "UPDATE hookyard.messages SET delivery_count = v.column3, standing = NULL, details = v.column4
             FROM (VALUES {}) AS v
             WHERE id IN ({ids}) AND id = v.column1 AND tenant = $1 AND delivery_count = v.column2
               AND $2 = (SELECT version FROM hookyard.tenants WHERE id = $1)",
            update.bind_rows(changes)
        );
        let mut enqueue = sql!("", tenant);
        enqueue.sql = format!(
            "INSERT INTO hookyard.queue ({}, due_at, not_before)
             SELECT column1, column2, $1, column3, column4, column5, 0, 0, 0, 0, 1, NULL, column10,
                    CASE WHEN length(column6) > 0 THEN column6 END, column7, CASE WHEN length(column8) > 0 THEN column8 END, NULL,
                    hookyard.now_ms() + CASE WHEN column5 = 'delivering' THEN {PLACING_MS} ELSE column9 END,
                    CASE WHEN column9 > 0 THEN hookyard.now_ms() + column9 END
             FROM (VALUES {}) AS v",
            DeliveryRow::COLUMNS,
            enqueue.bind_rows(deliveries.iter().map(|(DeliveryRow { id, lane, size, state, link }, delay)| -> [Value; 10] {
                // A column of nulls alone would have no type.
                let bytes = |bytes: Option<[u8; 16]>| Value::Bytes(bytes.map_or_default(Vec::from));
                [
                    id.message().into(),
                    id.ordinal().into(),
                    lane.endpoint.into(),
                    (*size).into(),
                    <&str>::from(state.status).into(),
                    bytes(link.map(|link| link.chain)),
                    link.map(|link| link.rule()).into(),
                    bytes(link.and_then(|link| link.version)),
                    (*delay).into(),
                    state.last_error.clone().into(),
                ]
            }))
        );
        let mut record = sql!("", tenant, actor);
        record.sql = format!(
            "INSERT INTO hookyard.attempts (message, ordinal, tenant, id, outcome, late, started_at, actor)
             SELECT column1, column2, $1, column3, 'replayed', false, hookyard.now_ms(), $2 FROM (VALUES {}) AS v",
            record.bind_rows(deliveries.iter().map(|(row, _)| -> [Value; 3] {
                [row.id.message().into(), row.id.ordinal().into(), AttemptId::mint().into()]
            }))
        );
        self.write(Lock::Tenant(tenant), [update, enqueue, record]).await
    }

    /// Ends a message that has no unfinished delivery and is as it was seen, and stores its new details. That
    /// raises the tenant's version, so that a replay decided before is refused.
    pub async fn retire(&self, edit: &Edit, message: &Message, how: Retirement) -> Result<bool> {
        let (change, value): (_, Value) = match how {
            Retirement::Ignore => ("standing = $5", "ignored".into()),
            Retirement::Erase => ("sealed_headers = NULL, sealed_payload = $5", Value::Bytes(Vec::new())),
        };
        let update = format!(
            "UPDATE hookyard.messages SET details = $4, {change} WHERE id = $1 AND tenant = $2 AND delivery_count = $3
               AND NOT EXISTS (SELECT 1 FROM hookyard.queue WHERE message = $1 AND tenant = $2)"
        );
        let update = sql!(update, message.id, edit.tenant, message.delivery_count, to_json(&message.details)?, value);
        let responses = "UPDATE hookyard.attempts SET sealed_response = NULL WHERE message = $1 AND tenant = $2";
        let responses = (how == Retirement::Erase).then(|| sql!(responses, message.id, edit.tenant));
        self.edit(edit, [update.required()].into_iter().chain(responses)).await
    }

    /// Counts requests against the record that stands for them.
    pub async fn count_repeats(&self, tenant: TenantId, record: MessageId, count: i64) -> Result<()> {
        let add = "INSERT INTO hookyard.repeats SELECT id, tenant, $3, $4 FROM hookyard.messages WHERE id = $1 AND tenant = $2
                   ON CONFLICT (message, tenant) DO UPDATE SET count = repeats.count + $3, latest = $4";
        self.write(Lock::None, [sql!(add, record, tenant, count, MessageId::mint())]).await.map(drop)
    }
}
