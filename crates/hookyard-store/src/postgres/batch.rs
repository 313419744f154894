//! A batch, as calls of the functions in `functions.sql` that leave together and need one round trip.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use foldhash::HashMap;
use hookyard_model::{AttemptId, DeliveryId, DeliveryStatus, MessageId, Receipt, SUPERSEDED};
use postgres_types::Type;
use tokio::time::Instant;
use tokio_postgres::Client;

use super::{
    BEGIN, call,
    connection::Connector,
    floors::Floors,
    pool::{PATIENCE, Pool},
    records::{self, Locks, NewAttempt, NewDelivery, NewMessage, Routing, Types, distinct, millis},
    values::Param,
};
use crate::{
    Batch, Claimed, Committed, DeliveryRow, Error, Head, Lane, Lease, Publication, Published, Result,
    batch::Chain,
    brakes::{CATCH_UP_US, LONGEST_PROBE_MS, WHEN_FULL_MS},
    sql::Row,
};

pub(super) struct Batches {
    pub(super) pool: Pool,
    pub(super) floors: Floors,
    /// The advisory lock of this connection's batches.
    lock: i64,
    types: Types,
    /// Whether a statement outside a transaction block has the isolation that the functions need.
    reads_committed: AtomicBool,
}

async fn reads_committed(client: &Client) -> Result<bool> {
    let sql = "SELECT current_setting('transaction_isolation') = 'read committed'";
    Ok(client.query_typed_one(sql, &[]).await?.get(0))
}

impl Batches {
    pub(super) async fn new(connector: &Connector, client: &Client) -> Result<Self> {
        Ok(Self {
            pool: connector.pool(1)?,
            floors: Floors::default(),
            lock: rand::random_range(0..i64::MAX),
            types: Types::read(client).await?,
            reads_committed: reads_committed(client).await?.into(),
        })
    }

    /// A connection that breaks leaves it open whether the batch committed. Its ids were minted beforehand,
    /// so running it again changes nothing that the first run did. Only that run's claims are lost, until their
    /// leases end.
    pub(super) async fn commit(&self, batch: &Batch) -> Result<Committed> {
        let began = Instant::now();
        match self.run(batch, false).await {
            Err(Error::Unavailable(_)) if began.elapsed() < PATIENCE / 4 => self.run(batch, true).await,
            result => result,
        }
    }

    async fn run(&self, batch: &Batch, rerun: bool) -> Result<Committed> {
        let chains = Vec::from_iter(batch.chains_to_advance());
        let sizes = [batch.publications.len(), batch.transitions.len(), chains.len(), batch.claims.len()];
        let is_one_call = sizes.into_iter().filter(|size| *size > 0).count() == 1;

        let session = self.pool.session().await?;
        let locks = Locks::new(self.lock, batch, &chains);
        let calls = Calls { client: &session, batch, locks, types: &self.types, floors: &self.floors };
        let pipeline = async {
            if rerun {
                self.reads_committed.store(reads_committed(&session).await?, Relaxed);
            }
            // One statement is a transaction already, so a small batch is spared two more.
            let needs_block = !(is_one_call && self.reads_committed.load(Relaxed));
            let bracket = async |sql| if needs_block { Ok(session.batch_execute(sql).await?) } else { Ok(()) };
            // Each call sends its request when it is first polled, and so in this order.
            let ((), (published, held), applied, advanced, claimed, ()) = tokio::try_join!(
                biased;
                bracket(BEGIN),
                calls.publish(rerun),
                calls.transition(),
                calls.advance(&chains),
                calls.claim(),
                bracket("COMMIT"),
            )?;
            Ok(Committed { published, applied, claimed, held, advanced })
        };
        session.run(pipeline).await
    }
}

/// The calls of one run of a batch. Each is left out if it has nothing to do.
struct Calls<'a> {
    client: &'a Client,
    batch: &'a Batch,
    locks: Locks,
    types: &'a Types,
    floors: &'a Floors,
}

