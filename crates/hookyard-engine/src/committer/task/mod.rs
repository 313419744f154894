//! The committer's loop: gather, plan, commit, settle.

mod aside;
mod outcomes;
mod settle;

use std::{
    collections::VecDeque,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use hookyard_model::lease_for;
use hookyard_store::{Batch, Claim, Claimed, Error as StoreError, Head, Lane, Publication, Transition};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use self::aside::Aside;
use super::{Claimant, Event, Publisher, Reply, round::Round};
use crate::{
    Role,
    engine::Core,
    lanes::{Hold, Lanes},
    outage::Outage,
    turns::Turns,
};

/// A batch takes no more publications past either of these, so that one tenant's flood delays another's
/// message by one short batch at most.
const ROWS_PER_BATCH: usize = 1024;
const BYTES_PER_BATCH: usize = 4 << 20;

pub(super) struct Task {
    core: Arc<Core>,
    events: mpsc::UnboundedReceiver<Event>,
    lanes: Lanes,
    processors: Arc<[String]>,
    publications: Turns<(Publication, Publisher)>,
    transitions: Vec<(Transition, Option<Reply<bool>>)>,
    /// When the gathered transitions must join a batch.
    transitions_due: Option<Instant>,
    aside: Aside,
    pulls: VecDeque<(Claim, Reply<Claimed>)>,
    outage: Outage,
    sending: bool,
    closing: bool,
}

impl Task {
    pub(super) fn new(core: Arc<Core>, events: mpsc::UnboundedReceiver<Event>) -> Self {
        Self {
            lanes: Lanes::new(&core.config.limits, core.config.health.probe_after, Instant::now()),
            processors: core.config.processors.keys().cloned().collect(),
            publications: Turns::default(),
            transitions: Vec::new(),
            transitions_due: None,
            aside: Aside::new(&core.store),
            pulls: VecDeque::new(),
            outage: Outage::of("commit"),
            sending: core.config.role != Role::Api,
            closing: false,
            core,
            events,
        }
    }

    pub(super) async fn run(mut self) {
        loop {
            let now = Instant::now();
            while let Ok(event) = self.events.try_recv() {
                self.gather(event, now);
            }
            if self.outage.is_on() && !self.is_done() {
                self.probe().await;
                continue;
            }
            self.start_aside(now);
            let round = self.plan(now);
            if round.len() > 0 {
                self.commit(round).await;
            } else if self.is_done() {
                return;
            } else if let Some(event) = self.next_event(self.next_due()).await {
                self.gather(event, Instant::now());
            }
        }
    }

    fn is_done(&self) -> bool {
        self.closing && self.lanes.is_idle() && self.transitions.is_empty() && self.aside.is_idle()
    }

    fn next_due(&self) -> Option<Instant> {
        self.lanes
            .next_due()
            .filter(|_| self.sending)
            .into_iter()
            .chain(self.transitions_due)
            .chain(self.aside.due())
            .min()
    }

    /// The transition joins the first batch from `due` on, or an earlier one that has others.
    fn queue_transition(&mut self, transition: Transition, reply: Option<Reply<bool>>, due: Instant) {
        self.transitions_due = Some(self.transitions_due.map_or(due, |earlier| earlier.min(due)));
        self.transitions.push((transition, reply));
    }

    async fn next_event(&mut self, until: Option<Instant>) -> Option<Event> {
        match until {
            Some(until) => timeout_at(until, self.events.recv()).await.ok()?,
            None => self.events.recv().await,
        }
    }

    fn gather(&mut self, event: Event, now: Instant) {
        match event {
            Event::Publish(publication, publisher) => {
                self.publications.push(publication.tenant, (publication, publisher))
            }
            Event::Apply(transition, reply) => self.queue_transition(transition, Some(reply), now),
            Event::Pull(claim, reply) => self.pulls.push_back((claim, reply)),
            Event::Finished(hold, health, transition) => self.finish(hold, health, transition, now),
            Event::Switched(lane) => self.lanes.switched(lane, now),
            Event::Recorded(batch, committed) => self.settle_aside(batch, committed, now),
            Event::Waiting(lanes) => lanes.into_iter().for_each(|(lane, head)| self.note_waiting(lane, head, now)),
            Event::StopSending => self.sending = false,
            Event::Close => self.closing = true,
        }
    }

    /// Sees to it that a committed delivery is claimed, by this node or by one that sends.
    fn note_waiting(&mut self, lane: Lane, head: Head, now: Instant) {
        self.core.consumers.wake(lane);
        if self.sending { self.lanes.note_waiting(lane, head, now) } else { self.core.announcer.add([lane]) }
    }

    fn plan(&mut self, now: Instant) -> Round {
        let mut round = Round::default();
        if self.transitions_due.take_if(|due| *due <= now).is_some() {
            self.transitions.drain(..).for_each(|transition| round.apply(transition));
        }
        // Claims get their room before new deliveries do, because they are older.
        if self.sending {
            self.lanes.claims(now).into_iter().for_each(|(claim, hold)| round.claim((claim, Claimant::Node(hold))));
        }
        let mut pulled = 0;
        while pulled < ROWS_PER_BATCH
            && let Some((claim, reply)) = self.pulls.pop_front()
        {
            pulled += claim.count;
            round.claim((claim, Claimant::Consumer(reply)));
        }
        let (mut rows, mut bytes) = (0, 0);
        while rows < ROWS_PER_BATCH
            && bytes < BYTES_PER_BATCH
            && let Some((mut publication, mut publisher)) = self.publications.pop()
        {
            publisher.holds = self.lease_where_there_is_room(&mut publication, now);
            for message in &publication.messages {
                rows += message.routes.len().max(1);
                bytes += message.sealed_payload.len();
            }
            publication.filter_failures().for_each(|transition| round.apply((transition, None)));
            round.publish((publication, publisher));
        }
        round
    }

    /// Leaves a lease on the routes that can start now, and returns their holds.
    fn lease_where_there_is_room(&mut self, publication: &mut Publication, now: Instant) -> Vec<Hold> {
        let mut holds = Vec::new();
        for message in &mut publication.messages {
            for route in message.routes.iter_mut().filter(|route| route.lease.is_some()) {
                let lane = Lane { tenant: publication.tenant, endpoint: route.endpoint };
                match self.sending.then(|| self.lanes.start_or_queue(lane, message.size, now)).flatten() {
                    Some(hold) => holds.push(hold),
                    None => route.lease = None,
                }
            }
        }
        holds
    }

    async fn commit(&mut self, round: Round) {
        let mut rounds = VecDeque::from([round]);
        while let Some(Round { batch, waiters }) = rounds.pop_front() {
            let default_lease = lease_for(self.core.config.defaults.timeout_seconds);
            let batch = Arc::new(Batch {
                worker: self.core.worker.clone(),
                processors: self.processors.clone(),
                default_lease,
                ..batch
            });
            let began = Instant::now();
            let error = match self.core.store.commit(batch.clone()).await {
                Ok(committed) => {
                    let sends = self.settle(&batch, waiters, committed, began);
                    self.start_sending(sends).await;
                    continue;
                }
                Err(error) => error,
            };
            let round = Round { batch: Arc::unwrap_or_clone(batch), waiters };
            match error {
                // One bad item must fail alone.
                StoreError::Data(_) if round.len() > 1 => rounds.extend(round.split()),
                StoreError::Data(_) if round.len() == 1 => {
                    tracing::error!(%error, "dropping a write that the database refuses");
                    self.abandon(round, &error);
                }
                _ => {
                    self.core.committer.failing.store(true, Relaxed);
                    rounds.drain(..).chain([round]).for_each(|round| self.abandon(round, &error));
                    self.wait_out(&error).await;
                }
            }
        }
    }

    /// Tells the callers of a failed round and frees its room. If the store is only down, outcomes are
    /// kept and lanes stay due. Otherwise lease expiry and the survey pick them up.
    fn abandon(&mut self, Round { batch, waiters }: Round, error: &StoreError) {
        let (now, may_pass) = (Instant::now(), !matches!(error, StoreError::Data(_)));
        for Publisher { reply, holds, .. } in waiters.publishers {
            holds.into_iter().for_each(|hold| self.lanes.release(hold, now));
            let _ = reply.send(Err(error.clone().into()));
        }
        for (transition, reply) in batch.transitions.into_iter().zip(waiters.replies) {
            match reply {
                Some(reply) => _ = reply.send(Err(error.clone().into())),
                None if may_pass => self.queue_transition(transition, None, now),
                None => {}
            }
        }
        for claimant in waiters.claimants {
            match claimant {
                Claimant::Consumer(reply) => _ = reply.send(Err(error.clone().into())),
                Claimant::Node(hold) => {
                    if !may_pass {
                        self.lanes.set_head(hold.lane, None, now);
                    }
                    self.lanes.release(hold, now);
                }
            }
        }
    }

    /// Learns whether an outage is over. That takes a real write: a full disk still allows an empty batch.
    async fn probe(&mut self) {
        match self.core.store.probe().await {
            Ok(()) => {
                self.outage.succeeded();
                self.core.committer.failing.store(false, Relaxed);
            }
            Err(error) => self.wait_out(&error).await,
        }
    }

    /// Backs off after a failure, giving callers a quick refusal instead of a long wait.
    async fn wait_out(&mut self, error: &StoreError) {
        let until = Instant::now() + self.outage.failed(error);
        while Instant::now() < until {
            while let Some((_, publisher)) = self.publications.pop() {
                let _ = publisher.reply.send(Err(error.clone().into()));
            }
            self.pulls.drain(..).for_each(|(_, reply)| _ = reply.send(Err(error.clone().into())));
            self.transitions
                .retain_mut(|(_, reply)| reply.take().map(|reply| reply.send(Err(error.clone().into()))).is_none());
            if let Some(event) = self.next_event(Some(until)).await {
                self.gather(event, Instant::now());
            }
        }
    }
}
