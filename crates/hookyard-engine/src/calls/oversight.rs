//! What spans tenants: the audit log, the search by id, and the installation's state.

use hookyard_model::{
    ALERTS_TENANT, AuditEntry, AuditFilter, AuditId, DeliveryId, EndpointStatus, Found, FoundKind, MessageId, Page,
    Paging, Scope, Status, Timestamp, check_word, publication_key,
};

use super::Caller;
use crate::{ErrorKind, Result, health::raised};

const TROUBLES_SHOWN: usize = 100;

impl Caller {
    /// Lists the audit log, newest first. A key that is bound to a tenant sees that tenant's part.
    pub async fn audit_log(&self, filter: &AuditFilter, paging: Paging<AuditId>) -> Result<Page<AuditEntry>> {
        let tenant = self.actor.may_within(Scope::Manage, filter.tenant.as_deref())?.map(Into::into);
        filter.check()?;
        let owner = self.core.catalogues.id_of(self.own_tenant()).await?;
        Ok(self.core.store.audit_log(owner, &AuditFilter { tenant, ..filter.clone() }, paging.checked()?).await?)
    }

    /// Finds what an id names, in one tenant or in all that the caller reaches. It may be one of Hookyard's ids, an
    /// event id, or an idempotency key that was given with no `endpoint`.
    pub async fn find(&self, tenant: Option<&str>, id: &str) -> Result<Vec<Found>> {
        let tenant = self.actor.may_within(Scope::Read, tenant)?;
        check_word("id", id)?;
        let own = match self.find_own(id).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            own => own?.filter(|found| tenant.is_none() || found.tenant.as_deref() == tenant),
        };
        if let Some(found) = own {
            return Ok(vec![found]);
        }
        let scope = self.core.catalogues.id_of(tenant).await?;
        let messages = self.core.store.search(scope, id, publication_key("", id)).await?;
        let found =
            |(id, tenant): (MessageId, _)| Found { kind: FoundKind::Message, tenant: Some(tenant), id: id.to_string() };
        Ok(messages.into_iter().map(found).collect())
    }

    async fn find_own(&self, id: &str) -> Result<Option<Found>> {
        let found = |kind, tenant| Some(Found { kind, tenant, id: id.into() });
        let store = &self.core.store;
        Ok(if let Ok(message) = id.parse() {
            store.owner_of(message).await?.and_then(|owner| found(FoundKind::Message, Some(owner)))
        } else if let Ok(delivery) = id.parse::<DeliveryId>() {
            store.owner_of(delivery.message()).await?.and_then(|owner| found(FoundKind::Delivery, Some(owner)))
        } else if let Ok(job) = id.parse() {
            found(FoundKind::Job, self.job(job).await?.task.tenant)
        } else if let Ok(key) = id.parse() {
            found(FoundKind::Key, self.key(key).await?.tenant)
        } else {
            None
        })
    }

    /// What is left to do and what is wrong, over all tenants.
    pub async fn status(&self) -> Result<Status> {
        self.actor.may(Scope::Read, None)?;
        let (core, store) = (&self.core, &self.core.store);
        let (backlog, troubles) = tokio::try_join!(store.backlog(), store.troubles())?;
        let alerts = core.catalogues.find(ALERTS_TENANT).await?;
        let alert_endpoints = alerts.iter().flat_map(|catalogue| catalogue.endpoints.values());
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            store: if store.is_shared() { "postgres" } else { "sqlite" },
            role: core.config.role.to_string(),
            now: Timestamp::now(),
            retention_seconds: core.config.retention.as_secs(),
            backlog,
            alert_endpoints: alert_endpoints.filter(|entry| entry.config.status == EndpointStatus::Active).count(),
            troubles: raised(troubles).take(TROUBLES_SHOWN).collect(),
        })
    }
}
