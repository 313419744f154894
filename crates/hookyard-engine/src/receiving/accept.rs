//! Turns a genuine request into a stored message.

use std::sync::Arc;

use hookyard_model::{Arrival, MessageDetails, MessageStatus, dedupe_key};
use hookyard_store::{MessageRow, Publication, Published};
use http::{
    HeaderValue, Method,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};

use super::{Reception, Visit, judge::Genuine, refusals::Refusal, remote_address};
use crate::{
    Result,
    calls::reopen,
    catalogue::{Catalogue, SourceEntry},
    content::{Content, Head},
};

impl Visit<'_> {
    /// Stores a verified request. Returns `None` if the catalogue has moved on.
    pub(super) async fn accept(
        &self,
        catalogue: &Arc<Catalogue>,
        source: &Arc<SourceEntry>,
        Genuine { verified, secret_id }: &Genuine,
    ) -> Result<Option<Reception>> {
        let mut content = self.content(source);
        content.event_type.clone_from(&verified.event_type);
        content.details = MessageDetails {
            event_id: verified.event_id.clone(),
            secret_id: secret_id.clone(),
            reason: verified.unreadable.clone(),
            // A stranger's own trace context is not joined.
            traceparent: self.core.tracer.begin(None).map(|trace| trace.to_string()),
            ..content.details
        };
        let (core, own, size) = (self.core.clone(), source.clone(), content.payload.len());
        let route_and_seal = move |catalogue: &Catalogue| {
            own.config.read_order(&content.payload, &mut content.details);
            let routes = content.judge(|subject| catalogue.routes(&core.config, &content, subject));
            let standing = routes.is_empty().then(|| explain_no_route(catalogue, &mut content));
            content.seal(&catalogue.sealer, routes).map(|row| (MessageRow { standing, ..row }, Arc::new(content)))
        };
        let (row, content) = catalogue.work((1, size), route_and_seal).await?;
        // A signature that leaves the body out would fit any body at any source that has the same secret.
        let signed_scope = if source.config.scheme.signs_body() { &source.key } else { "" };
        let row = MessageRow {
            dedupe_key: Some(dedupe_key("receive", &source.key, &verified.identity.digest)),
            dedupe_window: (!verified.identity.has_id).then(|| source.config.dedupe_window()),
            signed_bytes: (verified.signed_bytes.as_ref())
                .map(|signed| (dedupe_key("signed", signed_scope, &signed.digest), signed.remember_for)),
            ..row
        };
        let receipt = match self.commit(catalogue, row, content).await? {
            Published::Stored(receipts) => receipts[0],
            Published::Stale => return Ok(None),
            Published::Copied => {
                return Err(Box::pin(self.refuse(catalogue, source, Refusal::copy(verified.clone()))).await);
            }
        };
        if receipt.duplicate {
            Box::pin(reopen(self.core, catalogue.clone(), receipt.id)).await?;
        }
        Ok(Some(verified.reply.clone().map_or(Reception::Stored(receipt), Reception::Reply)))
    }

    pub(super) async fn commit(
        &self,
        catalogue: &Arc<Catalogue>,
        row: MessageRow,
        content: Arc<Content>,
    ) -> Result<Published> {
        let publication = Publication {
            tenant: catalogue.tenant.id,
            version: catalogue.tenant.routing_version(),
            messages: vec![row],
        };
        self.core.committer.publish(publication, catalogue.clone(), vec![content], None).await
    }

    /// The request as a message of which nothing is known yet.
    pub(super) fn content(&self, source: &SourceEntry) -> Content {
        let (request, scheme) = (&*self.request, &source.config.scheme);
        let mut arrival = Arrival::new(scheme, &request.headers, remote_address(self.core, request));
        let signed_query = request.query.clone().filter(|query| scheme.signs_url() && !query.is_empty());
        // A GET's fields are kept, and forwarded, as the form that a POST would have carried.
        let payload = if request.method == Method::GET {
            arrival.forwarded.remove(CONTENT_ENCODING);
            arrival.forwarded.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
            signed_query.unwrap_or_default().into()
        } else {
            arrival.query = signed_query;
            request.body.clone()
        };
        let details =
            MessageDetails { source: Some(source.key.clone()), scheme: Some(scheme.to_string()), ..Default::default() };
        Content { event_type: None, details, head: Head::Received(arrival.into()), payload }
    }
}

/// The status of a message that goes nowhere. Adds the reason to it.
fn explain_no_route(catalogue: &Catalogue, content: &mut Content) -> MessageStatus {
    if !catalogue.endpoints.values().any(|entry| entry.config.source == content.details.source) {
        return MessageStatus::Verified;
    }
    let is_filtered = catalogue.endpoints.values().any(|entry| entry.config.subscribes_to(content.topic()));
    content.details.explain(match is_filtered {
        true => "it passes the filter of no endpoint that subscribes to its type",
        false => "no endpoint of the source both subscribes to its type and is enabled",
    });
    MessageStatus::Ignored
}
