//! The steps that put stored messages back in the queue, for calls, jobs and a provider's repeat alike.
//!
//! Each is conditional on what was seen, and its caller decides again if it does not apply.

use std::sync::Arc;

use hookyard_model::{DeliveryStatus, EndpointStatus, Message, MessageId, MessageStatus, SourceStatus};
use hookyard_store::{DeliveryRow, Head, Lane, NewRoutes, TenantRow, Transition};

use crate::{
    Error, Result,
    catalogue::{Catalogue, Entry, MAX_CONFLICTS, too_many_conflicts},
    chores::apply_all,
    content::Content,
    engine::Core,
    offload,
};

/// The actor in the history of a delivery that a provider's repeat has reopened.
const REPEAT: &str = "provider's repeat";

/// The routes of stored messages to those of the endpoints whose filters they pass. One that has none is left out.
pub(crate) async fn routes_today(
    core: &Arc<Core>,
    catalogue: &Arc<Catalogue>,
    messages: Vec<Message>,
    endpoints: Vec<Arc<Entry>>,
) -> Result<Vec<NewRoutes>> {
    let is_filtered = endpoints.iter().any(|entry| entry.filter.is_some());
    let to_read = messages.iter().filter(|message| is_filtered && message.details.endpoint.is_none());
    let wanted: Vec<_> = to_read.map(|message| (catalogue.tenant.id, message.id)).collect();
    let stored = if wanted.is_empty() { Vec::new() } else { core.store.contents(&wanted).await? };
    let (core, catalogue) = (core.clone(), catalogue.clone());
    let route = move |message: Message| {
        let routes = endpoints.iter().map(|entry| (entry, entry.route(&core.config, &message.details)));
        let routes = match stored.iter().find(|sealed| sealed.id == message.id) {
            Some(sealed) => Content::unseal(sealed, &catalogue.sealer)?
                .judge(|subject| routes.filter_map(|(entry, route)| entry.filtered(route, subject)).collect()),
            None => routes.map(|(_, route)| route).collect(),
        };
        Ok(NewRoutes { message, routes })
    };
    let has_routes = |new: &Result<NewRoutes>| !new.as_ref().is_ok_and(|new| new.routes.is_empty());
    offload(move || messages.into_iter().map(route).filter(has_routes).collect()).await
}

/// Gives endpoints a first delivery of stored messages. Returns false, with nothing changed, if one has moved on.
pub(crate) async fn add_routes(
    core: &Core,
    catalogue: &Catalogue,
    actor: &str,
    mut added: Vec<NewRoutes>,
) -> Result<bool> {
    // The reason why it went nowhere holds no longer.
    for NewRoutes { message, .. } in &mut added {
        message.details.reason.take_if(|_| message.status == MessageStatus::Ignored);
    }
    let TenantRow { id: tenant, version, .. } = catalogue.tenant;
    if !core.store.add_routes(tenant, version, actor, &added).await? {
        return Ok(false);
    }
    let lanes = added.iter().flat_map(|new| &new.routes).map(|route| Lane { tenant, endpoint: route.endpoint });
    core.committer.wake(lanes.map(|lane| (lane, Head::default())).collect());
    apply_all(core, added.iter().flat_map(|new| new.placements(tenant)).collect()).await.map(|_| true)
}

/// A replay with `force` is sent even if a newer version has come.
pub(super) fn replay(row: &DeliveryRow, actor: &str, force: bool) -> Transition {
    let link = row.link.map(|link| link.forced(force));
    DeliveryRow { link, ..row.clone() }.transition(row.state.replay(actor))
}

/// Queues the dead letters of a failed message again. Of repeats that come together, the fences let one win.
pub(crate) async fn reopen(core: &Core, mut catalogue: Arc<Catalogue>, id: MessageId) -> Result<()> {
    for _ in 0..MAX_CONFLICTS {
        let records = core.store.deliveries_of(catalogue.tenant.id, id).await?;
        let rows = records.iter().map(|record| &record.row);
        if rows.clone().any(|row| !row.state.status.is_finished()) {
            return Ok(());
        }
        let is_enabled = |row: &DeliveryRow| {
            let endpoint = catalogue.endpoints.get(&row.lane.endpoint);
            endpoint.is_some_and(|entry| entry.config.status != EndpointStatus::Disabled)
        };
        let dead = rows.filter(|row| row.state.status == DeliveryStatus::Failed && is_enabled(row)).collect();
        if step_all(core, &catalogue, dead, |row| replay(row, REPEAT, false)).await? {
            return Ok(());
        }
        // Another repeat has won, unless it was the catalogue that moved.
        let current = core.catalogues.fresh(&catalogue.tenant.key).await?;
        if Arc::ptr_eq(&current, &catalogue) {
            return Ok(());
        }
        catalogue = current;
    }
    Err(too_many_conflicts())
}

/// Refuses a replay of the message, or of one of its deliveries, for a reason that lies with the message.
pub(crate) fn check_replayable(catalogue: &Catalogue, message: &Message, noun: &str) -> Result<()> {
    let source = message.details.source.as_ref().and_then(|key| catalogue.sources.get(key));
    let refusal = match source {
        _ if message.status.is_refusal() => {
            format!("it was refused as {}, and only a part of it is kept", message.status)
        }
        _ if message.details.ignored_by.is_some() => "the message was ignored for good".into(),
        _ if message.details.erased_at.is_some() => "its payload was erased".into(),
        Some(source) if source.config.status == SourceStatus::Disabled => {
            format!("its source `{}` is disabled; set it to active", source.key)
        }
        _ => return Ok(()),
    };
    Err(Error::conflict(format_args!("the {noun} cannot be replayed: {refusal}")))
}

/// Changes each row, by this version of the catalogue. Returns whether all applied.
pub(super) async fn step_all(
    core: &Core,
    catalogue: &Catalogue,
    rows: Vec<&DeliveryRow>,
    change: impl Fn(&DeliveryRow) -> Transition,
) -> Result<bool> {
    let seen_version = Some(catalogue.tenant.version);
    apply_all(core, rows.into_iter().map(|row| Transition { seen_version, ..change(row) }).collect()).await
}
