//! Routing a whole message again. A call that is cut off leaves only states that the history explains, and can be
//! made again.

use hookyard_model::{DeliveryStatus, Message, MessageId, Scope};
use hookyard_store::{DeliveryRecord, DeliveryRow, NewRoutes, Route};

use super::{
    Caller,
    requeue::{add_routes, check_replayable, replay, routes_today, step_all},
};
use crate::{
    Error, Result,
    catalogue::{Catalogue, MAX_CONFLICTS, too_many_conflicts},
};

impl Caller {
    /// Routes a stored message again, by today's endpoints, and without verifying it again. Endpoints that
    /// have it already get it again only with `force`.
    ///
    /// Fails with `Conflict` if it is in progress, was refused, ignored for good or erased, has arrived and lacks `force`,
    /// has a disabled source, or has no endpoint to go to.
    pub async fn replay_message(&self, tenant: &str, id: MessageId, force: bool) -> Result<Message> {
        for round in 0..MAX_CONFLICTS {
            let catalogue = self.catalogue(Scope::Manage, tenant).await?;
            let (message, records) = self.message_with_deliveries(&catalogue, id).await?;
            check_message(&catalogue, &message, &records, force)?;
            let takers = catalogue.endpoints.values().filter(|entry| entry.config.takes(&entry.key, &message));
            let mut today =
                routes_today(&self.core, &catalogue, vec![message.clone()], takers.cloned().collect()).await?;
            let (new, again) = plan_replay(today.pop().map_or_default(|new| new.routes), &records, force)?;
            let has_new = !new.is_empty();
            if round == 0 {
                self.audit(self.entry("message.replay", Some(tenant), id)).await?;
            }
            if has_new
                && !add_routes(&self.core, &catalogue, self.name(), vec![NewRoutes { message, routes: new }]).await?
            {
                continue;
            }
            if step_all(&self.core, &catalogue, again, |row| replay(row, self.name(), force)).await? || has_new {
                return self.summary(&catalogue, id).await;
            }
        }
        Err(too_many_conflicts())
    }

    /// Sends a stored message to one endpoint, whether or not that has had it or subscribes to its type.
    ///
    /// Fails as [`Self::replay`] does, and with `Conflict` if the endpoint's source or filter does not fit it.
    pub async fn resend(&self, tenant: &str, id: MessageId, endpoint: &str) -> Result<()> {
        for _ in 0..MAX_CONFLICTS {
            let catalogue = self.catalogue_in_portal(Scope::Manage, tenant).await?;
            let entry = catalogue.replayable(self.visible(&catalogue, endpoint)?.lane).map_err(Error::conflict)?;
            let (message, records) = self.message_with_deliveries(&catalogue, id).await?;
            if let Some(record) = records.iter().find(|record| record.row.lane == entry.lane) {
                return self.replay(tenant, record.row.id, true).await.map(drop);
            }
            // A customer may have again only what was routed to them.
            self.actor.may(Scope::Manage, Some(tenant))?;
            check_replayable(&catalogue, &message, "message")?;
            let takers = Vec::from_iter((entry.config.source == message.details.source).then(|| entry.clone()));
            let new = routes_today(&self.core, &catalogue, vec![message], takers).await?;
            if new.is_empty() {
                return Err(Error::conflict(format_args!("the source or filter of `{endpoint}` does not fit it")));
            }
            self.audit(self.entry("message.replay", Some(tenant), id).with_detail(format!("to {endpoint}"))).await?;
            if add_routes(&self.core, &catalogue, self.name(), new).await? {
                return Ok(());
            }
        }
        Err(too_many_conflicts())
    }
}

fn refuse<T>(why: &str) -> Result<T> {
    Err(Error::conflict(format_args!("the message cannot be replayed: {why}")))
}

fn check_message(catalogue: &Catalogue, message: &Message, records: &[DeliveryRecord], force: bool) -> Result<()> {
    check_replayable(catalogue, message, "message")?;
    if records.iter().any(|record| !record.row.state.status.is_finished()) {
        return refuse("it is in progress; wait for its deliveries to end, or cancel them");
    }
    if message.status.has_arrived() && !force {
        return refuse(r#"it has arrived; give {"force": true} to send it again"#);
    }
    Ok(())
}

/// The routes that give a first delivery, and the deliveries that are queued again.
fn plan_replay(routes: Vec<Route>, records: &[DeliveryRecord], force: bool) -> Result<(Vec<Route>, Vec<&DeliveryRow>)> {
    let (mut new, mut again) = (Vec::new(), Vec::new());
    for route in routes {
        match records.iter().map(|record| &record.row).find(|row| row.lane.endpoint == route.endpoint) {
            Some(row) if row.state.status == DeliveryStatus::Delivered && !force => {}
            Some(row) => again.push(row),
            None => new.push(Route { link: route.link.map(|link| link.forced(force)), ..route }),
        }
    }
    if new.is_empty() && again.is_empty() {
        return refuse("no enabled endpoint that lacks it subscribes to it");
    }
    if records.len() + new.len() > u16::MAX.into() {
        return refuse("it has been routed to too many endpoints");
    }
    Ok((new, again))
}
