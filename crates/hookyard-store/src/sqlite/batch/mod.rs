//! A batch, as prepared statements inside the writer's transaction.

mod chains;
mod claims;

use std::{
    collections::{BTreeSet, hash_map::Entry},
    time::Duration,
};

use foldhash::HashMap;
use hookyard_model::{Attempt, DedupeKey, DeliveryId, DeliveryStatus, MessageId, Receipt, TenantId, Timestamp};
use rusqlite::{CachedStatement, Connection, OptionalExtension, params};
use uuid::Uuid;

use crate::{Batch, Committed, DeliveryRow, MessageRow, Publication, Published, Result, Transition};

/// Each list of messages reads the unfiled entries whole.
const MOST_UNFILED: i64 = 1000;

pub(super) fn apply(transaction: &Connection, batch: &Batch) -> Result<Committed> {
    file_entries_if_many(transaction)?;
    let mut run = Run::new(transaction, batch)?;
    Ok(Committed {
        published: batch.publications.iter().map(|each| run.publish(each)).collect::<Result<_>>()?,
        applied: batch.transitions.iter().map(|each| run.transition(each)).collect::<Result<_>>()?,
        advanced: run.advance_chains()?,
        claimed: batch.claims.iter().map(|each| run.claim(each)).collect::<Result<_>>()?,
        held: run.held,
    })
}

fn file_entries_if_many(transaction: &Connection) -> Result<()> {
    let unfiled: i64 = transaction.prepare_cached("SELECT count(*) FROM unfiled")?.query_row([], |row| row.get(0))?;
    if unfiled >= MOST_UNFILED {
        transaction.execute_batch("INSERT OR FAIL INTO filed SELECT * FROM unfiled; DELETE FROM unfiled")?;
    }
    Ok(())
}

/// One batch being applied. It holds the statements that run for nearly every message.
struct Run<'a> {
    transaction: &'a Connection,
    batch: &'a Batch,
    now: Timestamp,
    versions: HashMap<TenantId, Option<i64>>,
    types_version: i64,
    held: BTreeSet<DeliveryId>,
    insert_message: CachedStatement<'a>,
    insert_entry: CachedStatement<'a>,
    insert_queued: CachedStatement<'a>,
    delete_queued: CachedStatement<'a>,
    insert_finished: CachedStatement<'a>,
    insert_attempt: CachedStatement<'a>,
}

