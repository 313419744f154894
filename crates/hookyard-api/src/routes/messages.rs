use axum::{
    Json,
    http::{
        StatusCode,
        header::{CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS},
    },
    response::{IntoResponse, Response},
};
use hookyard_engine::{Caller, StoredPayload};
use hookyard_model::{
    Invalid, Message, MessageFilter, MessageId, MessageStatus, Origin, Page, Paging, SetAside, Timestamp,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Intervention, PayloadsQuery};
use crate::{
    Shared,
    extract::{Auth, Path, Query},
    problem::Result,
    upload::Upload,
};

type MessagePath = Path<(String, MessageId)>;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_messages))
        .routes(routes!(list_inbox))
        .routes(routes!(get_message))
        .routes(routes!(get_payload, erase_payload))
        .routes(routes!(replay_message))
        .routes(routes!(ignore_message))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct MessageQuery {
    /// A page by status may be short, or even empty, and still have a `next`.
    status: Option<MessageStatus>,
    r#type: Option<String>,
    /// A source's key. Only for the inbox.
    source: Option<String>,
    /// The provider's or the publisher's own id.
    event_id: Option<String>,
    /// Accepted at or after this time.
    since: Option<Timestamp>,
    /// Accepted before this time.
    until: Option<Timestamp>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl MessageQuery {
    async fn run(self, caller: &Caller, tenant: &str, origin: Origin) -> Result<Json<Page<Message>>> {
        let Self { status, r#type: event_type, event_id, since, until, limit, cursor, .. } = self;
        let filter = MessageFilter { origin, status, event_type, event_id, since, until };
        Ok(Json(caller.messages(tenant, &filter, Paging::parse(limit, cursor.as_deref())?).await?))
    }
}

/// List published messages.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/messages", params(MessageQuery),
    responses((status = OK, body = Page<Message>)))]
async fn list_messages(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<MessageQuery>,
) -> Result<Json<Page<Message>>> {
    if query.source.is_some() {
        return Err(Invalid::new("source", "is a filter of received messages; list `inbox`").into());
    }
    query.run(&caller, &tenant, Origin::Published).await
}

/// List received messages, and the requests that were refused.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/inbox", params(MessageQuery),
    responses((status = OK, body = Page<Message>)))]
async fn list_inbox(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<MessageQuery>,
) -> Result<Json<Page<Message>>> {
    let origin = Origin::Received(query.source.clone());
    query.run(&caller, &tenant, origin).await
}

/// Read a published or received message, with its payload and deliveries.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/messages/{id}", params(PayloadsQuery),
    responses((status = OK, body = Message)))]
async fn get_message(
    Auth(caller): Auth,
    Path((tenant, id)): MessagePath,
    Query(query): Query<PayloadsQuery>,
) -> Result<Json<Message>> {
    Ok(Json(query.narrow(caller).message(&tenant, id).await?))
}

/// Read a message's exact bytes, under the content type that they came with.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/messages/{id}/payload",
    responses((status = OK, content_type = "*/*")))]
async fn get_payload(Auth(caller): Auth, Path((tenant, id)): MessagePath) -> Result<Response> {
    let StoredPayload { bytes, headers } = caller.payload(&tenant, id).await?;
    // A stranger may have chosen both the bytes and their type, so a browser must not run them.
    let inert = [(CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, inert, bytes).into_response())
}

/// Erase a message's payload, its headers and the responses to it. What is unfinished is cancelled.
#[utoipa::path(delete, path = "/v1/tenants/{tenant}/messages/{id}/payload", responses((status = NO_CONTENT)))]
async fn erase_payload(Auth(caller): Auth, Path((tenant, id)): MessagePath) -> Result<StatusCode> {
    caller.erase_payload(&tenant, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Route a stored message again, by today's endpoints.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/messages/{id}/replay", request_body = Option<Intervention>,
    responses((status = OK, body = Message)))]
async fn replay_message(Auth(caller): Auth, Path((tenant, id)): MessagePath, body: Upload) -> Result<Json<Message>> {
    let Intervention { force } = body.json(&tenant).await?;
    Ok(Json(caller.replay_message(&tenant, id, force).await?))
}

/// Set a message aside for good. Its unfinished deliveries and dead letters are cancelled.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/messages/{id}/ignore", request_body = SetAside,
    responses((status = OK, body = Message)))]
async fn ignore_message(Auth(caller): Auth, Path((tenant, id)): MessagePath, body: Upload) -> Result<Json<Message>> {
    Ok(Json(caller.ignore_message(&tenant, id, body.json(&tenant).await?).await?))
}
