//! One step of a bulk replay or a purge, for one endpoint.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures_util::future::try_join_all;
use hookyard_model::{DeliveryState, EndpointStatus, Job, JobKind, JobProgress, Message, MessageId, Timestamp};
use hookyard_store::{DeliveryRow, JobPart, Lane, Span, Transition, Waiting};

use super::{Step, span_of};
use crate::{
    Result,
    budget::fitting,
    calls::{add_routes, check_replayable, routes_today},
    catalogue::{Catalogue, Entry},
    engine::Core,
};

const MESSAGES_PER_STEP: usize = 1000;

/// SQLite writes a message's payload again when its row changes.
const BYTES_PER_STEP: usize = 4 << 20;

/// How many due deliveries a replay lets wait at an endpoint. It follows the endpoint's pace, so that a new
/// message never finds more than a moment's work ahead of it.
pub(super) struct Window(usize);

impl Default for Window {
    fn default() -> Self {
        Self(Self::NARROWEST)
    }
}

impl Window {
    const NARROWEST: usize = 4;
    const LONGEST_WAIT: Duration = Duration::from_millis(250);

    /// How many more may be queued now.
    fn room(&mut self, Waiting { count, lag }: Waiting) -> usize {
        if count == 0 {
            self.0 = (self.0 * 2).min(MESSAGES_PER_STEP);
        } else if lag > Self::LONGEST_WAIT {
            self.0 = (self.0 / 2).max(Self::NARROWEST);
        }
        if count > self.0 / 2 { 0 } else { self.0 - count }
    }
}

/// Returns `None` if the endpoint has no room just now.
pub(super) async fn step(core: &Arc<Core>, part: &JobPart, window: &mut Window) -> Result<Option<Step>> {
    let (job, lane) = (&part.job, part.id.lane);
    let span = Span { after: part.position, ..span_of(&job.task, job.created_at) };
    let left_out = Step {
        progress: JobProgress { endpoints_skipped: 1, ..JobProgress::default() },
        ..Step::through(span.after, [].into_iter(), MESSAGES_PER_STEP)
    };
    let catalogue = core.catalogues.find(part.tenant_key.as_deref().unwrap_or_default()).await?;
    let Some(catalogue) = catalogue.filter(|catalogue| catalogue.tenant.id == lane.tenant) else {
        return Ok(Some(left_out));
    };
    let dead_letters = DeadLetters { core, catalogue: &catalogue, job, lane, span };
    if job.task.kind == JobKind::Purge {
        let purge = |state: &DeliveryState| state.cancel(&job.task.actor, Some("the dead letter was purged"));
        return dead_letters.change(MESSAGES_PER_STEP, purge).await.map(Some);
    }

    let Ok(entry) = catalogue.replayable(lane) else { return Ok(Some(left_out)) };
    let room = match entry.config.status {
        EndpointStatus::Paused => MESSAGES_PER_STEP,
        _ => window.room(core.store.waiting(lane, MESSAGES_PER_STEP).await?),
    };
    match job.task.kind {
        _ if room == 0 => Ok(None),
        JobKind::ReplayMissed => queue_missed(core, &catalogue, entry, job, span, room).await.map(Some),
        _ => dead_letters.change(room, |state| state.replay(&job.task.actor)).await.map(Some),
    }
}

struct DeadLetters<'a> {
    core: &'a Core,
    catalogue: &'a Catalogue,
    job: &'a Job,
    lane: Lane,
    span: Span,
}

