//! A batch's items as the composite types that the functions take.

use std::{collections::BTreeSet, time::Duration};

use hookyard_model::Timestamp;
use postgres_types::{Field, Kind, ToSql, Type};
use tokio_postgres::Client;
use uuid::Uuid;

use super::lock_number;
use crate::{Batch, DeliveryRow, Error, MessageRow, Publication, Result};

/// The composite types as one database numbers them. All but the first are arrays.
pub(super) struct Types {
    pub(super) locks: Type,
    pub(super) routings: Type,
    pub(super) new_messages: Type,
    pub(super) new_deliveries: Type,
    pub(super) transitions: Type,
    pub(super) new_attempts: Type,
    pub(super) chains: Type,
    pub(super) claims: Type,
}

impl Types {
    pub(super) async fn read(client: &Client) -> Result<Self> {
        let array = async |name| type_and_array(client, name).await.map(|(_, array)| array);
        Ok(Self {
            locks: type_and_array(client, "locks").await?.0,
            routings: array("routing").await?,
            new_messages: array("new_message").await?,
            new_deliveries: array("new_delivery").await?,
            transitions: array("transition").await?,
            new_attempts: array("new_attempt").await?,
            chains: array("chain").await?,
            claims: array("claim").await?,
        })
    }
}

/// The driver's own lookup would leave named statements behind, which a pooler cannot carry.
async fn type_and_array(client: &Client, name: &str) -> Result<(Type, Type)> {
    let sql = "SELECT t.oid, t.typarray, a.attname::text, a.atttypid FROM pg_type t JOIN pg_attribute a ON a.attrelid = t.typrelid
               WHERE t.oid = $1::regtype AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";
    let rows = client.query_typed(sql, &[(&format!("hookyard.{name}"), Type::TEXT)]).await?;
    let fields =
        rows.iter().map(|row| Some(Field::new(row.get(2), Type::from_oid(row.get(3))?))).collect::<Option<_>>();
    let (fields, oids) = fields.zip(rows.first()).ok_or_else(|| Error::Data(format!("the type {name} has changed")))?;
    let element = Type::new(name.into(), oids.get(0), Kind::Composite(fields), "hookyard".into());
    Ok((element.clone(), Type::new(format!("_{name}"), oids.get(1), Kind::Array(element), "hookyard".into())))
}

pub(super) fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Each item once, in order.
pub(super) fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Every batch takes them in one order, so that no two can deadlock.
#[derive(Debug, ToSql)]
#[postgres(name = "locks")]
pub(super) struct Locks {
    node: i64,
    revives: bool,
    tenants: Vec<i64>,
    ordered: Vec<i64>,
}

impl Locks {
    pub(super) fn new(node: i64, batch: &Batch, chains: &[crate::batch::Chain]) -> Self {
        let tenants = (batch.publications.iter().map(|publication| publication.tenant))
            .chain(batch.transitions.iter().map(|transition| transition.next.lane.tenant))
            .chain(batch.claims.iter().map(|claim| claim.lane.tenant));
        let ordered = batch.joiners().map(|(lane, _)| lane).chain(chains.iter().map(|chain| chain.lane));
        Self {
            node,
            revives: batch.transitions.iter().any(|transition| transition.was_finished),
            tenants: distinct(tenants.map(|tenant| lock_number(tenant.0))),
            ordered: distinct(ordered.map(|lane| lock_number(lane.endpoint.0))),
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, ToSql)]
#[postgres(name = "routing")]
pub(super) struct Routing {
    tenant: i64,
    version: i64,
}

impl Routing {
    pub(super) fn of(publication: &Publication) -> Self {
        Self { tenant: publication.tenant.0, version: publication.version }
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "new_message")]
pub(super) struct NewMessage<'a> {
    id: Uuid,
    tenant: i64,
    version: i64,
    source: Option<&'a str>,
    event_type: Option<&'a str>,
    event_id: Option<&'a str>,
    standing: Option<&'static str>,
    size: i32,
    delivery_count: i32,
    details: Option<&'a str>,
    sealed_headers: Option<&'a [u8]>,
    dedupe_key: Option<&'a [u8]>,
    dedupe_ms: Option<i64>,
    signed_key: Option<&'a [u8]>,
    signed_ms: Option<i64>,
    deliver_at: Option<i64>,
}

impl<'a> NewMessage<'a> {
    pub(super) fn new(publication: &Publication, message: &'a MessageRow) -> Self {
        Self {
            id: message.id.0,
            tenant: publication.tenant.0,
            version: publication.version,
            source: message.source.as_deref(),
            event_type: message.event_type.as_deref(),
            event_id: message.event_id.as_deref(),
            standing: message.stored_status(),
            size: message.size as i32,
            delivery_count: message.routes.len() as i32,
            details: message.details.as_deref(),
            sealed_headers: message.sealed_headers.as_deref(),
            dedupe_key: message.dedupe_key.as_ref().map(|key| &key[..]),
            dedupe_ms: message.dedupe_window.map(millis),
            signed_key: message.signed_bytes.as_ref().map(|(hash, _)| &hash[..]),
            signed_ms: message.signed_bytes.map(|(_, window)| millis(window)),
            deliver_at: message.deliver_at.map(Timestamp::millis),
        }
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "new_delivery")]
pub(super) struct NewDelivery {
    message: Uuid,
    ordinal: i32,
    tenant: i64,
    endpoint: i64,
    size: i32,
    lease_ms: Option<i64>,
    not_before: Option<i64>,
    chain: Option<Vec<u8>>,
    ordering: Option<&'static str>,
    version: Option<Vec<u8>>,
}

