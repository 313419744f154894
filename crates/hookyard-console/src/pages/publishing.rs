//! Publishing a message by hand.

use hookyard_engine::Result;
use hookyard_model::{MessageId, NewMessage, Payload};
use serde_json::json;

use crate::{
    answer::Answer,
    form::{Form, Kind, field},
    layout::Page,
    visit::Visit,
};

fn form(visit: &Visit) -> Form {
    let fields = vec![
        field("type", "Type", Kind::Text),
        field("payload", "Payload", Kind::Json)
            .hint("Any JSON. It is a real message: every endpoint that subscribes gets it."),
    ];
    Form::new(Page::new("messages", "Publish a message"), fields, "Publish", visit.at("messages"))
}

pub(super) async fn compose(visit: Visit) -> Answer {
    form(&visit).show(&visit, json!({"type": "hookyard.test", "payload": {"test": true}}))
}

pub(super) async fn publish(visit: Visit) -> Answer {
    let published = try_publish(&visit).await;
    form(&visit).settle(&visit, published, |id| visit.done(visit.at(format_args!("messages/{id}")), "published"))
}

async fn try_publish(visit: &Visit) -> Result<MessageId> {
    let [event_type, payload] = ["type", "payload"].map(|name| visit.form.get(name).unwrap_or_default());
    let message = NewMessage::new(event_type, Payload::parse(payload)?);
    Ok(visit.caller.publish(visit.tenant(), message).await?.id)
}
