//! Backup and restore of a SQLite installation. Both work on the files, and not through a server.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use hookyard_engine::MasterKeys;
use hookyard_store::{Store, copy_sqlite};

use crate::{
    Usage,
    data_dir::{DataDir, MASTER_KEY},
    output::{progress, say},
    settings::DatabaseSettings,
};

#[derive(Args)]
pub(crate) struct Backup {
    /// The file to make
    file: PathBuf,
    #[command(flatten)]
    settings: DatabaseSettings,
}

impl Backup {
    pub(crate) fn run(self, settings: DatabaseSettings) -> Result<()> {
        let folder = sqlite_folder(&settings, "pg_dump --schema=hookyard")?;
        let shown = self.file.display();
        folder.check_in_use()?;
        ensure!(!self.file.exists(), "{shown} exists; give the name of a new file");
        let parent = self.file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let write = || {
            let partial = tempfile::Builder::new().suffix(".partial").tempfile_in(parent)?;
            copy(&folder.database(), partial.path())?;
            let bytes = partial.persist_noclobber(&self.file)?.metadata()?.len();
            File::open(parent)?.sync_all()?;
            anyhow::Ok(bytes)
        };
        let bytes = write().with_context(|| format!("cannot back up to {shown}"))?;
        say(format_args!("Backed up {} to {shown}, and checked it.", ByteSize(bytes)));
        say("It opens only with today's master key, which is not in it. Keep a copy of that somewhere else.");
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Restore {
    /// A file that `hookyard backup` made
    file: PathBuf,
    #[command(flatten)]
    settings: DatabaseSettings,
}

impl Restore {
    pub(crate) async fn run(self, settings: DatabaseSettings) -> Result<()> {
        let folder = DataDir::create(&sqlite_folder(&settings, "pg_restore")?.0)?;
        let (database, shown) = (folder.database(), folder.0.display());
        // An old log would be applied to the restored file.
        let is_taken = database.exists() || database.with_extension("db-wal").exists();
        ensure!(!is_taken, "{shown} holds an installation; move it aside, or give another --data-dir");
        let given = settings.master_key()?;
        let needed =
            || Usage(format!("give the backup's master key with --master-key-file, or put it in {shown}/{MASTER_KEY}"));
        let master_key = given.clone().or(folder.key(MASTER_KEY)?).ok_or_else(needed)?;
        let keys = MasterKeys::new(&master_key, settings.previous_master_key()?.as_ref())?;

        let scratch = tempfile::tempdir_in(&folder.0)?;
        let partial = scratch.path().join("restored.db");
        copy(&self.file, &partial).with_context(|| format!("cannot restore {}", self.file.display()))?;
        let store = Store::sqlite(&partial)?;
        let opens = keys.check(&store).await;
        store.close().await;
        opens?;
        std::fs::rename(&partial, &database).and_then(|()| folder.sync())?;
        let how = if given.is_some() { " with the same master key" } else { "" };
        say(format_args!(
            "Restored to {shown}. Start the server{how}; it will send what was unfinished at the backup."
        ));
        Ok(())
    }
}

fn sqlite_folder(settings: &DatabaseSettings, tool: &str) -> Result<DataDir> {
    ensure!(settings.database_url()?.is_none(), Usage(format!("this is for SQLite; on PostgreSQL, use `{tool}`")));
    Ok(DataDir(settings.common.data_dir.clone()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let bar = progress::bar("{wide_bar} {percent}%");
    let copied = copy_sqlite(from, to, |pages, all| {
        bar.set_length(all);
        bar.set_position(pages);
    });
    bar.finish_and_clear();
    Ok(copied?)
}
