//! Each file is one subject's pages.

mod audit;
mod dead_letters;
mod deliveries;
mod endpoint;
mod endpoint_form;
mod endpoints;
mod entry;
mod event_types;
mod first_steps;
mod interventions;
mod jobs;
mod keys;
mod messages;
mod overview;
mod portal_links;
mod provider_steps;
mod publishing;
mod search;
mod source_form;
mod sources;
mod tenants;
mod timeline;
mod verifying;

use axum::{
    Router,
    routing::{MethodRouter, get, post},
};

use crate::Shared;

type Routes = Vec<(&'static str, MethodRouter<Shared>)>;

/// What one tenant has, and all tenants together.
fn at_each_level() -> Routes {
    vec![
        ("overview", get(overview::show)),
        ("dead-letters", get(dead_letters::list).post(dead_letters::recover)),
        ("dead-letters.csv", get(dead_letters::export)),
    ]
}

fn of_the_installation() -> Routes {
    vec![
        ("", get(overview::show)),
        ("enter", get(entry::by_link)),
        ("sign-in", get(entry::ask_for_key).post(entry::by_key)),
        ("sign-out", post(entry::sign_out)),
        ("search", get(search::show)),
        ("deliveries", get(deliveries::list)),
        ("tenants", get(tenants::list)),
        ("new-tenant", get(tenants::edit).post(tenants::save)),
        ("event-types", get(event_types::list)),
        ("new-event-type", get(event_types::edit).post(event_types::save)),
        ("event-types/{key}", get(event_types::edit).post(event_types::save)),
        ("event-types/{key}/delete", post(event_types::delete)),
        ("keys", get(keys::list)),
        ("new-key", get(keys::ask).post(keys::create)),
        ("keys/{id}/revoke", post(keys::revoke)),
        ("jobs", get(jobs::list)),
        ("jobs/{id}", get(jobs::show)),
        ("jobs/{id}/cancel", post(jobs::cancel)),
        ("audit", get(audit::list)),
        ("audit.csv", get(audit::export)),
    ]
}

/// A tenant's pages that only the console has.
fn of_the_operator() -> Routes {
    vec![
        ("settings", get(tenants::edit).post(tenants::save)),
        ("delete", post(tenants::delete)),
        ("messages", get(messages::published)),
        ("new-message", get(publishing::compose).post(publishing::publish)),
        ("inbox", get(messages::received)),
        ("messages/{id}/replay", post(interventions::replay_message)),
        ("messages/{id}/ignore", get(interventions::ask_why).post(interventions::ignore)),
        ("messages/{id}/erase", post(interventions::erase)),
        ("sources", get(sources::list)),
        ("new-source", get(source_form::edit).post(source_form::save)),
        ("sources/{key}", get(sources::show)),
        ("sources/{key}/edit", get(source_form::edit).post(source_form::save)),
        ("sources/{key}/delete", post(sources::delete)),
        ("portal-links", get(portal_links::list)),
        ("new-portal-link", get(portal_links::ask).post(portal_links::create)),
        ("portal-links/{id}/revoke", post(portal_links::revoke)),
    ]
}

/// A tenant's pages that the portal has too.
fn of_the_customer() -> Routes {
    vec![
        ("endpoints", get(endpoints::list)),
        ("new-endpoint", get(endpoint_form::edit).post(endpoint_form::save)),
        ("endpoints/{key}", get(endpoint::show).post(endpoint::act)),
        ("endpoints/{key}/edit", get(endpoint_form::edit).post(endpoint_form::save)),
        ("endpoints/{key}/status", post(endpoints::set_status)),
        ("endpoints/{key}/delete", post(endpoints::delete)),
        ("endpoints/{key}/recover", post(endpoints::recover)),
        ("endpoints/{key}/release", post(endpoints::release)),
        ("deliveries", get(deliveries::list)),
        ("deliveries/{id}/replay", post(interventions::replay)),
        ("deliveries/{id}/cancel", post(interventions::cancel)),
        ("messages/{id}", get(timeline::show)),
        ("messages/{id}/state", get(timeline::state)),
        ("messages/{id}/payload", get(timeline::download)),
        ("jobs/{id}", get(jobs::show)),
    ]
}

pub(crate) fn routes() -> Router<Shared> {
    let portal = vec![("enter", get(entry::into_portal)), ("event-types", get(event_types::list))];
    let levels = [
        ("", vec![at_each_level(), of_the_installation()]),
        ("/tenants/{tenant}", vec![at_each_level(), of_the_operator(), of_the_customer()]),
        ("/portal/{tenant}", vec![portal, of_the_customer()]),
    ];
    let mut router = Router::new();
    for (prefix, routes) in levels {
        for (path, page) in routes.into_iter().flatten() {
            router = router.route(&format!("{prefix}/{path}"), page);
        }
    }
    router
}
