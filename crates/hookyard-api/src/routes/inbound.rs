use axum::{
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use hookyard_engine::Inbound;
use hookyard_model::MessageId;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{Shared, extract::Path, problem::Result, server::Peer, upload};

/// Bodies up to this size are not charged, so that no flood of large ones keeps them out. The limit on
/// connections bounds their sum.
const FREE_BYTES: usize = 64 * 1024;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(receive, receive_by_get))
}

/// The answer to a provider.
#[derive(Serialize, ToSchema)]
struct Received {
    /// The stored message.
    id: MessageId,
    /// It came before, and `id` is the first one's.
    duplicate: bool,
}

/// Take a provider's webhook. The signature is the credential, and the answer comes once the event is on disk.
/// Some providers get the answer that they require in place of this one.
#[utoipa::path(post, path = "/in/{tenant}/{source}", request_body(content_type = "*/*"),
    responses((status = OK, body = Received)))]
async fn receive(
    State(app): State<Shared>,
    Path((tenant, source)): Path<(String, String)>,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let peer = head.extensions.get::<Peer>().and_then(|peer| peer.0);
    let mut request = Inbound { peer, ..Inbound::new(head, Bytes::new()) };
    let limit = app.engine.admit(&tenant, &source, &request, upload::announced(&body)).await?;
    // Charged only as bytes come, or a stranger could fill the budget by announcing bodies.
    let mut memory = None;
    let charge = |bytes: usize| {
        if bytes > FREE_BYTES && memory.is_none() {
            memory = Some([
                app.unverified_by_source.take(&format!("{tenant}/{source}"), 0)?,
                app.unverified.take(&tenant, 0)?,
            ]);
        }
        let Some([of_source, of_tenant]) = &mut memory else { return Ok(()) };
        of_source.grow_to(bytes).and_then(|()| of_tenant.grow_to(of_source.bytes()))
    };
    request.body = upload::read(body, limit, app.options.body_timeout, charge).await?.into();
    Ok(Response::<String>::from(app.engine.receive(&tenant, &source, request).await?).into_response())
}

/// Take Meta's handshake, or a webhook that Twilio sends by GET.
#[utoipa::path(get, path = "/in/{tenant}/{source}", responses((status = OK, content_type = "*/*")))]
async fn receive_by_get(app: State<Shared>, path: Path<(String, String)>, request: Request) -> Result<Response> {
    receive(app, path, request).await
}
