//! Reading attempts and the responses that they got.

use std::collections::{BTreeMap, BTreeSet};

use hookyard_model::{Attempt, AttemptId, Delivery, DeliveryId, MessageId, Page, Paging, Scope};
use hookyard_store::SealedAttempt;

use super::Caller;
use crate::{Result, catalogue::Catalogue, seal::Place};

impl Caller {
    /// Lists a delivery's history, newest first, with the bodies of the answers.
    pub async fn attempts(
        &self,
        tenant: &str,
        delivery: DeliveryId,
        paging: Paging<AttemptId>,
    ) -> Result<Page<Attempt>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let paging = paging.checked()?;
        self.record(&catalogue, delivery).await?;
        let Page { data, next } = self.core.store.attempts(catalogue.tenant.id, delivery, paging).await?;
        let stored = data.into_iter().map(|sealed| (delivery, sealed)).collect();
        Ok(Page { data: self.shown_attempts(&catalogue, stored).await?, next })
    }

    /// A message's deliveries, each with its whole history: newest first, and without the bodies of the answers.
    pub async fn histories(&self, tenant: &str, message: MessageId) -> Result<Vec<(Delivery, Vec<Attempt>)>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let (_, records) = self.message_with_deliveries(&catalogue, message).await?;
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for (delivery, attempt) in self.core.store.attempts_of(catalogue.tenant.id, message).await? {
            histories.entry(delivery).or_default().push(self.narrow_attempt(attempt));
        }
        let with_history = |delivery: Delivery| {
            let history = histories.remove(&delivery.id).unwrap_or_default();
            (delivery, history)
        };
        Ok(records.into_iter().map(Delivery::from).map(with_history).collect())
    }

    /// Those of a page of attempts that exist, in no order, with the bodies of the answers.
    pub async fn attempts_by_id(&self, tenant: &str, wanted: &[(DeliveryId, AttemptId)]) -> Result<Vec<Attempt>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        if self.is_customer() {
            for delivery in wanted.iter().map(|&(delivery, _)| delivery).collect::<BTreeSet<_>>() {
                self.record(&catalogue, delivery).await?;
            }
        }
        let stored = self.core.store.attempts_by_id(catalogue.tenant.id, wanted).await?;
        self.shown_attempts(&catalogue, stored).await
    }

    /// Adds the responses if this caller gets them. The audit log gets an entry for each delivery that has any.
    async fn shown_attempts(
        &self,
        catalogue: &Catalogue,
        stored: Vec<(DeliveryId, SealedAttempt)>,
    ) -> Result<Vec<Attempt>> {
        if !self.gets_payloads() {
            return Ok(stored.into_iter().map(|(_, sealed)| self.narrow_attempt(sealed.attempt)).collect());
        }
        let answered = stored.iter().filter(|(_, sealed)| sealed.sealed_response.is_some());
        let read: BTreeSet<_> = answered.map(|&(delivery, _)| delivery).collect();
        let entry = |delivery| self.entry("response.read", Some(&catalogue.tenant.key), delivery);
        self.audit_all(&read.into_iter().map(entry).collect::<Vec<_>>()).await?;

        let open = |SealedAttempt { attempt, sealed_response }| {
            let body = sealed_response
                .map(|sealed| catalogue.sealer.open(Place::Response(attempt.id), &sealed))
                .transpose()?;
            let response = attempt.http_status.map(|_| String::from_utf8_lossy_owned(body.unwrap_or_default()));
            Ok(self.narrow_attempt(Attempt { response, ..attempt }))
        };
        stored.into_iter().map(|(_, sealed)| open(sealed)).collect()
    }
}
