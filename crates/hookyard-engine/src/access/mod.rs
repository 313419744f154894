//! Who acts, and what they may do.

mod keyring;
mod passes;

use hookyard_model::{EndpointConfig, Key, KeyId, PortalLink, Scope};

pub(crate) use self::{
    keyring::{Keyring, hash},
    passes::{PORTAL, SIGN_IN, new_secret},
};
use crate::{Error, Result};

/// The actor of what Hookyard does by itself.
pub(crate) const OURSELVES: &str = "hookyard";

#[derive(Debug)]
pub(crate) struct Actor {
    pub(crate) name: String,
    pub(crate) key_id: Option<KeyId>,
    /// The one tenant that it reaches.
    pub(crate) tenant: Option<String>,
    /// `None` for an admin.
    scopes: Option<Vec<Scope>>,
    /// Set for a tenant's customer, who has no scope. Only calls that hide the operator's part let them in.
    pub(crate) portal: Option<PortalLink>,
}

impl Actor {
    pub(crate) fn admin(name: &str) -> Self {
        Self { name: name.into(), key_id: None, tenant: None, scopes: None, portal: None }
    }

    fn customer(tenant: String, link: PortalLink) -> Self {
        let name = link.actor();
        Self { name, key_id: None, tenant: Some(tenant), scopes: Some(Vec::new()), portal: Some(link) }
    }

    fn of(key: &Key) -> Self {
        let (key_id, tenant) = (Some(key.id), key.tenant.clone());
        if key.admin {
            return Self { key_id, ..Self::admin(&key.name) };
        }
        Self { name: format!("key:{}", key.name), key_id, tenant, scopes: Some(key.scopes.clone()), portal: None }
    }

    pub(crate) fn has(&self, scope: Scope) -> bool {
        let covers = |own: &Scope| *own == scope || (*own, scope) == (Scope::Manage, Scope::Read);
        self.scopes.as_ref().is_none_or(|scopes| scopes.iter().any(covers))
    }

    /// Refuses a tenant that is not its own. `None` stands for the whole installation.
    pub(crate) fn reaches(&self, tenant: Option<&str>) -> Result<()> {
        match self.tenant.as_deref() {
            Some(own) if tenant != Some(own) => {
                Err(Error::forbidden(format_args!("this key reaches only the tenant `{own}`")))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn may(&self, scope: Scope, tenant: Option<&str>) -> Result<()> {
        self.reaches(tenant)?;
        match &self.portal {
            _ if self.has(scope) => Ok(()),
            Some(_) => Err(Error::forbidden("a portal link does not allow this")),
            None => Err(Error::forbidden(format_args!("this key lacks the scope `{scope}`"))),
        }
    }

    /// Whether it has the scope in those calls that the portal may make.
    pub(crate) fn has_in_portal(&self, scope: Scope) -> bool {
        let allows = |link: &PortalLink| {
            matches!(scope, Scope::Read | Scope::Payloads) || (scope == Scope::Manage && !link.read_only)
        };
        self.has(scope) || self.portal.as_ref().is_some_and(allows)
    }

    /// As [`Self::may_within`], for a call that shows a customer only what is theirs.
    pub(crate) fn may_in_portal<'a>(&'a self, scope: Scope, asked: Option<&'a str>) -> Result<Option<&'a str>> {
        if !self.has_in_portal(scope) {
            return self.may_within(scope, asked);
        }
        let tenant = asked.or(self.tenant.as_deref());
        self.reaches(tenant).map(|()| tenant)
    }

    /// Whether an endpoint exists, as far as it can tell.
    pub(crate) fn sees(&self, endpoint: &EndpointConfig) -> bool {
        self.portal.is_none() || endpoint.is_customer_facing()
    }

    /// For what can span tenants: the tenant that was asked for, or else the one that it is bound to.
    pub(crate) fn may_within<'a>(&'a self, scope: Scope, asked: Option<&'a str>) -> Result<Option<&'a str>> {
        let tenant = asked.or(self.tenant.as_deref());
        self.may(scope, tenant).map(|()| tenant)
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.scopes.is_none()
    }

    pub(crate) fn must_be_admin(&self, to: impl std::fmt::Display) -> Result<()> {
        self.is_admin().ok_or_else(|| Error::forbidden(format_args!("only an admin key may {to}")))
    }

    /// Refuses all but an admin if there is a field that reaches into the operator's own network or secrets.
    pub(crate) fn may_handle(&self, privileged_field: Option<&str>) -> Result<()> {
        let check = |field| self.must_be_admin("set this, or edit what has it").map_err(|error| error.at(field));
        privileged_field.map_or(Ok(()), check)
    }
}
