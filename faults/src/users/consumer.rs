//! A consumer of a pull endpoint. Now and then it refuses a delivery, or walks away from one.

use std::time::Duration;

use futures_util::future::join_all;
use rand::prelude::*;
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use tokio::time::sleep;

use super::{
    client::{Client, RETRY_AFTER},
    message, path_of,
};
use crate::history::{Arrival, Endpoint, Tenant};

#[derive(Deserialize)]
struct Claims {
    data: Vec<Claimed>,
}

#[derive(Deserialize)]
struct Claimed {
    id: String,
    lease: String,
    message_id: String,
    payload: Box<RawValue>,
}

pub(super) async fn consume(mut client: Client, tenant: Tenant) {
    let path = format!("{}/endpoints/queue/claim", path_of(tenant));
    let terms = json!({"limit": 20, "wait_seconds": 1, "lease_seconds": 5});
    loop {
        let answer = client.call("POST", &path, |request| request.json(&terms).timeout(Duration::from_secs(3))).await;
        let answer = answer.filter(|answer| client.expect(answer, &[200], "claiming"));
        let Some(Claims { data }) = answer.and_then(|answer| serde_json::from_str(&answer.text).ok()) else {
            sleep(RETRY_AFTER).await;
            continue;
        };
        let actions: Vec<_> = data.iter().map(|_| choose_action(&mut client.rng)).collect();
        join_all(data.into_iter().zip(actions).map(|(claimed, action)| settle(&client, tenant, claimed, action))).await;
    }
}

/// `None` is to walk away, and let the lease run out.
fn choose_action(rng: &mut impl Rng) -> Option<&'static str> {
    match rng.random_range(0..100_u32) {
        0 => None,
        1 => Some("nack"),
        _ => Some("ack"),
    }
}

async fn settle(client: &Client, tenant: Tenant, claimed: Claimed, action: Option<&str>) {
    let Claimed { id, lease, message_id, payload } = claimed;
    let (payload, now) = (payload.get().as_bytes(), client.run.now());
    let place = client.run.history().arrive(Arrival {
        delivery: (message::number_in(payload), Endpoint::Queue),
        tenant,
        id: message_id,
        digest: message::digest(payload),
        is_well_signed: true,
        edition: 0,
        during: now..now,
        is_accepted: false,
    });
    let Some(action) = action else { return };
    let path = format!("{}/deliveries/{id}/{action}", path_of(tenant));
    let answer = client.insist("POST", &path, &json!({"lease": lease})).await;
    client.expect(&answer, &[200, 409], action);
    client.run.history().answer(place, client.run.now(), action == "ack" && answer.is_success());
}
