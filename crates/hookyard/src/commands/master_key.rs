//! Rotation of the master key. It works on the database, so that no key crosses the API.

use anyhow::{Context, Result, ensure};
use hookyard_engine::MasterKeys;
use hookyard_model::Timestamp;
use hookyard_signature::Secret;
use hookyard_store::Store;

use crate::{
    Usage,
    data_dir::{DataDir, MASTER_KEY, PREVIOUS_MASTER_KEY},
    output::say,
    settings::DatabaseSettings,
};

pub(crate) async fn rotate(settings: DatabaseSettings) -> Result<()> {
    let folder = DataDir(settings.common.data_dir.clone());
    let database_url = settings.database_url()?;
    let given = settings.master_key()?;
    let is_in_folder = given.is_none() && database_url.is_none();
    let given = given.zip(settings.previous_master_key()?);
    let mend = "set HOOKYARD_MASTER_KEY to the new key and HOOKYARD_PREVIOUS_MASTER_KEY to the old one";
    ensure!(is_in_folder || given.is_some(), Usage(mend.into()));

    let store = match database_url {
        Some(url) => Store::postgres(url.expose(), 1).await?,
        None => {
            folder.check_in_use()?;
            Store::sqlite(&folder.database()).context("stop the server first; this takes a moment")?
        }
    };
    let rotated = match given {
        Some((new, previous)) => with_given_keys(&store, &new, &previous).await,
        None => in_folder(&store, &folder).await,
    };
    store.close().await;
    rotated
}

async fn with_given_keys(store: &Store, new: &Secret, previous: &Secret) -> Result<()> {
    MasterKeys::new(new, Some(previous))?.rotate(store).await?;
    say("The data now needs only the new master key. Keep the old one for as long as the backups from before.");
    Ok(())
}

/// Each key is on disk before any data needs it, so this can be cut off anywhere and run again.
async fn in_folder(store: &Store, folder: &DataDir) -> Result<()> {
    let mut current = folder.key(MASTER_KEY)?.context("the data folder has no master key; set HOOKYARD_MASTER_KEY")?;
    let previous = folder.key(PREVIOUS_MASTER_KEY)?.unwrap_or_else(|| current.clone());
    MasterKeys::new(&current, Some(&previous))?.check(store).await?;
    if current == previous {
        folder.write(PREVIOUS_MASTER_KEY, previous.expose())?;
        current = folder.new_key(MASTER_KEY)?;
    }
    MasterKeys::new(&current, Some(&previous))?.rotate(store).await?;

    let retired = folder.file(&format!("master.key.retired-{}", Timestamp::now().millis()));
    std::fs::rename(folder.file(PREVIOUS_MASTER_KEY), &retired)?;
    say(format_args!("The new master key is {}. Keep a copy of it somewhere else.", folder.file(MASTER_KEY).display()));
    say(format_args!("The old one is {}. Only backups from before need it.", retired.display()));
    Ok(())
}