impl<'a> Run<'a> {
    fn new(transaction: &'a Connection, batch: &'a Batch) -> Result<Self> {
        let prepare = |sql| transaction.prepare_cached(sql);
        Ok(Self {
            transaction,
            batch,
            now: Timestamp::now(),
            versions: HashMap::default(),
            types_version: prepare("SELECT types_version FROM installation")?.query_row([], |row| row.get(0))?,
            held: BTreeSet::new(),
            insert_message: prepare("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?,
            insert_entry: prepare("INSERT INTO unfiled VALUES (?1, ?2, ?3 IS NOT NULL, ?3, ?4)")?,
            insert_queued: prepare(
                "INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?,
            delete_queued: prepare("DELETE FROM queue WHERE message = ? AND tenant = ? AND ordinal = ? AND fence = ?")?,
            insert_finished: prepare(
                "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?,
            insert_attempt: prepare("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?,
        })
    }

    /// The tenant's catalogue version, or `None` if it was deleted.
    fn version(&mut self, tenant: TenantId) -> Result<Option<i64>> {
        Ok(match self.versions.entry(tenant) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let sql = "SELECT version FROM tenants WHERE id = ? AND key IS NOT NULL";
                *unknown
                    .insert(self.transaction.prepare_cached(sql)?.query_row([tenant.0], |row| row.get(0)).optional()?)
            }
        })
    }

    fn publish(&mut self, publication: &Publication) -> Result<Published> {
        if self.version(publication.tenant)? != Some(publication.version - self.types_version) {
            return Ok(Published::Stale);
        }
        let receipts = publication.messages.iter().map(|message| self.store(publication.tenant, message));
        Ok(receipts.collect::<Result<Option<_>>>()?.map_or(Published::Copied, Published::Stored))
    }

    /// Returns `None` for a copy of other signed bytes.
    fn store(&mut self, tenant: TenantId, message: &MessageRow) -> Result<Option<Receipt>> {
        if let Some(key) = message.dedupe_key {
            let take = |key, window| self.take_key(tenant, message, key, window);
            let is_signed_afresh = message.signed_bytes.map_or(Ok(true), |(hash, window)| take(hash, Some(window)))?;
            if !(is_signed_afresh && take(key, message.dedupe_window)?) {
                return self.note_repeat(tenant, message, key);
            }
        }
        let receipt = message.receipt();
        self.insert_message.execute(params![
            message.id.0.as_bytes(),
            tenant.0,
            message.source,
            message.event_type,
            message.event_id,
            message.stored_status(),
            message.size,
            receipt.deliveries,
            message.dedupe_key.filter(|_| message.dedupe_window.is_none()),
            message.deliver_at.map(Timestamp::millis),
            message.details,
            message.sealed_headers,
            message.sealed_payload,
        ])?;
        self.insert_entry.execute(params![message.id.0.as_bytes(), tenant.0, message.source, message.event_type])?;
        for (id, route) in message.deliveries() {
            let row = route.row(tenant, id, message.size);
            let not_before = message.deliver_at.filter(|time| *time > self.now);
            let due_at = route.lease.map(|lease| self.now + lease).or(not_before).unwrap_or(self.now);
            match route.joins() {
                Some(link) if !self.is_free(row.lane, link)? => {
                    self.held.extend(route.lease.map(|_| id));
                    self.hold(row, not_before)?;
                }
                _ => self.write_delivery(&row, Some(due_at), not_before)?,
            }
        }
        Ok(Some(receipt))
    }

    /// Returns false if the key is taken.
    fn take_key(
        &self,
        tenant: TenantId,
        message: &MessageRow,
        key: DedupeKey,
        window: Option<Duration>,
    ) -> Result<bool> {
        let mut take = self.transaction.prepare_cached(
            "INSERT INTO dedupe_keys VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET message = ?3, delivery_count = ?4, expires_at = ?5 WHERE expires_at <= ?6",
        )?;
        let (Receipt { id, deliveries, .. }, expires_at) =
            (message.receipt(), window.map(|window| (self.now + window).millis()));
        Ok(take.execute(params![tenant.0, key, id.0.as_bytes(), deliveries, expires_at, self.now.millis()])? == 1)
    }

    /// Returns the receipt of the message that holds the key, if one does.
    fn note_repeat(&self, tenant: TenantId, repeat: &MessageRow, key: DedupeKey) -> Result<Option<Receipt>> {
        let mut holder = self.transaction.prepare_cached(
            "SELECT message, delivery_count FROM dedupe_keys
             WHERE tenant = ? AND hash = ? AND (expires_at IS NULL OR expires_at > ?)",
        )?;
        let first = holder.query_row(params![tenant.0, key, self.now.millis()], |row| {
            Ok(Receipt { id: MessageId(Uuid::from_bytes(row.get(0)?)), duplicate: true, deliveries: row.get(1)? })
        });
        let first = first.optional()?;
        if let Some(first) = first.filter(|_| repeat.source.is_some()) {
            // A key can outlive its message.
            let count = "INSERT INTO repeats SELECT id, tenant, 1, ?3 FROM messages WHERE id = ?1 AND tenant = ?2
                         ON CONFLICT DO UPDATE SET count = count + 1, latest = ?3";
            self.transaction.prepare_cached(count)?.execute(params![
                first.id.0.as_bytes(),
                tenant.0,
                repeat.id.0.as_bytes()
            ])?;
        }
        Ok(first)
    }

    fn write_delivery(
        &mut self,
        row: &DeliveryRow,
        due_at: Option<Timestamp>,
        not_before: Option<Timestamp>,
    ) -> Result<()> {
        let DeliveryRow { id, lane, size, state, link } = row;
        let message = id.message();
        let columns = params![
            message.0.as_bytes(),
            id.ordinal(),
            lane.tenant.0,
            lane.endpoint.0,
            size,
            <&str>::from(state.status),
            state.fence,
            state.attempts,
            state.forgiven,
            state.expiries,
            state.replays,
            state.last_http_status,
            state.last_error,
            link.map(|link| link.chain),
            link.map(|link| link.rule()),
            link.and_then(|link| link.version),
            link.and_then(|link| link.turn),
            due_at.map(Timestamp::millis),
            (state.status == DeliveryStatus::Delivering).then_some(&*self.batch.worker),
            not_before.map(Timestamp::millis),
        ];
        // The history has the queue's columns, less the last two.
        let insert = if state.status.is_finished() { &mut self.insert_finished } else { &mut self.insert_queued };
        let count = insert.parameter_count();
        insert.execute(&columns[..count])?;
        Ok(())
    }

    /// Removes the delivery's row if it is still at `fence`.
    fn remove_delivery(&mut self, row: &DeliveryRow, finished: bool, fence: i64) -> Result<bool> {
        let message = row.id.message();
        let key = params![message.0.as_bytes(), row.lane.tenant.0, row.id.ordinal(), fence];
        let removed = if finished {
            let sql = "DELETE FROM history WHERE message = ? AND tenant = ? AND ordinal = ? AND fence = ?";
            self.transaction.prepare_cached(sql)?.execute(key)?
        } else {
            self.delete_queued.execute(key)?
        };
        Ok(removed == 1)
    }

    fn transition(&mut self, transition: &Transition) -> Result<bool> {
        let Some(version) = self.version(transition.next.lane.tenant)? else { return Ok(false) };
        let applies = transition.seen_version.is_none_or(|seen| seen == version)
            && self.remove_delivery(&transition.next, transition.was_finished, transition.seen_fence)?;
        if applies && transition.joins() {
            self.hold(transition.next.clone(), (!transition.wait.is_zero()).then(|| self.now + transition.wait))?;
        } else if applies {
            self.write_delivery(&transition.next, Some(self.now + transition.wait), None)?;
        }
        if let Some(attempt) = &transition.attempt
            && (applies || transition.is_recorded_when_late())
        {
            self.record(transition, attempt, !applies)?;
        }
        Ok(applies)
    }

    fn record(&mut self, transition: &Transition, attempt: &Attempt, late: bool) -> Result<()> {
        let DeliveryRow { id, lane, .. } = transition.next;
        let Some(is_erased) = (if late { self.is_erased(lane.tenant, id.message())? } else { Some(false) }) else {
            return Ok(());
        };
        self.insert_attempt.execute(params![
            id.message().0.as_bytes(),
            id.ordinal(),
            lane.tenant.0,
            attempt.id.0.as_bytes(),
            attempt.number.filter(|_| !late),
            <&str>::from(attempt.outcome),
            late,
            attempt.started_at.millis(),
            attempt.duration_ms,
            attempt.worker,
            attempt.actor,
            attempt.http_status,
            attempt.error,
            attempt.request_sent,
            transition.sealed_response.as_ref().filter(|_| !is_erased),
        ])?;
        Ok(())
    }

    /// `None` if the message was removed.
    fn is_erased(&self, tenant: TenantId, message: MessageId) -> Result<Option<bool>> {
        let sql = "SELECT length(sealed_payload) = 0 FROM messages WHERE id = ? AND tenant = ?";
        let key = params![message.0.as_bytes(), tenant.0];
        Ok(self.transaction.prepare_cached(sql)?.query_row(key, |row| row.get(0)).optional()?)
    }
}
