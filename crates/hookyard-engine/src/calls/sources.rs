use std::sync::Arc;

use hookyard_model::{
    Action, Change, ChangeKind, Invalid, Page, Paging, Scope, Source, SourceConfig, SourceEdit, SourceSecret,
    SourceStatus, Timestamp, check_key,
};

use super::{Caller, Saved, check_room};
use crate::{Result, catalogue::Catalogue, seal::Place};

impl Caller {
    /// Lists a tenant's sources, newest first.
    pub async fn sources(
        &self,
        tenant: &str,
        status: Option<SourceStatus>,
        paging: Paging<i64>,
    ) -> Result<Page<Source>> {
        let paging = paging.checked()?;
        let catalogue = self.catalogue(Scope::Read, tenant).await?;
        let mut wanted: Vec<_> = (catalogue.sources.values())
            .filter(|entry| entry.id < paging.cursor.unwrap_or(i64::MAX))
            .filter(|entry| status.is_none_or(|status| status == entry.config.status))
            .collect();
        wanted.sort_by_key(|entry| -entry.id);
        Page::cut(wanted, paging.limit, |entry| entry.id)
            .try_map(|entry| Ok(self.describe_source(tenant, &entry.key, &entry.config)))
    }

    /// A source, without the text of its secrets.
    pub async fn source(&self, tenant: &str, key: &str) -> Result<Source> {
        Ok(self.describe_source(tenant, key, &self.catalogue(Scope::Read, tenant).await?.source(key)?.config))
    }

    /// A source's secrets. What a reference resolves to is never shown.
    pub async fn source_secrets(&self, tenant: &str, key: &str) -> Result<Vec<SourceSecret>> {
        let source = self.catalogue(Scope::Manage, tenant).await?.source(key)?.clone();
        self.may_handle_source(&source.config)?;
        self.audit(self.entry("secret.read", Some(tenant), key).with_detail("the source's secrets")).await?;
        Ok(source.config.list_secrets(true))
    }

    /// Creates or replaces a source. Secrets that are left out are kept.
    ///
    /// Fails with `Invalid` if a secret does not suit the scheme, or the tenant has no room for another source.
    pub async fn put_source(&self, tenant: &str, key: &str, edit: SourceEdit) -> Result<Saved<Source>> {
        let replace = |catalogue: &Catalogue| {
            let old = catalogue.sources.get(key).map(|entry| &entry.config);
            check_key("source", key)?;
            if old.is_none() {
                check_room("source", catalogue.sources.len() + 1, self.core.config.limits.sources)?;
            }
            Ok(edit.clone().replace(old, Timestamp::now())?)
        };
        self.change_source(tenant, key, replace).await
    }

    /// Changes the fields that `edit` names, and no others.
    pub async fn patch_source(&self, tenant: &str, key: &str, edit: SourceEdit) -> Result<Source> {
        let patch =
            |catalogue: &Catalogue| Ok(edit.clone().patch(catalogue.source(key)?.config.clone(), Timestamp::now())?);
        Ok(self.change_source(tenant, key, patch).await?.value)
    }

    /// Deletes a source. Its inbox, dedupe keys and endpoints stay, and serve a new source of the same key.
    pub async fn delete_source(&self, tenant: &str, key: &str) -> Result<()> {
        self.actor.may(Scope::Manage, Some(tenant))?;
        let delete = async |catalogue: Arc<Catalogue>| {
            self.may_handle_source(&catalogue.source(key)?.config)?;
            let edit = catalogue.tenant.edit(self.entry("source.delete", Some(tenant), key));
            Ok(self.core.store.save_source(&edit, key, None).await?.then_some(()))
        };
        self.core.catalogues.edit(tenant, delete).await
    }

    fn describe_source(&self, tenant: &str, key: &str, source: &SourceConfig) -> Source {
        let config = &self.core.config;
        source.describe(key, config.source_url(tenant, key), config.limits.inbound_for(source))
    }

    /// Saves what `decide` makes of the current catalogue.
    async fn change_source(
        &self,
        tenant: &str,
        key: &str,
        decide: impl Fn(&Catalogue) -> Result<SourceConfig>,
    ) -> Result<Saved<Source>> {
        self.actor.may(Scope::Manage, Some(tenant))?;
        let change = async |catalogue: Arc<Catalogue>| {
            let (old, new) = (catalogue.sources.get(key).map(|entry| &entry.config), decide(&catalogue)?);
            let change = self.check_source(key, old, &new).await?;
            if let Some(old) = old.filter(|_| change.action == Action::None) {
                return Ok(Some(Saved { value: self.describe_source(tenant, key, old), created: false }));
            }
            let sealed = catalogue.sealer.seal_json(Place::Source { key }, &new)?;
            let edit = catalogue.tenant.edit(self.change_entry(tenant, &change));
            let saved = self.core.store.save_source(&edit, key, Some(&sealed)).await?;
            Ok(saved.then(|| Saved { value: self.describe_source(tenant, key, &new), created: old.is_none() }))
        };
        self.core.catalogues.edit(tenant, change).await
    }

    pub(super) fn may_handle_source(&self, source: &SourceConfig) -> Result<()> {
        self.actor.may_handle(source.has_reference().then_some("secret_ref"))
    }

    /// Checks all that a source cannot check of itself, and returns what saving it would change.
    pub(super) async fn check_source(
        &self,
        key: &str,
        old: Option<&SourceConfig>,
        new: &SourceConfig,
    ) -> Result<Change> {
        old.into_iter().chain([new]).try_for_each(|source| self.may_handle_source(source))?;
        self.check_against_installation(new).await?;
        Ok(Change::between(ChangeKind::Source, key, old, Some(new)))
    }

    async fn check_against_installation(&self, source: &SourceConfig) -> Result<(), Invalid> {
        let most = self.core.config.limits.largest_inbound();
        if source.max_body_bytes.is_some_and(|bytes| bytes as usize > most) {
            let mend = format_args!("must be {most} at most, unless the setting max_large_inbound is raised");
            return Err(Invalid::new("max_body_bytes", mend));
        }
        for (_, secret) in &source.secrets {
            if let Some(reference) = secret.reference() {
                self.core.secret_refs.check(reference).await.map_err(|why| Invalid::new("secret_ref", why))?;
            }
        }
        Ok(())
    }
}
