//! On a store that has several writers, outcomes commit beside the batches that publishers wait for.
//!
//! Fences make the order of the two irrelevant. Outcomes that fail here, or gather too fast, join the main batches,
//! which know how to wait out an outage and which slow the publishers down.

use std::sync::Arc;

use hookyard_store::{Batch, Committed, Transition};
use tokio::time::Instant;

use super::{OUTCOME_LINGER, Task};
use crate::committer::{Event, round::Waiters};

const MOST_GATHERED: usize = 2048;

#[derive(Default)]
pub(super) struct Aside {
    gathered: Vec<Transition>,
    first_at: Option<Instant>,
    is_committing: bool,
}

impl Aside {
    pub(super) fn is_idle(&self) -> bool {
        self.gathered.is_empty() && !self.is_committing
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.first_at.filter(|_| !self.is_committing).map(|first| first + OUTCOME_LINGER)
    }
}

impl Task {
    pub(super) fn queue_outcome(&mut self, transition: Transition, now: Instant) {
        if !self.core.store.is_shared() || self.aside.gathered.len() >= MOST_GATHERED {
            return self.queue_transition(transition, None, now + OUTCOME_LINGER);
        }
        self.aside.first_at.get_or_insert(now);
        self.aside.gathered.push(transition);
    }

    pub(super) fn start_aside(&mut self, now: Instant) {
        if self.aside.due().is_none_or(|due| due > now) {
            return;
        }
        let Aside { gathered, .. } =
            std::mem::replace(&mut self.aside, Aside { is_committing: true, ..Aside::default() });
        let (core, batch) = (self.core.clone(), Arc::new(Batch { transitions: gathered, ..Batch::default() }));
        tokio::spawn(async move {
            let committed = core.store.commit_aside(batch.clone()).await.ok();
            core.committer.send(Event::Recorded(batch, committed));
        });
    }

    pub(super) fn settle_aside(&mut self, batch: Arc<Batch>, committed: Option<Committed>, now: Instant) {
        self.aside.is_committing = false;
        let Some(committed) = committed else {
            return Arc::unwrap_or_clone(batch)
                .transitions
                .into_iter()
                .for_each(|each| self.queue_transition(each, None, now));
        };
        let replies = batch.transitions.iter().map(|_| None).collect();
        self.settle(&batch, Waiters { replies, ..Waiters::default() }, committed, now);
    }
}
