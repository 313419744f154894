use hookyard_model::{Delivery, MessageBrief, Timestamp};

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
    /// How many deliveries to sift at a time, since a page may fill long before its candidates run out.
    pub(super) const AT_ONCE: usize = 100;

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

    pub(super) fn admits(&self, message: &MessageBrief) -> bool {
        self.admits_type(message.event_type.as_ref())
            && self.channel.as_ref().is_none_or(|channel| message.details.channels.contains(channel))
    }

    fn of_wanted_types<'a>(&self, deliveries: &'a [Delivery]) -> Vec<&'a Delivery> {
        deliveries.iter().filter(|delivery| self.admits_type(delivery.event_type.as_ref())).collect()
    }

    /// The deliveries whose messages it admits, each with its message but no payload.
    pub(super) async fn sift_with_messages<'a>(
        &self,
        app: &InApp,
        deliveries: &'a [Delivery],
    ) -> Result<Vec<(&'a Delivery, MessageBrief)>> {
        let deliveries = self.of_wanted_types(deliveries);
        let ids: Vec<_> = deliveries.iter().map(|delivery| delivery.message_id).collect();
        let messages = app.messages_by_id(&ids, false).await?;
        let admitted = |id| messages.get(&id).filter(|message| self.admits(message)).cloned();
        Ok(deliveries.into_iter().filter_map(|delivery| Some((delivery, admitted(delivery.message_id)?))).collect())
    }

    /// The deliveries alone. Their messages are read only if their types do not settle it.
    pub(super) async fn sift<'a>(&self, app: &InApp, deliveries: &'a [Delivery]) -> Result<Vec<&'a Delivery>> {
        if self.channel.is_none() {
            return Ok(self.of_wanted_types(deliveries));
        }
        Ok(self.sift_with_messages(app, deliveries).await?.into_iter().map(|(delivery, _)| delivery).collect())
    }

    /// What a message adds to the size of a page.
    pub(super) fn weight(&self, message: &MessageBrief) -> usize {
        if self.with_content { message.size as usize } else { 0 }
    }
}
