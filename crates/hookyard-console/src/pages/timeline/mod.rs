//! One message: what it holds, and what became of it at each endpoint.

mod delivery;

use axum::response::IntoResponse;
use hookyard_model::{Message, MessageId, MessageStatus};
use maud::{Html, html};

use self::delivery::{heading, history};
use super::messages;
use crate::{
    answer::Answer,
    export,
    layout::Page,
    visit::Visit,
    widgets::{badge, block, card, code, copyable, exactly, facts, notice, text, when},
    words::{counted, sentence},
};

const PAYLOAD_BYTES: usize = 256 * 1024;

/// A message with more deliveries than this shows the rest with no history, until one is opened.
const DELIVERIES_TOLD: usize = 5;

/// Changes whenever the page would.
fn fingerprint(message: &Message) -> String {
    let states =
        message.deliveries.iter().flatten().map(|each| format!("{}{}{}", each.status, each.attempt_count, each.held));
    states.collect()
}

/// For the page's script to ask. It reads no payload, and so adds nothing to the audit log.
pub(super) async fn state(visit: Visit) -> Answer {
    let message = visit.caller.clone().with_payloads(false).message(visit.tenant(), visit.id()?).await?;
    Ok(fingerprint(&message).into_response())
}

pub(super) async fn download(visit: Visit) -> Answer {
    let id: MessageId = visit.id()?;
    let payload = visit.caller.payload(visit.tenant(), id).await?;
    Ok(export::download(&id.to_string(), "application/octet-stream", payload.bytes))
}

pub(super) async fn show(visit: Visit) -> Answer {
    let message = visit.caller.message(visit.tenant(), visit.id()?).await?;
    let path = visit.at(format_args!("messages/{}", message.id));
    let all = message.deliveries.as_deref().unwrap_or_default();
    let mut stories = Vec::new();
    for (index, delivery) in all.iter().enumerate() {
        let is_told = index < DELIVERIES_TOLD || visit.place.query.get("delivery") == Some(&delivery.id.to_string());
        let open = || {
            html! {
                a href={ (visit.place.with(&[("delivery", &delivery.id.to_string())])) "#" (delivery.id) } {
                    "Show its attempts"
                }
            }
        };
        stories.push((delivery, if is_told { history(&visit, delivery).await? } else { open() }));
    }
    let is_open = all.iter().any(|delivery| !delivery.status.is_finished());
    let content = html! {
        (explanation(&message))
        div.story data-watch=[is_open.then(|| format!("{path}/state"))] data-state=(fingerprint(&message)) {
            div {
                @for (delivery, history) in stories {
                    section.card id=(delivery.id) { (heading(&visit, &message, delivery)) (history) }
                }
                (payload(&message, &path))
                @if let Some(headers) = &message.headers {
                    (card(
                        "Headers as received", facts(headers.iter().map(|(name, value)| (&**name, Some(code(value))))),
                    ))
                }
            }
            aside.card { (particulars(&visit, &message)) }
        }
    };
    let section = if visit.caller.is_customer() {
        "deliveries"
    } else if message.details.source.is_some() {
        "inbox"
    } else {
        "messages"
    };
    Page::new(section, messages::title(&message))
        .status(badge(message.status))
        .actions(buttons(&visit, &message, &path))
        .show(&visit, content)
}

fn can_be_sent(message: &Message) -> bool {
    !message.status.is_refusal() && message.details.ignored_by.is_none() && message.details.erased_by.is_none()
}

fn buttons(visit: &Visit, message: &Message, path: &str) -> Html {
    use MessageStatus::*;
    html! { @if visit.may_manage() && !visit.caller.is_customer() {
        @if can_be_sent(message) {
            @if matches!(message.status, Unrouted | Verified | Ignored) {
                (visit.action(format_args!("{path}/replay"), "Route again"))
            }
            @if !matches!(message.status, Delivered | Processed) { a.button href={ (path) "/ignore" } { "Ignore" } }
        }
        @if message.details.erased_by.is_none() {
            (visit.action(format_args!("{path}/erase"), "Erase")
                .class("danger")
                .confirm("Erase the payload, its headers and the responses? What is unfinished is cancelled."))
        }
    } }
}

fn explanation(Message { status, details, .. }: &Message) -> Html {
    let (tone, opening) = match (status, &details.ignored_by) {
        (MessageStatus::RejectedSignature, _) => {
            ("bad", "This request was refused with a 401, and is never delivered.".into())
        }
        (MessageStatus::DuplicateIgnored, _) => {
            ("bad", "This request was refused with a 503, and is never delivered.".into())
        }
        (_, Some(name)) => ("plain", format!("It was set aside for good by {name}.")),
        (MessageStatus::Unrouted, _) => ("plain", "No endpoint subscribed to it.".into()),
        (MessageStatus::Verified, _) => ("plain", "It is genuine, and its source had no endpoint.".into()),
        _ if details.reason.is_some() => ("plain", String::new()),
        _ => return html! {},
    };
    notice(tone, html! { b { (opening) } " " (details.reason.as_ref().map_or_default(sentence)) })
}

fn particulars(visit: &Visit, message @ Message { details, .. }: &Message) -> Html {
    let repeats = message.repeats.filter(|repeats| repeats.duplicate_count > 0);
    let source = |key: &String| html! { a href=(visit.at(format_args!("sources/{key}"))) { (key) } };
    let came_again = repeats.map(|repeats| {
        html! { (counted(repeats.duplicate_count, "time")) ", last " (when(repeats.last_received_at)) }
    });
    facts([
        ("Id", Some(copyable(message.id))),
        ("Accepted", Some(exactly(message.created_at))),
        ("Source", details.source.as_ref().map(source)),
        ("From", message.remote_address.as_ref().map(code)),
        ("Event id", details.event_id.as_ref().map(code)),
        ("Idempotency key", details.idempotency_key.as_ref().map(code)),
        ("Came again", came_again),
        ("Channels", (!details.channels.is_empty()).then(|| text(details.channels.join(", ")))),
        ("Ordering key", details.ordering_key.as_ref().map(code)),
        ("Version", details.version.map(code)),
        ("Scheduled for", details.deliver_at.map(exactly)),
        ("Size", Some(text(counted(message.size, "byte")))),
    ])
}

fn payload(message: &Message, path: &str) -> Html {
    let content = html! { @match (message.payload.exact_bytes(), &message.details.erased_by) {
        (Some(bytes), _) => {
            @let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PAYLOAD_BYTES)]);
            (block(&start))
            p.muted {
                @if start.as_bytes() != bytes { "It is too long to show whole, or is not text. " }
                a href={ (path) "/payload" } { "Download the exact bytes" }
            }
        }
        (None, Some(name)) => p.muted { "It was erased by " (name) "." },
        (None, None) => p.muted { "Your key may not read payloads." },
    } };
    card("Payload", content)
}
