//! Attempts: those entries of a delivery's history that are tries.

use std::{fmt, str::FromStr};

use axum::Json;
use hookyard_model::{
    Attempt, AttemptId, Delivery, DeliveryFilter, DeliveryId, DeliveryStatus, Endpoint, MessageId, Outcome, Paging,
    Timestamp,
};
use serde::Serialize;

use super::{
    deliveries::Status,
    errors::not_found,
    in_app::InApp,
    paging::{List, Sieve, Window},
    params::Params,
    selection::Selection,
};
use crate::problem::Result;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AttemptOut {
    id: String,
    msg_id: MessageId,
    endpoint_id: String,
    url: String,
    timestamp: Timestamp,
    status: u8,
    status_text: Status,
    /// 1 for the first try after a resend, and otherwise 0.
    trigger_type: u8,
    response: String,
    /// 0 where there was no answer.
    response_status_code: u16,
    response_duration_ms: u32,
}

impl AttemptOut {
    fn new(attempt: Attempt, delivery: &Delivery, url: &str, is_manual: bool, with_content: bool) -> Self {
        let status = if attempt.outcome == Outcome::Delivered { Status::Success } else { Status::Fail };
        Self {
            id: format!("atmpt_{}", attempt.id.0.simple()),
            msg_id: delivery.message_id,
            endpoint_id: delivery.endpoint.clone(),
            url: url.into(),
            timestamp: attempt.started_at,
            status: status as u8,
            status_text: status,
            trigger_type: is_manual.into(),
            response: if with_content { attempt.response.or(attempt.error).unwrap_or_default() } else { "{}".into() },
            response_status_code: attempt.http_status.unwrap_or(0),
            response_duration_ms: attempt.duration_ms.unwrap_or(0),
        }
    }
}

/// A delivery's tries, newest first. Its endpoint is among `endpoints` unless it was deleted.
async fn tries(
    app: &InApp,
    delivery: &Delivery,
    endpoints: &[Endpoint],
    with_content: bool,
) -> Result<Vec<(AttemptId, AttemptOut)>> {
    let caller = app.caller.clone().with_payloads(with_content);
    let mut history = Vec::new();
    let mut cursor = None;
    loop {
        let page = caller.attempts(&app.tenant, delivery.id, Paging { limit: 100, cursor }).await?;
        cursor = page.next.and(page.data.last().map(|last| last.id));
        history.extend(page.data);
        if cursor.is_none() {
            break;
        }
    }
    let endpoint = endpoints.iter().find(|endpoint| endpoint.key == delivery.endpoint);
    let url = endpoint.and_then(|endpoint| endpoint.url.as_deref()).unwrap_or_default();
    let (mut history, mut tries) = (history.into_iter().peekable(), Vec::new());
    while let Some(attempt) = history.next() {
        let is_manual = history.peek().is_some_and(|earlier| earlier.outcome == Outcome::Replayed);
        if attempt.number.is_some() || attempt.duration_ms.is_some() {
            tries.push((attempt.id, AttemptOut::new(attempt, delivery, url, is_manual, with_content)));
        }
    }
    Ok(tries)
}

/// What an attempt itself must be like.
struct Wanted {
    status: Option<Status>,
    /// 0 for no answer, 200 for any 2xx, and so on.
    class: Option<u16>,
}

impl Wanted {
    fn read(params: &mut Params) -> Result<Self> {
        // No attempt has a status that this would add.
        params.flag("expanded_statuses", false)?;
        Ok(Self { status: Status::wanted(params)?, class: params.parsed("status_code_class", "a class such as 400")? })
    }

    /// Spares reading the history of a delivery that arrived at its first try, or has had none.
    fn may_be_in(&self, delivery: &Delivery) -> bool {
        let wants_failure = self.status == Some(Status::Fail) || self.class.is_some_and(|class| class != 200);
        delivery.attempt_count > u32::from(wants_failure && delivery.status == DeliveryStatus::Delivered)
    }

    fn admits(&self, attempt: &AttemptOut) -> bool {
        self.status.is_none_or(|status| status == attempt.status_text)
            && self.class.is_none_or(|class| class == attempt.response_status_code / 100 * 100)
    }
}

