//! One connection to any of the three databases.

use std::{io, time::Duration};

use hookyard_app::Dialect;
use hookyard_engine::{Error, ErrorKind, Result};
use sqlx::{AssertSqlSafe, ConnectOptions, Row};

const PATIENCE: Duration = Duration::from_secs(20);

/// Evaluates `$body` with `$inner` bound to whichever driver's value is there.
macro_rules! on_any {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            #[cfg(feature = "postgres")]
            Self::Postgres($inner) => $body,
            #[cfg(feature = "mysql")]
            Self::Mysql($inner) => $body,
            #[cfg(feature = "sqlite")]
            Self::Sqlite($inner) => $body,
        }
    };
}

#[allow(clippy::large_enum_variant, reason = "there is one, behind an `Arc`")]
pub(crate) enum Options {
    #[cfg(feature = "postgres")]
    Postgres(sqlx::postgres::PgConnectOptions),
    #[cfg(feature = "mysql")]
    Mysql(sqlx::mysql::MySqlConnectOptions),
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::sqlite::SqliteConnectOptions),
}

pub(crate) enum Connection {
    #[cfg(feature = "postgres")]
    Postgres(sqlx::PgConnection),
    #[cfg(feature = "mysql")]
    Mysql(sqlx::MySqlConnection),
    #[cfg(feature = "sqlite")]
    Sqlite(sqlx::SqliteConnection),
}

/// A row of a query's result: `N` whole numbers, and then the other columns as bytes.
pub(crate) type Values<const N: usize> = ([i64; N], Vec<Option<Vec<u8>>>);

impl Options {
    pub(crate) fn parse(dialect: Dialect, url: &str) -> Result<Self, String> {
        let parsed = match dialect {
            #[cfg(feature = "postgres")]
            Dialect::Postgres => url.parse().map(ConnectOptions::disable_statement_logging).map(Self::Postgres),
            #[cfg(feature = "mysql")]
            Dialect::Mysql => url.parse().map(ConnectOptions::disable_statement_logging).map(Self::Mysql),
            #[cfg(feature = "sqlite")]
            Dialect::Sqlite => url.parse().map(ConnectOptions::disable_statement_logging).map(Self::Sqlite),
            #[allow(unreachable_patterns)]
            _ => return Err("this program was built without that database".into()),
        };
        parsed.map_err(|why| why.to_string())
    }

    /// With `create`, a SQLite file is made if there is none.
    pub(crate) async fn connect(&self, #[allow(unused_variables)] create: bool) -> Result<Connection> {
        match self {
            #[cfg(feature = "postgres")]
            Self::Postgres(options) => in_time(options.connect()).await.map(Connection::Postgres),
            #[cfg(feature = "mysql")]
            Self::Mysql(options) => {
                let mut connection = Connection::Mysql(in_time(options.connect()).await?);
                // On a server that has it off, the first read would fix what all later ones see.
                connection.run("SET SESSION autocommit = 1".into()).await.map(|_| connection)
            }
            #[cfg(feature = "sqlite")]
            Self::Sqlite(options) => {
                in_time(options.clone().create_if_missing(create).connect()).await.map(Connection::Sqlite)
            }
        }
    }
}

// The SQL is this crate's own, with only whole numbers and hex digits written into it. No statement is kept
// prepared, so a pooler in transaction mode can stand in between.
impl Connection {
    /// Runs statements, and returns how many rows they changed.
    pub(crate) async fn run(&mut self, sql: String) -> Result<u64> {
        on_any!(self, inner => Ok(in_time(sqlx::raw_sql(AssertSqlSafe(sql)).execute(inner)).await?.rows_affected()))
    }

    pub(crate) async fn query<const N: usize>(&mut self, sql: String) -> Result<Vec<Values<N>>> {
        on_any!(self, inner => {
            let rows = in_time(sqlx::query(AssertSqlSafe(sql)).persistent(false).fetch_all(inner)).await?;
            let read = rows.iter().map(|row| {
                let mut numbers = [0; N];
                for (column, number) in numbers.iter_mut().enumerate() {
                    *number = row.try_get_unchecked(column)?;
                }
                let bytes = (N..row.len()).map(|column| row.try_get_unchecked(column)).collect::<Result<_, _>>()?;
                Ok((numbers, bytes))
            });
            read.collect::<Result<_, _>>().map_err(unavailable)
        })
    }
}

async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let timed_out = |_| Err(io::Error::from(io::ErrorKind::TimedOut).into());
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(timed_out).map_err(unavailable)
}

fn unavailable(error: sqlx::Error) -> Error {
    let why = error.as_database_error().map_or_else(|| error.to_string(), |refusal| refusal.message().to_owned());
    let mend = if why.contains("hookyard_outbox") { "; `hookyard outbox init URL` creates the table" } else { "" };
    Error::new(ErrorKind::Unavailable, format_args!("the outbox database cannot be used: {why}{mend}"))
}
