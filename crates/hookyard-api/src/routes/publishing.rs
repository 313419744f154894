use axum::{
    Json,
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use hookyard_model::{Invalid, NewMessage, Receipt};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    Shared,
    extract::{Auth, Path, idempotency_key},
    problem::{Problem, Result},
    upload::{ENVELOPE_BYTES, Upload, parse},
};

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(publish)).routes(routes!(publish_batch))
}

/// The `Idempotency-Key` header.
struct IdempotencyKey(Option<String>);

impl FromRequestParts<Shared> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        Ok(Self(idempotency_key(&parts.headers)?.map(Into::into)))
    }
}

/// Publish a message. The answer comes once it is on disk.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/messages", request_body = NewMessage,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "The same as `idempotency_key`.")),
    responses((status = ACCEPTED, body = Receipt)))]
async fn publish(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    IdempotencyKey(key): IdempotencyKey,
    body: Upload,
) -> Result<(StatusCode, Json<Receipt>)> {
    let limit = body.limits().payload_bytes + ENVELOPE_BYTES;
    let (mut message, _memory) = body.parse_with(&tenant, limit, parse::<NewMessage>).await?;
    if key.is_some_and(|key| *message.idempotency_key.get_or_insert_with(|| key.clone()) != key) {
        return Err(Invalid::new("idempotency_key", "differs from the Idempotency-Key header; give only one").into());
    }
    Ok((StatusCode::ACCEPTED, Json(caller.publish(&tenant, message).await?)))
}

/// Messages that are stored together, or not at all.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch<T> {
    /// At most 1000, by default.
    messages: Vec<T>,
}

/// The answer to a batch.
#[derive(Serialize, ToSchema)]
struct Receipts {
    /// In the order of the messages.
    data: Vec<Receipt>,
}

/// Publish several messages, all or none.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/messages/batch", request_body = Batch<NewMessage>,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "Makes a resend of the same batch safe. A message with a key of its own keeps that.")),
    responses((status = ACCEPTED, body = Receipts)))]
async fn publish_batch(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    IdempotencyKey(key): IdempotencyKey,
    body: Upload,
) -> Result<(StatusCode, Json<Receipts>)> {
    let limits = body.limits();
    // Counting first takes no memory, where a million tiny messages would take ten times their bytes.
    let count_then_parse = move |bytes: &[u8]| {
        limits.check_batch_length(parse::<Batch<IgnoredAny>>(bytes)?.messages.len())?;
        Ok(parse::<Batch<NewMessage>>(bytes)?.messages)
    };
    let (mut messages, _memory) = body.parse_with(&tenant, limits.batch_bytes, count_then_parse).await?;
    if let Some(key) = key {
        messages
            .iter_mut()
            .enumerate()
            .for_each(|(place, message)| message.fallback_key = Some(format!("batch/{place}/{key}")));
    }
    Ok((StatusCode::ACCEPTED, Json(Receipts { data: caller.publish_batch(&tenant, messages).await? })))
}
