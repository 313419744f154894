use hookyard_model::{Job, JobKind, JobStatus};
use maud::{Html, html};

use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{badge, facts, lead, table, text, when},
    words::number,
};

/// What it is called, and what it does to each thing that it changes.
fn words(job: &Job) -> (&'static str, &'static str) {
    match job.task.kind {
        JobKind::ReplayFailed => ("Replay of dead letters", "Queued again"),
        JobKind::ReplayMissed => ("Replay of missed messages", "Queued"),
        JobKind::Purge => ("Purge of dead letters", "Cancelled"),
        JobKind::Cleanup => ("Cleanup", if job.task.dry_run { "Would remove" } else { "Removed" }),
    }
}

fn reach(job: &Job) -> String {
    let parts = [job.task.tenant.as_deref().unwrap_or("All tenants"), &job.task.limits()].map(String::from);
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn progress(job: &Job) -> Html {
    let (done, total) = match job.status {
        JobStatus::Done => (Some(1), Some(1)),
        _ => (job.total.map(|_| job.progress.examined), job.total.map(|total| total.max(1))),
    };
    html! { @if job.status != JobStatus::Cancelled { progress value=[done] max=[total] aria-label="Progress" {} } }
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.jobs(None, visit.paging()?).await?;
    let rows = page.data.iter().map(|job| {
        let name = lead(format_args!("jobs/{}", job.id), words(job).0, reach(job));
        [name, badge(job.status), progress(job), text(number(job.progress.changed)), when(job.created_at)]
    });
    let content = html! {
        div #live data-live[page.data.iter().any(|job| job.status == JobStatus::Running)] {
            (table(
                ["Job", "Status", "~Progress", "~Changed", "~Started"],
                rows,
                "No job has run. Bulk replays, purges and cleanups appear here.",
            ))
        }
        (visit.pager(page.next.as_deref()))
    };
    Page::new("jobs", "Jobs").show(&visit, content)
}

pub(super) async fn show(visit: Visit) -> Answer {
    let job = visit.caller.job(visit.id()?).await?;
    let (title, changed) = words(&job);
    let is_running = job.status == JobStatus::Running;
    let some = |count: i64| (count > 0).then(|| text(number(count)));
    let content = html! { section #live .card data-live[is_running] {
        (progress(&job))
        (facts([
            ("Status", Some(badge(job.status))),
            ("For", Some(text(reach(&job)))),
            ("Looked at", Some(text(number(job.progress.examined)))),
            (changed, Some(text(number(job.progress.changed)))),
            ("Left alone", some(job.progress.skipped)),
            ("Disabled endpoints left out", some(job.progress.endpoints_skipped)),
            ("Started", Some(html! { (when(job.created_at)) " by " (job.task.actor) })),
        ]))
        div.actions {
            a.button href=(visit.at("deliveries")) { "See the deliveries" }
            @if is_running && visit.may_manage() && !visit.caller.is_customer() {
                (visit.action(format_args!("jobs/{}/cancel", job.id), "Stop").class("danger"))
            }
        }
    } };
    Page::new(if visit.path_tenant().is_some() { "endpoints" } else { "jobs" }, title).show(&visit, content)
}

pub(super) async fn cancel(visit: Visit) -> Answer {
    let job = visit.caller.cancel_job(visit.id()?).await?;
    visit.done(format_args!("jobs/{}", job.id), "cancelled")
}