impl NewDelivery {
    pub(super) fn all_of(publication: &Publication, message: &MessageRow) -> impl Iterator<Item = Self> {
        let not_before = message.deliver_at.filter(|time| *time > Timestamp::now());
        message.deliveries().map(move |(id, route)| Self {
            message: message.id.0,
            ordinal: id.ordinal().into(),
            tenant: publication.tenant.0,
            endpoint: route.endpoint.0,
            size: message.size as i32,
            lease_ms: route.lease.map(millis),
            not_before: not_before.map(Timestamp::millis),
            chain: route.joins().map(|link| link.chain.into()),
            ordering: route.joins().map(|link| link.rule()),
            version: route.joins().and_then(|link| link.version).map(Into::into),
        })
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "transition")]
pub(super) struct Transition<'a> {
    was_finished: bool,
    seen_fence: i64,
    seen_version: Option<i64>,
    is_finished: bool,
    wait_ms: i64,
    message: Uuid,
    ordinal: i32,
    tenant: i64,
    endpoint: i64,
    size: i32,
    status: &'static str,
    fence: i64,
    attempts: i32,
    forgiven: i32,
    expiries: i32,
    replays: i32,
    last_http_status: Option<i32>,
    last_error: Option<&'a str>,
    chain: Option<&'a [u8]>,
    ordering: Option<&'static str>,
    link_version: Option<&'a [u8]>,
    turn: Option<i64>,
    joins: bool,
}

impl<'a> Transition<'a> {
    pub(super) fn new(transition: &'a crate::Transition) -> Self {
        let DeliveryRow { id, lane, size, state, link } = &transition.next;
        Self {
            was_finished: transition.was_finished,
            seen_fence: transition.seen_fence,
            seen_version: transition.seen_version,
            is_finished: state.status.is_finished(),
            wait_ms: millis(transition.wait),
            message: id.message().0,
            ordinal: id.ordinal().into(),
            tenant: lane.tenant.0,
            endpoint: lane.endpoint.0,
            size: *size as i32,
            status: state.status.into(),
            fence: state.fence,
            attempts: state.attempts as i32,
            forgiven: state.forgiven as i32,
            expiries: state.expiries as i32,
            replays: state.replays as i32,
            last_http_status: state.last_http_status.map(Into::into),
            last_error: state.last_error.as_deref(),
            chain: link.as_ref().map(|link| &link.chain[..]),
            ordering: link.map(|link| link.rule()),
            link_version: link.as_ref().and_then(|link| Some(&link.version.as_ref()?[..])),
            turn: link.and_then(|link| link.turn),
            joins: transition.joins(),
        }
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "new_attempt")]
pub(super) struct NewAttempt<'a> {
    transition: i32,
    recorded_when_late: bool,
    id: Uuid,
    number: Option<i32>,
    outcome: &'static str,
    started_at: i64,
    duration_ms: Option<i32>,
    worker: Option<&'a str>,
    actor: Option<&'a str>,
    http_status: Option<i32>,
    error: Option<&'a str>,
    request_sent: Option<bool>,
    sealed_response: Option<&'a [u8]>,
}

impl<'a> NewAttempt<'a> {
    /// The history entry of the transition at `place`, counted from 1.
    pub(super) fn of((transition, place): (&'a crate::Transition, i32)) -> Option<Self> {
        transition.attempt.as_ref().map(|attempt| Self {
            transition: place,
            recorded_when_late: transition.is_recorded_when_late(),
            id: attempt.id.0,
            number: attempt.number.map(|number| number as i32),
            outcome: attempt.outcome.into(),
            started_at: attempt.started_at.millis(),
            duration_ms: attempt.duration_ms.map(|millis| millis as i32),
            worker: attempt.worker.as_deref(),
            actor: attempt.actor.as_deref(),
            http_status: attempt.http_status.map(Into::into),
            error: attempt.error.as_deref(),
            request_sent: attempt.request_sent,
            sealed_response: transition.sealed_response.as_deref(),
        })
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "chain")]
pub(super) struct Chain<'a> {
    tenant: i64,
    endpoint: i64,
    hash: &'a [u8],
    has_versions: bool,
}

impl<'a> Chain<'a> {
    pub(super) fn new(crate::batch::Chain { lane, hash, has_versions }: &'a crate::batch::Chain) -> Self {
        Self { tenant: lane.tenant.0, endpoint: lane.endpoint.0, hash, has_versions: *has_versions }
    }
}

#[derive(Debug, ToSql)]
#[postgres(name = "claim")]
pub(super) struct Claim {
    tenant: i64,
    endpoint: i64,
    count: i64,
    bytes: i64,
    floor: i64,
    pull_ms: Option<i64>,
}

impl Claim {
    pub(super) fn new(crate::Claim { lane, count, bytes, pull }: crate::Claim, floor: i64) -> Self {
        Self {
            tenant: lane.tenant.0,
            endpoint: lane.endpoint.0,
            count: count as i64,
            bytes: bytes as i64,
            floor,
            pull_ms: pull.map(millis),
        }
    }
}
