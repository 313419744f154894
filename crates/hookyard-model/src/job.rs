//! Work on many messages, which goes on in the background and through restarts.

use serde::{Deserialize, Serialize};

use crate::{JobId, PortalLink, Timestamp};

/// What a job does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JobKind {
    /// Queues dead letters again.
    ReplayFailed,
    /// Gives endpoints the stored messages that they subscribe to and never got.
    ReplayMissed,
    /// Cancels dead letters.
    Purge,
    /// Removes old messages.
    Cleanup,
}

/// Whether a job still has work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JobStatus {
    /// It has.
    Running,
    /// It has examined everything. What it queued may still be on its way.
    Done,
    /// An operator stopped it. What it had done stays done.
    Cancelled,
}

/// What a job was asked to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JobTask {
    /// What it does.
    pub kind: JobKind,
    /// Null for all tenants.
    pub tenant: Option<String>,
    /// Null for all endpoints.
    pub endpoint: Option<String>,
    /// Only messages accepted at or after this time.
    pub since: Option<Timestamp>,
    /// Only messages accepted before this time.
    pub until: Option<Timestamp>,
    /// Only dead letters whose `last_error` is this.
    pub error: Option<String>,
    /// A cleanup's age limit, in place of each tenant's retention.
    pub older_than_seconds: Option<u32>,
    /// Whether it only counts.
    pub dry_run: bool,
    /// Who started it.
    pub actor: String,
}

impl JobTask {
    /// Whether it was started from the portal.
    pub fn is_customers(&self) -> bool {
        PortalLink::is_actor(&self.actor)
    }

    /// What narrows it within its tenant, for people.
    pub fn limits(&self) -> String {
        let limits = [
            self.endpoint.as_ref().map(|endpoint| format!("endpoint {endpoint}")),
            self.since.map(|since| format!("since {since}")),
            self.until.map(|until| format!("until {until}")),
            self.error.as_ref().map(|error| format!("failed because {error}")),
            self.older_than_seconds.map(|seconds| format!("older than {seconds} s")),
            self.dry_run.then(|| "dry run".into()),
        ];
        limits.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// How far a job has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JobProgress {
    /// Messages or dead letters looked at.
    pub examined: i64,
    /// Those that were queued, purged or removed; in a dry run, that would be.
    pub changed: i64,
    /// Those that were left alone because they are unfinished, have another error, or changed after the job began.
    pub skipped: i64,
    /// Endpoints that were left out because they, or their sources, are disabled or deleted.
    pub endpoints_skipped: i64,
}

/// A bulk replay, a purge or a cleanup.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Job {
    /// Sorts by when it was started.
    pub id: JobId,
    /// What it was asked to do.
    #[serde(flatten)]
    pub task: JobTask,
    /// Whether it still has work.
    pub status: JobStatus,
    /// About how many there are to examine. Null where that is not known.
    pub total: Option<i64>,
    /// How far it has come.
    #[serde(flatten)]
    pub progress: JobProgress,
    /// When it was started.
    pub created_at: Timestamp,
    /// When it was done or cancelled.
    pub finished_at: Option<Timestamp>,
}

/// Which messages a bulk replay sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ReplayKind {
    /// The dead letters.
    Failed,
    /// Those that an endpoint subscribes to today and has no delivery of.
    Missed,
}

/// A request to replay in bulk.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct BulkReplay {
    /// Which messages.
    pub what: ReplayKind,
    /// Only messages accepted at or after this time.
    pub since: Option<Timestamp>,
    /// Only messages accepted before this time.
    pub until: Option<Timestamp>,
    /// Only dead letters whose `last_error` is this.
    pub error: Option<String>,
}

/// A request to empty the dead-letter queue. Each dead letter becomes `cancelled`, and keeps its history.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Purge {
    /// Only this tenant's.
    pub tenant: Option<String>,
    /// Only those of endpoints with this key.
    pub endpoint: Option<String>,
    /// Only messages accepted at or after this time.
    pub since: Option<Timestamp>,
    /// Only messages accepted before this time.
    pub until: Option<Timestamp>,
    /// Only dead letters whose `last_error` is this.
    pub error: Option<String>,
}

/// A request to remove old messages now. Those with an unfinished delivery stay.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Cleanup {
    /// Only this tenant's.
    pub tenant: Option<String>,
    /// In place of each tenant's retention.
    pub older_than_seconds: Option<u32>,
    /// Count, and remove nothing.
    pub dry_run: bool,
}
