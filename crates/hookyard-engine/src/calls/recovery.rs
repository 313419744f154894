//! An operator's hand on one delivery.

use hookyard_model::{Delivery, DeliveryId, DeliveryStatus, EndpointStatus, Message, Scope, Timestamp};
use hookyard_store::{DeliveryRecord, Head, Transition};

use super::{
    Caller,
    requeue::{check_replayable, replay},
};
use crate::{
    Error, Result,
    catalogue::{Catalogue, MAX_CONFLICTS, too_many_conflicts},
};

impl Caller {
    /// Queues a delivery again under the same id, with a fresh set of attempts. One that was delivered
    /// needs `force`, and so does one that a newer version would supersede. It goes at once, whatever its
    /// `deliver_at` and the endpoint's brake.
    ///
    /// Fails with `Conflict` while it is being sent or held, if its endpoint is deleted or disabled, if its source is
    /// disabled, or if its message was ignored for good or erased.
    pub async fn replay(&self, tenant: &str, id: DeliveryId, force: bool) -> Result<Delivery> {
        let decide = |catalogue: &Catalogue, message: &Message, record: &DeliveryRecord| {
            let DeliveryRecord { row, endpoint_key, at, .. } = record;
            check_replayable(catalogue, message, "delivery")?;
            let endpoint = catalogue.endpoints.get(&row.lane.endpoint).map(|entry| entry.config.status);
            let refusal = match (row.state.status, endpoint) {
                (DeliveryStatus::Delivering, _) => "it is being sent now; wait for that attempt to end".to_owned(),
                _ if at.is_none() => "it is held behind an earlier delivery of its ordering key".to_owned(),
                (_, None) => format!("its endpoint `{endpoint_key}` was deleted"),
                (_, Some(EndpointStatus::Disabled)) => {
                    format!("its endpoint `{endpoint_key}` is disabled; set it to active")
                }
                (DeliveryStatus::Delivered, _) if !force => {
                    r#"it was delivered; give {"force": true} to send it again"#.into()
                }
                _ => return Ok(Some(replay(row, self.name(), force))),
            };
            Err(Error::conflict(format_args!("the delivery cannot be replayed: {refusal}")))
        };
        let record = self.intervene("delivery.replay", tenant, id, decide).await?;
        if self.core.store.next_probe(record.row.lane).await?.is_some() {
            self.core.store.release_brake(record.row.lane).await?;
            self.core.committer.wake(vec![(record.row.lane, Head::default())]);
        }
        Ok(record.into())
    }

    /// Ends an unfinished delivery. A request that is in flight may still arrive, and is recorded as late.
    ///
    /// Fails with `Conflict` if it has ended as delivered, or as a dead letter that blocks no ordering key.
    pub async fn cancel(&self, tenant: &str, id: DeliveryId) -> Result<Delivery> {
        let decide = |_: &_, _: &_, DeliveryRecord { row, .. }: &DeliveryRecord| match row.state.status {
            DeliveryStatus::Cancelled => Ok(None),
            status if status.is_finished() && row.link.is_none_or(|link| link.turn.is_none()) => {
                Err(Error::conflict(format_args!("the delivery cannot be cancelled: it has ended as {status}")))
            }
            _ => Ok(Some(row.transition(row.state.cancel(self.name(), None)))),
        };
        Ok(self.intervene("delivery.cancel", tenant, id, decide).await?.into())
    }

    /// Applies the transition that `decide` chooses, deciding again if the delivery changes in between.
    pub(super) async fn intervene(
        &self,
        action: &str,
        tenant: &str,
        id: DeliveryId,
        decide: impl Fn(&Catalogue, &Message, &DeliveryRecord) -> Result<Option<Transition>>,
    ) -> Result<DeliveryRecord> {
        for round in 0..MAX_CONFLICTS {
            let catalogue = self.catalogue_in_portal(Scope::Manage, tenant).await?;
            let record = self.record(&catalogue, id).await?;
            let message = self.core.store.message(catalogue.tenant.id, id.message()).await?;
            let message = message.ok_or_else(|| Error::not_found("delivery", id))?;
            let Some(transition) = decide(&catalogue, &message, &record)? else { return Ok(record) };
            if round == 0 {
                self.audit(self.entry(action, Some(tenant), id)).await?;
            }
            let transition = Transition { seen_version: Some(catalogue.tenant.version), ..transition };
            let row = transition.next.clone();
            if self.core.committer.apply(transition).await? {
                // In a chain, only the store knows whether it was held or superseded.
                return match row.link {
                    Some(_) => self.record(&catalogue, id).await,
                    None => Ok(DeliveryRecord { row, at: Some(Timestamp::now()), ..record }),
                };
            }
        }
        Err(too_many_conflicts())
    }
}
