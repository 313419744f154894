use std::sync::Arc;

use hookyard_model::{
    Action, AuditEntry, Destination, Endpoint, EndpointConfig, EndpointEdit, EndpointId, EndpointStatus, Page, Paging,
    Patch, RevealedSecret, Rotation, Scope, Timestamp, check_key, lease_for,
};
use hookyard_store::{EndpointWrite, Head, Health};

use super::{Caller, Saved, aliases::EndpointNames, check_room, endpoint_checks::sources_of};
use crate::{Error, Result, catalogue::Catalogue, chores, engine::Core, seal::Place};

/// Seals and stores an endpoint. Returns false if the catalogue has moved on.
pub(crate) async fn save_endpoint(
    core: &Core,
    catalogue: &Catalogue,
    (key, config): (&str, &EndpointConfig),
    health: Health,
    entry: AuditEntry,
) -> Result<bool> {
    let write = EndpointWrite {
        key,
        status: config.status,
        pull: config.destination == Destination::Pull,
        processor: config.destination.processor(),
        lease: config.timeout_seconds.map(lease_for),
        max_concurrency: config.max_concurrency,
        rate_limit: config.rate_limit,
        sealed_config: &catalogue.sealer.seal_json(Place::Endpoint { key }, config)?,
        health,
    };
    Ok(core.store.save_endpoint(&catalogue.tenant.edit(entry), write).await?)
}

impl Caller {
    /// Lists a tenant's endpoints, newest first and without their headers.
    pub async fn endpoints(
        &self,
        tenant: &str,
        status: Option<EndpointStatus>,
        paging: Paging<i64>,
    ) -> Result<Page<Endpoint>> {
        let paging = paging.checked()?;
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let older = catalogue.endpoints.range(..EndpointId(paging.cursor.unwrap_or(i64::MAX))).map(|(_, entry)| entry);
        let wanted = older
            .rev()
            .filter(|entry| self.actor.sees(&entry.config))
            .filter(|entry| status.is_none_or(|status| status == entry.config.status));
        Page::cut(wanted.take(paging.limit + 1).collect(), paging.limit, |entry| entry.lane.endpoint.0)
            .try_map(|entry| Ok(Endpoint { headers: None, ..self.describe(&entry.key, &entry.config) }))
    }

