use axum::{Json, http::StatusCode};
use hookyard_model::{AdminRotation, IssuedKey, Key, KeyId, NewKey, Page, Paging};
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
        .routes(routes!(list_keys, create_key))
        .routes(routes!(get_key, revoke_key))
        .routes(routes!(rotate_admin_key))
}

/// List API keys, revoked ones too.
#[utoipa::path(get, path = "/v1/keys", params(PageQuery), responses((status = OK, body = Page<Key>)))]
async fn list_keys(Auth(caller): Auth, Query(query): Query<PageQuery>) -> Result<Json<Page<Key>>> {
    Ok(Json(caller.keys(Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Make a key. Its secret is shown only in this answer.
#[utoipa::path(post, path = "/v1/keys", request_body = NewKey, responses((status = CREATED, body = IssuedKey)))]
async fn create_key(Auth(caller): Auth, body: Upload) -> Result<(StatusCode, Json<IssuedKey>)> {
    Ok((StatusCode::CREATED, Json(caller.create_key(body.json(caller.name()).await?).await?)))
}

/// Read a key, without its secret.
#[utoipa::path(get, path = "/v1/keys/{id}", responses((status = OK, body = Key)))]
async fn get_key(Auth(caller): Auth, Path(id): Path<KeyId>) -> Result<Json<Key>> {
    Ok(Json(caller.key(id).await?))
}

/// Revoke a key. Every node refuses it within a second.
#[utoipa::path(delete, path = "/v1/keys/{id}", responses((status = NO_CONTENT)))]
async fn revoke_key(Auth(caller): Auth, Path(id): Path<KeyId>) -> Result<StatusCode> {
    caller.revoke_key(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace the admin key on every node, with no restart.
#[utoipa::path(post, path = "/v1/keys/admin/rotate", request_body = Option<AdminRotation>,
    responses((status = OK, body = IssuedKey)))]
async fn rotate_admin_key(Auth(caller): Auth, body: Upload) -> Result<Json<IssuedKey>> {
    Ok(Json(caller.rotate_admin_key(body.json(caller.name()).await?).await?))
}
