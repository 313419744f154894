//! Second names of tenants and endpoints. Keys and aliases share one space, so a name never stands for two things.

use std::collections::BTreeMap;

use super::Caller;
use crate::{Error, Result, catalogue::Catalogue};

fn taken(field: &str, name: &str, noun: &str) -> Error {
    Error::conflict(format_args!("`{name}` already names another {noun}")).at(field)
}

impl Caller {
    /// The key of the tenant that has `name` as its key or its alias.
    pub async fn tenant_key(&self, name: &str) -> Result<String> {
        let key = self.core.catalogues.key_of(name).await?;
        // First, so that a bound caller cannot learn which names exist.
        self.actor.reaches(key.as_deref())?;
        key.ok_or_else(|| Error::not_found("tenant", name))
    }

    pub(super) async fn check_tenant_names(&self, key: &str, alias: Option<&str>) -> Result<()> {
        for (field, name) in [("tenant", key)].into_iter().chain(alias.map(|alias| ("alias", alias))) {
            if self.core.catalogues.key_of(name).await?.is_some_and(|owner| owner != key) {
                return Err(taken(field, name, "tenant"));
            }
        }
        Ok(())
    }
}

/// The alias of each of a tenant's endpoints, by key.
#[derive(Default)]
pub(super) struct EndpointNames<'a>(BTreeMap<&'a str, Option<&'a str>>);

impl<'a> EndpointNames<'a> {
    pub(super) fn of(catalogue: &'a Catalogue) -> Self {
        Self(catalogue.endpoints.values().map(|entry| (&*entry.key, entry.config.alias.as_deref())).collect())
    }

    /// Gives an endpoint these names in place of any that it had, unless another has one of them.
    pub(super) fn take(&mut self, key: &'a str, alias: Option<&'a str>) -> Result<()> {
        self.0.remove(key);
        for (field, name) in [("endpoint", key)].into_iter().chain(alias.map(|alias| ("alias", alias))) {
            if self.0.contains_key(name) || self.0.values().any(|alias| *alias == Some(name)) {
                return Err(taken(field, name, "endpoint"));
            }
        }
        self.0.insert(key, alias);
        Ok(())
    }
}
