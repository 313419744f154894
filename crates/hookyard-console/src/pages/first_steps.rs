//! What the overview shows until the first message has come.

use hookyard_engine::{ErrorKind, Result};
use hookyard_model::{MessageFilter, Origin, Paging};
use maud::html;

use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{badge, block, card},
};

/// This tenant, or else the only one, if it has no message.
pub(super) async fn unused_tenant(visit: &Visit) -> Result<Option<String>> {
    let tenant = match visit.path_tenant() {
        Some(tenant) => tenant.to_owned(),
        None => match &visit.caller.tenants(Paging { limit: 2, cursor: None }).await?.data[..] {
            [only] => only.key.clone(),
            _ => return Ok(None),
        },
    };
    for origin in [Origin::Published, Origin::Received(None)] {
        let filter = MessageFilter { origin, ..MessageFilter::default() };
        let one = Paging { limit: 1, cursor: None };
        match visit.caller.messages(&tenant, &filter, one).await {
            Ok(page) if page.data.is_empty() => {}
            Err(error) if error.kind != ErrorKind::Forbidden => return Err(error),
            _ => return Ok(None),
        }
    }
    Ok(Some(tenant))
}

pub(super) async fn show(visit: &Visit, tenant: &str) -> Answer {
    let has_endpoint = !visit.caller.endpoints(tenant, None, Paging::default()).await?.data.is_empty();
    let flag = if tenant == "default" { String::new() } else { format!(" --tenant {tenant}") };
    let commands = format!("hookyard listen{flag}\nhookyard send order.paid '{{\"order_id\": 7}}'{flag}");
    let content = html! {
        p.muted { "No message has come yet. Charts and troubles appear here after the first one." }
        div.columns {
            (card("Send webhooks", html! {
                ol.steps {
                    li { "Add an endpoint: a URL that should get your events. " @if has_endpoint { (badge("done")) } }
                    li { "Publish a message, here or through the API." }
                    li { "Open it, to see what was sent and what came back." }
                }
                div.actions {
                    a.button.primary[!has_endpoint] href=(visit.in_tenant(tenant, "new-endpoint")) { "Add an endpoint" }
                    a.button.primary[has_endpoint] href=(visit.in_tenant(tenant, "new-message")) { "Publish a message" }
                }
            }))
            (card("Receive webhooks", html! {
                ol.steps {
                    li { "Add a source for Stripe, GitHub or another provider." }
                    li { "Give its URL to the provider." }
                    li { "Forward its events to the handler that you have." }
                }
                div.actions { a.button.primary href=(visit.in_tenant(tenant, "new-source")) { "Add a source" } }
            }))
        }
        (card("Or try it from two terminals", block(&commands)))
    };
    Page::new("overview", "Get started").show(visit, content)
}