pub(super) async fn read(app: InApp, mut params: Params) -> Result<Json<AttemptOut>> {
    params.flag("expanded_statuses", false)?;
    params.finish()?;
    let id = app.in_path("attempt");
    let endpoints = app.endpoints().await?;
    for delivery in app.message(false).await?.deliveries.unwrap_or_default() {
        let mut tries = tries(&app, &delivery, &endpoints, true).await?.into_iter();
        if let Some((_, attempt)) = tries.find(|(_, attempt)| attempt.id == id) {
            return Ok(Json(attempt));
        }
    }
    Err(not_found("attempt", id))
}

pub(super) async fn of_message(app: InApp, mut params: Params) -> Result<Json<List<AttemptOut>>> {
    let window = Window::<AttemptId>::ordered(&mut params, false)?;
    let selection = Selection::read(&mut params)?;
    let wanted = Wanted::read(&mut params)?;
    let endpoint = app.endpoint_in_path().or_else(|| params.text("endpoint_id"));
    params.finish()?;
    let message = app.message(false).await?;
    let mut found = Vec::new();
    let endpoints = match &endpoint {
        Some(name) => vec![app.endpoint_named(name).await?],
        None => app.endpoints().await?,
    };
    let is_in_period =
        |time| selection.after.is_none_or(|after| time >= after) && selection.before.is_none_or(|before| time < before);
    for delivery in message.deliveries.iter().flatten() {
        if selection.admits(&message) && (endpoint.is_none() || delivery.endpoint == endpoints[0].key) {
            let tries = tries(&app, delivery, &endpoints, selection.with_content).await?;
            found.extend(tries.into_iter().filter(|(_, out)| wanted.admits(out) && is_in_period(out.timestamp)));
            // So that a wide fan-out never has all its responses in memory.
            window.narrow(&mut found);
        }
    }
    Ok(window.cut(found))
}

/// A place among an endpoint's attempts, which are ordered by message first: after a delivery, or within it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(DeliveryId, Option<AttemptId>);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(delivery, Some(attempt)) => write!(f, "{delivery}.{attempt}"),
            Self(delivery, None) => write!(f, "{delivery}"),
        }
    }
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.split_once('.') {
            Some((delivery, attempt)) => Ok(Self(delivery.parse()?, Some(attempt.parse()?))),
            None => Ok(Self(text.parse()?, None)),
        }
    }
}

pub(super) async fn of_endpoint(app: InApp, mut params: Params) -> Result<Json<List<AttemptOut>>> {
    let window = Window::<Place>::newest_first(&mut params)?;
    let selection = Selection::read(&mut params)?;
    let wanted = Wanted::read(&mut params)?;
    params.finish()?;
    let endpoints = [app.endpoint().await?];
    let endpoint = Some(endpoints[0].key.clone());
    let filter = DeliveryFilter { status: None, endpoint, since: selection.after, until: selection.before };
    // Within a delivery, the list goes on from that very one.
    let cursor = window.cursor.map(|Place(delivery, attempt)| match attempt {
        Some(_) => delivery.message().delivery(delivery.ordinal().saturating_add(1)),
        None => delivery,
    });
    let mut sieve = Sieve::new(window.limit);
    let page =
        app.caller.deliveries(Some(&app.tenant), &filter, Paging { limit: sieve.candidates(true), cursor }).await?;
    'deliveries: for delivery in page.data.iter().filter(|delivery| wanted.may_be_in(delivery)) {
        if !selection.admits_delivery(&app, delivery).await? {
            continue;
        }
        for (id, attempt) in tries(&app, delivery, &endpoints, selection.with_content).await? {
            let (place, weight) = (Place(delivery.id, Some(id)), attempt.response.len());
            if window.cursor.is_none_or(|cursor| place < cursor) && wanted.admits(&attempt) {
                if !sieve.has_room() {
                    break 'deliveries;
                }
                sieve.pass(place);
                sieve.keep(attempt, weight);
            }
        }
    }
    Ok(sieve.finish(page.next))
}
