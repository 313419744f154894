use axum::Json;
use hookyard_engine::Caller;
use hookyard_model::{Attempt, Delivery, DeliveryFilter, DeliveryId, DeliveryStatus, Page, Paging, Timestamp};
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

type DeliveryPath = Path<(String, DeliveryId)>;

pub(super) fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_all_deliveries))
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(list_attempts))
        .routes(routes!(replay_delivery))
        .routes(routes!(cancel_delivery))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DeliveryQuery {
    /// `failed` gives the dead letters.
    status: Option<DeliveryStatus>,
    /// An endpoint's key.
    endpoint: Option<String>,
    /// The message was accepted at or after this time.
    since: Option<Timestamp>,
    /// The message was accepted before this time.
    until: Option<Timestamp>,
    /// `true` adds each payload, as for an export. Pages are then cut short at 8 MiB.
    payloads: Option<bool>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl DeliveryQuery {
    async fn run(self, caller: &Caller, tenant: Option<&str>) -> Result<Json<Page<Delivery>>> {
        let Self { status, endpoint, since, until, payloads, limit, cursor } = self;
        let filter = DeliveryFilter { status, endpoint, since, until };
        let paging = Paging::parse(limit, cursor.as_deref())?;
        Ok(Json(match payloads {
            Some(true) => caller.deliveries_with_payloads(tenant, &filter, paging).await?,
            _ => caller.deliveries(tenant, &filter, paging).await?,
        }))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AttemptQuery {
    /// `false` leaves out the responses, whose reading is audited.
    payloads: Option<bool>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List the deliveries of all tenants.
#[utoipa::path(get, path = "/v1/deliveries", params(DeliveryQuery), responses((status = OK, body = Page<Delivery>)))]
async fn list_all_deliveries(Auth(caller): Auth, Query(query): Query<DeliveryQuery>) -> Result<Json<Page<Delivery>>> {
    query.run(&caller, None).await
}

/// List a tenant's deliveries.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/deliveries", params(DeliveryQuery),
    responses((status = OK, body = Page<Delivery>)))]
async fn list_deliveries(
    Auth(caller): Auth,
    Path(tenant): Path<String>,
    Query(query): Query<DeliveryQuery>,
) -> Result<Json<Page<Delivery>>> {
    query.run(&caller, Some(&tenant)).await
}

/// Read a delivery, with its payload.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/deliveries/{id}", params(PayloadsQuery),
    responses((status = OK, body = Delivery)))]
async fn get_delivery(
    Auth(caller): Auth,
    Path((tenant, id)): DeliveryPath,
    Query(query): Query<PayloadsQuery>,
) -> Result<Json<Delivery>> {
    Ok(Json(query.narrow(caller).delivery(&tenant, id).await?))
}

/// List a delivery's attempts, replays and cancels.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/deliveries/{id}/attempts", params(AttemptQuery),
    responses((status = OK, body = Page<Attempt>)))]
async fn list_attempts(
    Auth(caller): Auth,
    Path((tenant, id)): DeliveryPath,
    Query(query): Query<AttemptQuery>,
) -> Result<Json<Page<Attempt>>> {
    let caller = PayloadsQuery { payloads: query.payloads }.narrow(caller);
    Ok(Json(caller.attempts(&tenant, id, Paging::parse(query.limit, query.cursor.as_deref())?).await?))
}

/// Send a delivery again, with the same id and a fresh set of attempts.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/{id}/replay", request_body = Option<Intervention>,
    responses((status = OK, body = Delivery)))]
async fn replay_delivery(Auth(caller): Auth, Path((tenant, id)): DeliveryPath, body: Upload) -> Result<Json<Delivery>> {
    let Intervention { force } = body.json(&tenant).await?;
    Ok(Json(caller.replay(&tenant, id, force).await?))
}

/// Cancel an unfinished delivery.
#[utoipa::path(post, path = "/v1/tenants/{tenant}/deliveries/{id}/cancel", request_body = Option<Intervention>,
    responses((status = OK, body = Delivery)))]
async fn cancel_delivery(Auth(caller): Auth, Path((tenant, id)): DeliveryPath, body: Upload) -> Result<Json<Delivery>> {
    body.json::<Intervention>(&tenant).await?;
    Ok(Json(caller.cancel(&tenant, id).await?))
}
