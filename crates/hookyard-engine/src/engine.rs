//! Starting and stopping.

use std::{sync::Arc, time::Duration};

use hookyard_egress::{Egress, SystemNetwork, system_roots};
use hookyard_model::Scope;
use hookyard_store::Store;
use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Budget, Caller, Error, ErrorKind, Limits, MasterKeys, Reading, Result, Role,
    access::{Actor, Keyring, hash},
    announcer::Announcer,
    catalogue::Catalogues,
    chores,
    committer::Committer,
    config::Config,
    consumers::Consumers,
    health::Sightings,
    receiving::Desk,
    secret_refs::SecretRefs,
    telemetry::{Gauges, Metrics, Tallies, Tracer},
};

const READY_TIMEOUT: Duration = Duration::from_secs(2);

/// For the last sightings, counts and spans, which are not worth a slow stop.
const LAST_REPORT_TIMEOUT: Duration = Duration::from_millis(500);

/// What every task and call shares.
pub(crate) struct Core {
    pub(crate) config: Config,
    /// This node's name in leases and attempts.
    pub(crate) worker: Arc<str>,
    pub(crate) store: Store,
    pub(crate) catalogues: Catalogues,
    pub(crate) committer: Committer,
    pub(crate) announcer: Announcer,
    pub(crate) consumers: Consumers,
    pub(crate) reception: Desk,
    pub(crate) egress: Egress,
    /// Counts test sends in flight, which no lane does. Each holds a caller's connection as well as its own.
    pub(crate) trials: Budget,
    pub(crate) secret_refs: SecretRefs,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) sightings: Sightings,
    pub(crate) metrics: Metrics,
    pub(crate) gauges: Gauges,
    pub(crate) tallies: Tallies,
    pub(crate) tracer: Tracer,
    pub(crate) job_started: Notify,
    /// Ends the chores and the long polls.
    pub(crate) stopping: CancellationToken,
    /// Cuts short the requests that are still in flight when the grace period is nearly over.
    pub(crate) interrupt: CancellationToken,
}

/// A running engine. Clones share it, and it runs until [`Engine::stop`].
#[derive(Clone)]
pub struct Engine {
    pub(crate) core: Arc<Core>,
    tasks: TaskTracker,
    a_task_ended: CancellationToken,
}

impl Engine {
    pub(crate) async fn start(store: Store, config: Config) -> Result<Self> {
        let master = MasterKeys::new(&config.master_key, config.previous_master_key.as_ref())?;
        master.unlock(&store).await?;

        let network = Arc::new(SystemNetwork::new().map_err(Error::internal)?);
        let mut roots = system_roots();
        for extra in &config.extra_roots {
            extra.add_to(&mut roots);
        }
        let egress = Egress::new(config.guard.clone(), network, roots, config.limits.idle_connections());
        let (committer, events) = Committer::new(&config.limits);
        let core = Arc::new(Core {
            worker: worker_name().into(),
            egress: egress.through(config.proxy.clone()),
            secret_refs: SecretRefs::new(&config.private_paths, config.secret_resolver.clone()),
            trials: Budget::new(config.limits.sends.div_ceil(32)),
            announcer: Announcer::default(),
            consumers: Consumers::new(config.limits.send_memory),
            reception: Desk::default(),
            keyring: Keyring::load(store.clone(), config.admin_key.as_ref()).await?,
            sightings: Sightings::default(),
            metrics: Metrics::new(),
            gauges: Gauges::default(),
            tallies: Tallies::default(),
            tracer: Tracer::new(config.tracing.clone(), &config.guard)?,
            job_started: Notify::new(),
            catalogues: Catalogues::new(store.clone(), master),
            stopping: CancellationToken::new(),
            interrupt: CancellationToken::new(),
            config,
            store,
            committer,
        });
        let engine = Self { core: core.clone(), tasks: TaskTracker::new(), a_task_ended: CancellationToken::new() };
        engine.spawn(events.run(core.clone()));
        engine.spawn(chores::run(core));
        engine.tasks.close();
        Ok(engine)
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let ended = self.a_task_ended.clone().drop_guard();
        self.tasks.spawn(async move {
            task.await;
            drop(ended);
        });
    }