impl Calls<'_> {
    /// Every function takes the locks as its first parameter.
    async fn call(&self, sql: &str, others: &[Param<'_>]) -> Result<Vec<Row>> {
        let locks: Param<'_> = (&self.locks, self.types.locks.clone());
        call(self.client, sql, &[&[locks], others].concat()).await
    }

    async fn publish(&self, rerun: bool) -> Result<(Vec<Published>, BTreeSet<DeliveryId>)> {
        let batch = self.batch;
        if batch.publications.is_empty() {
            return Ok(Default::default());
        }
        let (mut messages, mut payloads, mut deliveries) = (Vec::new(), Vec::new(), Vec::new());
        for publication in &batch.publications {
            for message in &publication.messages {
                messages.push(NewMessage::new(publication, message));
                payloads.push(&message.sealed_payload);
                deliveries.extend(NewDelivery::all_of(publication, message));
            }
        }
        let any_keyed = batch.publications.iter().flat_map(|each| &each.messages).any(|row| row.dedupe_key.is_some());
        let params: [Param<'_>; 8] = [
            (&&*batch.worker, Type::TEXT),
            (&rerun, Type::BOOL),
            (&distinct(batch.publications.iter().map(Routing::of)), self.types.routings.clone()),
            (&messages, self.types.new_messages.clone()),
            (&payloads, Type::BYTEA_ARRAY),
            (&deliveries, self.types.new_deliveries.clone()),
            (&any_keyed, Type::BOOL),
            (&batch.joiners().next().is_some(), Type::BOOL),
        ];
        let mut refused = HashMap::<MessageId, Result<Receipt, Published>>::default();
        let mut held = BTreeSet::new();
        for mut row in self.call("SELECT * FROM hookyard.publish($1, $2, $3, $4, $5, $6, $7, $8, $9)", &params).await? {
            let (id, is_stale, first_use) = (row.take::<MessageId>()?, row.take()?, row.take::<Option<_>>()?);
            let repeat = first_use.zip(row.take()?).map(|(id, deliveries)| Receipt { id, duplicate: true, deliveries });
            match row.take()? {
                Some(ordinal) => _ = held.insert(id.delivery(ordinal)),
                None => {
                    _ = refused.insert(id, repeat.ok_or(if is_stale { Published::Stale } else { Published::Copied }))
                }
            }
        }
        let verdict = |publication: &Publication| {
            let receipts =
                publication.messages.iter().map(|each| refused.remove(&each.id).unwrap_or(Ok(each.receipt())));
            receipts.collect::<Result<_, _>>().map_or_else(|refusal| refusal, Published::Stored)
        };
        Ok((batch.publications.iter().map(verdict).collect(), held))
    }

    async fn transition(&self) -> Result<Vec<bool>> {
        let batch = self.batch;
        let mut applied = vec![false; batch.transitions.len()];
        if !applied.is_empty() {
            let transitions: Vec<_> = batch.transitions.iter().map(records::Transition::new).collect();
            let attempts: Vec<_> = batch.transitions.iter().zip(1..).filter_map(NewAttempt::of).collect();
            let params: [Param<'_>; 3] = [
                (&distinct(batch.transitions.iter().map(|each| each.next.lane.tenant.0)), Type::INT8_ARRAY),
                (&transitions, self.types.transitions.clone()),
                (&attempts, self.types.new_attempts.clone()),
            ];
            for mut row in self.call("SELECT * FROM hookyard.transition($1, $2, $3, $4)", &params).await? {
                applied[row.take::<u32>()? as usize - 1] = true;
            }
        }
        Ok(applied)
    }

    async fn advance(&self, chains: &[Chain]) -> Result<Vec<Lane>> {
        if chains.is_empty() {
            return Ok(Vec::new());
        }
        let params: [Param<'_>; 4] = [
            (&chains.iter().map(records::Chain::new).collect::<Vec<_>>(), self.types.chains.clone()),
            (&chains.iter().any(|chain| chain.has_versions), Type::BOOL),
            (&AttemptId::mint().0, Type::UUID),
            (&SUPERSEDED, Type::TEXT),
        ];
        let mut places = self.call("SELECT * FROM hookyard.advance($1, $2, $3, $4, $5)", &params).await?;
        places.iter_mut().map(|row| Ok(chains[row.take::<u32>()? as usize - 1].lane)).collect()
    }

    async fn claim(&self) -> Result<Vec<Claimed>> {
        let batch = self.batch;
        let mut claimed: Vec<_> = batch.claims.iter().map(|_| Claimed::default()).collect();
        if claimed.is_empty() {
            return Ok(claimed);
        }
        let claims: Vec<_> =
            batch.claims.iter().map(|claim| records::Claim::new(*claim, self.floors.of(claim))).collect();
        let params: [Param<'_>; 4] = [
            (&&*batch.worker, Type::TEXT),
            (&millis(batch.default_lease), Type::INT8),
            (&claims, self.types.claims.clone()),
            (&&*batch.processors, Type::TEXT_ARRAY),
        ];
        let sql = format!(
            "SELECT place, now_ms, tenant_key, tenant_version, lease_ms, is_braked, max_concurrency, ready_at,
                    (delivery).due_at, (delivery).*
             FROM hookyard.claim($1, $2, $3, $4, $5, {CATCH_UP_US}, {LONGEST_PROBE_MS}, {WHEN_FULL_MS})"
        );
        for mut row in self.call(&sql, &params).await? {
            let (index, now) = (row.take::<u32>()? as usize - 1, row.take::<i64>()?);
            let (tenant_key, version, duration) =
                (row.take()?, row.take()?, Duration::from_millis(row.take::<u32>()?.into()));
            (claimed[index].is_braked, claimed[index].max_concurrency) = (row.take()?, row.take()?);
            let (ready_at, due_at) = (row.take::<i64>()?, row.take::<Option<i64>>()?);
            match due_at.map(|_| DeliveryRow::read(&mut row)).transpose()? {
                Some(leased) if leased.state.status == DeliveryStatus::Delivering => {
                    let empty = Lease { tenant_key, version, duration, deliveries: Vec::new() };
                    claimed[index].lease.get_or_insert(empty).deliveries.push(leased);
                }
                first_left => {
                    claimed[index].head =
                        first_left.zip(due_at).map(|(row, due_at)| Head::new(due_at.max(ready_at) - now, row.size));
                    self.floors.raise(batch.claims[index].lane.endpoint, now, due_at);
                }
            }
        }
        Ok(claimed)
    }
}
