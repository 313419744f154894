//! The relay's SQL, in each dialect.

use hookyard_app::Dialect::{self, Mysql, Postgres, Sqlite};
use hookyard_engine::Result;

use crate::{connection::Connection, row::Row};

pub(crate) const WAITING: &str = "FROM hookyard_outbox WHERE error IS NULL";

/// As much of a reason as MySQL's column holds.
const ERROR_CHARS: usize = 500;

pub(crate) struct Table {
    pub(crate) dialect: Dialect,
    pub(crate) connection: Connection,
}

impl Table {
    /// Columns as bytes, because SQLite lets any into a text column.
    pub(crate) fn as_bytes<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> String {
        let cast = |column| match self.dialect {
            Postgres => format!("convert_to({column}::text, 'UTF8')"),
            Mysql => format!("CAST(CONVERT({column} USING utf8mb4) AS BINARY)"),
            Sqlite => format!("CAST({column} AS BLOB)"),
        };
        columns.into_iter().map(cast).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn as_number(&self, expression: &str) -> String {
        format!("CAST({expression} AS {})", if self.dialect == Mysql { "SIGNED" } else { "bigint" })
    }

    /// Makes this the one relay until [`Self::end_turn`], so that rows are published in their order and only
    /// once. It locks no row, and a relay that freezes loses its turn after 30 seconds.
    pub(crate) async fn take_turn(&mut self) -> Result<bool> {
        let (prepare, lock) = match self.dialect {
            Postgres => (
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'",
                "pg_try_advisory_xact_lock(x'686f6f6b'::int, 'hookyard_outbox'::regclass::oid::int)::int",
            ),
            // Under MySQL's default isolation, a delete would lock the gaps that the application inserts into.
            Mysql => (
                "SET SESSION wait_timeout = 30; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
                "get_lock(concat('hookyard_outbox.', md5(database())), 0)",
            ),
            Sqlite => return Ok(true),
        };
        self.connection.run(prepare.into()).await?;
        let taken = self.connection.query(format!("SELECT {}", self.as_number(lock))).await?;
        Ok(taken.first().is_some_and(|([taken], _)| *taken == 1))
    }

    pub(crate) async fn end_turn(&mut self) -> Result<()> {
        let sql = match self.dialect {
            Postgres => "COMMIT",
            Mysql => "DO release_lock(concat('hookyard_outbox.', md5(database())))",
            Sqlite => return Ok(()),
        };
        self.connection.run(sql.into()).await.map(drop)
    }

    /// The id and payload size of the oldest waiting rows.
    pub(crate) async fn peek(&mut self, count: usize) -> Result<Vec<[i64; 2]>> {
        let size = self.as_number("octet_length(payload)");
        let rows = self.connection.query(format!("SELECT id, {size} {WAITING} ORDER BY id LIMIT {count}")).await?;
        Ok(rows.into_iter().map(|(numbers, _)| numbers).collect())
    }

    /// Reads rows, but no payload that is larger than `largest`.
    pub(crate) async fn read(&mut self, ids: &[i64], largest: usize) -> Result<Vec<Row>> {
        let payload = format!("(CASE WHEN octet_length(payload) <= {largest} THEN payload END)");
        let columns = self.as_bytes(Row::columns().map(|column| if column == "payload" { &payload } else { column }));
        let size = self.as_number("octet_length(payload)");
        let sql = format!("SELECT id, {size}, {columns} {WAITING} AND id IN ({}) ORDER BY id", list(ids.iter()));
        Ok(self.connection.query(sql).await?.into_iter().map(Row::new).collect())
    }

    pub(crate) async fn delete(&mut self, rows: &[&Row]) -> Result<()> {
        self.change("DELETE FROM hookyard_outbox", rows).await
    }

    pub(crate) async fn set_aside(&mut self, rows: &[&Row], reason: &str) -> Result<()> {
        let digits =
            hex::encode(reason.chars().filter(|each| !each.is_control()).take(ERROR_CHARS).collect::<String>());
        let text = match self.dialect {
            Postgres => format!("convert_from(decode('{digits}', 'hex'), 'UTF8')"),
            Mysql => format!("CONVERT(x'{digits}' USING utf8mb4)"),
            Sqlite => format!("CAST(x'{digits}' AS TEXT)"),
        };
        self.change(&format!("UPDATE hookyard_outbox SET error = {text}"), rows).await
    }

    async fn change(&mut self, statement: &str, rows: &[&Row]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut sql = format!("{statement} WHERE id IN ({})", list(rows.iter().map(|row| row.id)));
        // With no turns, another relay may have deleted a row, and its number may be a new row's by now.
        if self.dialect == Sqlite {
            let keys = rows.iter().map(|row| format!("x'{}'", hex::encode(row.dedupe_key())));
            sql += &format!(" AND coalesce(CAST(dedupe_key AS BLOB), x'') IN ({})", list(keys));
        }
        self.connection.run(sql).await.map(drop)
    }
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}
