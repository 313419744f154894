//! Starting, watching and cancelling jobs.

use std::time::Duration;

use hookyard_model::{
    BulkReplay, Cleanup, Invalid, Job, JobId, JobKind, JobStatus, JobTask, Page, Paging, Purge, ReplayKind, Scope,
    TenantId, Timestamp, check_key, check_note,
};
use hookyard_store::{JobParts, Lane};

use super::Caller;
use crate::{Error, Result, jobs::span_of};

impl Caller {
    /// Starts a job that replays for one endpoint, one tenant, or all that the caller reaches. It queues only as
    /// fast as each endpoint takes them, so that new messages do not wait behind it. What came before an endpoint
    /// was made counts as missed only for one endpoint, and with `since`.
    ///
    /// Fails with `Conflict` if the one endpoint, or its source, is disabled.
    pub async fn replay_in_bulk(
        &self,
        tenant: Option<&str>,
        endpoint: Option<&str>,
        request: BulkReplay,
    ) -> Result<Job> {
        let BulkReplay { what, since, until, error } = request;
        if endpoint.is_none() {
            self.actor.may_within(Scope::Manage, tenant)?;
        }
        if error.is_some() && what != ReplayKind::Failed {
            return Err(Invalid::new("error", "is only for what has failed").into());
        }
        let kind = if what == ReplayKind::Failed { JobKind::ReplayFailed } else { JobKind::ReplayMissed };
        let task = JobTask { endpoint: endpoint.map(Into::into), since, until, error, ..self.task(kind, tenant)? };
        check_period(&task)?;
        let parts = match what {
            ReplayKind::Failed => JobParts::WithDeadLetters(endpoint),
            ReplayKind::Missed => JobParts::Endpoints(endpoint),
        };
        match endpoint {
            Some(key) => self.replay_to_endpoint(task, key, parts).await,
            None => self.replay_to_all(task, parts).await,
        }
    }

    async fn replay_to_all(&self, task: JobTask, parts: JobParts<'_>) -> Result<Job> {
        let tenant = self.core.catalogues.id_of(task.tenant.as_deref()).await?;
        let span = span_of(&task, Timestamp::now());
        let total = match task.kind {
            JobKind::ReplayFailed => self.core.store.count_dead_letters(tenant, None, span).await?,
            _ => None,
        };
        self.start(&task, tenant, parts, total).await
    }

    async fn replay_to_endpoint(&self, mut task: JobTask, key: &str, parts: JobParts<'_>) -> Result<Job> {
        let tenant = task.tenant.as_deref().ok_or_else(|| Invalid::new("tenant", "is required with `endpoint`"))?;
        let catalogue = self.core.catalogues.fresh(tenant).await?;
        let entry = catalogue.replayable(self.visible(&catalogue, key)?.lane).map_err(Error::conflict)?;
        let (store, Lane { tenant, endpoint }) = (&self.core.store, entry.lane);
        let total = if task.kind == JobKind::ReplayFailed {
            store.count_dead_letters(Some(tenant), Some(endpoint), span_of(&task, Timestamp::now())).await?
        } else {
            task.since.get_or_insert(entry.config.created_at);
            store.count_from(tenant, entry.config.source.as_deref(), span_of(&task, Timestamp::now())).await?
        };
        self.start(&task, Some(tenant), parts, total).await
    }

    /// Starts a job that cancels dead letters.
    pub async fn purge(&self, Purge { tenant, endpoint, since, until, error }: Purge) -> Result<Job> {
        let task = JobTask { endpoint, since, until, error, ..self.task(JobKind::Purge, tenant.as_deref())? };
        check_period(&task)?;
        let tenant = self.core.catalogues.id_of(task.tenant.as_deref()).await?;
        let total = match &task.endpoint {
            Some(key) => check_key("endpoint", key).map(|()| None)?,
            None => self.core.store.count_dead_letters(tenant, None, span_of(&task, Timestamp::now())).await?,
        };
        self.start(&task, tenant, JobParts::WithDeadLetters(task.endpoint.as_deref()), total).await
    }

