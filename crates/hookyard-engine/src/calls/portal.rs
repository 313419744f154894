//! What a tenant's customer is kept from: the operator's own endpoints, and all that is received.

use std::sync::Arc;

use hookyard_model::{
    Attempt, DeliveryFilter, DeliveryId, DeliveryStatus, Message, MessageBrief, MessageFilter, MessageId,
    MessageStatus, Origin, Page, Paging, PortalLink, Scope,
};
use hookyard_store::{DeliveryRecord, Lane};

use super::Caller;
use crate::{
    Error, Result,
    catalogue::{Catalogue, Entry},
};

/// Up to this many endpoints are each asked for their deliveries. Past it, the tenant's whole list is sifted.
const MOST_MERGED: usize = 8;
const MOST_ROUNDS: usize = 6;
const ROWS_PER_ROUND: usize = 500;

/// Each message of a list costs a query.
const MOST_NARROWED: usize = 50;
/// What a customer reads in place of an operator's name.
const OPERATOR: &str = "the sender";

impl Caller {
    /// Whether it came by a portal link.
    pub fn is_customer(&self) -> bool {
        self.actor.portal.is_some()
    }

    /// As [`Self::catalogue`], for a call that goes on to use the checks below.
    pub(super) async fn catalogue_in_portal(&self, scope: Scope, tenant: &str) -> Result<Arc<Catalogue>> {
        self.actor.may_in_portal(scope, Some(tenant))?;
        self.core.catalogues.fresh(tenant).await
    }

    pub(super) fn visible<'a>(&self, catalogue: &'a Catalogue, key: &str) -> Result<&'a Arc<Entry>> {
        let entry = catalogue.endpoint(key)?;
        self.actor.sees(&entry.config).then_some(entry).ok_or_else(|| Error::not_found("endpoint", key))
    }

    /// A deleted endpoint may have been the operator's, and one of the customer's may once have had a source.
    pub(super) fn sees_delivery(&self, catalogue: &Catalogue, record: &DeliveryRecord) -> bool {
        let is_theirs =
            |lane: Lane| catalogue.endpoints.get(&lane.endpoint).is_some_and(|entry| self.actor.sees(&entry.config));
        !self.is_customer() || (is_theirs(record.row.lane) && !record.is_received)
    }

    /// The message and its deliveries as this caller sees them, if it does.
    pub(super) fn narrow(
        &self,
        catalogue: &Catalogue,
        mut message: Message,
        mut records: Vec<DeliveryRecord>,
    ) -> Option<(Message, Vec<DeliveryRecord>)> {
        if !self.is_customer() {
            return Some((message, records));
        }
        records.retain(|record| self.sees_delivery(catalogue, record));
        let details = &mut message.details;
        let was_for_another = details.endpoint.is_some() && records.is_empty();
        if details.source.is_some() || was_for_another {
            return None;
        }
        (details.reason, details.traceparent) = (None, None);
        (details.idempotency_key, details.request_key) = (None, None);
        for name in [&mut details.ignored_by, &mut details.erased_by].into_iter().flatten() {
            *name = OPERATOR.into();
        }
        (message.status, message.delivery_count) = (status_of(&records), records.len() as u32);
        Some((message, records))
    }

    /// A brief has no status, so the deliveries matter only where they say whom the message was addressed to.
    pub(super) async fn narrow_brief(&self, catalogue: &Catalogue, message: Message) -> Result<Option<MessageBrief>> {
        let records = if self.is_customer() && message.details.endpoint.is_some() {
            self.core.store.deliveries_of(catalogue.tenant.id, message.id).await?
        } else {
            Vec::new()
        };
        Ok(self.narrow(catalogue, message, records).map(|(message, _)| message.into()))
    }

    pub(super) fn narrow_attempt(&self, attempt: Attempt) -> Attempt {
        if !self.is_customer() {
            return attempt;
        }
        let actor = attempt.actor.map(|name| if PortalLink::is_actor(&name) { name } else { OPERATOR.into() });
        Attempt { worker: None, actor, ..attempt }
    }

    /// A message's status depends on which of its deliveries are seen, so the store cannot choose by it.
    pub(super) async fn customers_messages(
        &self,
        catalogue: &Catalogue,
        filter: &MessageFilter,
        paging: Paging<MessageId>,
    ) -> Result<Page<Message>> {
        if filter.origin != Origin::Published {
            self.actor.may(Scope::Read, Some(&catalogue.tenant.key))?;
        }
        let (store, any_status) = (&self.core.store, MessageFilter { status: None, ..filter.clone() });
        let few = Paging { limit: paging.limit.min(MOST_NARROWED), ..paging };
        let mut page = store.messages(catalogue.tenant.id, &any_status, few).await?;
        for message in std::mem::take(&mut page.data) {
            let records = store.deliveries_of(catalogue.tenant.id, message.id).await?;
            let seen = self.narrow(catalogue, message, records).map(|(message, _)| message);
            page.data.extend(seen.filter(|message| filter.admits(message)));
        }
        Ok(page)
    }

    pub(super) async fn customers_deliveries(
        &self,
        catalogue: &Catalogue,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<DeliveryRecord>> {
        let is_wanted = |entry: &&Arc<Entry>| {
            self.actor.sees(&entry.config) && filter.endpoint.as_ref().is_none_or(|key| *key == entry.key)
        };
        let tenant = Some(catalogue.tenant.id);
        let scopes: Vec<_> =
            catalogue.endpoints.values().filter(is_wanted).map(|entry| (tenant, Some(entry.lane.endpoint))).collect();
        let scopes = if scopes.len() > MOST_MERGED { vec![(tenant, None)] } else { scopes };
        let (mut seen, mut round) = (Vec::new(), paging);
        for _ in 0..MOST_ROUNDS {
            let Page { data, next } = self.core.store.deliveries_among(scopes.clone(), filter, round).await?;
            round = Paging {
                limit: ROWS_PER_ROUND,
                cursor: data.last().map(|last| last.row.id).filter(|_| next.is_some()),
            };
            seen.extend(data.into_iter().filter(|record| self.sees_delivery(catalogue, record)));
            if round.cursor.is_none() || seen.len() >= paging.limit {
                break;
            }
        }
        let page = Page::cut(seen, paging.limit, |record| record.row.id);
        Ok(Page { next: page.next.or(round.cursor.map(|cursor| cursor.to_string())), ..page })
    }
}

/// The status of a published message that has only these deliveries.
fn status_of(records: &[DeliveryRecord]) -> MessageStatus {
    let statuses = || records.iter().map(|record| record.row.state.status);
    if records.is_empty() {
        MessageStatus::Unrouted
    } else if !statuses().all(DeliveryStatus::is_finished) {
        MessageStatus::Pending
    } else if statuses().any(|status| status == DeliveryStatus::Failed) {
        MessageStatus::Failed
    } else if statuses().any(|status| status == DeliveryStatus::Delivered) {
        MessageStatus::Delivered
    } else {
        MessageStatus::Cancelled
    }
}
