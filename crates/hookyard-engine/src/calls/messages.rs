//! Reading messages and their payloads.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use hookyard_model::{
    Delivery, Message, MessageBrief, MessageFilter, MessageId, Page, Paging, Scope, ShownPayload, publication_key,
};
use hookyard_store::{DeliveryRecord, SealedMessage};
use http::{
    HeaderMap, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};

use super::Caller;
use crate::{Error, ErrorKind, Result, catalogue::Catalogue, content::Content, offload_if_large};

/// A message's exact bytes.
#[derive(Debug, Clone)]
pub struct StoredPayload {
    /// As they were published or received.
    pub bytes: Bytes,
    /// `Content-Type` and `Content-Encoding`, where it has them.
    pub headers: HeaderMap,
}

impl Caller {
    /// Lists a tenant's published or received messages, newest first and without payloads or deliveries.
    pub async fn messages(
        &self,
        tenant: &str,
        filter: &MessageFilter,
        paging: Paging<MessageId>,
    ) -> Result<Page<Message>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        filter.check()?;
        if self.is_customer() {
            return self.customers_messages(&catalogue, filter, paging.checked()?).await;
        }
        Ok(self.core.store.messages(catalogue.tenant.id, filter, paging.checked()?).await?)
    }

    /// A message with its deliveries and its payload, and a received one with its request's headers.
    pub async fn message(&self, tenant: &str, id: MessageId) -> Result<Message> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let message = self.summary(&catalogue, id).await?;
        let Some((content, payload)) = self.shown_content(catalogue, id).await? else { return Ok(message) };
        Ok(Message {
            headers: content.arrival().map(|arrival| arrival.shown_headers()),
            remote_address: content.arrival().and_then(|arrival| Some(arrival.remote_address?.to_string())),
            payload,
            ..message
        })
    }

    /// Those of a page of messages that exist, with their payloads. All of those are in memory at once, so choose
    /// the page by their sizes.
    pub async fn messages_by_id(&self, tenant: &str, ids: &[MessageId]) -> Result<BTreeMap<MessageId, MessageBrief>> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let (store, owner) = (&self.core.store, catalogue.tenant.id);
        let mut seen = BTreeMap::new();
        if ids.is_empty() {
            return Ok(seen);
        }
        for message in store.summaries(owner, ids).await? {
            seen.extend(self.narrow_brief(&catalogue, message).await?.map(|brief| (brief.id, brief)));
        }
        if self.gets_payloads() && !seen.is_empty() {
            let wanted: Vec<_> = seen.keys().map(|&id| (owner, id)).collect();
            for (id, content) in self.read_contents(catalogue, store.contents(&wanted).await?).await? {
                let payload = show(&content).await;
                seen.entry(id).and_modify(|brief| brief.payload = payload);
            }
        }
        Ok(seen)
    }

    /// The id of the message that was published with this idempotency key, and named no endpoint.
    pub async fn keyed_message(&self, tenant: &str, idempotency_key: &str) -> Result<MessageId> {
        let owner = self.catalogue(Scope::Read, tenant).await?.tenant.id;
        let id = self.core.store.keyed_message(owner, publication_key("", idempotency_key)).await?;
        id.ok_or_else(|| Error::not_found("message", idempotency_key))
    }

    /// A message with its deliveries alone.
    pub(super) async fn summary(&self, catalogue: &Catalogue, id: MessageId) -> Result<Message> {
        let (message, records) = self.message_with_deliveries(catalogue, id).await?;
        Ok(Message { deliveries: Some(records.into_iter().map(Delivery::from).collect()), ..message })
    }

    pub(super) async fn message_with_deliveries(
        &self,
        catalogue: &Catalogue,
        id: MessageId,
    ) -> Result<(Message, Vec<DeliveryRecord>)> {
        let (store, tenant) = (&self.core.store, catalogue.tenant.id);
        let message = store.message(tenant, id).await?.ok_or_else(|| Error::not_found("message", id))?;
        self.narrow(catalogue, message, store.deliveries_of(tenant, id).await?)
            .ok_or_else(|| Error::not_found("message", id))
    }

    /// A message's exact bytes, with the headers that say how to read them.
    ///
    /// Fails with `Gone` if they were erased.
    pub async fn payload(&self, tenant: &str, id: MessageId) -> Result<StoredPayload> {
        let catalogue = self.catalogue_in_portal(Scope::Payloads, tenant).await?;
        self.message_with_deliveries(&catalogue, id).await?;
        let content = self.content(catalogue, id).await?;
        let content = content.ok_or_else(|| Error::new(ErrorKind::Gone, "the payload was erased"))?;
        let header = |name: http::HeaderName| match content.arrival() {
            Some(arrival) => arrival.forwarded.get(&name).map(|value| (name, value.clone())),
            None => (name == CONTENT_TYPE).then_some((name, HeaderValue::from_static("application/json"))),
        };
        let headers = [CONTENT_TYPE, CONTENT_ENCODING].into_iter().filter_map(header).collect();
        Ok(StoredPayload { bytes: content.payload, headers })
    }

    /// `None` if it was erased.
    async fn content(&self, catalogue: Arc<Catalogue>, id: MessageId) -> Result<Option<Content>> {
        let stored = self.core.store.contents(&[(catalogue.tenant.id, id)]).await?;
        if stored.is_empty() {
            return Err(Error::not_found("message", id));
        }
        Ok(self.read_contents(catalogue, stored).await?.pop().map(|(_, content)| content))
    }

    /// Unseals those that were not erased. The audit log gets an entry for each.
    async fn read_contents(
        &self,
        catalogue: Arc<Catalogue>,
        mut stored: Vec<SealedMessage>,
    ) -> Result<Vec<(MessageId, Content)>> {
        stored.retain(|sealed| sealed.details.erased_at.is_none());
        let entry = |sealed: &SealedMessage| self.entry("payload.read", Some(&catalogue.tenant.key), sealed.id);
        self.audit_all(&stored.iter().map(entry).collect::<Vec<_>>()).await?;
        let mut contents = Vec::new();
        for sealed in stored {
            contents.push((sealed.id, unseal(catalogue.clone(), sealed).await?));
        }
        Ok(contents)
    }

    /// `None` if it was erased, or this caller gets no payloads.
    pub(super) async fn shown_content(
        &self,
        catalogue: Arc<Catalogue>,
        id: MessageId,
    ) -> Result<Option<(Content, ShownPayload)>> {
        let content = if self.gets_payloads() { self.content(catalogue, id).await? } else { None };
        let Some(content) = content else { return Ok(None) };
        let payload = show(&content).await;
        Ok(Some((content, payload)))
    }
}

pub(super) async fn unseal(catalogue: Arc<Catalogue>, sealed: SealedMessage) -> Result<Content> {
    offload_if_large(sealed.sealed_payload.len(), move || Content::unseal(&sealed, &catalogue.sealer)).await
}

pub(super) async fn show(content: &Content) -> ShownPayload {
    let bytes = content.payload.clone();
    offload_if_large(bytes.len(), move || bytes.into()).await
}
