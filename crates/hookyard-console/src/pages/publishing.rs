//! Publishing a message by hand.

use hookyard_model::{NewMessage, Payload};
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
    let [event_type, payload] = ["type", "payload"].map(|name| visit.form.get(name).unwrap_or_default());
    let receipt =
        async { visit.caller.publish(visit.tenant(), NewMessage::new(event_type, Payload::parse(payload)?)).await }
            .await;
    form(&visit)
        .settle(&visit, receipt, |receipt| visit.done(visit.at(format_args!("messages/{}", receipt.id)), "published"))
}
