//! Those who hand messages over: applications and providers.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, UNIX_EPOCH},
};

use rand::prelude::*;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tokio::time::{interval, sleep};

use super::{
    STUCK, TENANTS,
    client::{Answer, Client, RETRY_AFTER},
    is_swept, message, path_of,
};
use crate::history::{Endpoint, Fate, Number, Offer, Tenant};

/// After this a sender tries again, while its first request may still be at a frozen node.
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Single,
    Batch,
    Provider,
    Outbox,
}

impl Way {
    pub(super) const ALL: [Self; 4] = [Self::Single, Self::Batch, Self::Provider, Self::Outbox];

    pub(super) fn senders(self) -> u32 {
        if matches!(self, Self::Single | Self::Provider) { 12 } else { 2 }
    }

    fn messages_at_once(self) -> usize {
        if matches!(self, Self::Single | Self::Provider) { 1 } else { 10 }
    }
}

/// Each tenant counts its own keys, so that all of them use the same ones.
pub(super) type Keys = [AtomicUsize; STUCK + 1];

/// The messages of one request or transaction.
struct Parcel {
    tenant: Tenant,
    numbers: Range<Number>,
    event_type: &'static str,
    /// Without one it cannot be sent again.
    key: Option<usize>,
    is_void: bool,
}

pub(super) async fn send(mut client: Client, way: Way, keys: Arc<Keys>) {
    let share = way.messages_at_once() as u32 * way.senders() * Way::ALL.len() as u32;
    let (mut turns, mut outbox) = (interval(Duration::from_secs(share.into()) / client.run.plan.rate), None);
    client.rest(turns.period().mul_f64(rand::random())).await;
    turns.reset_immediately();
    while client.closing.run_until_cancelled(turns.tick()).await.is_some() {
        let parcel = pack(&mut client, way, &keys);
        if way == Way::Outbox {
            insert(&client, &parcel, &mut outbox).await;
            continue;
        }
        // Senders repeat themselves even when they were answered.
        let times = if parcel.key.is_some() && client.rng.random_bool(0.05) { 2 } else { 1 };
        for _ in 0..times {
            while !post(&client, way, &parcel).await && parcel.key.is_some() {
                sleep(RETRY_AFTER).await;
            }
        }
    }
}

fn pack(client: &mut Client, way: Way, keys: &Keys) -> Parcel {
    let Client { run, rng, .. } = client;
    let is_stuck = way == Way::Single && !run.plan.is_soak() && rng.random_bool(0.1);
    let tenant = if is_stuck { STUCK } else { rng.random_range(0..TENANTS) };
    let (event_type, endpoints): (_, &[_]) = match way {
        Way::Provider => ("", &[Endpoint::Forward]),
        _ if !is_stuck && !is_swept(tenant) && rng.random_bool(0.15) => {
            (message::PULLED_TYPE, &[Endpoint::Main, Endpoint::Queue])
        }
        _ => ("order.paid", &[Endpoint::Main]),
    };
    let is_void = matches!(way, Way::Provider | Way::Outbox) && rng.random_bool(0.03);
    // A forgery names the next real event's id.
    let key =
        (way == Way::Provider || rng.random_bool(0.7)).then(|| keys[tenant].fetch_add(usize::from(!is_void), Relaxed));

    let mut history = run.history();
    let numbers = history.offers.len()..history.offers.len() + way.messages_at_once();
    history.offers.extend(numbers.clone().map(|number| Offer {
        tenant,
        endpoints,
        digest: message::digest(message::payload(number).as_bytes()),
        batch: numbers.start,
        at: run.now(),
        fate: if is_void { Fate::Void } else { Fate::Unknown },
        ids: Vec::new(),
    }));
    Parcel { tenant, numbers, event_type, key, is_void }
}

/// Returns whether there was an answer.
async fn post(client: &Client, way: Way, parcel: &Parcel) -> bool {
    let answer =
        if way == Way::Provider { post_as_provider(client, parcel).await } else { publish(client, parcel).await };
    let Some(answer) = answer else { return false };
    if client.expect(&answer, if parcel.is_void { &[401] } else { &[200, 202] }, "sending") && !parcel.is_void {
        let receipts = answer.json["data"].as_array().map_or(std::slice::from_ref(&answer.json), Vec::as_slice);
        for (offer, receipt) in client.run.history().offers[parcel.numbers.clone()].iter_mut().zip(receipts) {
            offer.fate = Fate::Acknowledged;
            offer.ids.push(receipt["id"].as_str().unwrap_or_default().into());
        }
    }
    true
}

async fn publish(client: &Client, Parcel { tenant, numbers, event_type, key, .. }: &Parcel) -> Option<Answer> {
    let write = |number: Number| {
        let key = key.map(|key| format!(r#""idempotency_key":"k{key}-{}","#, number - numbers.start));
        format!(r#"{{"type":"{event_type}",{}"payload":{}}}"#, key.unwrap_or_default(), message::payload(number))
    };
    let (route, body) = match numbers.len() {
        1 => ("messages", write(numbers.start)),
        _ => {
            ("messages/batch", format!(r#"{{"messages":[{}]}}"#, Vec::from_iter(numbers.clone().map(write)).join(",")))
        }
    };
    client.call("POST", &format!("{}/{route}", path_of(*tenant)), |request| request.body(body).timeout(TIMEOUT)).await
}

async fn post_as_provider(client: &Client, Parcel { tenant, numbers, key, is_void, .. }: &Parcel) -> Option<Answer> {
    let (id, payload) = (format!("evt_{}", (*key)?), message::payload(numbers.start));
    let timestamp = UNIX_EPOCH.elapsed().ok()?.as_secs().to_string();
    // The forger has another tenant's secret.
    let signature = message::signature(tenant + usize::from(*is_void), &id, &timestamp, payload.as_bytes());
    let finish = |request: reqwest::RequestBuilder| {
        let signed = request.header("webhook-id", id).header("webhook-timestamp", timestamp);
        signed.header("webhook-signature", signature).body(payload).timeout(TIMEOUT)
    };
    client.call("POST", &format!("/in/t{tenant}/in"), finish).await
}

enum Application {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

async fn insert(client: &Client, parcel: &Parcel, connection: &mut Option<Application>) {
    let row = |number| format!("('t{}', '{}', '{}')", parcel.tenant, parcel.event_type, message::payload(number));
    let sql = format!(
        "INSERT INTO hookyard_outbox (tenant, type, payload) VALUES {}; {}",
        Vec::from_iter(parcel.numbers.clone().map(row)).join(", "),
        if parcel.is_void { "ROLLBACK" } else { "COMMIT" }
    );
    let (url, sql) = (&client.run.system.outbox_url, |begin| sqlx::raw_sql(AssertSqlSafe(format!("{begin}; {sql}"))));
    let transact = async {
        let mut application = match connection.take() {
            Some(application) => application,
            None if url.starts_with("sqlite") => Application::Sqlite(SqliteConnection::connect(url).await?),
            None => Application::Postgres(PgConnection::connect(url).await?),
        };
        match &mut application {
            Application::Postgres(inner) => _ = sql("BEGIN; SET LOCAL synchronous_commit = on").execute(inner).await?,
            Application::Sqlite(inner) => _ = sql("BEGIN IMMEDIATE").execute(inner).await?,
        }
        anyhow::Ok(application)
    };
    *connection = transact.await.ok();
    if connection.is_some() && !parcel.is_void {
        for offer in &mut client.run.history().offers[parcel.numbers.clone()] {
            offer.fate = Fate::Acknowledged;
        }
    }
}
