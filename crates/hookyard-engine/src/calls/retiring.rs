//! Ending a message for good: setting it aside, or erasing it.

use hookyard_model::{AuditEntry, DeliveryStatus, Message, MessageId, Scope, SetAside, Timestamp};
use hookyard_store::{DeliveryRow, Retirement};

use super::{Caller, requeue::step_all};
use crate::{
    Error, Result,
    catalogue::{MAX_CONFLICTS, too_many_conflicts},
};

impl Caller {
    /// Sets a message aside for good. Its unfinished deliveries and dead letters are cancelled.
    ///
    /// Fails with `Conflict` if it has arrived, or is the record of a refused request.
    pub async fn ignore_message(&self, tenant: &str, id: MessageId, request: SetAside) -> Result<Message> {
        let entry = self.entry("message.ignore", Some(tenant), id).with_detail(&request.reason);
        self.retire(tenant, id, Retirement::Ignore, entry, |Message { status, details, .. }| {
            request.check()?;
            if details.ignored_by.is_some() {
                return Ok(false);
            }
            if status.is_refusal() || status.has_arrived() {
                return Err(Error::conflict(format_args!("the message cannot be ignored: it has ended as {status}")));
            }
            details.reason = Some(request.reason.clone());
            (details.ignored_by, details.ignored_at) = (Some(self.name().into()), Some(Timestamp::now()));
            Ok(true)
        })
        .await
    }

    /// Erases a message's payload, its headers and the responses to it. Its unfinished deliveries and dead letters
    /// are cancelled, and it can never be replayed. Its type, ids and history stay, and it still counts as seen.
    pub async fn erase_payload(&self, tenant: &str, id: MessageId) -> Result<Message> {
        let entry = self.entry("payload.erase", Some(tenant), id);
        self.retire(tenant, id, Retirement::Erase, entry, |Message { details, .. }| {
            let is_new = details.erased_by.is_none();
            (details.erased_by, details.erased_at) = (Some(self.name().into()), Some(Timestamp::now()));
            Ok(is_new)
        })
        .await
    }

    /// `mark` writes the retirement into the message's details, and returns false if it was retired before.
    async fn retire(
        &self,
        tenant: &str,
        id: MessageId,
        how: Retirement,
        entry: AuditEntry,
        mark: impl Fn(&mut Message) -> Result<bool>,
    ) -> Result<Message> {
        let reason = if how == Retirement::Erase { "the payload was erased" } else { "the message was ignored" };
        let is_open =
            |row: &&DeliveryRow| !matches!(row.state.status, DeliveryStatus::Delivered | DeliveryStatus::Cancelled);
        let cancel = |row: &DeliveryRow| row.transition(row.state.cancel(self.name(), Some(reason)));
        for _ in 0..MAX_CONFLICTS {
            let catalogue = self.catalogue(Scope::Manage, tenant).await?;
            let (mut message, records) = self.message_with_deliveries(&catalogue, id).await?;
            let open = records.iter().map(|record| &record.row).filter(is_open).collect();
            let is_done = !mark(&mut message)?
                || (step_all(&self.core, &catalogue, open, cancel).await?
                    && self.core.store.retire(&catalogue.tenant.edit(entry.clone()), &message, how).await?);
            if is_done {
                return self.summary(&catalogue, id).await;
            }
        }
        Err(too_many_conflicts())
    }
}
