//! Leasing a lane's due deliveries, within its endpoint's limits.

use std::time::Duration;

use hookyard_model::DeliveryStatus;
use rusqlite::{OptionalExtension, params};

use super::Run;
use crate::{
    Claim, Claimed, DeliveryRow, Head, Lane, Lease, Result,
    brakes::{CATCH_UP_US, LONGEST_PROBE_MS, WHEN_FULL_MS},
    sqlite::values::read_row,
};

/// An endpoint's limits, as its row has them.
struct Pace {
    most_leased: Option<u32>,
    interval_us: Option<i64>,
    probe_ms: Option<i64>,
    free_at_us: i64,
}

impl Pace {
    /// When the first request that may go now was allowed. A short lag is made up, and idle time is not.
    fn start_us(&self, now_us: i64) -> i64 {
        match self.interval_us {
            Some(_) if self.free_at_us >= now_us - CATCH_UP_US => self.free_at_us,
            Some(interval) => now_us - CATCH_UP_US / interval * interval,
            None => now_us,
        }
    }

    fn allowance(&self, now_us: i64) -> usize {
        match self.interval_us {
            _ if self.free_at_us > now_us => 0,
            _ if self.probe_ms.is_some() => 1,
            Some(interval) => ((now_us - self.start_us(now_us)) / interval + 1) as usize,
            None => usize::MAX,
        }
    }

    /// Returns false if there is nothing to keep account of.
    fn spend(&mut self, count: usize, now_us: i64) -> bool {
        match (self.probe_ms, self.interval_us) {
            _ if count == 0 => return false,
            (Some(probe), interval) => {
                self.free_at_us = now_us + interval.unwrap_or(0).max(probe * 1000);
                self.probe_ms = Some(LONGEST_PROBE_MS.min(probe * 2));
            }
            (None, Some(interval)) => self.free_at_us = self.start_us(now_us) + interval * count as i64,
            (None, None) => return false,
        }
        true
    }
}

