//! How things stand, for one tenant or all.

use hookyard_model::{Trouble, TroubleKind, Window};
use maud::{Html, html};

use super::first_steps;
use crate::{
    answer::Answer,
    chart::Chart,
    layout::Page,
    visit::Visit,
    widgets::{badge, lead, table, text, when},
    words::{counted, millis, number},
};

const TROUBLES_SHOWN: usize = 20;

const WINDOWS: [(Window, &str, &str, &str); 3] = [
    (Window::Hour, "hour", "Hour", "an hour ago"),
    (Window::Day, "day", "Day", "a day ago"),
    (Window::Week, "week", "Week", "a week ago"),
];

fn count(value: f64) -> String {
    number(value as i64)
}

const CHARTS: [Chart; 4] = [
    Chart { title: "Volume", summary: "accepted", tone: "busy", value: |period| period.accepted as f64, words: count },
    Chart {
        title: "Failures",
        summary: "of the attempts",
        tone: "bad",
        value: |period| period.failed as f64,
        words: count,
    },
    Chart {
        title: "Latency",
        summary: "for an attempt, on average",
        tone: "good",
        value: |period| period.mean_ms(),
        words: millis,
    },
    Chart {
        title: "Backlog",
        summary: "unfinished, at the peak",
        tone: "warn",
        value: |period| period.backlog as f64,
        words: count,
    },
];

pub(super) async fn show(visit: Visit) -> Answer {
    let (caller, tenant) = (&visit.caller, visit.path_tenant());
    if let Some(own) = caller.own_tenant().filter(|_| tenant.is_none()) {
        return Ok(visit.place.redirect(visit.in_tenant(own, "overview")));
    }
    if let Some(tenant) = first_steps::unused_tenant(&visit).await? {
        return first_steps::show(&visit, &tenant).await;
    }
    let window = visit.place.query.choice("window")?.unwrap_or_default();
    let (periods, troubles) = tokio::try_join!(caller.activity(tenant, window), caller.troubles(tenant))?;
    let began = WINDOWS.iter().find(|(known, ..)| *known == window).map_or("", |(.., began)| began);
    let switch = html! { nav.switch aria-label="Period" { @for (known, name, label, _) in WINDOWS {
        a href={ (visit.at("overview")) "?window=" (name) } aria-current=[(known == window).then_some("true")] {
            (label)
        }
    } } };
    let rows = troubles.iter().take(TROUBLES_SHOWN).map(|trouble| trouble_row(&visit, trouble));
    let content = html! { div #live data-live="10" {
        div.charts { @for chart in &CHARTS { (chart.draw(&periods, began)) } }
        h2.heading { "Needs attention" }
        (table(["Endpoint or source", "Trouble", "~What happened", "~Since"], rows, "Nothing is going wrong."))
        @if troubles.len() > TROUBLES_SHOWN {
            p.muted { "And " (number((troubles.len() - TROUBLES_SHOWN) as i64)) " older ones." }
        }
    } };
    Page::new("overview", "Overview").actions(switch).show(&visit, content)
}

fn trouble_row(visit: &Visit, Trouble { kind, tenant, endpoint, source, since, count, .. }: &Trouble) -> [Html; 4] {
    let name = endpoint.as_deref().or(source.as_deref()).unwrap_or_default();
    let (page, story) = match kind {
        TroubleKind::Rejecting => (
            format!("inbox?status=rejected_signature&source={name}"),
            format!("{} refused, and none verified since", counted(*count, "request")),
        ),
        TroubleKind::DeadLetters => ("dead-letters".into(), counted(*count, "new dead letter")),
        TroubleKind::Failing => {
            (format!("endpoints/{name}"), format!("{} failed in a row", counted(*count, "attempt")))
        }
        TroubleKind::Disabled => (format!("endpoints/{name}"), "It gets no new messages".into()),
        _ => (format!("endpoints/{name}"), "Due deliveries keep waiting".into()),
    };
    [lead(visit.in_tenant(tenant, page), name, tenant), badge(kind), text(story), when(*since)]
}
