use axum::{
    Json,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use hookyard_engine::{Error, ErrorKind, Ticket, offload_if_large};
use hookyard_model::{
    Ack, Acknowledged, Acks, AcksOutcome, ClaimRequest, ClaimedDelivery, DeliveryId, Extended, Extension, Nack,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    Shared,
    extract::{Auth, Path},
    problem::Result,
    upload::{Upload, parse},
};

/// Room for a thousand of the longest leases.
const ACKS_BYTES: usize = 2 << 20;

type DeliveryPath = Path<(String, DeliveryId)>;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(claim))
        .routes(routes!(ack))
        .routes(routes!(ack_batch))
        .routes(routes!(nack))
        .routes(routes!(extend))
}

/// The deliveries that a claim leased.
#[derive(Serialize, ToSchema)]
struct Claims {
    /// Empty if nothing became due in time.
    data: Vec<ClaimedDelivery>,
}

/// An answer that stays charged to the memory budget until it has been written.
struct Charged {
    json: Vec<u8>,
    _memory: Ticket,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

/// Lease a pull endpoint's due deliveries, waiting for some if asked to.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/endpoints/{key}/claim", request_body = Option<ClaimRequest>,
    responses((status = OK, body = Claims)))]
async fn claim(Auth(caller): Auth, Path((tenant, key)): Path<(String, String)>, body: Upload) -> Result<Response> {
    let (data, memory) = caller.claim(&tenant, &key, body.json(&tenant).await?).await?;
    let json = offload_if_large(memory.bytes(), move || serde_json::to_vec(&Claims { data })).await;
    let json = json.map_err(|error| Error::new(ErrorKind::Internal, error))?;
    Ok(([(CONTENT_TYPE, "application/json")], Bytes::from_owner(Charged { json, _memory: memory })).into_response())
}

/// End a claimed delivery as delivered. A 409 means that its lease was lost.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/{id}/ack", request_body = Ack,
    responses((status = OK, body = Acknowledged)))]
async fn ack(Auth(caller): Auth, Path((tenant, id)): DeliveryPath, body: Upload) -> Result<Json<Acknowledged>> {
    Ok(Json(caller.ack(&tenant, id, body.json(&tenant).await?).await?))
}

/// End several claimed deliveries as delivered.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/ack", request_body = Acks,
    responses((status = OK, body = AcksOutcome)))]
async fn ack_batch(Auth(caller): Auth, Path(tenant): Path<String>, body: Upload) -> Result<Json<AcksOutcome>> {
    let (acks, _memory) = body.parse_with(&tenant, ACKS_BYTES, parse).await?;
    Ok(Json(caller.ack_batch(&tenant, acks).await?))
}

/// Fail a claimed delivery's attempt, so that it is retried or becomes a dead letter.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/{id}/nack", request_body = Nack,
    responses((status = OK, body = Acknowledged)))]
async fn nack(Auth(caller): Auth, Path((tenant, id)): DeliveryPath, body: Upload) -> Result<Json<Acknowledged>> {
    Ok(Json(caller.nack(&tenant, id, body.json(&tenant).await?).await?))
}

/// Make a lease last longer.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/{id}/extend", request_body = Extension,
    responses((status = OK, body = Extended)))]
async fn extend(Auth(caller): Auth, Path((tenant, id)): DeliveryPath, body: Upload) -> Result<Json<Extended>> {
    Ok(Json(caller.extend(&tenant, id, body.json(&tenant).await?).await?))
}