impl Run<'_> {
    pub(super) fn claim(&mut self, claim: &Claim) -> Result<Claimed> {
        let Some((mut lease, mut pace)) = self.terms(claim)? else { return Ok(Claimed::default()) };
        let (now, is_braked) = (self.now.millis(), pace.probe_ms.is_some());
        let room = pace.most_leased.map_or(Ok(usize::MAX), |most| self.room(claim.lane, most))?;
        let count = claim.count.min(room).min(pace.allowance(now * 1000));
        for mut row in self.due(Claim { count, ..*claim }, is_braked)? {
            row.state.status = DeliveryStatus::Delivering;
            row.state.fence += 1;
            lease.deliveries.push(row);
        }
        self.write_lease(&lease)?;
        if pace.spend(lease.deliveries.len(), now * 1000) {
            let sql = "UPDATE endpoints SET free_at_us = ?, probe_ms = ? WHERE id = ?";
            self.transaction.prepare_cached(sql)?.execute(params![
                pace.free_at_us,
                pace.probe_ms,
                claim.lane.endpoint.0
            ])?;
        }
        let when_full = if lease.deliveries.len() == room { now + WHEN_FULL_MS } else { 0 };
        let ready_at = when_full.max((pace.free_at_us + 999) / 1000);
        Ok(Claimed {
            head: self.first_left(claim.lane)?.map(|(due_at, size)| Head::new(due_at.max(ready_at) - now, size)),
            lease: (!lease.deliveries.is_empty()).then_some(lease),
            is_braked,
            max_concurrency: pace.most_leased,
        })
    }

    /// The terms on which the lane's deliveries are leased, or `None` if they are not for this claimant now.
    fn terms(&self, Claim { lane, pull, .. }: &Claim) -> Result<Option<(Lease, Pace)>> {
        let mut terms = self.transaction.prepare_cached(
            "SELECT t.key, t.version, e.lease_ms, e.processor, e.most_leased, e.interval_us, e.probe_ms, e.free_at_us
             FROM endpoints e JOIN tenants t ON t.id = e.tenant
             WHERE e.id = ? AND e.tenant = ? AND e.pull = ? AND e.status = 'active' AND t.key IS NOT NULL",
        )?;
        let found = terms.query_row(params![lane.endpoint.0, lane.tenant.0, pull.is_some()], |row| {
            let own = row.get::<_, Option<u32>>(2)?.map(|millis| Duration::from_millis(millis.into()));
            let duration = pull.or(own).unwrap_or(self.batch.default_lease);
            let lease = Lease { tenant_key: row.get(0)?, version: row.get(1)?, duration, deliveries: Vec::new() };
            let pace = Pace {
                most_leased: row.get(4)?,
                interval_us: row.get(5)?,
                probe_ms: row.get(6)?,
                free_at_us: row.get(7)?,
            };
            let is_ours = row.get::<_, Option<String>>(3)?.is_none_or(|name| self.batch.processors.contains(&name));
            Ok(is_ours.then_some((lease, pace)))
        });
        Ok(found.optional()?.flatten())
    }

    fn write_lease(&self, lease: &Lease) -> Result<()> {
        let mut update = self.transaction.prepare_cached(
            "UPDATE queue SET status = 'delivering', fence = ?, due_at = ?, worker = ?, not_before = NULL
             WHERE message = ? AND tenant = ? AND ordinal = ?",
        )?;
        let (ends_at, worker) = ((self.now + lease.duration).millis(), &*self.batch.worker);
        for DeliveryRow { id, lane, state, .. } in &lease.deliveries {
            let message = id.message();
            update.execute(params![state.fence, ends_at, worker, message.0.as_bytes(), lane.tenant.0, id.ordinal()])?;
        }
        Ok(())
    }

    /// How many more may be leased.
    fn room(&self, lane: Lane, most: u32) -> Result<usize> {
        let sql = "SELECT count(*) FROM queue INDEXED BY queue_claimed
                   WHERE endpoint = ? AND status = 'delivering' AND fence > 0";
        let leased = self.transaction.prepare_cached(sql)?.query_row([lane.endpoint.0], |row| row.get(0))?;
        Ok(most.saturating_sub(leased) as usize)
    }

    /// The due deliveries that fit the claim.
    fn due(&self, claim: Claim, is_probe: bool) -> Result<Vec<DeliveryRow>> {
        let earliest = if is_probe { self.probe_due_at(claim.lane)? } else { i64::MIN };
        let mut waiting = self.transaction.prepare_cached(&format!(
            "SELECT {} FROM queue INDEXED BY queue_by_due
             WHERE endpoint = ? AND tenant = ? AND status <> 'delivering' AND due_at BETWEEN ? AND ? ORDER BY due_at, message",
            DeliveryRow::COLUMNS
        ))?;
        let (mut due, mut bytes) = (Vec::new(), 0);
        let key = [claim.lane.endpoint.0, claim.lane.tenant.0, earliest, self.now.millis()];
        for row in waiting.query_map(key, read_row)?.take(claim.count) {
            let delivery = DeliveryRow::read(&mut row?)?;
            bytes += delivery.size as usize;
            if bytes > claim.bytes && !is_probe {
                break;
            }
            due.push(delivery);
        }
        Ok(due)
    }

    /// When the delivery that makes the best probe came due.
    fn probe_due_at(&self, lane: Lane) -> Result<i64> {
        let mut best = self.transaction.prepare_cached(
            "SELECT coalesce(
                 (SELECT max(due_at) FROM (
                      SELECT due_at FROM queue INDEXED BY queue_by_endpoint
                      WHERE tenant = ?1 AND endpoint = ?2 AND status <> 'delivering' AND status = 'pending'
                      ORDER BY message DESC LIMIT 1000) WHERE due_at <= ?3),
                 (SELECT max(due_at) FROM queue WHERE endpoint = ?2 AND status <> 'delivering' AND due_at <= ?3), ?3)",
        )?;
        Ok(best.query_row([lane.tenant.0, lane.endpoint.0, self.now.millis()], |row| row.get(0))?)
    }

    /// When the first waiting delivery is due, and its size.
    fn first_left(&self, lane: Lane) -> Result<Option<(i64, u32)>> {
        let mut first = self.transaction.prepare_cached(
            "SELECT due_at, size FROM queue INDEXED BY queue_by_due
             WHERE endpoint = ? AND status <> 'delivering' AND due_at IS NOT NULL ORDER BY due_at, message LIMIT 1",
        )?;
        Ok(first.query_row([lane.endpoint.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }
}
