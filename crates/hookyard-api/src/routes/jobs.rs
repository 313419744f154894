use axum::{Json, http::StatusCode};
use hookyard_model::{BulkReplay, Cleanup, Job, JobId, JobStatus, Page, Paging, Purge};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    Shared,
    extract::{Auth, Path, Query},
    problem::Result,
    upload::Upload,
};

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(replay_endpoint))
        .routes(routes!(replay_tenant))
        .routes(routes!(replay_all))
        .routes(routes!(purge))
        .routes(routes!(cleanup))
        .routes(routes!(list_jobs))
        .routes(routes!(get_job))
        .routes(routes!(cancel_job))
}

type Started = Result<(StatusCode, Json<Job>)>;

fn started(job: Job) -> Started {
    Ok((StatusCode::ACCEPTED, Json(job)))
}

/// Replay an endpoint's failed or missed messages, as a job. Without `since`, the missed start at its creation.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/endpoints/{key}/replay", request_body = BulkReplay,
    responses((status = ACCEPTED, body = Job)))]
async fn replay_endpoint(Auth(caller): Auth, Path((tenant, key)): Path<(String, String)>, body: Upload) -> Started {
    started(caller.replay_in_bulk(Some(&tenant), Some(&key), body.json(&tenant).await?).await?)
}

/// Replay for each of a tenant's endpoints, as a job. None gets missed messages from before it was made.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/replay", request_body = BulkReplay,
    responses((status = ACCEPTED, body = Job)))]
async fn replay_tenant(Auth(caller): Auth, Path(tenant): Path<String>, body: Upload) -> Started {
    started(caller.replay_in_bulk(Some(&tenant), None, body.json(&tenant).await?).await?)
}

/// Replay for the endpoints of all tenants, as a job. None gets missed messages from before it was made.
#[utoipa::path(post, path = "/v1/replay", request_body = BulkReplay, responses((status = ACCEPTED, body = Job)))]
async fn replay_all(Auth(caller): Auth, body: Upload) -> Started {
    started(caller.replay_in_bulk(None, None, body.json(caller.name()).await?).await?)
}

/// Cancel dead letters, as a job.
#[utoipa::path(post, path = "/v1/purge", request_body = Option<Purge>, responses((status = ACCEPTED, body = Job)))]
async fn purge(Auth(caller): Auth, body: Upload) -> Started {
    started(caller.purge(body.json(caller.name()).await?).await?)
}

/// Remove old messages now, as a job.
#[utoipa::path(post, path = "/v1/cleanup", request_body = Option<Cleanup>, responses((status = ACCEPTED, body = Job)))]
async fn cleanup(Auth(caller): Auth, body: Upload) -> Started {
    started(caller.cleanup(body.json(caller.name()).await?).await?)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct JobQuery {
    status: Option<JobStatus>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List jobs.
#[utoipa::path(get, path = "/v1/jobs", params(JobQuery), responses((status = OK, body = Page<Job>)))]
async fn list_jobs(Auth(caller): Auth, Query(query): Query<JobQuery>) -> Result<Json<Page<Job>>> {
    Ok(Json(caller.jobs(query.status, Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Read a job's progress.
#[utoipa::path(get, path = "/v1/jobs/{id}", responses((status = OK, body = Job)))]
async fn get_job(Auth(caller): Auth, Path(id): Path<JobId>) -> Result<Json<Job>> {
    Ok(Json(caller.job(id).await?))
}

/// Stop a job. What it has queued is still sent.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", responses((status = OK, body = Job)))]
async fn cancel_job(Auth(caller): Auth, Path(id): Path<JobId>) -> Result<Json<Job>> {
    Ok(Json(caller.cancel_job(id).await?))
}
