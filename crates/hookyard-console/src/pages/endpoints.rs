//! The list of endpoints, and what one button does to one.

use hookyard_model::{BulkReplay, Endpoint, Release, ReplayKind};
use maud::html;
use serde_json::json;

use crate::{
    answer::Answer,
    form::request,
    layout::Page,
    visit::Visit,
    widgets::{badge, lead, table, text, when},
};

pub(super) fn destination(endpoint: &Endpoint) -> String {
    let processor = endpoint.processor.as_ref().map(|name| format!("The processor {name}"));
    endpoint.url.clone().or(processor).unwrap_or("Consumers claim its deliveries".into())
}

pub(super) fn subscription(endpoint: &Endpoint) -> String {
    let types = if endpoint.event_types.is_empty() { "All types".into() } else { endpoint.event_types.join(", ") };
    match &endpoint.source {
        Some(source) => format!("{types} from {source}"),
        None => types,
    }
}

/// The path of the endpoint that the visit is about.
pub(super) fn path(visit: &Visit) -> String {
    visit.at(format_args!("endpoints/{}", visit.key()))
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.endpoints(visit.tenant(), None, visit.paging()?).await?;
    let rows = page.data.iter().map(|endpoint| {
        let href = visit.at(format_args!("endpoints/{}", endpoint.key));
        let name = endpoint.label.name.as_ref().unwrap_or(&endpoint.key);
        [
            lead(href, name, destination(endpoint)),
            badge(endpoint.status),
            text(subscription(endpoint)),
            when(endpoint.updated_at),
        ]
    });
    let empty = "There is no endpoint yet. Add the URL at which you want to get events.";
    let content = html! {
        (table(["Endpoint", "Status", "~Takes", "~Changed"], rows, empty)) (visit.pager(page.next.as_deref()))
    };
    let add =
        html! { @if visit.may_manage() { a.button.primary href=(visit.at("new-endpoint")) { "Add an endpoint" } } };
    Page::new("endpoints", "Endpoints").actions(add).show(&visit, content)
}

pub(super) async fn set_status(visit: Visit) -> Answer {
    let edit = request(json!({"status": visit.form.get("status")}))?;
    visit.caller.patch_endpoint(visit.tenant(), visit.key(), edit).await?;
    visit.done(path(&visit), "saved")
}

pub(super) async fn delete(visit: Visit) -> Answer {
    visit.caller.delete_endpoint(visit.tenant(), visit.key()).await?;
    visit.done(visit.at("endpoints"), "deleted")
}

pub(super) async fn recover(visit: Visit) -> Answer {
    let what = visit.form.choice("what")?.unwrap_or(ReplayKind::Failed);
    let replay = BulkReplay { what, since: visit.form.time("since")?, until: None, error: None };
    let job = visit.caller.replay_in_bulk(visit.path_tenant(), visit.path_key(), replay).await?;
    Ok(visit.place.redirect(visit.at(format_args!("jobs/{}", job.id))))
}

pub(super) async fn release(visit: Visit) -> Answer {
    let release = Release { ordering_key: visit.form.0.get("ordering_key").filter(|key| !key.is_empty()).cloned() };
    visit.caller.release_key(visit.tenant(), visit.key(), release).await?;
    visit.done(path(&visit), "released")
}
