//! One delivery on its message's page: its buttons and its attempts.

use hookyard_engine::Result;
use hookyard_model::{Attempt, Delivery, DeliveryStatus, Message, Paging, RequestOutline, SUPERSEDED};
use maud::{Html, html};

use super::can_be_sent;
use crate::{
    pages::deliveries,
    visit::Visit,
    widgets::{badge, block, exactly, when},
    words::{millis, sentence},
};

const ATTEMPTS_TOLD: usize = 30;

pub(super) fn heading(visit: &Visit, message: &Message, delivery: &Delivery) -> Html {
    let action =
        |verb, label| visit.action(visit.at(format_args!("deliveries/{}/{verb}", delivery.id)), label).class("small");
    let is_superseded = delivery.last_error.as_deref() == Some(SUPERSEDED);
    html! { header.title {
        h2 { "To " a href=(visit.at(format_args!("endpoints/{}", delivery.endpoint))) { (delivery.endpoint) } }
        (deliveries::status(delivery))
        @if visit.may_manage() && can_be_sent(message) { div.actions {
            @match delivery.status {
                DeliveryStatus::Delivered => (action("replay", "Send again")
                    .with("force", true).confirm("It has arrived. Send it again, with the same id?")),
                DeliveryStatus::Cancelled if is_superseded => (action("replay", "Send anyway")
                    .with("force", true).confirm("A newer version has come. Send this older one?")),
                DeliveryStatus::Failed | DeliveryStatus::Cancelled => (action("replay", "Replay")),
                status => {
                    @if status.is_waiting() && !delivery.held { (action("replay", "Try now")) }
                    (action("cancel", "Cancel").confirm("Stop trying to deliver this?"))
                }
            }
        } }
    } }
}

pub(super) async fn history(visit: &Visit, delivery: &Delivery) -> Result<Html> {
    let caller = &visit.caller;
    let tenant = visit.tenant();
    let newest = Paging { limit: ATTEMPTS_TOLD, cursor: None };
    let (attempts, request) =
        tokio::try_join!(caller.attempts(tenant, delivery.id, newest), caller.request_outline(tenant, delivery.id))?;
    Ok(html! { ol.timeline {
        @if attempts.next.is_some() { li.muted { "The earlier attempts are in the API." } }
        @for (age, attempt) in attempts.data.iter().enumerate().rev() {
            li { (entry(attempt, request.as_ref(), age == 0)) }
        }
        @match (delivery.status, delivery.next_attempt_at) {
            _ if delivery.held => li.ahead { "It waits for an earlier delivery of its ordering key." },
            (_, Some(at)) => li.ahead { b { "Next attempt " (when(at)) } small { (exactly(at)) } },
            (DeliveryStatus::Delivering, _) => li.ahead { "It is on its way." },
            _ => {}
        }
    } })
}

fn entry(attempt: &Attempt, request: Option<&RequestOutline>, is_latest: bool) -> Html {
    html! {
        div.line {
            @if let Some(number) = attempt.number { b { "Attempt " (number) } }
            (badge(attempt.outcome))
            @if let Some(status) = attempt.http_status { code { "HTTP " (status) } }
            @if let Some(took) = attempt.duration_ms { span.muted { (millis(took.into())) } }
            @if let Some(actor) = &attempt.actor { span.muted { "by " (actor) } }
            small { (exactly(attempt.started_at)) }
        }
        @if let Some(error) = &attempt.error { p { (sentence(error)) } }
        @if attempt.late { p.muted { "This result came too late to count." } }
        @if attempt.http_status.is_none() && attempt.request_sent == Some(true) && attempt.error.is_some() {
            p.muted { "The whole request had left, so the receiver may have acted on it." }
        }
        @if let Some(request) = request.filter(|_| attempt.request_sent.is_some()) {
            details { summary { "Request" } (outline(request, attempt)) }
        }
        @if let Some(response) = attempt.response.as_ref().filter(|response| !response.is_empty()) {
            details open[is_latest] { summary { "Response" } (block(response)) }
        }
    }
}

fn outline(RequestOutline { url, headers, unchanged_since }: &RequestOutline, attempt: &Attempt) -> Html {
    let lines = headers.iter().map(|(name, value)| format!("\n{name}: {}", value.as_deref().unwrap_or("…")));
    html! {
        (block(&format!("POST {url}{}", lines.collect::<String>())))
        p.muted {
            "The body is the payload. Signatures and credentials are not kept."
            @if *unchanged_since > attempt.started_at {
                " The endpoint has been edited since, and this shows it as it is now."
            }
        }
    }
}
