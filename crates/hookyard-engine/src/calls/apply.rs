//! Bringing a tenant into line with a declaration.

use std::collections::BTreeMap;

use hookyard_model::{
    Action, Change, ChangeKind, Declaration, EndpointConfig, Patch, Scope, SourceConfig, Timestamp, check_key,
};

use super::{Caller, check_room};
use crate::{Error, Result, catalogue::Catalogue};

impl Caller {
    /// Makes a tenant's sources and endpoints as declared, and returns what that changes. All is checked before
    /// anything is saved. Each is then saved by itself, so a call that is cut off can be made again.
    pub async fn apply(&self, tenant: &str, mut declared: Declaration) -> Result<Vec<Change>> {
        self.actor.may(Scope::Manage, Some(tenant))?;
        let (current, mut changes) = (self.core.catalogues.find(tenant).await?, Vec::new());
        if let Some(settings) = &declared.tenant {
            self.check_tenant(tenant, settings).map_err(|error| error.at("tenant"))?;
            self.check_tenant_names(tenant, settings.alias.as_deref()).await?;
            let old = current.as_ref().map(|current| &current.tenant.settings);
            changes.push(Change::between(ChangeKind::Tenant, tenant, old, Some(settings)));
        } else if current.is_none() {
            return Err(Error::not_found("tenant", tenant));
        }
        let sources = self.plan_sources(current.as_deref(), &mut declared, &mut changes).await?;
        self.plan_endpoints(current.as_deref(), &sources, &mut declared, &mut changes).await?;
        // Deletes come last, so that no message falls between an endpoint and the one that replaces it.
        changes.sort_by_key(|change| change.action == Action::Delete);

        for Change { kind, key, action, .. } in changes.iter().filter(|_| !declared.dry_run) {
            match (kind, action) {
                (_, Action::None) => {}
                (ChangeKind::Tenant, _) => {
                    _ = self.put_tenant(key, declared.tenant.clone().unwrap_or_default()).await?
                }
                (ChangeKind::Source, Action::Delete) => self.delete_source(tenant, key).await?,
                (ChangeKind::Source, _) => _ = self.put_source(tenant, key, declared.sources[key].clone()).await?,
                (ChangeKind::Endpoint, Action::Delete) => self.delete_endpoint(tenant, key).await?,
                (ChangeKind::Endpoint, _) => {
                    _ = self.put_endpoint(tenant, key, declared.endpoints[key].clone()).await?
                }
            }
        }
        Ok(changes)
    }

    /// Returns the sources as they will be.
    async fn plan_sources(
        &self,
        current: Option<&Catalogue>,
        declared: &mut Declaration,
        changes: &mut Vec<Change>,
    ) -> Result<BTreeMap<String, SourceConfig>> {
        let entries = current.iter().flat_map(|current| current.sources.values());
        let mut sources: BTreeMap<_, _> = entries.map(|entry| (entry.key.clone(), entry.config.clone())).collect();
        for (key, edit) in &mut declared.sources {
            let (old, field) = (sources.get(key), format!("sources.{key}"));
            check_key(&field, key)?;
            keep_unless_declared(&mut edit.status, old.map(|old| old.status));
            let new = edit.clone().replace(old, Timestamp::now()).map_err(|invalid| Error::from(invalid).at(&field))?;
            changes.push(self.check_source(key, old, &new).await.map_err(|error| error.at(&field))?);
            sources.insert(key.clone(), new);
            check_room("source", sources.len(), self.core.config.limits.sources)?;
        }
        for (key, old) in sources.extract_if(.., |key, _| declared.prune && !declared.sources.contains_key(key)) {
            self.may_handle_source(&old).map_err(|error| error.at(format_args!("sources.{key}")))?;
            changes.push(Change::between(ChangeKind::Source, &key, Some(&old), None));
        }
        Ok(sources)
    }

    async fn plan_endpoints(
        &self,
        current: Option<&Catalogue>,
        sources: &BTreeMap<String, SourceConfig>,
        declared: &mut Declaration,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        let entries = current.iter().flat_map(|current| current.endpoints.values());
        let mut left: BTreeMap<&str, &EndpointConfig> = entries.map(|entry| (&*entry.key, &entry.config)).collect();
        let (config, mut count) = (&self.core.config, left.len());
        for (key, edit) in &mut declared.endpoints {
            let (old, field) = (left.remove(&**key), format!("endpoints.{key}"));
            check_key(&field, key)?;
            keep_unless_declared(&mut edit.status, old.map(|old| old.status));
            let new = edit.clone().replace(old, &config.defaults, Timestamp::now());
            let new = new.map_err(|invalid| Error::from(invalid).at(&field))?;
            let checked = self.check_endpoint(key, old, &new, &|key| sources.get(key).cloned()).await;
            changes.push(checked.map_err(|error| error.at(&field))?);
            count += usize::from(old.is_none());
            check_room("endpoint", count, config.limits.endpoints)?;
        }
        let Some(current) = current.filter(|_| declared.prune) else { return Ok(()) };
        for (key, old) in left {
            self.editable(current, key).map_err(|error| error.at(format_args!("endpoints.{key}")))?;
            changes.push(Change::between(ChangeKind::Endpoint, key, Some(old), None));
        }
        Ok(())
    }
}

/// A deploy must not resume what an operator has paused, or Hookyard has disabled.
fn keep_unless_declared<T>(status: &mut Patch<T>, current: Option<T>) {
    if let (Patch::Keep, Some(current)) = (&*status, current) {
        *status = Patch::Set(current);
    }
}
