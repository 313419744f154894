use hookyard_model::{Delivery, Message, Timestamp};

use super::{in_app::InApp, params::Params};
use crate::problem::Result;

/// What every list of the history can be narrowed by.
pub(super) struct Selection {
    pub(super) with_content: bool,
    pub(super) after: Option<Timestamp>,
    pub(super) before: Option<Timestamp>,
    event_types: Vec<String>,
    channel: Option<String>,
}

impl Selection {
    pub(super) fn read(params: &mut Params) -> Result<Self> {
        Ok(Self {
            with_content: params.flag("with_content", true)?,
            after: params.time("after")?,
            before: params.time("before")?,
            event_types: params.list("event_types"),
            channel: params.text("channel"),
        })
    }

    /// Whether it asks for more than a period.
    pub(super) fn is_narrow(&self) -> bool {
        !self.event_types.is_empty() || self.channel.is_some()
    }

    /// The engine filters by one type, and by no more.
    pub(super) fn only_type(&self) -> Option<String> {
        if let [only] = &self.event_types[..] { Some(only.clone()) } else { None }
    }

    fn admits_type(&self, event_type: Option<&String>) -> bool {
        self.event_types.is_empty() || event_type.is_some_and(|name| self.event_types.contains(name))
    }

    pub(super) fn admits(&self, message: &Message) -> bool {
        self.admits_type(message.event_type.as_ref())
            && self.channel.as_ref().is_none_or(|channel| message.details.channels.contains(channel))
    }

    /// The same for a delivery's message, which is read only if its type does not settle it.
    pub(super) async fn admits_delivery(&self, app: &InApp, delivery: &Delivery) -> Result<bool> {
        Ok(self.admits_type(delivery.event_type.as_ref())
            && (self.channel.is_none() || self.admits(&app.message_by_id(delivery.message_id, false).await?)))
    }

    /// What a message adds to the size of a page.
    pub(super) fn weight(&self, message: &Message) -> usize {
        if self.with_content { message.size as usize } else { 0 }
    }
}