    /// An endpoint without its secret. It has its headers, which often hold credentials, only for a caller that may
    /// edit it.
    pub async fn endpoint(&self, tenant: &str, key: &str) -> Result<Endpoint> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        let endpoint = self.describe_with_probe(&catalogue, key).await?;
        if !self.has(Scope::Manage) || self.editable(&catalogue, key).is_err() {
            return Ok(Endpoint { headers: None, ..endpoint });
        }
        self.audit_headers(tenant, endpoint).await
    }

    /// The same, where the headers are not wanted. Reading them would be audited.
    pub async fn endpoint_without_headers(&self, tenant: &str, key: &str) -> Result<Endpoint> {
        let catalogue = self.catalogue_in_portal(Scope::Read, tenant).await?;
        Ok(Endpoint { headers: None, ..self.describe_with_probe(&catalogue, key).await? })
    }

    async fn describe_with_probe(&self, catalogue: &Catalogue, key: &str) -> Result<Endpoint> {
        let entry = self.visible(catalogue, key)?;
        Ok(Endpoint {
            next_probe_at: self.core.store.next_probe(entry.lane).await?,
            ..self.describe(key, &entry.config)
        })
    }

    async fn audit_headers(&self, tenant: &str, endpoint: Endpoint) -> Result<Endpoint> {
        if endpoint.headers.as_ref().is_some_and(|headers| !headers.is_empty()) {
            let entry = self.entry("secret.read", Some(tenant), &endpoint.key);
            self.audit(entry.with_detail("the endpoint's headers")).await?;
        }
        Ok(endpoint)
    }

    /// An endpoint's current secret. What a reference resolves to is never shown.
    pub async fn endpoint_secret(&self, tenant: &str, key: &str) -> Result<RevealedSecret> {
        let catalogue = self.catalogue_in_portal(Scope::Manage, tenant).await?;
        let secret = self.editable(&catalogue, key)?.config.secrets.reveal(Timestamp::now());
        self.audit(self.entry("secret.read", Some(tenant), key).with_detail("the endpoint's secret")).await?;
        Ok(secret)
    }

    /// Creates or replaces an endpoint. A secret that is left out is kept.
    ///
    /// Fails with `Invalid` if the guard refuses its URL, its source does not exist, or the tenant has no room for it.
    pub async fn put_endpoint(&self, tenant: &str, key: &str, edit: EndpointEdit) -> Result<Saved<Endpoint>> {
        let replace = |catalogue: &Catalogue| {
            let old = catalogue.endpoint(key).ok().map(|entry| &entry.config);
            check_key("endpoint", key)?;
            if old.is_some_and(|old| !self.actor.sees(old)) {
                return Err(Error::forbidden("this key is not available; choose another").at("key"));
            }
            if old.is_none() {
                check_room("endpoint", catalogue.endpoints.len() + 1, self.core.config.limits.endpoints)?;
            }
            Ok(edit.clone().replace(old, &self.core.config.defaults, Timestamp::now())?)
        };
        let Saved { value, created } = self.change_endpoint(tenant, key, replace).await?;
        Ok(Saved { value: self.describe(key, &value), created })
    }

    /// Changes the fields that `edit` names, and no others.
    pub async fn patch_endpoint(&self, tenant: &str, key: &str, edit: EndpointEdit) -> Result<Endpoint> {
        let patch = |catalogue: &Catalogue| {
            let old = self.visible(catalogue, key)?.config.clone();
            Ok(edit.clone().patch(old, &self.core.config.defaults, Timestamp::now())?)
        };
        let endpoint = self.describe(key, &self.change_endpoint(tenant, key, patch).await?.value);
        if matches!(edit.headers, Patch::Keep) { self.audit_headers(tenant, endpoint).await } else { Ok(endpoint) }
    }

    /// Gives an endpoint a new secret. Earlier ones go on signing through the overlap; more than 8 are refused.
    pub async fn rotate_endpoint_secret(&self, tenant: &str, key: &str, rotation: Rotation) -> Result<RevealedSecret> {
        let rotate = |catalogue: &Catalogue| {
            Ok(self.visible(catalogue, key)?.config.clone().rotated(rotation.clone(), Timestamp::now())?)
        };
        Ok(self.change_endpoint(tenant, key, rotate).await?.value.secrets.reveal(Timestamp::now()))
    }

    /// Deletes an endpoint and cancels its unfinished deliveries. Its history stays.
    pub async fn delete_endpoint(&self, tenant: &str, key: &str) -> Result<()> {
        self.actor.may_in_portal(Scope::Manage, Some(tenant))?;
        let delete = async |catalogue: Arc<Catalogue>| {
            let lane = self.editable(&catalogue, key)?.lane;
            let edit = catalogue.tenant.edit(self.entry("endpoint.delete", Some(tenant), key));
            Ok(self.core.store.delete_endpoint(&edit, lane.endpoint).await?.then_some(lane))
        };
        let lane = self.core.catalogues.edit(tenant, delete).await?;
        while chores::clear_some(&self.core, lane, self.name()).await? {}
        Ok(())
    }

    fn describe(&self, key: &str, config: &EndpointConfig) -> Endpoint {
        config.describe(key, &self.core.config.defaults)
    }

    /// Saves what `decide` makes of the current catalogue.
    async fn change_endpoint(
        &self,
        tenant: &str,
        key: &str,
        decide: impl Fn(&Catalogue) -> Result<EndpointConfig>,
    ) -> Result<Saved<EndpointConfig>> {
        self.actor.may_in_portal(Scope::Manage, Some(tenant))?;
        let change = async |catalogue: Arc<Catalogue>| {
            let (old, new) = (catalogue.endpoint(key).ok(), decide(&catalogue)?);
            EndpointNames::of(&catalogue).take(key, new.alias.as_deref())?;
            let change = self.check_endpoint(key, old.map(|old| &old.config), &new, &sources_of(&catalogue)).await?;
            if let Some(old) = old.filter(|_| change.action == Action::None) {
                return Ok(Some(Saved { value: old.config.clone(), created: false }));
            }
            let starts_afresh =
                old.is_some_and(|old| old.config.status != new.status || old.config.destination != new.destination);
            let health = if starts_afresh { Health::FreshStart } else { Health::Unchanged };
            if !save_endpoint(&self.core, &catalogue, (key, &new), health, self.change_entry(tenant, &change)).await? {
                return Ok(None);
            }
            self.core.committer.wake(old.iter().map(|entry| (entry.lane, Head::default())).collect());
            Ok(Some(Saved { value: new, created: old.is_none() }))
        };
        self.core.catalogues.edit(tenant, change).await
    }
}
