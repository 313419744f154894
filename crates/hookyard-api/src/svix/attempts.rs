//! Attempts: those entries of a delivery's history that are tries.

use std::{collections::HashMap, fmt, slice, str::FromStr};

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
    #[serde(skip)]
    key: (DeliveryId, AttemptId),
    id: String,
    msg_id: MessageId,
    endpoint_id: String,
    url: String,
    timestamp: Timestamp,
    status: u8,
    status_text: Status,
    /// 1 for the first try after a resend, and otherwise 0.
    trigger_type: u8,
    /// The error, until [`add_responses`] finds an answer.
    response: String,
    /// 0 where there was no answer.
    response_status_code: u16,
    response_duration_ms: u32,
}

impl AttemptOut {
    fn new(attempt: Attempt, delivery: &Delivery, url: &str, is_manual: bool, with_content: bool) -> Self {
        let status = if attempt.outcome == Outcome::Delivered { Status::Success } else { Status::Fail };
        Self {
            key: (delivery.id, attempt.id),
            id: format!("atmpt_{}", attempt.id.0.simple()),
            msg_id: delivery.message_id,
            endpoint_id: delivery.endpoint.clone(),
            url: url.into(),
            timestamp: attempt.started_at,
            status: status as u8,
            status_text: status,
            trigger_type: is_manual.into(),
            response: if with_content { attempt.error.unwrap_or_default() } else { "{}".into() },
            response_status_code: attempt.http_status.unwrap_or(0),
            response_duration_ms: attempt.duration_ms.unwrap_or(0),
        }
    }
}

/// A delivery's whole history, newest first and without responses.
async fn history(app: &InApp, delivery: &Delivery) -> Result<Vec<Attempt>> {
    let caller = app.caller.clone().with_payloads(false);
    let (mut history, mut cursor) = (Vec::new(), None);
    loop {
        let page = caller.attempts(&app.tenant, delivery.id, Paging { limit: 100, cursor }).await?;
        cursor = page.next.and(page.data.last().map(|last| last.id));
        history.extend(page.data);
        if cursor.is_none() {
            return Ok(history);
        }
    }
}

/// The tries in a delivery's history.
fn tries(delivery: &Delivery, history: Vec<Attempt>, url: &str, with_content: bool) -> Vec<(AttemptId, AttemptOut)> {
    let (mut history, mut tries) = (history.into_iter().peekable(), Vec::new());
    while let Some(attempt) = history.next() {
        let is_manual = history.peek().is_some_and(|earlier| earlier.outcome == Outcome::Replayed);
        if attempt.number.is_some() || attempt.duration_ms.is_some() {
            tries.push((attempt.id, AttemptOut::new(attempt, delivery, url, is_manual, with_content)));
        }
    }
    tries
}

/// The tries of a message's deliveries: to one endpoint, or to any. A deleted endpoint has no URL.
async fn tries_of_message(
    app: &InApp,
    message: MessageId,
    only: Option<&Endpoint>,
    with_content: bool,
) -> Result<Vec<(AttemptId, AttemptOut)>> {
    let histories = app.caller.histories(&app.tenant, message).await?;
    let urls: HashMap<_, _> =
        app.endpoints().await?.into_iter().filter_map(|endpoint| Some((endpoint.key, endpoint.url?))).collect();
    let mut found = Vec::new();
    for (delivery, history) in histories {
        if only.is_none_or(|endpoint| endpoint.key == delivery.endpoint) {
            let url = urls.get(&delivery.endpoint).map_or("", String::as_str);
            found.extend(tries(&delivery, history, url, with_content));
        }
    }
    Ok(found)
}

/// Reads the responses once the page is settled, so that the audit log has just those that are shown.
async fn add_responses(app: &InApp, page: &mut [AttemptOut]) -> Result<()> {
    let keys: Vec<_> = page.iter().map(|out| out.key).collect();
    let attempts = app.caller.attempts_by_id(&app.tenant, &keys).await?;
    let mut responses: HashMap<_, _> =
        attempts.into_iter().filter_map(|attempt| Some((attempt.id, attempt.response?))).collect();
    for out in page {
        if let Some(response) = responses.remove(&out.key.1) {
            out.response = response;
        }
    }
    Ok(())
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
    let tries = tries_of_message(&app, app.message_id().await?, None, true).await?;
    let (_, mut attempt) = tries.into_iter().find(|(_, out)| out.id == id).ok_or_else(|| not_found("attempt", id))?;
    add_responses(&app, slice::from_mut(&mut attempt)).await?;
    Ok(Json(attempt))
}

pub(super) async fn of_message(app: InApp, mut params: Params) -> Result<Json<List<AttemptOut>>> {
    let window = Window::<AttemptId>::ordered(&mut params, false)?;
    let selection = Selection::read(&mut params)?;
    let wanted = Wanted::read(&mut params)?;
    let endpoint = app.endpoint_in_path().or_else(|| params.text("endpoint_id"));
    params.finish()?;
    let id = app.message_id().await?;
    let endpoint = match &endpoint {
        Some(name) => Some(app.endpoint_named(name).await?),
        None => None,
    };
    let mut found = tries_of_message(&app, id, endpoint.as_ref(), selection.with_content).await?;
    let is_admitted = app.messages_by_id(&[id], false).await?.values().any(|message| selection.admits(message));
    let is_in_period =
        |time| selection.after.is_none_or(|after| time >= after) && selection.before.is_none_or(|before| time < before);
    found.retain(|(_, out)| is_admitted && wanted.admits(out) && is_in_period(out.timestamp));
    let mut list = window.cut(found);
    if selection.with_content {
        add_responses(&app, &mut list.data).await?;
    }
    Ok(list)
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
    let endpoint = app.endpoint().await?;
    let url = endpoint.url.unwrap_or_default();
    let filter =
        DeliveryFilter { status: None, endpoint: Some(endpoint.key), since: selection.after, until: selection.before };
    // Within a delivery, the list goes on from that very one.
    let cursor = window.cursor.map(|Place(delivery, attempt)| match attempt {
        Some(_) => delivery.message().delivery(delivery.ordinal().saturating_add(1)),
        None => delivery,
    });
    let mut sieve = Sieve::new(window.limit);
    let mut page =
        app.caller.deliveries(Some(&app.tenant), &filter, Paging { limit: sieve.candidates(true), cursor }).await?;
    page.data.retain(|delivery| wanted.may_be_in(delivery));
    'page: for some in page.data.chunks(Selection::AT_ONCE) {
        for delivery in selection.sift(&app, some).await? {
            for (id, attempt) in tries(delivery, history(&app, delivery).await?, &url, selection.with_content) {
                let place = Place(delivery.id, Some(id));
                if window.cursor.is_none_or(|cursor| place < cursor) && wanted.admits(&attempt) {
                    if !sieve.has_room() {
                        break 'page;
                    }
                    sieve.pass(place);
                    // Responses are kept only up to 64 KiB, so the limit alone bounds the page.
                    sieve.keep(attempt, 0);
                }
            }
        }
    }
    let mut list = sieve.finish(page.next);
    if selection.with_content {
        add_responses(&app, &mut list.data).await?;
    }
    Ok(list)
}
