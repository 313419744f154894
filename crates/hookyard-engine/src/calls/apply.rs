//! Bringing a tenant into line with a declaration.

use std::collections::BTreeMap;

use hookyard_model::{
    Action, Change, ChangeKind, Declaration, EndpointConfig, Patch, Scope, SourceConfig, Timestamp, check_key,
};

use super::{Caller, aliases::EndpointNames, check_room};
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
            if sources.insert(key.clone(), new).is_none() {
                check_room("source", sources.len(), self.core.config.limits.sources)?;
            }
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
            if old.is_none() {
                count += 1;
                check_room("endpoint", count, config.limits.endpoints)?;
            }
        }
        // In the order of saving, and so while those that are to be deleted still have their names.
        let mut names = current.map_or_default(EndpointNames::of);
        for (key, edit) in &declared.endpoints {
            let alias = if let Patch::Set(alias) = &edit.alias { Some(&**alias) } else { None };
            names.take(key, alias).map_err(|error| error.at(format_args!("endpoints.{key}")))?;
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

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};
    use tempfile::TempDir;

    use crate::{Engine, ErrorKind, Limits, Result, Secret, Store};

    async fn start(folder: &TempDir, limits: Limits) -> Engine {
        let store = Store::sqlite(&folder.path().join("hookyard.db")).unwrap();
        Engine::builder(store, Secret::new(&"k".repeat(32))).limits(limits).start().await.unwrap()
    }

    async fn apply(engine: &Engine, declaration: Value) -> Result<()> {
        engine.caller("test").apply("default", serde_json::from_value(declaration).unwrap()).await.map(drop)
    }

    #[tokio::test]
    async fn a_name_that_is_taken_is_refused_before_anything_is_saved() {
        let folder = TempDir::new().unwrap();
        let engine = start(&folder, Limits::DEFAULT).await;
        let (plain, aliased) = (json!({"pull": true}), json!({"pull": true, "alias": "main"}));
        apply(&engine, json!({"endpoints": {"old": aliased}})).await.unwrap();

        for dry_run in [true, false] {
            let declaration = json!({"endpoints": {"first": plain, "second": aliased}, "dry_run": dry_run});
            let error = apply(&engine, declaration).await.unwrap_err();
            assert_eq!((error.kind, error.field.as_deref()), (ErrorKind::Conflict, Some("endpoints.second.alias")));
        }
        assert_eq!(engine.caller("test").endpoint("default", "first").await.unwrap_err().kind, ErrorKind::NotFound);

        apply(&engine, json!({"endpoints": {"old": plain, "second": aliased}})).await.unwrap();
    }

    #[tokio::test]
    async fn a_lowered_limit_refuses_only_what_is_new() {
        let folder = TempDir::new().unwrap();
        let (endpoint, source) = (json!({"pull": true}), json!({"scheme": "github", "secret": "s"}));
        let declaration = json!({"endpoints": {"a": endpoint, "b": endpoint}, "sources": {"a": source, "b": source}});
        let engine = start(&folder, Limits::DEFAULT).await;
        apply(&engine, declaration.clone()).await.unwrap();
        engine.stop(Duration::from_secs(5)).await;
        drop(engine);

        let engine = start(&folder, Limits { endpoints: 1, sources: 1, ..Limits::DEFAULT }).await;
        apply(&engine, declaration).await.unwrap();
        for more in [json!({"endpoints": {"c": endpoint}}), json!({"sources": {"c": source}})] {
            assert_eq!(apply(&engine, more).await.unwrap_err().kind, ErrorKind::Invalid);
        }
    }
}