impl DeadLetters<'_> {
    /// What a customer's job must leave alone: the endpoint may once have had a source.
    async fn received_among(&self, dead: &[(DeliveryRow, Timestamp)]) -> Result<BTreeSet<MessageId>> {
        if !self.job.task.is_customers() || dead.is_empty() {
            return Ok(BTreeSet::new());
        }
        let ids: Vec<_> = dead.iter().map(|(row, _)| row.id.message()).collect();
        let messages = self.core.store.summaries(self.lane.tenant, &ids).await?;
        Ok(messages.iter().filter(|message| message.details.source.is_some()).map(|message| message.id).collect())
    }

    async fn change(&self, limit: usize, change: impl Fn(&DeliveryState) -> hookyard_model::Step) -> Result<Step> {
        let Self { core, catalogue, job, lane, span } = *self;
        let dead = core.store.dead_letters(lane, span, limit).await?;
        let mut step = Step::through(span.after, dead.iter().map(|(row, _)| row.id.message()), limit);
        let received = self.received_among(&dead).await?;
        let is_covered = |(row, failed_at): &&(DeliveryRow, Timestamp)| {
            // One that failed later may be this job's own replay.
            *failed_at <= job.created_at
                && (job.task.error.is_none() || job.task.error == row.state.last_error)
                && !received.contains(&row.id.message())
        };
        let seen_version = Some(catalogue.tenant.version);
        let transition = |row: &DeliveryRow| Transition { seen_version, ..row.transition(change(&row.state)) };
        let applying: Vec<_> =
            dead.iter().filter(is_covered).map(|(row, _)| core.committer.apply(transition(row))).collect();
        let applied = try_join_all(applying).await?;
        let (changed, skipped) = (applied.iter().filter(|applied| **applied).count(), dead.len() - applied.len());
        step.progress.changed = changed as i64;
        // Those that met an edit are tried again.
        if changed < applied.len() {
            step.stop_at(span.after);
        } else {
            step.progress.skipped = skipped as i64;
        }
        step.progress.examined = step.progress.changed + step.progress.skipped;
        Ok(step)
    }
}

async fn queue_missed(
    core: &Arc<Core>,
    catalogue: &Arc<Catalogue>,
    entry: &Arc<Entry>,
    job: &Job,
    mut span: Span,
    room: usize,
) -> Result<Step> {
    // Only an operator who names the endpoint can mean the messages from before it was made.
    if job.task.endpoint.is_none() {
        span.after = span.after.max(MessageId::first_at(entry.config.created_at));
    }
    let source = entry.config.source.as_deref();
    let messages = core.store.lacking((entry.lane, &entry.key), source, span, MESSAGES_PER_STEP).await?;
    let mut step = Step::through(span.after, messages.iter().map(|(id, _)| *id), MESSAGES_PER_STEP);
    let lacking: BTreeMap<_, _> = messages.iter().filter_map(|(id, count)| Some((*id, (*count)?))).collect();
    let ids: Vec<_> = lacking.keys().copied().collect();
    let mut missed = if ids.is_empty() { Vec::new() } else { core.store.summaries(entry.lane.tenant, &ids).await? };
    // The write is conditional on this count, so it must be the one from when the message was found lacking.
    missed.iter_mut().for_each(|message| message.delivery_count = lacking[&message.id]);
    missed.retain(|message: &Message| {
        // A customer may have taken the key of an endpoint that was the operator's.
        let was_for_another = message.details.endpoint.is_some() && job.task.is_customers();
        entry.config.takes(&entry.key, message)
            && !was_for_another
            && check_replayable(catalogue, message, "message").is_ok()
            && message.delivery_count < u16::MAX.into()
    });

    let count = fitting(missed.iter().map(|message| message.size), BYTES_PER_STEP).min(room);
    if count < missed.len() {
        missed.truncate(count);
        step.stop_at(missed[count - 1].id);
    }
    let wanted = routes_today(core, catalogue, missed, vec![entry.clone()]).await?;
    let count = wanted.len();
    if count == 0 || add_routes(core, catalogue, &job.task.actor, wanted).await? {
        step.progress.changed = count as i64;
    } else {
        step.stop_at(span.after);
    }
    step.progress.examined = messages.iter().filter(|(id, _)| *id <= step.position).count() as i64;
    Ok(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_widens_for_a_quick_endpoint_and_narrows_for_a_slow_one() {
        let mut window = Window::default();
        let mut room = |count, millis| window.room(Waiting { count, lag: Duration::from_millis(millis) });
        assert_eq!([0; 9].map(|_| room(0, 0)), [8, 16, 32, 64, 128, 256, 512, 1000, 1000]);
        assert_eq!([room(900, 100), room(400, 200)], [0, 600]);
        assert_eq!([0; 9].map(|_| room(400, 300)), [0; 9]);
        assert_eq!(room(1, 300), 3);
    }
}
