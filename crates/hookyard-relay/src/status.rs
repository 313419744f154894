use hookyard_app::Dialect;
use hookyard_engine::Result;
use serde::{Deserialize, Serialize};

use crate::{
    connection::Values,
    table::{Table, WAITING},
};

/// Counting stops here, so that asking stays cheap however large the backlog.
const MOST_COUNTED: usize = 100_000;
const MOST_LISTED: usize = 100;

/// The state of an outbox table.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = OutboxStatus))]
pub struct Status {
    /// Rows that are still to be published, counted up to 100,000.
    pub waiting: i64,
    /// The age of the first of them, or 0.
    pub lag_seconds: f64,
    /// Rows that could not be published, counted up to 100,000.
    pub set_aside: i64,
    /// The newest 100 of those.
    pub latest_set_aside: Vec<SetAsideRow>,
}

/// A row that stays in the table, because it could not be published.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SetAsideRow {
    /// The row's number.
    pub id: i64,
    /// The tenant that it names.
    pub tenant: String,
    /// The type that it names.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The field at fault, and the mend.
    pub error: String,
}

impl Table {
    pub(crate) async fn status(&mut self) -> Result<Status> {
        const SET_ASIDE: &str = "FROM hookyard_outbox WHERE error IS NOT NULL";
        let count = |rows| format!("(SELECT count(*) FROM (SELECT id {rows} LIMIT {MOST_COUNTED}) AS counted)");
        let counts = self.connection.query(format!("SELECT {}, {}", count(WAITING), count(SET_ASIDE))).await?;
        let [waiting, set_aside] = counts.first().map_or([0; 2], |(counts, _)| *counts);

        let millis = self.as_number(match self.dialect {
            Dialect::Postgres => "extract(epoch FROM clock_timestamp() - created_at) * 1000",
            Dialect::Mysql => "timestampdiff(MICROSECOND, created_at, utc_timestamp(3)) / 1000",
            Dialect::Sqlite => "(julianday('now') - julianday(created_at)) * 86400000",
        });
        let first = self.connection.query(format!("SELECT {millis} {WAITING} ORDER BY id LIMIT 1")).await?;
        let lag_seconds = first.first().map_or(0.0, |([millis], _)| (*millis).max(0) as f64 / 1000.0);

        let columns = self.as_bytes(["substr(tenant, 1, 300)", "substr(type, 1, 300)", "error"]);
        let latest = format!("SELECT id, {columns} {SET_ASIDE} ORDER BY 1 DESC LIMIT {MOST_LISTED}");
        let rows = self.connection.query(latest).await?;
        let describe = |([id], values): Values<1>| {
            let text =
                |column: usize| String::from_utf8_lossy(values[column].as_deref().unwrap_or_default()).into_owned();
            SetAsideRow { id, tenant: text(0), event_type: text(1), error: text(2) }
        };
        Ok(Status { waiting, lag_seconds, set_aside, latest_set_aside: rows.into_iter().map(describe).collect() })
    }
}
