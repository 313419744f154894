//! Publishing: check, route, seal, commit.

use std::sync::Arc;

use hookyard_model::{EndpointStatus, Invalid, MessageId, NewMessage, Receipt, Scope};
use hookyard_rules::Subject;
use hookyard_store::{MessageRow, Publication, Published, Route};

use super::Caller;
use crate::{
    Error, Result,
    catalogue::{Catalogue, MAX_CONFLICTS, too_many_conflicts},
    config::Config,
    content::Content,
    error::within_limit,
};

/// A message as it is stored, and as it is sent.
type Prepared = (MessageRow, Arc<Content>);

/// Says which message of a request an error is about.
type Blame = fn(usize, Error) -> Error;

impl Caller {
    /// Stores a message and its deliveries, and returns once they are on disk.
    ///
    /// Fails with `TooLarge` past the payload limit, with `Invalid` if the payload breaks its type's schema, and
    /// with `Conflict` if it names a disabled endpoint.
    pub async fn publish(&self, tenant: &str, message: NewMessage) -> Result<Receipt> {
        Ok(self.publish_all(tenant, vec![message], |_, error| error).await?[0])
    }

    /// Stores all of the messages or none.
    ///
    /// Fails as [`Self::publish`] does, and if the batch is empty or past a batch limit.
    pub async fn publish_batch(&self, tenant: &str, messages: Vec<NewMessage>) -> Result<Vec<Receipt>> {
        let limits = &self.core.config.limits;
        if messages.is_empty() {
            return Err(Invalid::new("messages", "must have at least one message").into());
        }
        limits.check_batch_length(messages.len())?;
        within_limit("messages", payload_bytes(&messages), limits.batch_bytes, "bytes")?;
        self.publish_all(tenant, messages, |index, error| error.at(format_args!("messages[{index}]"))).await
    }

    async fn publish_all(&self, tenant: &str, messages: Vec<NewMessage>, blame: Blame) -> Result<Vec<Receipt>> {
        let catalogues = &self.core.catalogues;
        self.actor.may(Scope::Publish, Some(tenant))?;
        for (index, message) in messages.iter().enumerate() {
            self.check(message).map_err(|error| blame(index, error))?;
        }
        let messages = Arc::new(messages);

        if let Some(cached) = catalogues.cached(tenant)
            && let Some(receipts) = self.publish_by_cached_catalogue(cached, &messages).await?
        {
            return Ok(receipts);
        }
        Box::pin(self.publish_by_fresh_catalogue(tenant, messages, blame)).await
    }

    /// As [`Self::publish`], to the tenant that has `name` as its key or its alias. An alias costs no read of the
    /// store: moving it changes the tenant's version, which the commit checks.
    pub async fn publish_by_name(&self, name: &str, message: NewMessage) -> Result<Receipt> {
        let messages = Arc::new(vec![message]);
        if let Some(cached) = self.core.catalogues.cached_by_name(name)
            && self.actor.may(Scope::Publish, Some(&cached.tenant.key)).is_ok()
            && self.check(&messages[0]).is_ok()
            && let Some(receipts) = self.publish_by_cached_catalogue(cached, &messages).await?
        {
            return Ok(receipts[0]);
        }
        let message = Arc::unwrap_or_clone(messages).remove(0);
        Box::pin(async { self.publish(&self.tenant_key(name).await?, message).await }).await
    }

    /// Whether a message was first brought by the request with this [`NewMessage::request_key`].
    pub async fn came_by_request(&self, tenant: &str, id: MessageId, request_key: &str) -> Result<bool> {
        let owner = self.catalogue(Scope::Publish, tenant).await?.tenant.id;
        let first = self.core.store.message(owner, id).await?.and_then(|message| message.details.request_key);
        Ok(first.is_some_and(|first| first == request_key))
    }

    /// `None`, with nothing stored, if the catalogue is old or refuses.
    async fn publish_by_cached_catalogue(
        &self,
        cached: Arc<Catalogue>,
        messages: &Arc<Vec<NewMessage>>,
    ) -> Result<Option<Vec<Receipt>>> {
        if let Ok(prepared) = self.prepare(&cached, messages).await.into_iter().collect()
            && let Published::Stored(receipts) = self.commit(cached, prepared).await?
        {
            return Ok(Some(receipts));
        }
        Ok(None)
    }

