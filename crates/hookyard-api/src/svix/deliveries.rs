//! Deliveries, which Svix shows as a message's endpoints and an endpoint's messages.

use std::time::Duration;

use axum::{Json, http::StatusCode};
use hookyard_model::{BulkReplay, Delivery, DeliveryFilter, DeliveryStatus, Paging, ReplayKind, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    endpoints::{EndpointOut, place},
    in_app::InApp,
    messages::{MessageOut, add_payloads},
    paging::{List, Sieve, Window},
    params::{Params, bad_parameter},
    selection::Selection,
};
use crate::{problem::Result, upload::Upload};

const STATS_PERIOD: Duration = Duration::from_hours(28 * 24);

/// Svix's statuses, by their numbers.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Success,
    Pending,
    Fail,
    Sending,
    Canceled,
}

impl Status {
    const ALL: [Self; 5] = [Self::Success, Self::Pending, Self::Fail, Self::Sending, Self::Canceled];

    /// Older SDKs cannot read `Canceled`, and newer ones ask for it.
    fn of(status: DeliveryStatus, expanded: bool) -> Self {
        match status {
            DeliveryStatus::Delivered => Self::Success,
            DeliveryStatus::Pending => Self::Pending,
            DeliveryStatus::Delivering | DeliveryStatus::RetryScheduled => Self::Sending,
            DeliveryStatus::Cancelled if expanded => Self::Canceled,
            DeliveryStatus::Failed | DeliveryStatus::Cancelled => Self::Fail,
        }
    }

    pub(super) fn wanted(params: &mut Params) -> Result<Option<Self>> {
        let known =
            |number: usize| Self::ALL.get(number).copied().ok_or_else(|| bad_parameter("status", "must be 0 to 4"));
        params.parsed("status", "0 to 4")?.map(known).transpose()
    }
}

/// A message or an endpoint, with how the delivery stands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Standing<T> {
    #[serde(flatten)]
    subject: T,
    status: u8,
    status_text: Status,
    next_attempt: Option<Timestamp>,
}

impl<T> Standing<T> {
    fn new(subject: T, delivery: &Delivery, expanded: bool) -> Self {
        let status = Status::of(delivery.status, expanded);
        Self { subject, status: status as u8, status_text: status, next_attempt: delivery.next_attempt_at }
    }
}

pub(super) async fn of_message(app: InApp, mut params: Params) -> Result<Json<List<Standing<EndpointOut>>>> {
    let window = Window::ordered(&mut params, true)?;
    let expanded = params.flag("expanded_statuses", false)?;
    params.finish()?;
    let deliveries = app.message(false).await?.deliveries.unwrap_or_default();
    let reached = app.endpoints().await?.into_iter().filter_map(|endpoint| {
        let delivery = deliveries.iter().rfind(|delivery| delivery.endpoint == endpoint.key)?;
        Some((place(&endpoint), Standing::new(endpoint.into(), delivery, expanded)))
    });
    Ok(window.cut(reached.collect()))
}

pub(super) async fn of_endpoint(app: InApp, mut params: Params) -> Result<Json<List<Standing<MessageOut>>>> {
    let window = Window::newest_first(&mut params)?;
    let selection = Selection::read(&mut params)?;
    let wanted = Status::wanted(&mut params)?;
    let expanded = params.flag("expanded_statuses", false)?;
    params.finish()?;
    let is_wanted = |status| wanted.is_none_or(|wanted| wanted == Status::of(status, expanded));
    let statuses: Vec<_> = DeliveryStatus::ALL.iter().copied().filter(|status| is_wanted(*status)).collect();
    let filter = DeliveryFilter {
        status: if let [only] = statuses[..] { Some(only) } else { None },
        endpoint: Some(app.endpoint().await?.key),
        since: selection.after,
        until: selection.before,
    };
    let mut sieve = Sieve::new(window.limit);
    let paging = Paging { limit: sieve.candidates(selection.is_narrow() || wanted.is_some()), cursor: window.cursor };
    let mut page = app.caller.deliveries(Some(&app.tenant), &filter, paging).await?;
    page.data.retain(|delivery| statuses.contains(&delivery.status));
    'page: for some in page.data.chunks(Selection::AT_ONCE) {
        for (delivery, message) in selection.sift_with_messages(&app, some).await? {
            if !sieve.has_room() {
                break 'page;
            }
            let weight = selection.weight(&message);
            sieve.pass(delivery.id);
            sieve.keep(Standing::new(MessageOut::of(message, selection.with_content), delivery, expanded), weight);
        }
    }
    let mut list = sieve.finish(page.next);
    if selection.with_content {
        add_payloads(&app, list.data.iter_mut().map(|standing| &mut standing.subject).collect()).await?;
    }
    Ok(list)
}

pub(super) async fn stats(app: InApp, mut params: Params) -> Result<Json<Value>> {
    // The end is exclusive, and must not leave out a message of this very millisecond.
    let until = params.time("until")?.unwrap_or(Timestamp::now() + Duration::from_millis(1));
    let since = params.time("since")?.unwrap_or(until - STATS_PERIOD);
    params.finish()?;
    let counts = app.caller.count_deliveries(&app.tenant, &app.endpoint().await?.key, (since, until)).await?;
    let [success, pending, fail, sending, canceled] = Status::ALL.map(|wanted| {
        counts.iter().filter(|(status, _)| Status::of(*status, true) == wanted).map(|(_, count)| count).sum::<i64>()
    });
    Ok(Json(json!({"success": success, "pending": pending, "fail": fail, "sending": sending, "canceled": canceled})))
}

pub(super) async fn resend(app: InApp) -> Result<(StatusCode, Json<Value>)> {
    app.caller.resend(&app.tenant, app.message(false).await?.id, &app.endpoint().await?.key).await?;
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecoverIn {
    since: Timestamp,
    until: Option<Timestamp>,
}

pub(super) async fn recover(app: InApp, body: Upload) -> Result<(StatusCode, Json<Value>)> {
    let RecoverIn { since, until } = body.json(&app.tenant).await?;
    let request = BulkReplay { what: ReplayKind::Failed, since: Some(since), until, error: None };
    let job = app.caller.replay_in_bulk(Some(&app.tenant), Some(&app.endpoint().await?.key), request).await?;
    let task = json!({"id": job.id, "status": "running", "task": "endpoint.recover", "updatedAt": job.created_at});
    Ok((StatusCode::ACCEPTED, Json(task)))
}