    /// Starts a job that removes old messages now. It never takes one that has an unfinished delivery.
    pub async fn cleanup(&self, Cleanup { tenant, older_than_seconds, dry_run }: Cleanup) -> Result<Job> {
        let task = JobTask { older_than_seconds, dry_run, ..self.task(JobKind::Cleanup, tenant.as_deref())? };
        if older_than_seconds.is_some() && !dry_run {
            // Retention is the operator's policy, as a tenant's settings are.
            self.actor.may(Scope::Manage, None)?;
        }
        let tenant = self.core.catalogues.id_of(task.tenant.as_deref()).await?;
        let (parts, total) = match older_than_seconds {
            Some(seconds) => {
                let span = span_of(&task, Timestamp::now() - Duration::from_secs(seconds.into()));
                (JobParts::Whole, self.core.store.count_messages(tenant, span).await?)
            }
            None => (if tenant.is_some() { JobParts::Whole } else { JobParts::ByRetention }, None),
        };
        self.start(&task, tenant, parts, total).await
    }

    fn task(&self, kind: JobKind, tenant: Option<&str>) -> Result<JobTask> {
        let tenant = match kind {
            JobKind::ReplayFailed | JobKind::ReplayMissed => self.actor.may_in_portal(Scope::Manage, tenant)?,
            JobKind::Purge | JobKind::Cleanup => self.actor.may_within(Scope::Manage, tenant)?,
        };
        Ok(JobTask {
            kind,
            tenant: tenant.map(Into::into),
            error: None,
            endpoint: None,
            since: None,
            until: None,
            older_than_seconds: None,
            dry_run: false,
            actor: self.name().into(),
        })
    }

    async fn start(
        &self,
        task: &JobTask,
        tenant: Option<TenantId>,
        parts: JobParts<'_>,
        total: Option<i64>,
    ) -> Result<Job> {
        task.error.iter().try_for_each(|error| check_note("error", error))?;
        let (id, start) = (JobId::mint(), span_of(task, Timestamp::now()).after);
        let entry = self.entry(&format!("job.{}", <&str>::from(task.kind)), task.tenant.as_deref(), id);
        let entry = entry.with_detail(task.limits());
        self.core.store.create_job((id, task, total), tenant, (parts, start), &entry).await?;
        self.core.job_started.notify_one();
        self.job(id).await
    }

    /// Lists jobs, newest first. They are kept for a year.
    pub async fn jobs(&self, status: Option<JobStatus>, paging: Paging<JobId>) -> Result<Page<Job>> {
        let owner = self.core.catalogues.id_of(self.actor.may_within(Scope::Read, None)?).await?;
        Ok(self.core.store.jobs(owner, status, paging.checked()?).await?)
    }

    /// A job with its progress.
    pub async fn job(&self, id: JobId) -> Result<Job> {
        let owner = self.core.catalogues.id_of(self.actor.may_in_portal(Scope::Read, None)?).await?;
        let job = self.core.store.job(owner, id).await?;
        job.filter(|job| !self.is_customer() || job.task.actor == self.name())
            .ok_or_else(|| Error::not_found("job", id))
    }

    /// Stops a job after the step that it is in. What it has queued is still sent.
    ///
    /// Fails with `Conflict` if it is done.
    pub async fn cancel_job(&self, id: JobId) -> Result<Job> {
        self.actor.may_within(Scope::Manage, None)?;
        let entry = self.entry("job.cancel", self.job(id).await?.task.tenant.as_deref(), id);
        self.core.store.cancel_job(id, &entry).await?;
        match self.job(id).await? {
            Job { status: JobStatus::Done, .. } => Err(Error::conflict("the job cannot be cancelled: it is done")),
            job => Ok(job),
        }
    }
}

fn check_period(task: &JobTask) -> Result<(), Invalid> {
    let is_in_order = task.since.zip(task.until).is_none_or(|(since, until)| since < until);
    is_in_order.ok_or_else(|| Invalid::new("until", "must be later than `since`"))
}
