//! The data folder: the database, the two keys, and the address of the server that owns it.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hookyard_signature::Secret;

use crate::settings::read_key;

pub(crate) const ADMIN_KEY: &str = "admin.key";
/// Holds the admin key that is to be, while it is rotated.
pub(crate) const NEXT_ADMIN_KEY: &str = "admin.key.next";
pub(crate) const MASTER_KEY: &str = "master.key";
/// There only while a rotation is unfinished.
pub(crate) const PREVIOUS_MASTER_KEY: &str = "master.key.previous";
const URL: &str = "url";
const MOVED: &str = "moved";

#[derive(Clone)]
pub(crate) struct DataDir(pub(crate) PathBuf);

impl DataDir {
    /// Makes the folder if need be, for this user alone.
    pub(crate) fn create(path: &Path) -> Result<Self> {
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            // An empty folder was made for us. A mounted one may refuse, and its files are private anyway.
            if fs::read_dir(path)?.next().is_none() {
                let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
                let _ = File::open(path.join("..")).and_then(|parent| parent.sync_all());
            }
            io::Result::Ok(Self(path.to_owned()))
        };
        create().with_context(|| format!("cannot make the data folder {}", path.display()))
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.file("hookyard.db")
    }

    pub(crate) fn key(&self, name: &str) -> Result<Option<Secret>> {
        let path = self.file(name);
        let exists = path.try_exists().with_context(|| format!("cannot read {}", path.display()))?;
        exists.then(|| read_key(&path)).transpose()
    }

    pub(crate) fn key_or_new(&self, name: &str) -> Result<Secret> {
        self.key(name)?.map_or_else(|| self.new_key(name), Ok)
    }

    pub(crate) fn new_key(&self, name: &str) -> Result<Secret> {
        let key = Secret::new(&hex::encode(rand::random::<[u8; 32]>()));
        self.write(name, key.expose()).map(|()| key)
    }

    pub(crate) fn promote_admin_key(&self) -> Result<()> {
        let path = self.file(ADMIN_KEY);
        let renamed = fs::rename(self.file(NEXT_ADMIN_KEY), &path).and_then(|()| self.sync());
        renamed.with_context(|| format!("cannot replace {}", path.display()))
    }

    pub(crate) fn url(&self) -> Option<String> {
        fs::read_to_string(self.file(URL)).ok().map(|url| url.trim().to_owned())
    }

    pub(crate) fn set_url(&self, url: &str) -> Result<()> {
        self.write(URL, url)
    }

    pub(crate) fn mark_moved(&self) -> Result<()> {
        self.write(MOVED, "This installation was moved to PostgreSQL.")
    }

    /// Refuses a folder that has no installation, or one that was moved away.
    pub(crate) fn check_in_use(&self) -> Result<()> {
        ensure!(self.database().exists(), "there is no installation in {}; give --data-dir", self.0.display());
        self.check_not_moved()
    }

    /// A server on the old data would send its unfinished deliveries a second time.
    pub(crate) fn check_not_moved(&self) -> Result<()> {
        let mark = self.file(MOVED);
        ensure!(
            !mark.exists(),
            "this installation was moved to PostgreSQL; set HOOKYARD_DATABASE_URL, \
             or delete {} to go back to SQLite as it was",
            mark.display()
        );
        Ok(())
    }

    /// Makes a new or renamed file outlast a power cut.
    pub(crate) fn sync(&self) -> io::Result<()> {
        File::open(&self.0)?.sync_all()
    }

    /// Writes whole or not at all, and syncs: data must never be on disk before the key that seals it.
    pub(crate) fn write(&self, name: &str, line: &str) -> Result<()> {
        let path = self.file(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            self.sync()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
