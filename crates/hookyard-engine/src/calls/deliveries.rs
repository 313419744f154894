//! Reading deliveries.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use hookyard_model::{
    Delivery, DeliveryFilter, DeliveryId, DeliveryStatus, MessageId, Page, Paging, RequestOutline, Scope, ShownPayload,
    Timestamp, check_key,
};
use hookyard_store::DeliveryRecord;

use super::{
    Caller,
    messages::{show, unseal},
};
use crate::{Error, Result, budget::fitting, catalogue::Catalogue, sending::outline};

/// The payload bytes of one page, unless its first delivery alone is larger.
const PAGE_BYTES: usize = 8 << 20;

impl Caller {
    /// Lists one tenant's deliveries, or those of all that the caller reaches.
    pub async fn deliveries(
        &self,
        tenant: Option<&str>,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<Delivery>> {
        self.records(tenant, filter, paging).await?.try_map(|record| Ok(record.into()))
    }

    /// The same list with the payloads, as for an export. A page is cut short at 8 MiB.
    pub async fn deliveries_with_payloads(
        &self,
        tenant: Option<&str>,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<Delivery>> {
        self.actor.may_in_portal(Scope::Payloads, tenant)?;
        let Page { data, next } = self.records(tenant, filter, paging).await?;
        let count = fitting(data.iter().map(|record| record.row.size), PAGE_BYTES);
        let page = if count < data.len() { Page::cut(data, count, |last| last.row.id) } else { Page { data, next } };

        let payloads = self.export_payloads(&page.data).await?;
        page.try_map(|record| {
            let payload = payloads.get(&record.row.id.message()).cloned().unwrap_or_default();
            Ok(Delivery { payload, ..record.into() })
        })
    }

    /// The payloads that were not erased. The audit log gets one entry for each tenant.
    async fn export_payloads(&self, records: &[DeliveryRecord]) -> Result<HashMap<MessageId, ShownPayload>> {
        let mut by_tenant = BTreeMap::<_, BTreeSet<_>>::new();
        for DeliveryRecord { row, tenant_key, .. } in records {
            by_tenant.entry((row.lane.tenant, tenant_key)).or_default().insert(row.id.message());
        }
        let (mut payloads, mut entries) = (HashMap::default(), Vec::new());
        for ((id, key), messages) in by_tenant {
            let Some(catalogue) = self.core.catalogues.at_least(key, id, 0).await? else { continue };
            let wanted: Vec<_> = messages.iter().map(|message| (id, *message)).collect();
            let stored = self.core.store.contents(&wanted).await?;
            for sealed in stored.into_iter().filter(|sealed| sealed.details.erased_at.is_none()) {
                payloads.insert(sealed.id, show(&unseal(catalogue.clone(), sealed).await?).await);
            }
            let (first, last) = (wanted[0].1, wanted[wanted.len() - 1].1);
            let range = format!("{} of the messages from this one to {last}", wanted.len());
            entries.push(self.entry("payload.export", Some(key), first).with_detail(range));
        }
        self.audit_all(&entries).await?;
        Ok(payloads)
    }

    async fn records(
        &self,
        tenant: Option<&str>,
        filter: &DeliveryFilter,
        paging: Paging<DeliveryId>,
    ) -> Result<Page<DeliveryRecord>> {
        let (tenant, paging) = (self.actor.may_in_portal(Scope::Read, tenant)?, paging.checked()?);
        filter.endpoint.iter().try_for_each(|key| check_key("endpoint", key))?;
        match tenant.filter(|_| self.is_customer()) {
            Some(own) => self.customers_deliveries(&*self.core.catalogues.fresh(own).await?, filter, paging).await,
            None => Ok(self.core.store.deliveries(self.core.catalogues.id_of(tenant).await?, filter, paging).await?),
        }
    }

    /// How many of an endpoint's deliveries have each status, among those of the messages accepted in a period.
    /// It takes time in proportion to their number.
    pub async fn count_deliveries(
        &self,
        tenant: &str,
        endpoint: &str,
        period: (Timestamp, Timestamp),
    ) -> Result<Vec<(DeliveryStatus, i64)>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let (lane, mut counts) = (self.visible(&catalogue, endpoint)?.lane, Vec::new());
        for &status in DeliveryStatus::ALL {
            counts.push((status, self.core.store.count_deliveries(lane, status, period).await?));
        }
        Ok(counts)
    }

    /// The head of a delivery's request, or `None` where its endpoint has no URL or was deleted.
    pub async fn request_outline(&self, tenant: &str, id: DeliveryId) -> Result<Option<RequestOutline>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let (record, owner) = (self.record(&catalogue, id).await?, catalogue.tenant.id);
        let message = self.core.store.message(owner, id.message()).await?;
        let entry = catalogue.endpoints.get(&record.row.lane.endpoint);
        Ok(entry.zip(message).and_then(|(entry, message)| outline(entry, id, &message)))
    }

    /// A delivery with its payload.
    pub async fn delivery(&self, tenant: &str, id: DeliveryId) -> Result<Delivery> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let delivery = self.record(&catalogue, id).await?.into();
        let shown = self.shown_content(catalogue, id.message()).await?;
        Ok(Delivery { payload: shown.map_or_default(|(_, payload)| payload), ..delivery })
    }

    pub(super) async fn record(&self, catalogue: &Catalogue, id: DeliveryId) -> Result<DeliveryRecord> {
        let record = self.core.store.delivery(catalogue.tenant.id, id).await?;
        record.filter(|record| self.sees_delivery(catalogue, record)).ok_or_else(|| Error::not_found("delivery", id))
    }
}
