//! Background work. Each chore can be cut off at any point and run again.

use std::{
    collections::{HashMap, hash_map::Entry},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures_util::{
    FutureExt, TryFutureExt,
    future::{join, join_all, try_join_all},
};
use hookyard_model::{Destination, Timestamp};
use hookyard_store::{DeliveryRecord, DeliveryRow, Head, Lane, Transition};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Result, Role, access::OURSELVES, engine::Core, health, jobs::Runner, outage::Outage, receiving::count_unkept,
    retention::Sweeper, telemetry::sample_backlog,
};

/// Deliveries handled at a time, so that a chore never holds up the hot path for long.
const STEP: usize = 500;

const RESCUE_INTERVAL: Duration = Duration::from_secs(1);
const COUNT_INTERVAL: Duration = Duration::from_secs(1);
const TIDY_INTERVAL: Duration = Duration::from_secs(3);
const LONGEST_REST: Duration = Duration::from_secs(10);

const AUDIT_RETENTION: Duration = Duration::from_hours(366 * 24);

/// Longer than the store takes to fail.
const SURELY_WORKING: Duration = Duration::from_secs(30);

/// How long a chore stays with a node that has died.
const CHORE_LEASE: Duration = Duration::from_secs(6);

pub(crate) async fn run(core: Arc<Core>) {
    let (runner, sweeper) = (tokio::sync::Mutex::new(Runner::default()), tokio::sync::Mutex::new(Sweeper::default()));
    let mut chores = vec![];
    if core.config.role != Role::Api {
        let duty = |name| Duty::new(name, &core);
        chores.push(repeat("survey", || survey(&core)).boxed());
        chores.push(duty("rescue").repeat(|| rescue(&core)).boxed());
        chores.push(duty("tidy").repeat(|| tidy(&core)).boxed());
        if core.store.is_shared() {
            chores.push(duty("vacuum").repeat(|| vacuum(&core)).boxed());
        }
        chores.push(duty("watch").repeat(|| health::watch(&core)).boxed());
        chores.push(duty("sample").repeat(|| sample_backlog(&core.store)).boxed());
        chores.push(duty("jobs").repeat(|| async { runner.lock().await.step(&core).await }).boxed());
        chores.push(duty("retention").repeat(|| async { sweeper.lock().await.step(&core).await }).boxed());
    }
    chores.push(repeat("count", || count_unkept(&core).map_ok(|()| COUNT_INTERVAL)).boxed());
    chores.push(repeat("report", || core.sightings.report(&core.store).map_ok(|()| health::interval(&core))).boxed());
    chores.push(repeat("tally", || core.tallies.report(&core.store)).boxed());
    if core.config.tracing.is_some() {
        chores.push(repeat("traces", || core.tracer.export(&core)).boxed());
    }
    match core.config.role {
        _ if !core.config.notify => {}
        Role::Api => chores.push(repeat("announce", || announce(&core)).boxed()),
        Role::All | Role::Worker => chores.push(repeat("listen", || listen(&core)).boxed()),
    }
    core.stopping.run_until_cancelled(join(join_all(chores), std::future::pending::<()>())).await;
}

/// Runs a chore for ever. Each run returns how long to rest.
pub(crate) async fn repeat<F: Future<Output = Result<Duration>>>(name: &'static str, chore: impl Fn() -> F) {
    let mut outage = Outage::of(name);
    loop {
        let mut run = pin!(chore());
        // Listening ends only by failing, so a run that lasts is working too.
        let rest = match timeout(SURELY_WORKING, &mut run).await {
            Ok(rest) => rest.inspect(|_| outage.succeeded()),
            Err(_) => {
                outage.succeeded();
                run.await
            }
        };
        sleep(rest.unwrap_or_else(|error| outage.failed(error))).await;
    }
}

/// A chore that one node at a time runs.
struct Duty<'a> {
    name: &'static str,
    core: &'a Core,
    renew_at: Mutex<Instant>,
}

impl<'a> Duty<'a> {
    fn new(name: &'static str, core: &'a Core) -> Self {
        Self { name, core, renew_at: Mutex::new(Instant::now()) }
    }

    async fn is_ours(&self) -> Result<bool> {
        let now = Instant::now();
        if now >= *self.renew_at.lock() {
            if !self.core.store.lease_chore(self.name, &self.core.worker, CHORE_LEASE).await? {
                return Ok(false);
            }
            *self.renew_at.lock() = now + CHORE_LEASE / 2;
        }
        Ok(true)
    }

