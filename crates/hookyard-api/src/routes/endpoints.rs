use axum::{Json, http::StatusCode};
use hookyard_model::{
    BlockedKey, Delivery, Endpoint, EndpointEdit, EndpointStatus, Page, Paging, Release, RevealedSecret, Rotation,
    Trial, TrialResult,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{PageQuery, created_or_ok};
use crate::{
    Shared,
    extract::{Auth, Path, Query},
    problem::Result,
    upload::Upload,
};

type EndpointPath = Path<(String, String)>;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_endpoints))
        .routes(routes!(get_endpoint, put_endpoint, patch_endpoint, delete_endpoint))
        .routes(routes!(get_endpoint_secret))
        .routes(routes!(rotate_endpoint_secret))
        .routes(routes!(test_endpoint))
        .routes(routes!(list_blocked_keys))
        .routes(routes!(release_key))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EndpointQuery {
    status: Option<EndpointStatus>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List a tenant's endpoints.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/endpoints", params(EndpointQuery),
    responses((status = OK, body = Page<Endpoint>)))]
async fn list_endpoints(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<EndpointQuery>,
) -> Result<Json<Page<Endpoint>>> {
    let paging = Paging::parse(query.limit, query.cursor.as_deref())?;
    Ok(Json(caller.endpoints(&tenant, query.status, paging).await?))
}

/// Read an endpoint.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/endpoints/{key}", responses((status = OK, body = Endpoint)))]
async fn get_endpoint(Auth(caller): Auth, Path((tenant, key)): EndpointPath) -> Result<Json<Endpoint>> {
    Ok(Json(caller.endpoint(&tenant, &key).await?))
}

/// Create or replace an endpoint. A secret that is left out is kept.
#[utoipa::path(put, path = "/v1/tenants/{tenant}/endpoints/{key}", request_body = EndpointEdit,
    responses((status = OK, body = Endpoint), (status = CREATED, body = Endpoint)))]
async fn put_endpoint(
    Auth(caller): Auth,
    Path((tenant, key)): EndpointPath,
    body: Upload,
) -> Result<(StatusCode, Json<Endpoint>)> {
    Ok(created_or_ok(caller.put_endpoint(&tenant, &key, body.json(&tenant).await?).await?))
}

/// Change some of an endpoint's fields.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/endpoints/{key}", request_body = EndpointEdit,
    responses((status = OK, body = Endpoint)))]
async fn patch_endpoint(Auth(caller): Auth, Path((tenant, key)): EndpointPath, body: Upload) -> Result<Json<Endpoint>> {
    Ok(Json(caller.patch_endpoint(&tenant, &key, body.json(&tenant).await?).await?))
}

/// Delete an endpoint. Its unfinished deliveries are cancelled, and its history stays.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/endpoints/{key}", responses((status = NO_CONTENT)))]
async fn delete_endpoint(Auth(caller): Auth, Path((tenant, key)): EndpointPath) -> Result<StatusCode> {
    caller.delete_endpoint(&tenant, &key).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read an endpoint's signing secret.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/endpoints/{key}/secret",
    responses((status = OK, body = RevealedSecret)))]
async fn get_endpoint_secret(Auth(caller): Auth, Path((tenant, key)): EndpointPath) -> Result<Json<RevealedSecret>> {
    Ok(Json(caller.endpoint_secret(&tenant, &key).await?))
}

/// Give an endpoint a new secret. The old one lasts for an overlap.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/endpoints/{key}/secret/rotate", request_body = Option<Rotation>,
    responses((status = OK, body = RevealedSecret)))]
async fn rotate_endpoint_secret(
    Auth(caller): Auth,
    Path((tenant, key)): EndpointPath,
    body: Upload,
) -> Result<Json<RevealedSecret>> {
    Ok(Json(caller.rotate_endpoint_secret(&tenant, &key, body.json(&tenant).await?).await?))
}

/// Send one signed request to an endpoint now, and tell how it went. Nothing is stored or retried.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/endpoints/{key}/test", request_body = Option<Trial>,
    responses((status = OK, body = TrialResult)))]
async fn test_endpoint(
    Auth(caller): Auth,
    Path((tenant, key)): EndpointPath,
    body: Upload,
) -> Result<Json<TrialResult>> {
    Ok(Json(caller.test_endpoint(&tenant, &key, body.json(&tenant).await?).await?))
}

/// List the ordering keys whose first delivery waits for a retry or is a dead letter.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/endpoints/{key}/blocked", params(PageQuery),
    responses((status = OK, body = Page<BlockedKey>)))]
async fn list_blocked_keys(
    Auth(caller): Auth,
    Path((tenant, key)): EndpointPath,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<BlockedKey>>> {
    Ok(Json(caller.blocked_keys(&tenant, &key, Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Let an ordering key go on. The delivery that blocked it is left as a dead letter.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/endpoints/{key}/release", request_body = Option<Release>,
    responses((status = OK, body = Delivery)))]
async fn release_key(Auth(caller): Auth, Path((tenant, key)): EndpointPath, body: Upload) -> Result<Json<Delivery>> {
    Ok(Json(caller.release_key(&tenant, &key, body.json(&tenant).await?).await?))
}
