//! Alerts, and disabling what keeps failing.
//!
//! Each node reports its *sightings* to the store, where they add up to runs of *trouble*. One node at a time
//! watches those, and publishes one alert for each run, under an idempotency key that names the run.

mod sightings;

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use hookyard_model::{
    ALERTS_TENANT, AuditEntry, EndpointConfig, EndpointStatus, NewMessage, Payload, Timestamp, Trouble, TroubleKind,
};
use hookyard_store::{AlertStage, Health, Lane, Subject, Tally, TroubleId, TroubleRow};
use serde::Serialize;
use tokio::time::Instant;

pub(crate) use self::sightings::Sightings;
use crate::{
    Caller, ErrorKind, Result,
    access::{Actor, OURSELVES},
    calls::save_endpoint,
    catalogue::{Catalogue, Entry},
    chores::paced,
    engine::Core,
};

/// Alerts and disablings in one round, so that a round ends well within the chore's lease.
const ACTS_PER_ROUND: usize = 50;

/// How often sightings are reported, and troubles looked at.
pub(crate) fn interval(core: &Core) -> Duration {
    (core.config.health.alert_after / 4).clamp(Duration::from_millis(20), Duration::from_secs(2))
}

/// The troubles that have had their alert, and are not over.
pub(crate) fn raised(rows: Vec<TroubleRow>) -> impl Iterator<Item = Trouble> {
    let is_raised = |row: &TroubleRow| row.alert != AlertStage::NotDue && row.id.kind != TroubleKind::Recovered;
    rows.into_iter().filter(is_raised).filter_map(|row| row.trouble)
}

/// One round of raising alerts, disabling endpoints and ending troubles. Returns how long to rest.
pub(crate) async fn watch(core: &Arc<Core>) -> Result<Duration> {
    let (policy, began, now) = (&core.config.health, Instant::now(), Timestamp::now());
    let backlog = |Lane { tenant, endpoint }| TroubleId {
        tenant,
        subject: Subject::Endpoint(endpoint),
        kind: TroubleKind::Backlog,
    };
    let mut behind: HashSet<_> =
        core.store.lanes_behind(policy.backlog_lag()).await?.into_iter().map(backlog).collect();
    let (rows, rest) = (core.store.troubles().await?, paced(interval(core), began));

    let (mut over, mut acts) = (Vec::new(), 0);
    for TroubleRow { id, trouble, alert, is_disabled } in rows.into_iter().rev() {
        let has_passed = match id.kind {
            TroubleKind::Backlog => !behind.remove(&id),
            TroubleKind::Disabled => !is_disabled && alert == AlertStage::Published,
            _ => false,
        };
        let Some(trouble) = trouble.filter(|_| !has_passed) else {
            over.push(id);
            continue;
        };
        if acts >= ACTS_PER_ROUND {
            continue;
        }
        // An alert never causes an alert.
        let is_watched = trouble.tenant != ALERTS_TENANT;
        if is_watched && alert != AlertStage::Published && policy.alerts(&trouble, now) {
            raise(core, &id, &trouble).await?;
            acts += 1;
        }
        if is_watched && !is_disabled && policy.disables(&trouble) {
            acts += usize::from(give_up(core, &trouble).await?);
        }
        if policy.has_lapsed(&trouble, now) {
            over.push(id);
        }
    }
    let new: Vec<_> = behind.into_iter().map(|id| (id, Tally { first: now, latest: now, count: 1 })).collect();
    core.store.end_troubles(&over).await?;
    core.store.note_troubles(&new).await?;
    Ok(if acts >= ACTS_PER_ROUND { Duration::ZERO } else { rest })
}

#[derive(Serialize)]
struct Alert<'a> {
    r#type: String,
    /// Chat services that take webhooks show this field.
    text: String,
    #[serde(flatten)]
    trouble: &'a Trouble,
}

async fn raise(core: &Arc<Core>, id: &TroubleId, trouble: &Trouble) -> Result<()> {
    // From here on, a recovery gets its own alert.
    if !core.store.set_alert(id, trouble.since, AlertStage::Publishing).await? {
        return Ok(());
    }
    let alert = Alert { r#type: trouble.event_type(), text: trouble.summary(), trouble };
    let subject = trouble.endpoint.as_deref().or(trouble.source.as_deref()).unwrap_or_default();
    let message = NewMessage {
        idempotency_key: Some(format!("{}/{}/{subject}/{}", alert.r#type, id.tenant.0, trouble.since.millis())),
        ..NewMessage::new(&alert.r#type, Payload::json(&alert)?)
    };
    match Caller::new(core.clone(), Actor::admin(OURSELVES).into()).publish(ALERTS_TENANT, message).await {
        Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
        Err(error) if error.kind != ErrorKind::NotFound => tracing::error!(%error, "could not publish an alert"),
        _ => {}
    }
    tracing::warn!(alert = alert.r#type, "{}", alert.text);
    Ok(core.store.set_alert(id, trouble.since, AlertStage::Published).await.map(drop)?)
}

/// Disables the endpoint of a long outage, and returns false if an operator has paused it instead.
async fn give_up(core: &Core, trouble: &Trouble) -> Result<bool> {
    let catalogue = core.catalogues.find(&trouble.tenant).await?;
    let entry = catalogue.as_ref().and_then(|catalogue| catalogue.endpoint(trouble.endpoint.as_ref()?).ok());
    let Some(entry) = entry.filter(|entry| entry.config.status == EndpointStatus::Active) else { return Ok(false) };
    disable(core, &trouble.tenant, entry, &format!("every attempt since {} has failed", trouble.since)).await?;
    Ok(true)
}

/// Disables an endpoint, unless it has been pointed elsewhere since it was `seen`.
pub(crate) async fn disable(core: &Core, tenant: &str, seen: &Entry, reason: &str) -> Result<()> {
    // No one would be told.
    if tenant == ALERTS_TENANT {
        return Ok(());
    }
    let disable = async |catalogue: Arc<Catalogue>| {
        let is_same = |now: &&Arc<Entry>| now.uri == seen.uri && now.config.status != EndpointStatus::Disabled;
        let Some(current) = catalogue.endpoints.get(&seen.lane.endpoint).filter(is_same) else { return Ok(Some(())) };
        let config = EndpointConfig {
            status: EndpointStatus::Disabled,
            disabled_reason: Some(reason.into()),
            updated_at: Timestamp::now(),
            ..current.config.clone()
        };
        let entry = AuditEntry::new(OURSELVES, "endpoint.disable", Some(tenant), &current.key).with_detail(reason);
        Ok(save_endpoint(core, &catalogue, (&current.key, &config), Health::GivenUp, entry).await?.then_some(()))
    };
    core.catalogues.edit(tenant, disable).await
}
