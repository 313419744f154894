use hookyard_model::{BulkReplay, Cause, Delivery, DeliveryFilter, DeliveryStatus, Invalid, Purge, ReplayKind};
use maud::{Html, html};

use super::deliveries;
use crate::{
    answer::Answer,
    export,
    layout::Page,
    visit::Visit,
    widgets::{Filter, SINCE, UNTIL, table, text, when},
    words::{number, sentence},
};

const NARROWING: [&str; 3] = ["endpoint", "since", "until"];

fn filter(visit: &Visit) -> Result<DeliveryFilter, Invalid> {
    Ok(DeliveryFilter { status: Some(DeliveryStatus::Failed), ..deliveries::filter(&visit.place.query)? })
}

fn cause_row(visit: &Visit, Cause { tenant, endpoint, error, count, latest_at, is_deleted }: &Cause) -> [Html; 4] {
    let action = |label, what| {
        visit
            .action(visit.in_tenant(tenant, "dead-letters"), label)
            .with("do", what)
            .with("endpoint", endpoint)
            .with("error", error)
    };
    let cause = html! {
        b { (sentence(error)) }
        small {
            @if *is_deleted {
                (endpoint) " (deleted)"
            } @else {
                a href=(visit.in_tenant(tenant, format_args!("endpoints/{endpoint}"))) { (endpoint) }
            }
            @if visit.path_tenant().is_none() { " in " (tenant) }
        }
    };
    let buttons = html! { @if visit.may_manage() {
        @if !is_deleted { (action("Replay these", "replay").class("small")) }
        (action("Discard", "purge")
            .class("small danger").confirm("Cancel all of this endpoint's dead letters that have this cause?"))
    } };
    [cause, text(number(*count)), when(*latest_at), buttons]
}

fn letter_row(visit: &Visit, delivery: &Delivery) -> [Html; 5] {
    let [message, endpoint] = deliveries::identity(visit, delivery);
    let replay = visit.in_tenant(&delivery.tenant, format_args!("deliveries/{}/replay", delivery.id));
    let ignore = visit.in_tenant(&delivery.tenant, format_args!("messages/{}/ignore", delivery.message_id));
    let buttons = html! { @if visit.may_manage() {
        (visit.action(replay, "Replay").class("small"))
        a.button.small href=(ignore) { "Ignore" }
    } };
    let error = html! {
        (delivery.last_error.as_deref().unwrap_or_default())
        @if delivery.replayed { small { "It was replayed before" } }
    };
    [message, endpoint, error, delivery.finished_at.map_or_default(when), buttons]
}

pub(super) async fn list(visit: Visit) -> Answer {
    let caller = &visit.caller;
    let tenant = visit.path_tenant();
    let filter = filter(&visit)?;
    let (causes, page) = tokio::try_join!(caller.causes(tenant), caller.deliveries(tenant, &filter, visit.paging()?))?;
    let narrowing = NARROWING.map(|name| (name, visit.place.query.get(name).unwrap_or_default()));
    let is_whole = narrowing.iter().all(|(_, value)| value.is_empty());
    let replay =
        visit.action(visit.at("dead-letters"), if is_whole { "Replay all" } else { "Replay those that match" });
    let replay = narrowing.into_iter().fold(replay, |replay, (name, value)| replay.with(name, value));
    let replay = replay.class("primary").confirm("Send them all again, those on later pages too?");
    // A job can be narrowed to an endpoint only within a tenant.
    let can_replay = visit.may_manage() && (tenant.is_some() || filter.endpoint.is_none());
    let is_partial = causes.len() == Cause::MOST_LISTED
        || causes.iter().map(|cause| cause.count).sum::<u32>() == Cause::MOST_GROUPED;
    let content = html! { @if causes.is_empty() {
        p.empty { "There is no dead letter: nothing has failed for good." }
    } @else {
        @if is_whole {
            h2.heading { "By cause" }
            (table(["Cause", "Count", "~Latest", ""], causes.iter().map(|cause| cause_row(&visit, cause)), ""))
            @if is_partial {
                p.muted {
                    "These are the main causes of the newest "
                    (number(Cause::MOST_GROUPED))
                    ". The buttons reach the older ones too."
                }
            }
            h2.heading { "One by one" }
        }
        (visit.filters(&[Filter::Text("endpoint", "Endpoint's key"), SINCE, UNTIL]))
        (table(
            ["Message", "~Endpoint", "~Last error", "~Failed", ""],
            page.data.iter().map(|each| letter_row(&visit, each)),
            "Nothing matches.",
        ))
        (visit.pager(page.next.as_deref()))
    } };
    let buttons = html! { @if !causes.is_empty() { (export::button(&visit)) @if can_replay { (replay) } } };
    Page::new("dead-letters", "Dead letters").actions(buttons).show(&visit, content)
}

pub(super) async fn recover(visit: Visit) -> Answer {
    let tenant = visit.path_tenant();
    let endpoint = visit.form.get("endpoint");
    let error = visit.form.0.get("error").cloned();
    let (since, until) = (visit.form.time("since")?, visit.form.time("until")?);
    let job = if visit.form.get("do") == Some("purge") {
        let (tenant, endpoint) = (tenant.map(Into::into), endpoint.map(Into::into));
        visit.caller.purge(Purge { tenant, endpoint, error, ..Purge::default() }).await?
    } else {
        let replay = BulkReplay { what: ReplayKind::Failed, since, until, error };
        visit.caller.replay_in_bulk(tenant, endpoint, replay).await?
    };
    Ok(visit.place.redirect(format_args!("jobs/{}", job.id)))
}

pub(super) async fn export(visit: Visit) -> Answer {
    let filter = filter(&visit)?;
    let headings = ["delivery", "message", "tenant", "endpoint", "type", "attempts", "last_error", "failed_at"];
    let cells = |delivery: Delivery| {
        [
            delivery.id.to_string(),
            delivery.message_id.to_string(),
            delivery.tenant,
            delivery.endpoint,
            delivery.event_type.unwrap_or_default(),
            delivery.attempt_count.to_string(),
            delivery.last_error.unwrap_or_default(),
            delivery.finished_at.map_or_default(|time| time.to_string()),
        ]
    };
    let list = |paging| visit.caller.deliveries(visit.path_tenant(), &filter, paging);
    Ok(export::table("dead-letters", headings, list, cells).await?)
}