    /// The slow way, for when the cached catalogue is missing or old, or refuses: only a fresh one may refuse.
    async fn publish_by_fresh_catalogue(
        &self,
        tenant: &str,
        messages: Arc<Vec<NewMessage>>,
        blame: Blame,
    ) -> Result<Vec<Receipt>> {
        let _no_edits = self.core.catalogues.hold_still(tenant).await;
        for _ in 0..MAX_CONFLICTS {
            let catalogue = self.core.catalogues.fresh(tenant).await?;
            let mut prepared = Vec::new();
            for (index, verdict) in self.prepare(&catalogue, &messages).await.into_iter().enumerate() {
                let message = &messages[index];
                prepared.push(match verdict {
                    Ok(ready) => ready,
                    // A resend gets its first answer, even if its endpoint has gone or its schema changed since.
                    Err(_) if self.is_repeat(&catalogue, message).await? => {
                        seal(&catalogue, message, Content::published(message), Vec::new())?
                    }
                    Err(refusal) => return Err(blame(index, refusal)),
                });
            }
            if let Published::Stored(receipts) = self.commit(catalogue, prepared).await? {
                return Ok(receipts);
            }
        }
        Err(too_many_conflicts())
    }

    fn check(&self, message: &NewMessage) -> Result<()> {
        within_limit("payload", message.payload.bytes().len(), self.core.config.limits.payload_bytes, "bytes")?;
        Ok(message.check()?)
    }

    async fn is_repeat(&self, catalogue: &Catalogue, message: &NewMessage) -> Result<bool> {
        let Some(key) = message.dedupe_key() else { return Ok(false) };
        Ok(self.core.store.keyed_message(catalogue.tenant.id, key).await?.is_some())
    }

    /// Routes and seals each message, or says why it is refused.
    async fn prepare(&self, catalogue: &Arc<Catalogue>, messages: &Arc<Vec<NewMessage>>) -> Vec<Result<Prepared>> {
        let (core, trace, all) = (self.core.clone(), self.trace, messages.clone());
        let prepare_all = move |catalogue: &Catalogue| {
            let mut deliveries = 0;
            let prepare = |message| {
                // Past the limit the whole request is refused, so the rest need no routes.
                if deliveries > core.config.limits.batch_deliveries {
                    return None;
                }
                let mut content = Content::published(message);
                content.details.traceparent = core.tracer.begin(trace).map(|trace| trace.to_string());
                let routes = content.judge(|subject| route(&core.config, catalogue, message, &content, subject));
                deliveries += routes.as_ref().map_or(0, Vec::len);
                Some(routes.and_then(|routes| seal(catalogue, message, content, routes)))
            };
            all.iter().map_while(prepare).collect()
        };
        catalogue.work((messages.len(), payload_bytes(messages)), prepare_all).await
    }

    async fn commit(&self, catalogue: Arc<Catalogue>, prepared: Vec<Prepared>) -> Result<Published> {
        let deliveries = prepared.iter().map(|(row, _)| row.routes.len()).sum();
        within_limit("messages", deliveries, self.core.config.limits.batch_deliveries, "deliveries")?;
        let (messages, contents) = prepared.into_iter().unzip();
        let publication =
            Publication { tenant: catalogue.tenant.id, version: catalogue.tenant.routing_version(), messages };
        self.core.committer.publish(publication, catalogue, contents, self.trace).await
    }
}

fn payload_bytes(messages: &[NewMessage]) -> usize {
    messages.iter().map(|message| message.payload.bytes().len()).sum()
}

fn route(
    node: &Config,
    catalogue: &Catalogue,
    message: &NewMessage,
    content: &Content,
    subject: &Subject<'_>,
) -> Result<Vec<Route>> {
    if let Some(known) = catalogue.types.named(&message.event_type) {
        known.check("payload", subject)?;
    }
    let Some(key) = &message.endpoint else { return Ok(catalogue.routes(node, content, subject)) };
    let entry = catalogue.endpoint(key).map_err(|error| error.at("endpoint"))?;
    if let Some(source) = &entry.config.source {
        let why = format_args!("`{key}` takes only what the source `{source}` receives");
        return Err(Invalid::new("endpoint", why).into());
    }
    if entry.config.status == EndpointStatus::Disabled {
        return Err(Error::conflict(format_args!("`{key}` is disabled; set its status to active")).at("endpoint"));
    }
    if let Some(headers) = &message.headers {
        headers.check(entry.config.signature.formats())?;
    }
    Ok(vec![entry.route(node, &content.details)])
}

fn seal(catalogue: &Catalogue, message: &NewMessage, content: Content, routes: Vec<Route>) -> Result<Prepared> {
    Ok((MessageRow { dedupe_key: message.dedupe_key(), ..content.seal(&catalogue.sealer, routes)? }, Arc::new(content)))
}
