//! Opens the store and finds the two keys.

use anyhow::{Context, Result, bail};
use hookyard_engine::Role;
use hookyard_signature::Secret;
use hookyard_store::Store;

use crate::{
    Usage,
    data_dir::{ADMIN_KEY, DataDir, MASTER_KEY, PREVIOUS_MASTER_KEY},
    settings::ServerSettings,
};

pub(crate) struct Installation {
    pub(crate) store: Store,
    pub(crate) admin_key: Secret,
    pub(crate) master_key: Secret,
    pub(crate) previous_master_key: Option<Secret>,
    /// A node on PostgreSQL keeps nothing on its disk.
    pub(crate) folder: Option<DataDir>,
}

impl Installation {
    pub(crate) async fn open(settings: &ServerSettings) -> Result<Self> {
        let admin_key = settings.database.common.admin_key()?;
        let master_key = settings.database.master_key()?;
        let Some(url) = settings.database.database_url()? else {
            return Self::in_folder(settings, admin_key, master_key).await;
        };
        let (Some(admin_key), Some(master_key)) = (admin_key, master_key) else {
            bail!(Usage(
                "on PostgreSQL, set HOOKYARD_ADMIN_KEY and HOOKYARD_MASTER_KEY, the same on every node".into()
            ));
        };
        let previous_master_key = settings.database.previous_master_key()?;
        let store = Store::postgres(url.expose(), settings.pool_size()).await?;
        Ok(Self { store, admin_key, master_key, previous_master_key, folder: None })
    }

    /// On SQLite, with keys that are made at the first start unless they are given.
    async fn in_folder(
        settings: &ServerSettings,
        admin_key: Option<Secret>,
        master_key: Option<Secret>,
    ) -> Result<Self> {
        let cluster_only = [
            ("role", settings.role != Role::All),
            ("database_connections", settings.database_connections.is_some()),
            ("database_notify", settings.database_notify.is_some()),
        ];
        if let Some((name, _)) = cluster_only.iter().find(|(_, is_set)| *is_set) {
            bail!(Usage(format!("`{name}` is for a cluster; set HOOKYARD_DATABASE_URL too, or leave it out")));
        }
        let folder = DataDir::create(&settings.database.common.data_dir)?;
        folder.check_not_moved()?;
        let store = Store::sqlite(&folder.database()).with_context(|| format!("cannot open {}", folder.0.display()))?;
        let master_key = match master_key.map_or_else(|| folder.key(MASTER_KEY), |given| Ok(Some(given)))? {
            Some(key) => key,
            None if store.key_checks().await?.is_empty() => folder.new_key(MASTER_KEY)?,
            None => bail!(
                "the data is sealed with a master key, and none is given; set HOOKYARD_MASTER_KEY or restore {}",
                folder.file(MASTER_KEY).display()
            ),
        };
        let admin_key = match admin_key {
            Some(given) => given,
            None => folder.key_or_new(ADMIN_KEY)?,
        };
        let previous_master_key = settings.database.previous_master_key()?.or(folder.key(PREVIOUS_MASTER_KEY)?);
        Ok(Self { store, admin_key, master_key, previous_master_key, folder: Some(folder) })
    }
}
