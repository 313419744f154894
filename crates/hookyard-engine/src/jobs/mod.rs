//! Runs jobs: a step of each part in turn, on one node at a time.
//!
//! A part's position is stored after each step. A step that is cut off is run again and does nothing twice, since
//! what it has replayed or removed no longer qualifies. Only the counts may then be short.

mod replay;

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use hookyard_model::{JobKind, JobProgress, JobTask, MessageId, Timestamp};
use hookyard_store::{JobPart, PartId, Span};
use tokio::time::{Instant, timeout};

use self::replay::Window;
use crate::{
    Result,
    engine::Core,
    retention::{Mode, Sweep},
};

/// How soon a job that another node started is seen.
const IDLE_REST: Duration = Duration::from_secs(1);

/// While every part waits for its endpoint, the rests grow between these.
const WAITING_RESTS: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(250));

/// The messages that a task covers, of those accepted up to `now`.
pub(crate) fn span_of(task: &JobTask, now: Timestamp) -> Span {
    let end = now + Duration::from_millis(1);
    Span {
        after: MessageId::first_at(task.since.unwrap_or(Timestamp::from_millis(0))),
        before: MessageId::first_at(task.until.map_or(end, |until| until.min(end))),
    }
}

/// What one step along the messages has done.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub(crate) position: MessageId,
    pub(crate) has_more: bool,
    /// The ids that it read.
    pub(crate) walked: usize,
    pub(crate) progress: JobProgress,
}

impl Step {
    /// A step from `after` over `ids`, which were read with a `limit`.
    pub(crate) fn through(after: MessageId, ids: impl ExactSizeIterator<Item = MessageId>, limit: usize) -> Self {
        let walked = ids.len();
        Self {
            position: ids.last().unwrap_or(after),
            has_more: walked == limit,
            walked,
            progress: JobProgress::default(),
        }
    }

    pub(crate) fn stop_at(&mut self, position: MessageId) {
        (self.position, self.has_more) = (position, true);
    }
}

#[derive(Default)]
pub(crate) struct Runner {
    /// The part that had the last turn.
    last: Option<PartId>,
    /// Zero if some part has worked in this round.
    next_rest: Duration,
    windows: HashMap<PartId, Window>,
}

impl Runner {
    /// Returns how long to rest.
    pub(crate) async fn step(&mut self, core: &Arc<Core>) -> Result<Duration> {
        let Some(part) = core.store.next_job_part(self.last).await? else { return Ok(self.end_round(core).await) };
        // A part that fails loses its turn, and holds up no other.
        self.last = Some(part.id);
        let began = Instant::now();
        let step = match part.job.task.kind {
            JobKind::Cleanup => Some(clean(core, &part).await?),
            _ => replay::step(core, &part, self.windows.entry(part.id).or_default()).await?,
        };
        let Some(step) = step else { return Ok(Duration::ZERO) };
        core.store.advance_job(part.id, step.has_more.then_some(step.position), step.progress).await?;
        self.next_rest = Duration::ZERO;
        Ok(if part.job.task.dry_run { Duration::ZERO } else { (began.elapsed() / 2).min(IDLE_REST) })
    }

    async fn end_round(&mut self, core: &Core) -> Duration {
        if self.last.take().is_none() {
            self.windows.clear();
            let _ = timeout(IDLE_REST, core.job_started.notified()).await;
            return Duration::ZERO;
        }
        let (rest, (shortest, longest)) = (self.next_rest, WAITING_RESTS);
        self.next_rest = (rest * 2).clamp(shortest, longest);
        rest
    }
}

async fn clean(core: &Core, JobPart { id, job, position, .. }: &JobPart) -> Result<Step> {
    let given = job.task.older_than_seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let own: HashMap<_, _> =
        if given.is_some() { HashMap::default() } else { core.store.own_retentions().await?.into_iter().collect() };
    let age = given.or(id.tenant().and_then(|tenant| own.get(&tenant).copied())).unwrap_or(core.config.retention);
    let mode = if job.task.dry_run { Mode::Count } else { Mode::Remove };
    let cutoff = span_of(&job.task, job.created_at - age).before.time();
    Sweep { tenant: id.tenant(), spared: &own, cutoff, mode }.step(core, *position).await
}
