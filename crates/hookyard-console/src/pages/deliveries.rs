use hookyard_model::{Delivery, DeliveryFilter, DeliveryStatus, Invalid};
use maud::{Html, html};

use crate::{
    answer::Answer,
    layout::Page,
    visit::{Values, Visit},
    widgets::{Filter, SINCE, UNTIL, badge, lead, table, when},
    words::counted,
};

pub(super) fn status(delivery: &Delivery) -> Html {
    if delivery.held { badge("held") } else { badge(delivery.status) }
}

/// The cells that say what a delivery carries, and to whom.
pub(super) fn identity(visit: &Visit, delivery: &Delivery) -> [Html; 2] {
    let Delivery { tenant, endpoint, message_id, event_type, .. } = delivery;
    let message = visit.in_tenant(tenant, format_args!("messages/{message_id}"));
    let to = html! {
        a href=(visit.in_tenant(tenant, format_args!("endpoints/{endpoint}"))) { (endpoint) }
        @if visit.path_tenant().is_none() { small { (tenant) } }
    };
    [lead(message, event_type.as_deref().unwrap_or("No type"), message_id.to_string()), to]
}

pub(super) fn rows(visit: &Visit, deliveries: &[Delivery]) -> Html {
    let rows = deliveries.iter().map(|delivery| {
        let [message, endpoint] = identity(visit, delivery);
        let answer = delivery.last_http_status.map(|status| status.to_string()).or(delivery.last_error.clone());
        let result = html! { (answer.unwrap_or_default()) small {
            (counted(delivery.attempt_count, "attempt"))
            @if let Some(at) = delivery.next_attempt_at { ", next " (when(at)) }
        } };
        [message, endpoint, status(delivery), result, when(delivery.created_at)]
    });
    table(["Message", "~Endpoint", "Status", "~Last answer", "Accepted"], rows, "There is no delivery to show.")
}

pub(super) fn filter(query: &Values) -> Result<DeliveryFilter, Invalid> {
    let (since, until) = (query.time("since")?, query.time("until")?);
    Ok(DeliveryFilter { status: query.choice("status")?, endpoint: query.owned("endpoint"), since, until })
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.deliveries(visit.path_tenant(), &filter(&visit.place.query)?, visit.paging()?).await?;
    let statuses: Vec<_> = DeliveryStatus::ALL.iter().map(Into::into).collect();
    let content = html! {
        (visit.filters(&[Filter::status(&statuses), Filter::Text("endpoint", "Endpoint's key"), SINCE, UNTIL]))
        (visit.live(html! { (rows(&visit, &page.data)) (visit.pager(page.next.as_deref())) }))
    };
    Page::new("deliveries", "Deliveries").actions(visit.live_switch()).show(&visit, content)
}
