//! Outcomes that no one waits for gather aside, and are written together. They then share a batch's fixed cost, and
//! the index pages that each would rewrite alone.
//!
//! On a store that has several writers, they commit beside the batches that publishers wait for. Fences make the order
//! of the two irrelevant. Outcomes that fail there, or gather too fast, join the main batches, which know how to wait
//! out an outage and which slow the publishers down.

use std::{sync::Arc, time::Duration};

use hookyard_store::{Batch, Committed, Store, Transition};
use tokio::time::Instant;

use super::Task;
use crate::committer::{Event, round::Waiters};

/// Gathering ends after a pause of this length, or with enough for a batch.
const PAUSE: Duration = Duration::from_millis(10);
const ENOUGH: usize = 1024;

/// Else it ends after this long, since a crash repeats the requests whose outcomes it catches here. With one writer it
/// ends sooner, because publishers wait while the outcomes are written.
const LONGEST_WITH_SEVERAL_WRITERS: Duration = Duration::from_millis(100);
const LONGEST_WITH_ONE_WRITER: Duration = Duration::from_millis(40);

pub(super) struct Aside {
    gathered: Vec<Transition>,
    longest: Duration,
    /// When the first and the latest of the gathered came.
    came: Option<(Instant, Instant)>,
    is_committing: bool,
}

impl Aside {
    pub(super) fn new(store: &Store) -> Self {
        let longest = if store.is_shared() { LONGEST_WITH_SEVERAL_WRITERS } else { LONGEST_WITH_ONE_WRITER };
        Self { gathered: Vec::new(), longest, came: None, is_committing: false }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.gathered.is_empty() && !self.is_committing
    }

    pub(super) fn due(&self) -> Option<Instant> {
        let (first, latest) = self.came.filter(|_| !self.is_committing)?;
        Some(if self.gathered.len() >= ENOUGH { first } else { (first + self.longest).min(latest + PAUSE) })
    }
}

impl Task {
    pub(super) fn queue_outcome(&mut self, transition: Transition, now: Instant) {
        if self.aside.gathered.len() >= 2 * ENOUGH {
            return self.queue_transition(transition, None, now + PAUSE);
        }
        self.aside.came = Some((self.aside.came.map_or(now, |(first, _)| first), now));
        self.aside.gathered.push(transition);
    }

    pub(super) fn start_aside(&mut self, now: Instant) {
        if self.aside.due().is_none_or(|due| due > now) {
            return;
        }
        self.aside.came = None;
        let transitions = std::mem::take(&mut self.aside.gathered);
        if !self.core.store.is_shared() {
            return self.join_main_batches(transitions, now);
        }
        self.aside.is_committing = true;
        let (core, batch) = (self.core.clone(), Arc::new(Batch { transitions, ..Batch::default() }));
        tokio::spawn(async move {
            let committed = core.store.commit_aside(batch.clone()).await.ok();
            core.committer.send(Event::Recorded(batch, committed));
        });
    }

    pub(super) fn settle_aside(&mut self, batch: Arc<Batch>, committed: Option<Committed>, now: Instant) {
        self.aside.is_committing = false;
        let Some(committed) = committed else {
            return self.join_main_batches(Arc::unwrap_or_clone(batch).transitions, now);
        };
        let replies = batch.transitions.iter().map(|_| None).collect();
        self.settle(&batch, Waiters { replies, ..Waiters::default() }, committed, now);
    }

    fn join_main_batches(&mut self, outcomes: Vec<Transition>, now: Instant) {
        for outcome in outcomes {
            self.queue_transition(outcome, None, now);
        }
    }
}
