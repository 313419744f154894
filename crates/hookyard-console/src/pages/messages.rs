//! The lists of published and of received messages.

use hookyard_engine::Result;
use hookyard_model::{Message, MessageFilter, Origin, Scope};
use maud::{Html, html};

use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{Filter, SINCE, UNTIL, badge, lead, table, text, when},
};

const TYPE: Filter = Filter::Text("type", "Type");
const EVENT_ID: Filter = Filter::Text("event_id", "Event id");

/// What a message is called.
pub(super) fn title(message: &Message) -> &str {
    message.event_type.as_deref().unwrap_or(if message.status.is_refusal() { "Refused request" } else { "No type" })
}

pub(super) fn rows(visit: &Visit, messages: &[Message]) -> Html {
    let rows = messages.iter().map(|message @ Message { id, details, .. }| {
        let own_id = details.event_id.as_ref().or(details.idempotency_key.as_ref());
        let about = html! {
            (own_id.map_or("", |id| id))
            small { (details.reason.as_deref().or(details.source.as_deref()).unwrap_or_default()) }
        };
        [
            lead(visit.at(format_args!("messages/{id}")), title(message), text(id)),
            badge(message.status),
            about,
            when(message.created_at),
        ]
    });
    table(["Message", "Status", "~Event id or key", "Accepted"], rows, "There is no message to show.")
}

async fn list(visit: &Visit, origin: Origin, filters: Html) -> Result<Html> {
    let query = &visit.place.query;
    let filter = MessageFilter {
        origin,
        status: query.choice("status")?,
        event_type: query.owned("type"),
        event_id: query.owned("event_id"),
        since: query.time("since")?,
        until: query.time("until")?,
    };
    let page = visit.caller.messages(visit.tenant(), &filter, visit.paging()?).await?;
    Ok(html! { (filters) (visit.live(html! { (rows(visit, &page.data)) (visit.pager(page.next.as_deref())) })) })
}

pub(super) async fn published(visit: Visit) -> Answer {
    let statuses = ["pending", "delivered", "failed", "unrouted", "cancelled", "ignored"];
    let filters = visit.filters(&[Filter::status(&statuses), TYPE, EVENT_ID, SINCE, UNTIL]);
    let content = list(&visit, Origin::Published, filters).await?;
    let buttons = html! {
        (visit.live_switch())
        @if visit.caller.has(Scope::Publish) { a.button.primary href=(visit.at("new-message")) { "Publish" } }
    };
    Page::new("messages", "Messages").actions(buttons).show(&visit, content)
}

pub(super) async fn received(visit: Visit) -> Answer {
    let statuses = [
        "processing",
        "processed",
        "failed",
        "verified",
        "ignored",
        "cancelled",
        "rejected_signature",
        "duplicate_ignored",
    ];
    let filters =
        visit.filters(&[Filter::status(&statuses), Filter::Text("source", "Source"), TYPE, EVENT_ID, SINCE, UNTIL]);
    let content = list(&visit, Origin::Received(visit.place.query.owned("source")), filters).await?;
    Page::new("inbox", "Inbox").actions(visit.live_switch()).show(&visit, content)
}
