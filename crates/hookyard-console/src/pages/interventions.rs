//! A hand on one message or delivery. Each ends at the message's timeline.

use hookyard_model::{DeliveryId, MessageId, SetAside};

use crate::{
    answer::Answer,
    form::{Form, Kind, field},
    layout::Page,
    visit::Visit,
};

fn timeline(visit: &Visit, id: MessageId) -> String {
    visit.at(format_args!("messages/{id}"))
}

pub(super) async fn replay(visit: Visit) -> Answer {
    let id: DeliveryId = visit.id()?;
    visit.caller.replay(visit.tenant(), id, visit.form.get("force").is_some()).await?;
    visit.done(timeline(&visit, id.message()), "replayed")
}

pub(super) async fn cancel(visit: Visit) -> Answer {
    let delivery = visit.caller.cancel(visit.tenant(), visit.id()?).await?;
    visit.done(timeline(&visit, delivery.message_id), "cancelled")
}

pub(super) async fn replay_message(visit: Visit) -> Answer {
    let message = visit.caller.replay_message(visit.tenant(), visit.id()?, false).await?;
    visit.done(timeline(&visit, message.id), "replayed")
}

pub(super) async fn erase(visit: Visit) -> Answer {
    let message = visit.caller.erase_payload(visit.tenant(), visit.id()?).await?;
    visit.done(timeline(&visit, message.id), "erased")
}

fn form(visit: &Visit, id: MessageId) -> Form {
    let hint = "For whoever finds it later. Its unfinished deliveries and dead letters are cancelled, and it can \
                never be replayed.";
    let page = Page::new("dead-letters", "Ignore the message for good");
    Form::new(page, vec![field("reason", "Reason", Kind::Text).hint(hint)], "Ignore the message", timeline(visit, id))
}

pub(super) async fn ask_why(visit: Visit) -> Answer {
    form(&visit, visit.id()?).show(&visit, ())
}

pub(super) async fn ignore(visit: Visit) -> Answer {
    let id = visit.id()?;
    let reason = visit.form.owned("reason").unwrap_or_default();
    let ignored = visit.caller.ignore_message(visit.tenant(), id, SetAside { reason }).await;
    form(&visit, id).settle(&visit, ignored, |_| visit.done(timeline(&visit, id), "ignored"))
}
