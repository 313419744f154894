//! One round: read, publish, and then delete or set aside.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use hookyard_engine::{Caller, Error, ErrorKind, Result, model::NewMessage};

use crate::{row::Row, table::Table};

const ROWS: usize = 1000;

/// The payload bytes of one round, unless its first row alone is larger.
const BYTES: i64 = 8 << 20;

const IDLE_REST: Duration = Duration::from_millis(50);

/// What became of rows.
#[derive(Default)]
struct Outcome<'a> {
    published: Vec<&'a Row>,
    /// By reason.
    refused: BTreeMap<String, Vec<&'a Row>>,
    /// Why some are left for the next round.
    unavailable: Option<Error>,
}

/// Returns how long to rest.
pub(crate) async fn run(table: &mut Table, caller: &Caller, largest: usize) -> Result<Duration> {
    // An idle relay makes one cheap read, and takes no turn.
    if table.peek(1).await?.is_empty() {
        return Ok(IDLE_REST);
    }
    let rows = if table.take_turn().await? { oldest(table, largest).await? } else { Vec::new() };
    let outcome = publish(caller, &rows, largest).await;
    table.delete(&outcome.published).await?;
    for (reason, rows) in &outcome.refused {
        tracing::warn!(rows = rows.len(), first = rows[0].id, reason, "set outbox rows aside");
        table.set_aside(rows, reason).await?;
    }
    table.end_turn().await?;
    match outcome.unavailable {
        Some(error) => Err(error),
        None if rows.is_empty() => Ok(IDLE_REST),
        None => Ok(Duration::ZERO),
    }
}

async fn oldest(table: &mut Table, largest: usize) -> Result<Vec<Row>> {
    let mut bytes = 0;
    let fits = |[_, size]: &[i64; 2]| {
        let before = bytes;
        bytes += size;
        before == 0 || bytes <= BYTES
    };
    let ids: Vec<_> = table.peek(ROWS).await?.into_iter().take_while(fits).map(|[id, _]| id).collect();
    if ids.is_empty() { Ok(Vec::new()) } else { table.read(&ids, largest).await }
}

/// Publishes the tenants' rows side by side, and each tenant's in order.
async fn publish<'a>(caller: &Caller, rows: &'a [Row], largest: usize) -> Outcome<'a> {
    let (mut outcome, mut by_tenant) = (Outcome::default(), BTreeMap::<_, Vec<_>>::new());
    for row in rows {
        match row.message(largest) {
            Ok((tenant, message)) => by_tenant.entry(tenant).or_default().push((row, message)),
            Err(why) => outcome.refused.entry(why.to_string()).or_default().push(row),
        }
    }
    for own in join_all(by_tenant.iter().map(|(tenant, messages)| publish_for(caller, tenant, messages))).await {
        outcome.published.extend(own.published);
        own.refused.into_iter().for_each(|(reason, rows)| outcome.refused.entry(reason).or_default().extend(rows));
        outcome.unavailable = outcome.unavailable.or(own.unavailable);
    }
    outcome
}

/// A batch is all or nothing, so one that is refused is halved until the rows at fault stand alone.
async fn publish_for<'a>(caller: &Caller, tenant: &str, messages: &[(&'a Row, NewMessage)]) -> Outcome<'a> {
    let (mut outcome, mut parts) = (Outcome::default(), vec![messages]);
    while let Some(part) = parts.pop() {
        let result = match part {
            [(_, alone)] => caller.publish(tenant, alone.clone()).await.map(drop),
            _ => {
                caller.publish_batch(tenant, part.iter().map(|(_, message)| message.clone()).collect()).await.map(drop)
            }
        };
        let rows = part.iter().map(|(row, _)| *row);
        match result {
            Ok(()) => outcome.published.extend(rows),
            Err(error) if error.kind == ErrorKind::Unavailable => {
                return Outcome { unavailable: Some(error), ..outcome };
            }
            // With no field at fault, it is the tenant that is missing.
            Err(error) if part.len() == 1 || (error.kind == ErrorKind::NotFound && error.field.is_none()) => {
                outcome.refused.entry(error.to_string()).or_default().extend(rows);
            }
            Err(_) => {
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first]);
            }
        }
    }
    outcome
}
