//! What a consumer says of a delivery that it holds.

use std::sync::Arc;

use futures_util::future::join_all;
use hookyard_model::{
    Ack, Acknowledged, Acks, AcksOutcome, Attempt, DeliveryId, DeliveryState, DeliveryStatus, Extended, Extension,
    Handled, Nack, Scope, SendResult, Timestamp,
};
use hookyard_store::{DeliveryRow, Transition};

use super::grant::Grant;
use crate::{
    Caller, Error, ErrorKind, Result,
    catalogue::{Catalogue, MAX_CONFLICTS, too_many_conflicts},
};

impl Caller {
    /// Ends a claimed delivery as delivered. Saying so again changes nothing.
    ///
    /// Fails with `Conflict` if the delivery has moved on, as by another claim or a cancel. Expiry alone is forgiven.
    pub async fn ack(&self, tenant: &str, id: DeliveryId, ack: Ack) -> Result<Acknowledged> {
        self.actor.may(Scope::Consume, Some(tenant))?;
        let read = |catalogue: &Arc<Catalogue>| Ok((catalogue.clone(), Grant::from_token(catalogue, id, &ack.lease)?));
        let (catalogue, grant) = self.core.catalogues.consult(tenant, read).await?;
        self.settle(&catalogue, &grant, &SendResult::Processed).await
    }

    /// As [`Self::ack`] for each delivery, all at once. A lost lease leaves the others to go through.
    ///
    /// Fails with `Invalid`, and changes nothing, if a lease is not its delivery's.
    pub async fn ack_batch(&self, tenant: &str, acks: Acks) -> Result<AcksOutcome> {
        self.actor.may(Scope::Consume, Some(tenant))?;
        acks.check()?;
        let read_all = |catalogue: &Arc<Catalogue>| {
            let grants = acks.deliveries.iter().enumerate().map(|(index, Handled { id, lease })| {
                Grant::from_token(catalogue, *id, lease).map_err(|error| error.at(format_args!("deliveries[{index}]")))
            });
            Ok((catalogue.clone(), grants.collect::<Result<Vec<_>>>()?))
        };
        let (catalogue, grants) = self.core.catalogues.consult(tenant, read_all).await?;
        let results = join_all(grants.iter().map(|grant| self.settle(&catalogue, grant, &SendResult::Processed))).await;

        let mut outcome = AcksOutcome::default();
        for (grant, result) in grants.iter().zip(results) {
            match result {
                Ok(_) => outcome.delivered.push(grant.row.id),
                Err(Error { kind: ErrorKind::Conflict | ErrorKind::NotFound, .. }) => outcome.lost.push(grant.row.id),
                Err(error) => return Err(error),
            }
        }
        Ok(outcome)
    }

    /// Fails a claimed delivery's attempt. The endpoint's retry policy decides what follows.
    ///
    /// Fails as [`Self::ack`] does.
    pub async fn nack(&self, tenant: &str, id: DeliveryId, nack: Nack) -> Result<Acknowledged> {
        let catalogue = self.catalogue(Scope::Consume, tenant).await?;
        self.settle(&catalogue, &Grant::from_token(&catalogue, id, &nack.lease)?, &nack.result()).await
    }

    /// Gives a consumer more time.
    ///
    /// Fails with `Conflict` if the lease has ended.
    pub async fn extend(&self, tenant: &str, id: DeliveryId, extension: Extension) -> Result<Extended> {
        let catalogue = self.catalogue(Scope::Consume, tenant).await?;
        let grant = Grant::from_token(&catalogue, id, &extension.lease)?;
        let duration = extension.check()?.unwrap_or(grant.duration);
        for _ in 0..MAX_CONFLICTS {
            let (row, now) = (self.record(&catalogue, id).await?.row, Timestamp::now());
            if !row.state.is_still_leased_since(&grant.row.state) {
                return Err(lease_lost(&row.state));
            }
            if self.core.committer.apply(row.transition(row.state.extend(duration))).await? {
                return Ok(Extended { id, lease_expires_at: now + duration });
            }
        }
        Err(too_many_conflicts())
    }

    pub(super) async fn settle(
        &self,
        catalogue: &Catalogue,
        grant: &Grant,
        result: &SendResult,
    ) -> Result<Acknowledged> {
        let mut row = grant.row.clone();
        for _ in 0..MAX_CONFLICTS {
            let mut transition = self.conclude(catalogue, grant, &row, result);
            let wanted = transition.next.state.clone();
            let done = Ok(Acknowledged { id: row.id, status: wanted.status });
            if self.core.committer.apply(transition.clone()).await? {
                let span = self.core.tracer.join(grant.traceparent.as_deref());
                self.core.tracer.attempted(span, catalogue, &transition);
                if catalogue
                    .endpoints
                    .get(&row.lane.endpoint)
                    .is_some_and(|entry| entry.config.max_concurrency.is_some())
                {
                    self.core.consumers.wake(row.lane);
                }
                return done;
            }
            // The fence has moved: by an extension, by this same call made before, or by someone else.
            row = Box::pin(self.record(catalogue, row.id)).await?.row;
            if row.state == (DeliveryState { fence: row.state.fence, ..wanted }) {
                return done;
            }
            if !row.state.is_still_leased_since(&grant.row.state) && !row.state.has_only_expired_since(&grant.row.state)
            {
                // The consumer did have the delivery, so its result belongs in the history, as a late one.
                transition.attempt.iter_mut().for_each(|attempt| attempt.request_sent = Some(true));
                return self.core.committer.apply(transition).await.and(Err(lease_lost(&row.state)));
            }
        }
        Err(too_many_conflicts())
    }

    fn conclude(&self, catalogue: &Catalogue, grant: &Grant, row: &DeliveryRow, result: &SendResult) -> Transition {
        let mut step = row.state.after_send(
            result,
            catalogue.retry_policy(row.lane, &self.core.config.defaults),
            true,
            rand::random(),
        );
        step.attempt = step.attempt.map(|attempt| Attempt {
            started_at: grant.claimed_at,
            duration_ms: Some(Timestamp::now().since(grant.claimed_at).as_millis() as u32),
            worker: grant.consumer.clone(),
            ..attempt
        });
        row.transition(step)
    }
}

fn lease_lost(DeliveryState { status, .. }: &DeliveryState) -> Error {
    let now = if *status == DeliveryStatus::Delivering { "claimed again".into() } else { status.to_string() };
    Error::conflict(format_args!("the lease has ended, and the delivery is now {now}; nothing was changed"))
}
