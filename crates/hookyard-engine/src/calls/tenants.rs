use std::sync::Arc;

use hookyard_model::{Action, Change, ChangeKind, Page, Paging, Scope, Tenant, TenantEdit, Timestamp, check_key};
use hookyard_store::{TenantRow, TenantWrite};

use super::{Caller, Saved};
use crate::{
    Result,
    catalogue::{Catalogue, MAX_CONFLICTS, too_many_conflicts},
};

fn describe(row: &TenantRow) -> Tenant {
    Tenant { key: row.key.clone(), settings: row.settings.clone(), created_at: row.created_at }
}

impl Caller {
    /// Lists the tenants that the caller reaches, newest first.
    pub async fn tenants(&self, paging: Paging<i64>) -> Result<Page<Tenant>> {
        let paging = paging.checked()?;
        match self.actor.may_within(Scope::Read, None)? {
            Some(own) => Ok(Page { data: vec![self.tenant(own).await?], next: None }),
            None => self.core.store.tenants(paging).await?.try_map(|row| Ok(describe(&row))),
        }
    }

    /// Tenants whose keys start with `prefix`, from beyond the cursor in either direction, each with its own cursor.
    pub async fn tenants_beyond(
        &self,
        prefix: &str,
        paging: Paging<i64>,
        oldest_first: bool,
    ) -> Result<Vec<(i64, Tenant)>> {
        self.actor.may(Scope::Read, None)?;
        let rows = self.core.store.tenants_beyond(prefix, paging.checked()?, oldest_first).await?;
        Ok(rows.iter().map(|row| (row.id.0, describe(row))).collect())
    }

    /// A tenant's settings and age. Its customer sees no metadata.
    pub async fn tenant(&self, key: &str) -> Result<Tenant> {
        let mut tenant = describe(&self.catalogue_in_portal(Scope::Read, key).await?.tenant);
        if self.is_customer() {
            tenant.settings.metadata.clear();
        }
        Ok(tenant)
    }

    /// Creates a tenant, or replaces its settings. A key that is bound to a tenant may do neither.
    ///
    /// Fails with `Conflict` if its key or its alias is another tenant's alias or key.
    pub async fn put_tenant(&self, key: &str, settings: TenantEdit) -> Result<Saved<Tenant>> {
        self.check_tenant(key, &settings)?;
        let created = self.create_tenant(key, &settings).await?;
        let update = async |current: Arc<Catalogue>| {
            let change = Change::between(ChangeKind::Tenant, key, Some(&current.tenant.settings), Some(&settings));
            let edit = current.tenant.edit(self.change_entry(key, &change));
            let done = change.action == Action::None || self.core.store.update_tenant(&edit, &settings).await?;
            Ok(done.then(|| Tenant { settings: settings.clone(), ..describe(&current.tenant) }))
        };
        Ok(Saved { value: self.core.catalogues.edit(key, update).await?, created })
    }

    pub(super) fn check_tenant(&self, key: &str, settings: &TenantEdit) -> Result<()> {
        self.actor.may(Scope::Manage, None)?;
        check_key("tenant", key)?;
        Ok(settings.check()?)
    }

    /// Returns false if it exists.
    async fn create_tenant(&self, key: &str, settings: &TenantEdit) -> Result<bool> {
        let (store, catalogues) = (&self.core.store, &self.core.catalogues);
        for _ in 0..MAX_CONFLICTS {
            self.check_tenant_names(key, settings.alias.as_deref()).await?;
            if catalogues.find(key).await?.is_some() {
                return Ok(false);
            }
            let (wrapped_key, key_check) = catalogues.master.new_data_key(store, key).await?;
            let tenant = TenantWrite { key, settings, wrapped_key: &wrapped_key };
            if store.create_tenant(tenant, &key_check, &self.entry("tenant.create", Some(key), key)).await? {
                return Ok(true);
            }
        }
        Err(too_many_conflicts())
    }

    /// Deletes a tenant with all that it owns, and revokes its keys. Its data is unreadable at once, nothing more is
    /// sent, and its rows go in the background.
    pub async fn delete_tenant(&self, key: &str) -> Result<()> {
        self.actor.may(Scope::Manage, None)?;
        let delete = async |current: Arc<Catalogue>| {
            for entry in current.endpoints.values() {
                self.actor.may_handle(entry.config.privileged_field(Timestamp::now()))?;
            }
            current.sources.values().try_for_each(|entry| self.may_handle_source(&entry.config))?;
            let edit = current.tenant.edit(self.entry("tenant.delete", Some(key), key));
            Ok(self.core.store.delete_tenant(&edit).await?.then_some(()))
        };
        self.core.catalogues.edit(key, delete).await?;
        self.core.keyring.refresh().await?;
        // Finding it gone drops it from the cache.
        self.core.catalogues.find(key).await.map(drop)
    }
}
