//! One run: a fresh gateway or fresh tenants, one workload.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookyard_engine::model::Timestamp;
use tokio::task::JoinSet;

use crate::{
    aging,
    consumer::consume,
    gateway::{Gateway, Target},
    ledger::Tally,
    load::{self, MOST_MESSAGES, Tenant},
    receiver::Receiver,
    workload::{Way, Workload},
};

const LONGEST_PRELOAD: Duration = Duration::from_secs(1800);

#[derive(Debug, Clone)]
pub(crate) struct Measured {
    /// For the tenants whose receivers answer.
    pub(crate) tally: Tally,
    /// Further findings, in words.
    pub(crate) notes: Vec<String>,
}

pub(crate) async fn run(target: &Target, workload: &Workload, duration: Duration) -> Result<Measured> {
    let mut tasks = JoinSet::new();
    let answering = Receiver::start(workload, false, &mut tasks)?;
    let hung = Receiver::start(&Workload { receiver_delay: Duration::ZERO, ..*workload }, true, &mut tasks)?;
    let mut gateway = Gateway::start(target, workload, answering.address).await?;
    let close_account = async |receiver: &Receiver, since| {
        load::drain(receiver, workload.endpoints).await;
        std::mem::take(&mut *receiver.ledger()).tally(workload.endpoints, since)
    };

    let (mut tenants, mut admin) = (Vec::new(), None);
    for index in 0..workload.tenants + workload.hung_tenants {
        let receiver = if index < workload.tenants { answering.clone() } else { hung.clone() };
        let path = gateway.add_tenant(&mut admin, index, receiver.address, workload).await?;
        tenants.push(Tenant { path, receiver });
    }
    let (mut notes, mut history_ended) = (Vec::new(), None);
    if workload.history > 0 {
        let first_before = Timestamp::now() + Duration::from_millis(100);
        load::publish(&gateway, &workload.in_bulk(), &tenants, LONGEST_PRELOAD, workload.history).await?;
        ensure!(close_account(&answering, None).await.lost == 0, "messages of the history were lost");
        history_ended = Some(Instant::now());
        notes.extend([gateway.time_lists().await?, aging::time_commands(&gateway).await?]);
        // All of the history is then due to go, and nothing of the run.
        tokio::time::sleep(duration * 2).await;
        let retention = format!("--retention={}s", duration.as_secs() * 2);
        notes.push(format!("restart {:.0?}", gateway.restart(&[&retention]).await?));
        // In a cluster, the killed node's chores pass on only after some seconds.
        aging::until_retention_runs(&gateway, first_before).await?;
    }
    if workload.scheduled > 0 {
        let later = Workload { deliver_at: Some(Timestamp::now() + Duration::from_hours(24)), ..workload.in_bulk() };
        load::publish(&gateway, &later, &tenants, LONGEST_PRELOAD, workload.scheduled).await?;
        ensure!(std::mem::take(&mut *answering.ledger()).tally(1, None).delivered == 0, "a message came early");
    }
    if workload.backlog > 0 {
        load::publish(&gateway, &workload.in_bulk(), &tenants[workload.tenants..], LONGEST_PRELOAD, workload.backlog)
            .await?;
    }

    let began = Instant::now();
    let measure = async {
        load::publish(&gateway, workload, &tenants, duration, MOST_MESSAGES).await?;
        anyhow::Ok(close_account(&answering, None).await)
    };
    let tally = tokio::select! {
        tally = measure => tally?,
        Err(error) = consume(&gateway, &tenants, workload), if workload.way == Way::Pulled => return Err(error),
    };
    let mut measured = Measured { tally, notes };

    if workload.backlog > 0 {
        measured.notes.push(gateway.time_lists().await?);
        hung.hung.send_replace(false);
        let drained = close_account(&hung, Some(Instant::now())).await;
        measured.tally.lost += drained.lost;
        measured.notes.push(format!("backlog drained at {:.0}/s", drained.rate));
    }
    measured.notes.extend(gateway.peak_memory().map(|mebibytes| format!("peak {mebibytes} MiB")));
    if let Some(ended) = history_ended {
        let (took, left) =
            (began.elapsed(), aging::count_older(&gateway, ended.elapsed() - Duration::from_secs(2)).await?);
        measured
            .notes
            .push(format!("retention removed {:.0}/s", (workload.history as u64 - left) as f64 / took.as_secs_f64()));
    }
    gateway.finish(&tenants).await?;
    Ok(measured)
}
