use axum::{Json, http::StatusCode};
use hookyard_model::{Page, Paging, Source, SourceEdit, SourceSecret, SourceStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::created_or_ok;
use crate::{
    Shared,
    extract::{Auth, Path, Query},
    problem::Result,
    upload::Upload,
};

type SourcePath = Path<(String, String)>;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_sources))
        .routes(routes!(get_source, put_source, patch_source, delete_source))
        .routes(routes!(get_source_secrets))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SourceQuery {
    status: Option<SourceStatus>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List a tenant's sources.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/sources", params(SourceQuery),
    responses((status = OK, body = Page<Source>)))]
async fn list_sources(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<SourceQuery>,
) -> Result<Json<Page<Source>>> {
    Ok(Json(caller.sources(&tenant, query.status, Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Read a source.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/sources/{key}", responses((status = OK, body = Source)))]
async fn get_source(Auth(caller): Auth, Path((tenant, key)): SourcePath) -> Result<Json<Source>> {
    Ok(Json(caller.source(&tenant, &key).await?))
}

/// Create or replace a source. Secrets that are left out are kept.
#[utoipa::path(put, path = "/v1/tenants/{tenant}/sources/{key}", request_body = SourceEdit,
    responses((status = OK, body = Source), (status = CREATED, body = Source)))]
async fn put_source(
    Auth(caller): Auth,
    Path((tenant, key)): SourcePath,
    body: Upload,
) -> Result<(StatusCode, Json<Source>)> {
    Ok(created_or_ok(caller.put_source(&tenant, &key, body.json(&tenant).await?).await?))
}

/// Change some of a source's fields.
#[utoipa::path(patch, path = "/v1/tenants/{tenant}/sources/{key}", request_body = SourceEdit,
    responses((status = OK, body = Source)))]
async fn patch_source(Auth(caller): Auth, Path((tenant, key)): SourcePath, body: Upload) -> Result<Json<Source>> {
    Ok(Json(caller.patch_source(&tenant, &key, body.json(&tenant).await?).await?))
}

/// Delete a source. Its inbox and its endpoints stay.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/sources/{key}", responses((status = NO_CONTENT)))]
async fn delete_source(Auth(caller): Auth, Path((tenant, key)): SourcePath) -> Result<StatusCode> {
    caller.delete_source(&tenant, &key).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A source's secrets, with their text.
#[derive(Serialize, ToSchema)]
struct SourceSecrets {
    /// A request that any of them verifies is taken.
    secrets: Vec<SourceSecret>,
}

/// Read a source's secrets. What a reference resolves to is never shown.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/sources/{key}/secrets",
    responses((status = OK, body = SourceSecrets)))]
async fn get_source_secrets(Auth(caller): Auth, Path((tenant, key)): SourcePath) -> Result<Json<SourceSecrets>> {
    Ok(Json(SourceSecrets { secrets: caller.source_secrets(&tenant, &key).await? }))
}
