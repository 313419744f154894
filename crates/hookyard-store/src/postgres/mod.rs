//! PostgreSQL, shared by any number of nodes.
//!
//! Everything lives in the schema `hookyard`. Statements are unnamed, and locks and settings last for one
//! transaction, so a pooler in transaction mode can stand in between.

mod batch;
mod connection;
mod floors;
#[cfg(feature = "sqlite")]
mod import;
mod migrate;
mod notify;
mod pool;
mod records;
#[cfg(test)]
mod tests;
mod values;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use hookyard_model::{EndpointId, TenantId};
use tokio_postgres::Client;

#[cfg(feature = "sqlite")]
pub use self::import::{Progress, move_to_postgres};
pub use self::migrate::migrate_postgres;
use self::{batch::Batches, connection::Connector, pool::Pool, values::Param};
use crate::{
    Batch, Committed, Error, Lane, Result,
    backend::{Backend, Lock},
    sql::{Row, Statement, sql},
};

/// The functions rely on each statement seeing what committed before it, whatever the server's default.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// Shared SQL reads few rows by their indexes. With statistics that lag behind a busy table, the planner would sort
/// whole ranges, start workers, and spend a quarter of a second compiling. `LOCAL`, because a pooler shares sessions.
const PLAIN_PLANS: &str =
    "SET LOCAL jit = off; SET LOCAL enable_bitmapscan = off; SET LOCAL max_parallel_workers_per_gather = 0";

/// Autovacuum comes by once a minute, when a busy queue has half a million dead rows for lists to wade through. Only
/// the table's owner may vacuum it sooner.
const QUEUE_NEEDS_VACUUM: &str = "SELECT 1::bigint FROM pg_class WHERE oid = 'hookyard.queue'::regclass
    AND pg_stat_get_dead_tuples(oid) > 10000 AND pg_has_role(relowner, 'USAGE')";

pub(crate) struct Postgres {
    connector: Connector,
    /// For everything but batches, which have connections of their own and so never wait behind a list.
    pool: Pool,
    batches: Batches,
    aside: Batches,
}

impl Postgres {
    pub(crate) async fn open(url: &str, connections: usize) -> Result<Self> {
        let connector = Connector::parse(url)?;
        let client = connector.connect().await?;
        migrate::bring_up_to_date(&client).await?;
        let (batches, aside) = (Batches::new(&connector, &client).await?, Batches::new(&connector, &client).await?);
        Ok(Self { pool: connector.pool(connections)?, batches, aside, connector })
    }
}

/// Tenants share 64 locks, and so do endpoints, so that no batch can fill the server's lock table.
fn lock_number(id: i64) -> i64 {
    id % 64
}

async fn call(client: &Client, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
    client.query_typed(sql, params).await?.iter().map(values::read_row).collect()
}

async fn execute(client: &Client, statement: &Statement) -> std::result::Result<u64, tokio_postgres::Error> {
    client.execute_typed(&statement.sql, &values::typed(&statement.params)).await
}

#[async_trait]
impl Backend for Postgres {
    async fn commit(&self, batch: Arc<Batch>) -> Result<Committed> {
        self.batches.commit(&batch).await
    }

    async fn commit_aside(&self, batch: Arc<Batch>) -> Result<Committed> {
        self.aside.commit(&batch).await
    }

    async fn query(&self, statement: Statement) -> Result<Vec<Row>> {
        let session = self.pool.session().await?;
        let (begin, params) = (format!("{BEGIN}; {PLAIN_PLANS}"), values::typed(&statement.params));
        let simple = async |sql| Ok(session.batch_execute(sql).await?);
        // The three leave together, in this order.
        let pipeline = async {
            tokio::try_join!(biased; simple(&begin), call(&session, &statement.sql, &params), simple("COMMIT"))
        };
        session.run(pipeline).await.map(|((), rows, ())| rows)
    }

    async fn write(&self, lock: Lock, statements: Vec<Statement>) -> Result<Option<Vec<u64>>> {
        let lock = match lock {
            Lock::None => String::new(),
            Lock::Removal => ", pg_advisory_xact_lock(hookyard.removal_lock())".into(),
            Lock::Tenant(TenantId(id)) => format!(
                ", pg_advisory_xact_lock_shared(hookyard.removal_lock()), pg_advisory_xact_lock(hookyard.tenant_lock({}))",
                lock_number(id)
            ),
        };
        let session = self.pool.session().await?;
        let transaction = async {
            session.batch_execute(&format!("{BEGIN}; {PLAIN_PLANS}; SELECT hookyard.begin_write(){lock}")).await?;
            let mut changed = Vec::new();
            for statement in &statements {
                let rows = execute(&session, statement).await?;
                if rows < statement.must_change {
                    return Ok(session.batch_execute("ROLLBACK").await.map(|()| None)?);
                }
                changed.push(rows);
            }
            Ok(session.batch_execute("COMMIT").await.map(|()| Some(changed))?)
        };
        session.run(transaction).await
    }

    async fn vacuum_queue(&self) -> Result<()> {
        if self.query(sql!(QUEUE_NEEDS_VACUUM)).await?.is_empty() {
            return Ok(());
        }
        let session = self.pool.session().await?;
        session.run(async { Ok(session.batch_execute("VACUUM (SKIP_LOCKED, PARALLEL 0) hookyard.queue").await?) }).await
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn poll_interval(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn surveyed(&self, first_due: &[(EndpointId, i64)]) {
        self.batches.floors.lower(first_due);
    }

    async fn announce(&self, lanes: &[Lane]) -> Result<()> {
        self.query(notify::announcement(lanes)).await.map(drop)
    }

    async fn listen(&self, wake: &(dyn Fn(Vec<Lane>) + Sync)) -> Result<()> {
        notify::listen(&self.connector, wake).await
    }

    async fn close(&self) {
        self.pool.close();
        self.batches.pool.close();
        self.aside.pool.close();
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's message, without its detail, which quotes rows.
        let Some(refusal) = error.as_db_error() else {
            let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
            return Self::Unavailable(format!("{error}{}", cause.unwrap_or_default()));
        };
        let message = refusal.message().to_owned();
        // The classes for bad values, broken constraints and oversized rows.
        if matches!(&refusal.code().code()[..2], "22" | "23" | "54") {
            Self::Data(message)
        } else {
            Self::Unavailable(message)
        }
    }
}
