use std::cmp::Reverse;

use hookyard_model::{AdminRotation, Invalid, IssuedKey, Key, KeyId, NewKey, Page, Paging};
use hookyard_signature::Secret;

use super::Caller;
use crate::{
    Error, Result,
    access::{hash, new_secret},
    builder::check_key_length,
};

const PREFIX: &str = "hky_";

impl Caller {
    /// Lists the stored API keys, revoked ones too, newest first. All calls on keys are for an admin.
    pub async fn keys(&self, paging: Paging<KeyId>) -> Result<Page<Key>> {
        self.actor.must_be_admin("manage keys")?;
        let (paging, mut keys) = (paging.checked()?, self.core.keyring.all().await?);
        keys.retain(|key| paging.cursor.is_none_or(|cursor| key.id < cursor));
        keys.sort_by_key(|key| Reverse(key.id));
        Ok(Page::cut(keys, paging.limit, |key| key.id))
    }

    /// A key, without its secret.
    pub async fn key(&self, id: KeyId) -> Result<Key> {
        self.actor.must_be_admin("manage keys")?;
        self.core.keyring.all().await?.into_iter().find(|key| key.id == id).ok_or_else(|| Error::not_found("key", id))
    }

    /// Makes a key. Its secret is never shown again.
    pub async fn create_key(&self, request: NewKey) -> Result<IssuedKey> {
        self.actor.must_be_admin("manage keys")?;
        let (key, secret) = (request.into_key()?, new_secret(PREFIX));
        let tenant = self.core.catalogues.id_of(key.tenant.as_deref()).await.map_err(|error| error.at("tenant"))?;
        let scopes: Vec<_> = key.scopes.iter().map(ToString::to_string).collect();
        let entry = self.entry("key.create", key.tenant.as_deref(), key.id);
        let entry = entry.with_detail(format_args!("{}: {}", key.name, scopes.join(", ")));
        if !self.core.store.create_key(&key, &hash(secret.expose()), tenant, &entry).await? {
            return Err(Error::not_found("tenant", key.tenant.unwrap_or_default()).at("tenant"));
        }
        self.core.keyring.refresh().await.map(|()| IssuedKey { key, secret })
    }

    /// Ends a key: at once on this node, and within a second on the others.
    ///
    /// Fails with `Conflict` for the current admin key, which can only be rotated.
    pub async fn revoke_key(&self, id: KeyId) -> Result<()> {
        let key = self.key(id).await?;
        if key.admin && key.revoked_at.is_none() {
            return Err(Error::conflict("this is the admin key; rotate it instead"));
        }
        let entry = self.entry("key.revoke", key.tenant.as_deref(), id).with_detail(key.name);
        self.core.store.revoke_key(id, &entry).await?;
        self.core.keyring.refresh().await
    }

    /// Replaces the admin key on every node, with no restart. The old one stays refused even where it is configured.
    pub async fn rotate_admin_key(&self, rotation: AdminRotation) -> Result<IssuedKey> {
        self.actor.must_be_admin("manage keys")?;
        let configured = self.core.keyring.configured.ok_or_else(|| Error::conflict("this node has no admin key"))?;
        let overlap = rotation.overlap()?;
        let key = Key::admin();
        let secret = rotation.secret.map_or_else(|| new_secret(PREFIX), |given| Secret::new(given.expose().trim()));
        check_key_length("secret", &secret)?;
        let entry = self.entry("key.rotate", None, key.id).with_detail("the admin key");
        if !self.core.store.rotate_admin_key(&configured, (&key, &hash(secret.expose())), overlap, &entry).await? {
            return Err(Invalid::new("secret", "has been a key before; give a new one").into());
        }
        self.core.keyring.refresh().await.map(|()| IssuedKey { key, secret })
    }
}
