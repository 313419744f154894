use axum::{Json, http::StatusCode};
use hookyard_model::{IssuedPortalLink, NewPortalLink, Page, Paging, PassId, PortalLink};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::PageQuery;
use crate::{
    Shared,
    extract::{Auth, Path, Query},
    problem::Result,
    upload::Upload,
};

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_portal_links, create_portal_link, revoke_portal_links))
        .routes(routes!(revoke_portal_link))
        .routes(routes!(create_console_link))
}

/// Make a link by which a tenant's customer manages their own endpoints.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/portal-links", request_body = Option<NewPortalLink>,
    responses((status = CREATED, body = IssuedPortalLink)))]
async fn create_portal_link(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    body: Upload,
) -> Result<(StatusCode, Json<IssuedPortalLink>)> {
    Ok((StatusCode::CREATED, Json(caller.create_portal_link(&tenant, body.json(&tenant).await?).await?)))
}

/// List a tenant's portal links that still work.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/portal-links", params(PageQuery),
    responses((status = OK, body = Page<PortalLink>)))]
async fn list_portal_links(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<PortalLink>>> {
    Ok(Json(caller.portal_links(&tenant, Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Revoke all of a tenant's portal links.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/portal-links", responses((status = NO_CONTENT)))]
async fn revoke_portal_links(Auth(caller): Auth, Path(tenant): Path<String>) -> Result<StatusCode> {
    caller.revoke_portal_links(&tenant, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Revoke one portal link.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/portal-links/{id}", responses((status = NO_CONTENT)))]
async fn revoke_portal_link(Auth(caller): Auth, Path((tenant, id)): Path<(String, PassId)>) -> Result<StatusCode> {
    caller.revoke_portal_links(&tenant, Some(id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A link that signs in to the console.
#[derive(Serialize, ToSchema)]
struct ConsoleLink {
    /// What follows the server's address. It works once, for ten minutes.
    path: String,
}

/// Make a link that signs in to the console as this key.
#[utoipa::path(post, path = "/v1/console-links", responses((status = CREATED, body = ConsoleLink)))]
async fn create_console_link(Auth(caller): Auth) -> Result<(StatusCode, Json<ConsoleLink>)> {
    Ok((StatusCode::CREATED, Json(ConsoleLink { path: caller.sign_in_path().await? })))
}
