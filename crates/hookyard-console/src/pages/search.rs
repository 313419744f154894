//! From any id to the page of what it names.

use hookyard_model::{DeliveryId, Found, FoundKind};

use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{lead, table, text},
    words::name_of,
};

fn path_of(visit: &Visit, Found { kind, tenant, id }: &Found) -> String {
    let message = id.parse::<DeliveryId>().map_or(id.clone(), |delivery| delivery.message().to_string());
    match kind {
        FoundKind::Message | FoundKind::Delivery => {
            visit.in_tenant(tenant.as_deref().unwrap_or_default(), format_args!("messages/{message}"))
        }
        FoundKind::Job => format!("jobs/{id}"),
        FoundKind::Key => "keys".into(),
    }
}

pub(super) async fn show(visit: Visit) -> Answer {
    let found = visit.caller.find(None, visit.place.query.get("q").unwrap_or_default()).await?;
    if let [only] = &found[..] {
        return Ok(visit.place.redirect(path_of(&visit, only)));
    }
    let rows = found.iter().map(|each| {
        [lead(path_of(&visit, each), &each.id, name_of(each.kind)), text(each.tenant.as_deref().unwrap_or_default())]
    });
    let empty =
        "Nothing has this id, event id or idempotency key. It must match whole, and old messages have been removed.";
    Page::new("", "Search").show(&visit, table(["Found", "Tenant"], rows, empty))
}
