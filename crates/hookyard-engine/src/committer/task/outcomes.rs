//! What follows a request.

use std::time::Duration;

use hookyard_store::{Lane, Transition};
use tokio::time::Instant;

use super::Task;
use crate::{
    committer::Event,
    lanes::{Health, Hold, Switch},
};

/// How long an outcome in a chain waits for others. The next of the chain may come meanwhile, and must wait for it.
const ORDERED_LINGER: Duration = Duration::from_millis(10);

impl Task {
    pub(super) fn finish(&mut self, hold: Hold, health: Health, transition: Transition, now: Instant) {
        let lane = hold.lane;
        if let Some(switch) = self.lanes.finish(hold, health, now) {
            self.start_switching(lane, switch);
        }
        let (is_ordered, frees_room) = (transition.next.link.is_some(), self.lanes.free_counted_room(lane, now));
        if !is_ordered && !frees_room {
            return self.queue_outcome(transition, now);
        }
        // Where a delivery had to be claimed, the next of its chain is likely to be waiting already.
        let is_awaited = frees_room || transition.seen_fence > 0;
        self.queue_transition(transition, None, if is_awaited { now } else { now + ORDERED_LINGER });
    }

    /// If the write fails, the lane's next claim shows that, and its next request switches again.
    fn start_switching(&self, lane: Lane, switch: Switch) {
        let core = self.core.clone();
        tokio::spawn(async move {
            let _ = match switch {
                Switch::On { rest } => core.store.brake(lane, rest).await,
                Switch::Off => core.store.release_brake(lane).await,
            };
            core.committer.send(Event::Switched(lane));
        });
    }
}