    /// Runs a chore again and again until the engine stops, which may cut it off at any `await`. Each run
    /// returns how long to rest. Failures are retried with backoff, and logged when they begin and end.
    pub fn repeat<F>(&self, name: &'static str, chore: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Duration>> + Send,
    {
        let stopping = self.core.stopping.clone();
        self.spawn(async move { _ = stopping.run_until_cancelled(chores::repeat(name, chore)).await });
    }

    /// A caller that may do everything. The history and the audit log record what it does under `name`.
    pub fn caller(&self, name: &str) -> Caller {
        Caller::new(self.core.clone(), Actor::admin(name).into())
    }

    /// The metrics, in OpenMetrics text and with `more` gauges, for a key that has the scope `metrics`. They matter
    /// most while the database is down, so the key is then judged by what was last known.
    pub async fn metrics(&self, key: &str, more: impl Future<Output = Vec<Reading>>) -> Result<String> {
        let (keyring, hash) = (&self.core.keyring, hash(key));
        let actor = match keyring.authenticate(&hash).await {
            Err(error) if error.kind == ErrorKind::Unavailable => keyring.recall(&hash),
            judged => judged,
        };
        actor?.may(Scope::Metrics, None)?;
        let (own, more) = tokio::join!(self.core.gauges.read(&self.core), more);
        self.core.metrics.encode(own.into_iter().chain(more))
    }

    /// This node's part in its cluster.
    pub fn role(&self) -> Role {
        self.core.config.role
    }

    /// How much this node takes on.
    pub fn limits(&self) -> &Limits {
        &self.core.config.limits
    }

    /// Fails if a background task has ended, which only a restart mends.
    pub fn check_alive(&self) -> Result<()> {
        if self.a_task_ended.is_cancelled() { Err(Error::unavailable("a worker task has stopped")) } else { Ok(()) }
    }

    /// Fails unless messages can be accepted and delivered now.
    pub async fn check_ready(&self) -> Result<()> {
        self.check_alive()?;
        let answers = async || matches!(timeout(READY_TIMEOUT, self.core.store.key_checks()).await, Ok(Ok(_)));
        if self.core.committer.is_failing() || !answers().await {
            return Err(Error::unavailable("the database is unavailable"));
        }
        Ok(())
    }

    /// Stops within `grace`. No new attempt starts. What is in flight is finished and recorded, or else given
    /// back at no cost in attempts.
    pub async fn stop(&self, grace: Duration) {
        self.stop_after(grace, std::future::ready(())).await;
    }

    /// As [`Self::stop`], but calls are served until `callers_done`, such as a server's last requests.
    pub async fn stop_after(&self, grace: Duration, callers_done: impl Future<Output = ()>) {
        let Core { committer, stopping, interrupt, store, .. } = &*self.core;
        let deadline = Instant::now() + grace;
        let margin = (grace / 4).min(Duration::from_secs(1));
        committer.stop_sending();
        stopping.cancel();

        let _ = timeout_at(deadline - margin, callers_done).await;
        committer.close();
        let _ = timeout_at(deadline - margin, self.tasks.wait()).await;
        interrupt.cancel();
        let recorded = timeout_at(deadline - margin / 4, self.tasks.wait()).await;
        if recorded.is_err() {
            tracing::warn!("stopping with results unrecorded; those deliveries will be sent again");
        }
        let last_reports = async {
            tokio::join!(
                self.core.sightings.report(store),
                self.core.tallies.report(store),
                self.core.tracer.export(&self.core)
            )
        };
        let _ = timeout_at((deadline - margin / 4).min(Instant::now() + LAST_REPORT_TIMEOUT), last_reports).await;
        let _ = timeout_at(deadline - margin / 4, store.close()).await;
    }
}

/// Random digits tell apart the runs of a container, which share a host name and a process id.
fn worker_name() -> String {
    format!("{}-{:06x}", gethostname::gethostname().display(), rand::random::<u32>() >> 8)
}
