//! What follows a commit.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use hookyard_model::DeliveryId;
use hookyard_store::{Batch, Claimed, Committed, DeliveryRow, Head, Publication, Published};
use tokio::time::Instant;

use super::Task;
use crate::{
    catalogue::Catalogue,
    committer::{Claimant, Publisher, Reply, round::Waiters},
    content::Content,
    lanes::Hold,
    sending::{self, ClaimedLane, Slot},
};

/// The rest after a claim that found work due and got none of it, because another node was taking it.
const CONTENDED_REST: Duration = Duration::from_millis(5);

/// A delivery that was stored already leased, and is sent from memory.
pub(super) struct Born {
    slot: Slot,
    catalogue: Arc<Catalogue>,
    content: Arc<Content>,
}

impl Task {
    /// Answers the callers, sends what was claimed, and returns what was born leased. Leases are counted from `began`,
    /// which is before the database's own count starts.
    pub(super) fn settle(
        &mut self,
        batch: &Batch,
        waiters: Waiters,
        committed: Committed,
        began: Instant,
    ) -> Vec<Born> {
        let (mut born, now) = (Vec::new(), Instant::now());
        self.core.metrics.count(batch, &committed);
        self.core.tallies.count(batch, &committed);
        self.core.sightings.note_batch(batch, &committed);
        for ((publication, publisher), published) in
            batch.publications.iter().zip(waiters.publishers).zip(committed.published)
        {
            born.extend(self.settle_publication(publication, publisher, published, &committed.held, began));
        }
        for ((transition, reply), applied) in batch.transitions.iter().zip(waiters.replies).zip(committed.applied) {
            let DeliveryRow { lane, size, ref state, .. } = transition.next;
            if applied && state.status.is_waiting() {
                self.note_waiting(lane, Head { due_in: transition.wait, size, is_braked: false }, now);
            }
            let _ = reply.map(|reply| reply.send(Ok(applied)));
        }
        committed.advanced.into_iter().for_each(|lane| self.note_waiting(lane, Head::default(), now));
        let mut to_send = Vec::new();
        for (claimant, claimed) in waiters.claimants.into_iter().zip(committed.claimed) {
            match claimant {
                Claimant::Node(hold) => to_send.extend(self.settle_claim(hold, claimed, began, now)),
                Claimant::Consumer(reply) => self.settle_pull(reply, claimed, now),
            }
        }
        if !to_send.is_empty() {
            tokio::spawn(sending::load_and_send(self.core.clone(), to_send));
        }
        born
    }

    /// On a busy node, the publishers get their answers first, and the requests that are in by then join the next
    /// batch. The sends then run while it commits, when the node would have nothing else to do.
    pub(super) async fn start_sending(&self, born: Vec<Born>) {
        match born.len() {
            0 => return,
            1 => {}
            _ => tokio::task::yield_now().await,
        }
        let core = self.core.clone();
        // A task of its own starts them, so that they queue behind the task that carries the next batch.
        tokio::spawn(async move {
            for Born { slot, catalogue, content } in born {
                tokio::spawn(sending::send(core.clone(), slot, catalogue, Ok(content)));
            }
        });
    }

    fn settle_claim(&mut self, hold: Hold, claimed: Claimed, began: Instant, now: Instant) -> Option<ClaimedLane> {
        self.lanes.note_limits(hold.lane, &claimed, now);
        let (lane, Claimed { lease, head, .. }) = (hold.lane, claimed);
        let rest = if lease.is_none() { CONTENDED_REST } else { Duration::ZERO };
        self.lanes.set_head(lane, head.map(|head| Head { due_in: head.due_in.max(rest), ..head }), now);
        self.lanes.release(hold, now);
        let lease = lease?;
        let slots = lease.deliveries.into_iter().map(|row| {
            let hold = self.lanes.start_claimed(lane, row.size as usize, now);
            Slot { hold, row, lease_ends: began + lease.duration }
        });
        Some(ClaimedLane { tenant_key: lease.tenant_key, version: lease.version, slots: slots.collect() })
    }

    /// What was claimed for a consumer that has hung up goes straight back.
    fn settle_pull(&mut self, reply: Reply<Claimed>, claimed: Claimed, now: Instant) {
        if let Err(Ok(Claimed { lease: Some(lease), .. })) = reply.send(Ok(claimed)) {
            for row in lease.deliveries {
                self.queue_transition(row.transition(row.state.give_back()), None, now);
            }
        }
    }

    fn settle_publication(
        &mut self,
        publication: &Publication,
        publisher: Publisher,
        published: Published,
        held: &BTreeSet<DeliveryId>,
        began: Instant,
    ) -> Vec<Born> {
        let Publisher { reply, catalogue, contents, holds, trace, .. } = publisher;
        let (mut holds, mut born, now) = (holds.into_iter(), Vec::new(), Instant::now());
        for (index, (message, content)) in publication.messages.iter().zip(contents).enumerate() {
            let is_new = matches!(&published, Published::Stored(receipts) if !receipts[index].duplicate);
            if is_new {
                self.core.tracer.accepted(&catalogue.tenant.key, message.id, &content, trace);
            }
            for (id, route) in message.deliveries() {
                let row = route.row(publication.tenant, id, message.size);
                match route.lease.and_then(|lease| Some((lease, holds.next()?))) {
                    Some((lease, hold)) if is_new && !held.contains(&id) => {
                        let slot = Slot { hold, row, lease_ends: began + lease };
                        born.push(Born { slot, catalogue: catalogue.clone(), content: content.clone() });
                    }
                    Some((_, hold)) => self.lanes.release(hold, now),
                    None if self.sending && !catalogue.endpoints[&route.endpoint].is_sent_to(&self.core.config) => {
                        self.core.consumers.wake(row.lane)
                    }
                    None => {
                        let head = Head { due_in: content.details.delay(), size: row.size, is_braked: false };
                        self.note_waiting(row.lane, head, now);
                    }
                }
            }
        }
        let _ = reply.send(Ok(published));
        born
    }
}
