use hookyard_engine::Result;
use hookyard_model::{self as model, EventType};
use maud::{Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::{
    answer::Answer,
    form::{Form, Kind, check_new, field, request, without_nulls},
    layout::Page,
    visit::Visit,
    widgets::block,
};

fn path(name: &str) -> String {
    format!("event-types/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

const PAGE: usize = 50;

/// What `pick` takes from each type that the visitor is offered, by name.
pub(super) async fn offered<T>(visit: &Visit, mut pick: impl FnMut(&EventType) -> Option<T>) -> Result<Vec<T>> {
    // Svix's API archives a type in place of deleting it.
    let is_hidden =
        |known: &EventType| visit.caller.is_customer() && known.metadata.get("archived") == Some(&json!(true));
    visit.caller.pick_event_types(|known| if is_hidden(known) { None } else { pick(known) }).await
}

/// The types whose names come after the cursor.
async fn page(visit: &Visit) -> Result<model::Page<EventType>> {
    let cursor = visit.place.query.get("cursor");
    let mut taken = 0;
    let next_few = |known: &EventType| {
        let is_wanted = taken <= PAGE && cursor.is_none_or(|cursor| known.name.as_str() > cursor);
        taken += usize::from(is_wanted);
        is_wanted.then(|| known.clone())
    };
    Ok(model::Page::cut(offered(visit, next_few).await?, PAGE, |last| last.name.clone()))
}

fn describe(known: &EventType, may_edit: bool) -> Html {
    html! { details.card.entry {
        summary { code { (known.name) } span.muted { (known.description.as_deref().unwrap_or_default()) } }
        @for example in &known.examples { h3 { "Example" } (block(&format!("{example:#}"))) }
        @match &known.schema {
            Some(schema) => { h3 { "Schema" } (block(&format!("{schema:#}"))) }
            None => p.muted { "It has no schema." },
        }
        @if may_edit { div.actions { a.button href=(path(&known.name)) { "Edit" } } }
    } }
}

pub(super) async fn list(visit: Visit) -> Answer {
    let model::Page { data: types, next } = page(&visit).await?;
    let may_edit = visit.may_manage() && visit.caller.own_tenant().is_none();
    let content = html! {
        @for known in &types { (describe(known, may_edit)) }
        @if types.is_empty() { p.empty {
            "No event type is described yet."
            @if may_edit { " Describe yours, so that customers can choose among them and payloads are checked." }
        } }
        (visit.pager_by_name(next.as_deref()))
    };
    let add = html! { @if may_edit { a.button.primary href="new-event-type" { "Add an event type" } } };
    Page::new("event-types", "Event types").actions(add).show(&visit, content)
}

fn form(visit: &Visit) -> Form {
    let mut fields = vec![
        field("description", "Description", Kind::Lines).hint("Customers see it in the portal."),
        field("schema", "JSON Schema", Kind::Json).hint("With one, a payload that breaks it is refused."),
        field("examples", "Examples", Kind::Json)
            .hint(r#"A JSON list of payloads, such as [{"order_id": 7}]. A test send uses the first."#),
    ];
    let page = match visit.path_key() {
        Some(name) => {
            let delete = visit
                .action(path(name) + "/delete", "Delete")
                .class("danger")
                .confirm("Delete this event type? Its messages can still be published.");
            Page::new("event-types", name).actions(html! { (delete) })
        }
        None => {
            fields.insert(0, field("name", "Name", Kind::Text).hint("The type of its messages, such as order.paid"));
            Page::new("event-types", "Add an event type")
        }
    };
    Form::new(page, fields, "Save", "event-types".into())
}

async fn current(visit: &Visit) -> Result<serde_json::Value> {
    let Some(name) = visit.path_key() else { return Ok(json!({})) };
    Ok(json!(visit.caller.event_type(name).await?))
}

pub(super) async fn edit(visit: Visit) -> Answer {
    form(&visit).show(&visit, current(&visit).await?)
}

pub(super) async fn save(visit: Visit) -> Answer {
    let form = form(&visit);
    let saved = try_save(&visit, &form).await;
    form.settle(&visit, saved, |()| visit.done("event-types", "saved"))
}

async fn try_save(visit: &Visit, form: &Form) -> Result<()> {
    let name = visit.path_key().or(visit.form.get("name")).unwrap_or_default();
    if visit.path_key().is_none() {
        check_new("name", visit.caller.event_type(name).await)?;
    }
    let fields = form.changes(&visit.form, current(visit).await?)?;
    visit.caller.put_event_type(name, request(without_nulls(fields))?).await.map(drop)
}

pub(super) async fn delete(visit: Visit) -> Answer {
    visit.caller.delete_event_type(visit.key()).await?;
    visit.done("event-types", "deleted")
}
