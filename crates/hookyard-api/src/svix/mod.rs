//! The API of the open-source Svix server, at `/api/v1`, so that its SDKs work unchanged.
//!
//! An *application* is a tenant. The `id` of an application or an endpoint is its key, and the `uid` its alias. A
//! message's `eventId` is its idempotency key. Like the other routes these only translate, and a field that the engine
//! cannot honour is refused.

mod applications;
mod attempts;
mod credentials;
mod deliveries;
mod endpoints;
mod errors;
mod event_types;
mod fields;
mod idempotency;
mod in_app;
mod messages;
mod paging;
mod params;
mod portal;
mod publishing;
mod selection;

use axum::{
    Router,
    extract::State,
    http::{Method, StatusCode, Uri},
    middleware::{from_fn_with_state, map_response},
    routing::{MethodRouter, any, delete, get, post},
};
pub use endpoints::endpoint_behaviour;
use hookyard_engine::Role;

use self::idempotency::Answers;
use crate::{Shared, problem::Problem};

type Routes = Vec<(&'static str, MethodRouter<Shared>)>;

pub(crate) fn router(app: Shared) -> Router {
    if app.engine.role() == Role::Worker {
        return Router::new();
    }
    // The store dedupes messages, durably and on every node, so they pass by the remembered answers.
    let messages = vec![("/app/{app}/msg", post(publishing::create).get(messages::list))];
    mounted(routes())
        .layer(from_fn_with_state(Answers::new(&app), idempotency::answer_once))
        .merge(mounted(messages))
        .route("/api/v1/{*rest}", any(unsupported))
        .method_not_allowed_fallback(unsupported)
        .layer(map_response(errors::reword))
        .with_state(app)
}

fn routes() -> Routes {
    use self::{applications as apps, event_types as types};
    vec![
        ("/health", get(health)),
        ("/health/ping", get(StatusCode::NO_CONTENT)),
        ("/app", get(apps::list).post(apps::create)),
        ("/app/{app}", get(apps::read).put(apps::replace).patch(apps::patch).delete(apps::delete)),
        ("/app/{app}/endpoint", get(endpoints::list).post(endpoints::create)),
        (
            "/app/{app}/endpoint/{endpoint}",
            get(endpoints::read).put(endpoints::replace).patch(endpoints::patch).delete(endpoints::delete),
        ),
        ("/app/{app}/endpoint/{endpoint}/secret", get(credentials::secret)),
        ("/app/{app}/endpoint/{endpoint}/secret/rotate", post(credentials::rotate)),
        (
            "/app/{app}/endpoint/{endpoint}/headers",
            get(credentials::headers).put(credentials::replace_headers).patch(credentials::patch_headers),
        ),
        ("/app/{app}/endpoint/{endpoint}/stats", get(deliveries::stats)),
        ("/app/{app}/endpoint/{endpoint}/recover", post(deliveries::recover)),
        ("/app/{app}/endpoint/{endpoint}/send-example", post(publishing::send_example)),
        ("/app/{app}/endpoint/{endpoint}/msg", get(deliveries::of_endpoint)),
        ("/app/{app}/msg/{message}", get(messages::read)),
        ("/app/{app}/msg/{message}/content", delete(messages::expunge)),
        ("/app/{app}/msg/{message}/endpoint", get(deliveries::of_message)),
        ("/app/{app}/msg/{message}/endpoint/{endpoint}/resend", post(deliveries::resend)),
        ("/app/{app}/msg/{message}/attempt/{attempt}", get(attempts::read)),
        ("/app/{app}/attempt/msg/{message}", get(attempts::of_message)),
        ("/app/{app}/attempt/endpoint/{endpoint}", get(attempts::of_endpoint)),
        ("/event-type", get(types::list).post(types::create)),
        ("/event-type/{name}", get(types::read).put(types::replace).patch(types::patch).delete(types::delete)),
        ("/auth/app-portal-access/{app}", post(portal::access)),
        ("/auth/logout", post(portal::logout)),
        // What older SDKs call.
        ("/app/{app}/msg/{message}/attempt", get(attempts::of_message)),
        ("/app/{app}/msg/{message}/endpoint/{endpoint}/attempt", get(attempts::of_message)),
        ("/auth/dashboard-access/{app}", post(portal::access)),
    ]
}

/// Older SDKs end each path with a slash.
fn mounted(routes: Routes) -> Router<Shared> {
    routes.into_iter().fold(Router::new(), |router, (path, methods)| {
        router.route(&format!("/api/v1{path}/"), methods.clone()).route(&format!("/api/v1{path}"), methods)
    })
}

async fn health(State(app): State<Shared>) -> crate::problem::Result<StatusCode> {
    app.engine.check_ready().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Not a 501, which the SDKs would try again.
async fn unsupported(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format_args!("Hookyard does not support {method} {}", uri.path()))
}
