//! The outbox relay: it publishes the rows that an application commits to its table `hookyard_outbox`.
//!
//! A *round* reads the oldest waiting rows, publishes them, and only then deletes them. Each row carries a
//! random dedupe key, so a round that is cut off anywhere and run again makes no second message. The relay
//! keeps no cursor, so a row that commits late is not skipped. A row that the engine refuses is *set aside*
//! in the table with the reason, and blocks nothing.
//!
//! ```no_run
//! # async fn run(engine: hookyard_engine::Engine) -> hookyard_engine::Result<()> {
//! let outbox = hookyard_relay::Outbox::new("postgres://shop@localhost/shop")?;
//! outbox.create_table().await?;
//! outbox.relay(&engine);
//! # Ok(()) }
//! ```
//!
//! The features `postgres`, `mysql` and `sqlite` are the databases, and `aws-lc` or `ring` is the cryptography
//! under TLS. All but `ring` are on by default.

#![warn(missing_docs)]

mod connection;
mod round;
mod row;
mod status;
mod table;
#[cfg(test)]
mod tests;

use std::{fmt, sync::Arc, time::Duration};

use hookyard_app::Dialect;
use hookyard_engine::{Caller, Engine, Error, ErrorKind, Result};
use tokio::sync::Mutex;

pub use self::status::{SetAsideRow, Status};
use self::{connection::Options, table::Table};

/// An application's outbox table. It connects only when it is used.
#[derive(Clone)]
pub struct Outbox {
    dialect: Dialect,
    options: Arc<Options>,
}

impl Outbox {
    /// Takes `postgres://…`, `mysql://…`, `mariadb://…` or `sqlite:PATH`.
    pub fn new(url: &str) -> Result<Self> {
        let unusable = |why| Error::new(ErrorKind::Invalid, format_args!("the outbox URL cannot be used: {why}"));
        let dialect =
            Dialect::of_url(url).ok_or_else(|| unusable("expected postgres://…, mysql://… or sqlite:PATH".into()))?;
        Ok(Self { dialect, options: Options::parse(dialect, url).map_err(unusable)?.into() })
    }

    async fn open(&self) -> Result<Table> {
        Ok(Table { dialect: self.dialect, connection: self.options.connect(false).await? })
    }

    /// Creates the table, unless it is there.
    pub async fn create_table(&self) -> Result<()> {
        self.options.connect(true).await?.run(hookyard_app::outbox::create_table(self.dialect).into()).await.map(drop)
    }

    /// Relays in the background until the engine stops. Any number of nodes may relay one table.
    pub fn relay(&self, engine: &Engine) {
        let (caller, largest) = (engine.caller("outbox"), engine.limits().payload_bytes);
        let relay = Arc::new(Relay { outbox: self.clone(), caller, largest, kept: Mutex::new(None) });
        engine.repeat("outbox", move || relay.clone().round());
    }

    /// How far the relay is behind, and what it has set aside.
    pub async fn status(&self) -> Result<Status> {
        self.open().await?.status().await
    }

    /// Puts every row that was set aside back in line, and returns how many there were.
    pub async fn retry(&self) -> Result<u64> {
        let mut table = self.open().await?;
        table.connection.run("UPDATE hookyard_outbox SET error = NULL WHERE error IS NOT NULL".into()).await
    }
}

impl fmt::Debug for Outbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outbox").field(&self.dialect).finish()
    }
}

struct Relay {
    outbox: Outbox,
    caller: Caller,
    /// The engine's limit on a payload's bytes.
    largest: usize,
    /// A connection is kept only after a whole round, and so never inside a transaction.
    kept: Mutex<Option<Table>>,
}

impl Relay {
    /// Returns how long to rest.
    async fn round(self: Arc<Self>) -> Result<Duration> {
        let mut kept = self.kept.lock().await;
        let mut table = if let Some(table) = kept.take() { table } else { self.outbox.open().await? };
        let rest = round::run(&mut table, &self.caller, self.largest).await?;
        *kept = Some(table);
        Ok(rest)
    }
}
