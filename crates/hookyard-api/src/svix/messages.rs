//! Reading messages.

use axum::{Json, http::StatusCode};
use hookyard_model::{MessageBrief, MessageFilter, MessageId, NewMessage, Paging, Payload, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    fields::listed,
    in_app::InApp,
    paging::{List, Sieve, Window},
    params::Params,
    selection::Selection,
};
use crate::problem::Result;

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    Payload(Payload),
    /// Svix's SDKs need an object even where there is no payload.
    StandIn(Value),
}

impl Content {
    fn of(payload: Option<Payload>) -> Self {
        payload.map_or(Self::StandIn(json!({})), Self::Payload)
    }

    fn expired() -> Self {
        Self::StandIn(json!({"expired": true}))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MessageOut {
    pub(super) id: MessageId,
    pub(super) event_id: Option<String>,
    event_type: String,
    channels: Option<Vec<String>>,
    timestamp: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    deliver_at: Option<Timestamp>,
    payload: Content,
}

impl MessageOut {
    pub(super) fn of(message: MessageBrief, with_content: bool) -> Self {
        Self {
            id: message.id,
            event_id: message.details.idempotency_key,
            event_type: message.event_type.unwrap_or_default(),
            channels: listed(message.details.channels),
            timestamp: message.id.time(),
            deliver_at: message.details.deliver_at,
            payload: match message.details.erased_at {
                Some(_) if with_content => Content::expired(),
                _ => Content::of(message.payload.payload),
            },
        }
    }

    /// What a message will look like once it has its id.
    pub(super) fn echo(message: &NewMessage, with_content: bool) -> impl FnOnce(MessageId) -> Self + use<> {
        let event_id = message.idempotency_key.clone();
        let event_type = message.event_type.clone();
        let channels = message.channels.clone().and_then(listed);
        let deliver_at = message.deliver_at;
        let payload = Content::of(with_content.then(|| message.payload.clone()));
        move |id| Self { id, event_id, event_type, channels, timestamp: id.time(), deliver_at, payload }
    }
}

/// Reads the payloads once the page is settled, so that the audit log has just those that are shown.
pub(super) async fn add_payloads(app: &InApp, page: Vec<&mut MessageOut>) -> Result<()> {
    let ids: Vec<_> = page.iter().map(|out| out.id).collect();
    let messages = app.messages_by_id(&ids, true).await?;
    for out in page {
        match messages.get(&out.id) {
            Some(message) => *out = MessageOut::of(message.clone(), true),
            None => out.payload = Content::expired(),
        }
    }
    Ok(())
}

pub(super) async fn list(app: InApp, mut params: Params) -> Result<Json<List<MessageOut>>> {
    let window = Window::newest_first(&mut params)?;
    let selection = Selection::read(&mut params)?;
    params.finish()?;
    let filter = MessageFilter {
        event_type: selection.only_type(),
        since: selection.after,
        until: selection.before,
        ..MessageFilter::default()
    };
    let mut sieve = Sieve::new(window.limit);
    let paging = Paging { limit: sieve.candidates(selection.is_narrow()), cursor: window.cursor };
    let page = app.caller.messages(&app.tenant, &filter, paging).await?;
    for message in page.data.into_iter().map(MessageBrief::from).filter(|message| selection.admits(message)) {
        if !sieve.has_room() {
            break;
        }
        let weight = selection.weight(&message);
        sieve.pass(message.id);
        sieve.keep(MessageOut::of(message, selection.with_content), weight);
    }
    let mut list = sieve.finish(page.next);
    if selection.with_content {
        add_payloads(&app, list.data.iter_mut().collect()).await?;
    }
    Ok(list)
}

pub(super) async fn read(app: InApp, mut params: Params) -> Result<Json<MessageOut>> {
    let with_content = params.flag("with_content", true)?;
    params.finish()?;
    Ok(Json(MessageOut::of(app.message(with_content).await?.into(), with_content)))
}

pub(super) async fn expunge(app: InApp) -> Result<StatusCode> {
    app.caller.erase_payload(&app.tenant, app.message(false).await?.id).await?;
    Ok(StatusCode::NO_CONTENT)
}
