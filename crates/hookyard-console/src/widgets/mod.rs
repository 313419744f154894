//! The parts that pages are made of.

mod action;
mod list;

use std::fmt::Display;

use hookyard_model::Timestamp;
use maud::{Html, ToHtml, html};
use serde::Serialize;

pub(crate) use self::list::{Filter, SINCE, UNTIL, lead, table};
use crate::words::{length, name_of};

/// A status or an outcome, in the colour of what it means.
pub(crate) fn badge(status: impl Serialize) -> Html {
    let name = name_of(status);
    let tone = match &*name {
        "delivered" | "processed" | "active" | "done" | "verified" => "good",
        "pending" | "delivering" | "processing" | "running" | "replayed" => "busy",
        "retry_scheduled" | "paused" | "held" | "lease_expired" | "backlog" | "probing" => "warn",
        "disabled" | "rejected_signature" | "expired" | "dead_letters" | "rejecting" => "bad",
        _ if name.starts_with("fail") => "bad",
        _ => "plain",
    };
    html! { span.badge.(tone) { (name.replace('_', " ")) } }
}

/// How long ago, or how soon.
pub(crate) fn when(time: Timestamp) -> Html {
    let now = Timestamp::now();
    let text = match now.since(time) {
        _ if time > now => format!("in {}", length(time.since(now))),
        past if past.as_secs() == 0 => "just now".into(),
        past => format!("{} ago", length(past)),
    };
    html! { time datetime=(time) title=(time) { (text) } }
}

pub(crate) fn exactly(time: Timestamp) -> Html {
    html! { time datetime=(time) { (time.to_string().replace('T', " ").replace('Z', " UTC")) } }
}

/// A line of text with a button that copies it.
pub(crate) fn copyable(text: impl Display) -> Html {
    html! { span.copyable { code { (text) } button.small type="button" data-copy { "Copy" } } }
}

/// Text to the character. A browser would turn a bare carriage return into a line feed, and drop a first line feed.
pub(crate) fn block(text: &str) -> Html {
    let escaped = Html::from_already_escaped(text.to_html().into_string().replace('\r', "&#13;"));
    html! { div.block { pre tabindex="0" { code { (escaped) } } button.small type="button" data-copy { "Copy" } } }
}

pub(crate) fn card(title: impl ToHtml, content: Html) -> Html {
    html! { section.card { h2 { (title) } (content) } }
}

pub(crate) fn notice(tone: &str, content: impl ToHtml) -> Html {
    html! { div.notice.(tone) role=(if tone == "bad" { "alert" } else { "status" }) { (content) } }
}

/// Names and values. Those that have no value are left out.
pub(crate) fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<Html>)>) -> Html {
    html! { dl.facts { @for (name, value) in facts { @if let Some(value) = value { dt { (name) } dd { (value) } } } } }
}

pub(crate) fn text(value: impl Display) -> Html {
    html! { (value) }
}

pub(crate) fn code(value: impl Display) -> Html {
    html! { code { (value) } }
}
