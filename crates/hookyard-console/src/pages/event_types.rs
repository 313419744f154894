use hookyard_engine::Result;
use hookyard_model::{EventType, Paging};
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

/// The whole catalogue, by name.
pub(super) async fn all(visit: &Visit) -> Result<Vec<EventType>> {
    let (mut types, mut cursor) = (Vec::new(), None);
    loop {
        let page = visit.caller.event_types(Paging::parse(Some(1000), cursor.as_deref())?).await?;
        types.extend(page.data);
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    if visit.caller.is_customer() {
        // Svix's API archives a type in place of deleting it.
        types.retain(|known| known.metadata.get("archived") != Some(&json!(true)));
    }
    types.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(types)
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
    let types = all(&visit).await?;
    let may_edit = visit.may_manage() && visit.caller.own_tenant().is_none();
    let content = html! {
        @for known in &types { (describe(known, may_edit)) }
        @if types.is_empty() { p.empty {
            "No event type is described yet."
            @if may_edit { " Describe yours, so that customers can choose among them and payloads are checked." }
        } }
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
