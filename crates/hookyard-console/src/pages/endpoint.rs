//! One endpoint: how it stands, its secret, a test, and what it has had lately.

use hookyard_engine::Result;
use hookyard_model::{
    BlockedKey, DeliveryFilter, Endpoint, EndpointStatus, Paging, Payload, RevealedSecret, Rotation, Trial, TrialResult,
};
use maud::{Html, html};

use super::{
    deliveries,
    endpoints::{destination, path, subscription},
    event_types, verifying,
};
use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{badge, block, card, code, copyable, facts, lead, notice, table, text, when},
    words::{millis, name_of, number, sentence},
};

/// What a button on the page has brought.
#[derive(Default)]
struct Shown {
    secret: Option<RevealedSecret>,
    trial: Option<TrialResult>,
}

pub(super) async fn show(visit: Visit) -> Answer {
    page(&visit, Shown::default()).await
}

/// For the buttons whose result is shown once, on this page.
pub(super) async fn act(visit: Visit) -> Answer {
    let (caller, tenant, key) = (&visit.caller, visit.tenant(), visit.key());
    let mut shown = Shown::default();
    match visit.form.get("do") {
        Some("test") => shown.trial = Some(caller.test_endpoint(tenant, key, trial(&visit).await?).await?),
        Some("rotate") => shown.secret = Some(caller.rotate_endpoint_secret(tenant, key, Rotation::default()).await?),
        _ => shown.secret = Some(caller.endpoint_secret(tenant, key).await?),
    }
    page(&visit, shown).await
}

/// The chosen type's first example.
async fn trial(visit: &Visit) -> Result<Trial> {
    let Some(name) = visit.form.get("type") else { return Ok(Trial::default()) };
    let example = visit.caller.event_type(name).await?.examples.first().map(Payload::json).transpose()?;
    Ok(Trial { event_type: Some(name.into()), payload: example })
}

async fn page(visit: &Visit, shown: Shown) -> Answer {
    let (caller, tenant, key) = (&visit.caller, visit.tenant(), visit.key());
    let own = DeliveryFilter { endpoint: Some(key.into()), ..DeliveryFilter::default() };
    let few = Paging { limit: 10, cursor: None };
    let (endpoint, recent, blocked, types) = tokio::try_join!(
        caller.endpoint_without_headers(tenant, key),
        caller.deliveries(Some(tenant), &own, few),
        caller.blocked_keys(tenant, key, few),
        event_types::offered(visit, |known| Some(known.name.clone())),
    )?;
    let content = html! {
        @if let Some(reason) = &endpoint.disabled_reason {
            (notice(
                "bad", format!("It was disabled: {reason}. Mend the receiver, enable it, and recover what it missed."),
            ))
        }
        @if let Some(at) = endpoint.next_probe_at {
            (notice("warn", html! {
                "It keeps failing or has asked for a rest, so it gets only probes. The next may go " (when(at)) "."
            }))
        }
        section.card { (settings(&endpoint)) }
        @if visit.may_manage() && endpoint.url.is_some() {
            div.columns { (secret(visit, shown.secret)) (test(visit, &types, shown.trial)) }
        }
        @if !blocked.data.is_empty() { h2.heading { "Blocked ordering keys" } (blocked_keys(visit, &blocked.data)) }
        h2.heading { "Latest deliveries" a href={ (visit.at("deliveries")) "?endpoint=" (key) } { "See all" } }
        (deliveries::rows(visit, &recent.data))
        @if visit.may_manage() { (recovery(visit)) }
        @if endpoint.url.is_some() { (verifying::card(&endpoint.signature)) }
    };
    let title = endpoint.label.name.as_ref().unwrap_or(&endpoint.key);
    Page::new("endpoints", title).status(badge(endpoint.status)).actions(buttons(visit, &endpoint)).show(visit, content)
}

fn buttons(visit: &Visit, endpoint: &Endpoint) -> Html {
    let (label, status) =
        if endpoint.status == EndpointStatus::Active { ("Pause", "paused") } else { ("Enable", "active") };
    html! { @if visit.may_manage() {
        a.button href={ (path(visit)) "/edit" } { "Edit" }
        (visit.action(path(visit) + "/status", label).with("status", status))
        (visit.action(path(visit) + "/delete", "Delete")
            .class("danger").confirm("Delete this endpoint? What it has not got yet is cancelled."))
    } }
}

