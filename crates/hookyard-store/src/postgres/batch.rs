//! A batch, as calls of the functions in `functions.sql` that leave together and need one round trip.

use std::{collections::BTreeSet, time::Duration};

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
    records::{self, NewAttempt, NewDelivery, NewMessage, array_type, millis},
    shared_lock,
    values::Param,
};
use crate::{
    Batch, Claimed, Committed, DeliveryRow, Error, Head, Lane, Lease, Publication, Published, Result,
    batch::Chain,
    brakes::{CATCH_UP_US, LONGEST_PROBE_MS, WHEN_FULL_MS},
};

/// The locks that these tenants or endpoints have, as an array literal: each once, and in the order to take them in.
fn locks_of(ids: impl Iterator<Item = i64>) -> String {
    let texts: Vec<_> = ids.map(shared_lock).collect::<BTreeSet<_>>().iter().map(i64::to_string).collect();
    format!("'{{{}}}'", texts.join(","))
}

pub(super) struct Batches {
    pub(super) pool: Pool,
    pub(super) floors: Floors,
    /// The advisory lock of this connection's batches.
    lock: i64,
    new_messages: Type,
    new_deliveries: Type,
    transitions: Type,
    new_attempts: Type,
    chains: Type,
    claims: Type,
}

impl Batches {
    pub(super) async fn new(connector: &Connector, client: &Client) -> Result<Self> {
        Ok(Self {
            pool: connector.pool(1)?,
            floors: Floors::default(),
            lock: rand::random_range(0..i64::MAX),
            new_messages: array_type(client, "new_message").await?,
            new_deliveries: array_type(client, "new_delivery").await?,
            transitions: array_type(client, "transition").await?,
            new_attempts: array_type(client, "new_attempt").await?,
            chains: array_type(client, "chain").await?,
            claims: array_type(client, "claim").await?,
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
        let tenants = (batch.publications.iter().map(|publication| publication.tenant))
            .chain(batch.transitions.iter().map(|transition| transition.next.lane.tenant))
            .chain(batch.claims.iter().map(|claim| claim.lane.tenant));
        let ordered = batch.joiners().map(|(lane, _)| lane).chain(chains.iter().map(|chain| chain.lane));
        let begin = format!(
            "{BEGIN}; SELECT hookyard.begin_batch({}, {}, {}, {})",
            self.lock,
            locks_of(tenants.map(|tenant| tenant.0)),
            batch.transitions.iter().any(|each| each.was_finished),
            locks_of(ordered.map(|lane| lane.endpoint.0))
        );

        let session = self.pool.session().await?;
        let simple = async |sql| Ok(session.batch_execute(sql).await?);
        // Each call sends its request when it is first polled, and so in this order.
        let pipeline = async {
            let ((), (published, held), applied, advanced, claimed, ()) = tokio::try_join!(
                biased;
                simple(&begin),
                self.publish(&session, batch, rerun),
                self.transition(&session, batch),
                self.advance(&session, &chains),
                self.claim(&session, batch),
                simple("COMMIT"),
            )?;
            Ok(Committed { published, applied, claimed, held, advanced })
        };
        session.run(pipeline).await
    }

    async fn publish(
        &self,
        client: &Client,
        batch: &Batch,
        rerun: bool,
    ) -> Result<(Vec<Published>, BTreeSet<DeliveryId>)> {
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
        let params: [Param<'_>; 6] = [
            (&&*batch.worker, Type::TEXT),
            (&rerun, Type::BOOL),
            (&messages, self.new_messages.clone()),
            (&payloads, Type::BYTEA_ARRAY),
            (&deliveries, self.new_deliveries.clone()),
            (&batch.joiners().next().is_some(), Type::BOOL),
        ];
        let mut refused = HashMap::<MessageId, Result<Receipt, Published>>::default();
        let mut held = BTreeSet::new();
        for mut row in call(client, "SELECT * FROM hookyard.publish($1, $2, $3, $4, $5, $6)", &params).await? {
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

    async fn transition(&self, client: &Client, batch: &Batch) -> Result<Vec<bool>> {
        let mut applied = vec![false; batch.transitions.len()];
        if !applied.is_empty() {
            let transitions: Vec<_> = batch.transitions.iter().map(records::Transition::new).collect();
            let attempts: Vec<_> = batch.transitions.iter().zip(1..).filter_map(NewAttempt::of).collect();
            let params = [(&transitions as _, self.transitions.clone()), (&attempts as _, self.new_attempts.clone())];
            for mut row in call(client, "SELECT * FROM hookyard.transition($1, $2)", &params).await? {
                applied[row.take::<u32>()? as usize - 1] = true;
            }
        }
        Ok(applied)
    }

    async fn advance(&self, client: &Client, chains: &[Chain]) -> Result<Vec<Lane>> {
        if chains.is_empty() {
            return Ok(Vec::new());
        }
        let params: [Param<'_>; 4] = [
            (&chains.iter().map(records::Chain::new).collect::<Vec<_>>(), self.chains.clone()),
            (&chains.iter().any(|chain| chain.has_versions), Type::BOOL),
            (&AttemptId::mint().0, Type::UUID),
            (&SUPERSEDED, Type::TEXT),
        ];
        let mut places = call(client, "SELECT * FROM hookyard.advance($1, $2, $3, $4)", &params).await?;
        places.iter_mut().map(|row| Ok(chains[row.take::<u32>()? as usize - 1].lane)).collect()
    }

    async fn claim(&self, client: &Client, batch: &Batch) -> Result<Vec<Claimed>> {
        let mut claimed: Vec<_> = batch.claims.iter().map(|_| Claimed::default()).collect();
        if claimed.is_empty() {
            return Ok(claimed);
        }
        let claims: Vec<_> =
            batch.claims.iter().map(|claim| records::Claim::new(*claim, self.floors.of(claim))).collect();
        let params: [Param<'_>; 4] = [
            (&&*batch.worker, Type::TEXT),
            (&millis(batch.default_lease), Type::INT8),
            (&claims, self.claims.clone()),
            (&&*batch.processors, Type::TEXT_ARRAY),
        ];
        let sql = format!(
            "SELECT place, now_ms, tenant_key, tenant_version, lease_ms, is_braked, max_concurrency, ready_at,
                    (delivery).due_at, (delivery).*
             FROM hookyard.claim($1, $2, $3, $4, {CATCH_UP_US}, {LONGEST_PROBE_MS}, {WHEN_FULL_MS})"
        );
        for mut row in call(client, &sql, &params).await? {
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
