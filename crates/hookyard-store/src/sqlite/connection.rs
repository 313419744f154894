//! Opening connections: every pragma, and the migrations.

use std::{path::Path, time::Duration};

use hookyard_model::Timestamp;
use rusqlite::{Connection, config::DbConfig, functions::FunctionFlags};

use crate::{Result, pending_migrations};

/// The format version is the number of these that have run.
pub(super) const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

/// The size that the write-ahead log is cut back to.
pub(super) const WAL_CAP_BYTES: u64 = 64 << 20;

pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

fn open(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(48);
    // Otherwise a statement over a partial index is planned again whenever a parameter changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.create_scalar_function("now_ms", 0, FunctionFlags::SQLITE_UTF8, |_| Ok(Timestamp::now().millis()))?;
    connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(connection)
}

pub(super) fn reader(path: &Path) -> Result<Connection> {
    let connection = open(path)?;
    connection.execute_batch("PRAGMA query_only = ON")?;
    Ok(connection)
}

/// FULL syncs the log at each commit, and macOS needs fullfsync for that to reach the disk.
pub(super) fn durable(path: &Path) -> Result<Connection> {
    let connection = open(path)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

pub(super) fn writer(path: &Path) -> Result<Connection> {
    let mut connection = durable(path)?;
    let found: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = pending_migrations(MIGRATIONS, found)?;
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {WAL_CAP_BYTES};
         PRAGMA cache_size = -8000;"
    ))?;

    let transaction = connection.transaction()?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    // Whoever held these leases held the lock that is now ours, and is gone. A consumer may still be at work.
    transaction.execute_batch(
        "UPDATE queue SET due_at = 0
         WHERE status = 'delivering' AND NOT EXISTS (SELECT 1 FROM endpoints WHERE id = queue.endpoint AND pull);
         DELETE FROM chores",
    )?;
    transaction.commit()?;
    Ok(connection)
}