fn settings(endpoint: &Endpoint) -> Html {
    let attempts = format!("Up to {}, of {} s each", endpoint.retry.max_attempts(), endpoint.timeout_seconds);
    facts([
        ("Goes to", Some(code(destination(endpoint)))),
        ("Key", Some(code(&endpoint.key))),
        ("Description", endpoint.description.as_ref().map(text)),
        ("Takes", Some(text(subscription(endpoint)))),
        ("Channels", (!endpoint.channels.is_empty()).then(|| text(endpoint.channels.join(", ")))),
        ("Filter", endpoint.filter.as_ref().map(code)),
        ("Order", endpoint.order.map(name_of).map(text)),
        ("Rate limit", endpoint.rate_limit.map(|rate| text(format_args!("{rate} a second")))),
        ("Requests at once", endpoint.max_concurrency.map(text)),
        ("Attempts", Some(text(attempts))),
    ])
}

fn secret(visit: &Visit, revealed: Option<RevealedSecret>) -> Html {
    let rotate = visit
        .action(path(visit), "Rotate")
        .with("do", "rotate")
        .confirm("Make a new secret? The old one works for 24 more hours.");
    let content = html! {
        @match &revealed {
            Some(RevealedSecret { secret, secret_ref, public_key, overlap_ends_at }) => (facts([
                ("Secret", secret.as_ref().map(|secret| copyable(secret.expose()))),
                ("Read from", secret_ref.as_ref().map(name_of).map(code)),
                ("Public key", public_key.as_ref().map(copyable)),
                ("The old one ends", overlap_ends_at.map(when)),
            ])),
            None => p.muted { "The receiver checks each request with it." },
        }
        div.actions {
            @if revealed.is_none() { (visit.action(path(visit), "Reveal").with("do", "reveal")) }
            (rotate)
        }
    };
    card("Signing secret", content)
}

fn test(visit: &Visit, types: &[String], result: Option<TrialResult>) -> Html {
    let choice = html! { @if !types.is_empty() { select name="type" aria-label="Event type" {
        option value="" { "A plain test" }
        @for name in types {
            option value=(name) selected[visit.form.get("type") == Some(name)] { (name) }
        }
    } } };
    let content = html! {
        @match result {
            Some(result) => (test_result(result)),
            None => p.muted { "One signed request, now. It is not stored or retried." },
        }
        (visit.action(path(visit), "Send a test").with("do", "test").after(choice))
    };
    card("Send a test", content)
}

fn test_result(TrialResult { http_status, error, duration_ms, response, .. }: TrialResult) -> Html {
    let took = millis(duration_ms.into());
    let verdict = match error {
        Some(error) => notice("bad", sentence(format_args!("after {took}, {error}"))),
        None => notice("good", format!("The receiver answered {} in {took}.", http_status.unwrap_or_default())),
    };
    html! { (verdict) @if let Some(response) = response.filter(|response| !response.is_empty()) { (block(&response)) } }
}

fn blocked_keys(visit: &Visit, blocked: &[BlockedKey]) -> Html {
    let rows = blocked.iter().map(|BlockedKey { ordering_key, held_count, delivery, .. }| {
        let release = visit
            .action(path(visit) + "/release", "Release")
            .with("ordering_key", ordering_key.as_deref().unwrap_or_default());
        let release = release.class("small").confirm("Go on without the failing delivery? It stays a dead letter.");
        let href = visit.at(format_args!("messages/{}", delivery.message_id));
        let error = delivery.last_error.as_deref().unwrap_or_default();
        [
            lead(href, ordering_key.as_deref().unwrap_or("No key"), error),
            badge(delivery.status),
            text(number(*held_count)),
            html! { @if visit.may_manage() { (release) } },
        ]
    });
    table(["Ordering key", "~First delivery", "Held", ""], rows, "")
}

fn recovery(visit: &Visit) -> Html {
    let fields = html! {
        label {
            "Send again"
            select name="what" {
                option value="failed" { "What failed for good" }
                option value="missed" { "What it never got" }
            }
        }
        label { "From (UTC), or its start" input type="datetime-local" name="since"; }
    };
    let recover = visit
        .action(path(visit) + "/recover", "Recover")
        .confirm("Send all of these? With no date, that reaches back to when the endpoint was made.");
    card("Recover after an outage", recover.after(fields))
}
