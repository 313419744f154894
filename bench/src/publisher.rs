//! One of the ways in which the driver hands messages over.

use std::{ops::Range, time::Duration};

use anyhow::Result;
use hookyard_engine::{
    Caller,
    model::{NewMessage, Payload},
};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection, SqliteConnection};

use crate::{connection::Connection, gateway::Gateway, load::Tenant, payload::Payloads, workload::Workload};

/// Inserting has no answer to wait for, so it holds back while a tenant's receiver is this far behind.
const MOST_OUTSTANDING: usize = 5000;
const MOST_OUTSTANDING_BYTES: usize = 16 << 20;

pub(crate) enum Publisher {
    Http(Connection),
    Library(Caller),
    PostgresOutbox(PgConnection),
    SqliteOutbox(SqliteConnection),
}

impl Publisher {
    pub(crate) async fn to_outbox(url: &str) -> Result<Self> {
        Ok(match url.starts_with("sqlite") {
            true => Self::SqliteOutbox(SqliteConnection::connect(url).await?),
            false => Self::PostgresOutbox(PgConnection::connect(url).await?),
        })
    }

    /// Returns whether the messages were acknowledged.
    pub(crate) async fn publish(
        &mut self,
        gateway: &Gateway,
        tenant: &Tenant,
        workload: &Workload,
        payloads: &Payloads,
        numbers: Range<usize>,
    ) -> Result<bool> {
        let payload = |number| {
            let mut bytes = Vec::with_capacity(workload.payload_bytes);
            payloads.write(number, &mut bytes);
            String::from_utf8(bytes).unwrap_or_default()
        };
        let insert = || {
            let rows: Vec<_> = numbers
                .clone()
                .map(|number| format!("('{}','order.paid','{}')", tenant.path, payload(number)))
                .collect();
            sqlx::raw_sql(AssertSqlSafe(format!(
                "INSERT INTO hookyard_outbox (tenant, type, payload) VALUES {}",
                rows.join(",")
            )))
        };
        match self {
            Self::Http(connection) => {
                let (request, body) = gateway.publication(&tenant.path, workload, payloads, numbers);
                return Ok(connection.send(request, body).await?.0.is_success());
            }
            Self::Library(caller) => {
                let message = NewMessage::new("order.paid", Payload::parse(&payload(numbers.start))?);
                return Ok(caller.publish(&tenant.path, message).await.is_ok());
            }
            Self::PostgresOutbox(connection) => _ = insert().execute(connection).await?,
            Self::SqliteOutbox(connection) => _ = insert().execute(connection).await?,
        }
        let most = MOST_OUTSTANDING.min(MOST_OUTSTANDING_BYTES / workload.payload_bytes);
        while tenant.receiver.ledger().outstanding(workload.endpoints) > most {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(true)
    }
}
