//! Links into the portal and the console.

use std::time::Duration;

use hookyard_model::{IssuedPortalLink, NewPortalLink, Page, Paging, PassId, PortalLink, Scope};
use hookyard_store::NewPass;

use super::Caller;
use crate::{
    Error, Result,
    access::{PORTAL, SIGN_IN, hash, new_secret},
};

const SIGN_IN_LIFE: Duration = Duration::from_mins(10);

impl Caller {
    /// Makes a link by which a tenant's customer manages their own endpoints. Its token is never shown again.
    ///
    /// It needs `payloads` as well as `manage`, since the link can read them.
    pub async fn create_portal_link(&self, tenant: &str, request: NewPortalLink) -> Result<IssuedPortalLink> {
        let owner = self.catalogue(Scope::Manage, tenant).await?.tenant.id;
        self.actor.may(Scope::Payloads, Some(tenant))?;
        let (life, id, token) = (request.check()?, PassId::mint(), new_secret(PORTAL));
        let link = PortalLink { id, name: request.name, read_only: request.read_only, expires_at: id.time() + life };
        let pass = NewPass { id, hash: &hash(token.expose()), key_hash: None, portal: Some((owner, &link)), life };
        let entry =
            self.entry("portal_link.create", Some(tenant), id).with_detail(link.name.as_deref().unwrap_or_default());
        self.core.store.issue_pass(pass, None, Some(&entry)).await?;
        let url = format!("{}/portal/{tenant}/enter?token={}", self.core.config.public_url, token.expose());
        Ok(IssuedPortalLink { link, url, token })
    }

    /// Lists a tenant's portal links that still work, newest first.
    pub async fn portal_links(&self, tenant: &str, paging: Paging<PassId>) -> Result<Page<PortalLink>> {
        let owner = self.catalogue(Scope::Manage, tenant).await?.tenant.id;
        Ok(self.core.store.portal_links(owner, paging.checked()?).await?)
    }

    /// Ends one of a tenant's portal links, or with no id all of them, at once on every node.
    pub async fn revoke_portal_links(&self, tenant: &str, id: Option<PassId>) -> Result<()> {
        let owner = self.catalogue(Scope::Manage, tenant).await?.tenant.id;
        let entry = self.entry("portal_link.revoke", Some(tenant), id.map_or("all".into(), |id| id.to_string()));
        match (self.core.store.revoke_portal_links(owner, id, &entry).await?, id) {
            (false, Some(id)) => Err(Error::not_found("portal link", id)),
            _ => Ok(()),
        }
    }

    /// Refuses a key that cannot read, to which the console is of no use.
    pub(crate) fn check_can_read(&self) -> Result<()> {
        self.actor.may_within(Scope::Read, None).map(drop)
    }

    /// The path of a link that signs in to the console once, within ten minutes, as the key that this caller came by.
    pub async fn sign_in_path(&self) -> Result<String> {
        self.check_can_read()?;
        let key = self.bearer.ok_or_else(|| Error::forbidden("only a key can sign in to the console"))?;
        let (id, token) = (PassId::mint(), new_secret(SIGN_IN));
        let pass = NewPass { id, hash: &hash(token.expose()), key_hash: Some(&key), portal: None, life: SIGN_IN_LIFE };
        self.core.store.issue_pass(pass, None, None).await?;
        Ok(format!("/enter?token={}", token.expose()))
    }
}