    async fn repeat<F: Future<Output = Result<Duration>>>(self, chore: impl Fn() -> F) {
        repeat(self.name, || async { if self.is_ours().await? { chore().await } else { Ok(CHORE_LEASE / 3) } }).await;
    }
}

/// The rest after a search that began at `began`. However slow that gets, it takes a tenth of the time at most.
pub(crate) fn paced(interval: Duration, began: Instant) -> Duration {
    interval.max(began.elapsed() * 10).min(LONGEST_REST)
}

/// Tells the lanes of waiting work that they have not heard of.
async fn survey(core: &Core) -> Result<Duration> {
    let began = Instant::now();
    core.committer.wake(core.store.survey().await?);
    Ok(paced(core.store.poll_interval(), began))
}

async fn announce(core: &Core) -> Result<Duration> {
    core.store.announce(&core.announcer.next().await).await?;
    Ok(Duration::ZERO)
}

async fn listen(core: &Core) -> Result<Duration> {
    core.store
        .listen(|lanes| core.committer.wake(lanes.into_iter().map(|lane| (lane, Head::default())).collect()))
        .await?;
    Ok(Duration::ZERO)
}

/// Takes back leases that have run out.
async fn rescue(core: &Core) -> Result<Duration> {
    let (began, mut transitions, mut catalogues) = (Instant::now(), Vec::new(), HashMap::new());
    for DeliveryRecord { row, worker, tenant_key, .. } in core.store.expired(STEP).await? {
        if row.is_unplaced() {
            let message = core.store.message(row.lane.tenant, row.id.message()).await?;
            transitions.push(row.placement(message.map_or_default(|message| message.details.delay())));
            continue;
        }
        // Once for each tenant: a read for each delivery would let a dead node's leases pile up.
        let catalogue = match catalogues.entry(row.lane.tenant) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(core.catalogues.find(&tenant_key).await?),
        };
        let Some(catalogue) = catalogue else { continue };
        let endpoint = catalogue.endpoints.get(&row.lane.endpoint);
        let retry = catalogue.retry_policy(row.lane, &core.config.defaults);
        // The node that handed a delivery to a consumer is not the one that stalled.
        let worker = worker.filter(|_| endpoint.is_none_or(|entry| entry.config.destination != Destination::Pull));
        transitions.push(row.transition(row.state.after_expiry(worker, retry, rand::random())));
    }
    let rest = if transitions.is_empty() { paced(RESCUE_INTERVAL, began) } else { Duration::ZERO };
    apply_all(core, transitions).await.map(|_| rest)
}

/// Takes the deletion of an endpoint, a tenant, expired keys or old records one step on.
async fn tidy(core: &Core) -> Result<Duration> {
    let began = Instant::now();
    match core.store.lanes_to_clear().await?.first() {
        Some(lane) => _ = clear_some(core, *lane, OURSELVES).await?,
        None if core.store.purge().await? || core.store.forget_expired_keys().await? => {}
        None if core.store.forget_records_before(Timestamp::now() - AUDIT_RETENTION).await? => {}
        None => return Ok(TIDY_INTERVAL),
    }
    Ok(began.elapsed())
}

/// A long backlog makes it slow, and it then takes a fiftieth of the time at most.
async fn vacuum(core: &Core) -> Result<Duration> {
    let began = Instant::now();
    if let Err(error) = core.store.vacuum_queue().await {
        tracing::debug!(%error, "the queue is left to autovacuum");
    }
    Ok(TIDY_INTERVAL.max(began.elapsed() * 50))
}

/// Cancels some of a deleted endpoint's unfinished deliveries, and returns whether there were any.
pub(crate) async fn clear_some(core: &Core, lane: Lane, actor: &str) -> Result<bool> {
    let unfinished = core.store.unfinished(lane, STEP).await?;
    if unfinished.is_empty() {
        core.store.mark_cleared(lane).await?;
    }
    let cancel = |row: &DeliveryRow| row.transition(row.state.cancel(actor, Some("the endpoint was deleted")));
    apply_all(core, unfinished.iter().map(cancel).collect()).await.map(|_| !unfinished.is_empty())
}

/// Commits transitions together, and returns whether all of them applied.
pub(crate) async fn apply_all(core: &Core, transitions: Vec<Transition>) -> Result<bool> {
    let applying: Vec<_> = transitions.into_iter().map(|transition| core.committer.apply(transition)).collect();
    Ok(try_join_all(applying).await?.into_iter().all(|applied| applied))
}
