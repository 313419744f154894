//! Lists: their tables, filters and pages.

use std::fmt::Display;

use maud::{Html, ToHtml, html};

use crate::visit::Visit;

/// A column whose heading begins with `~` is left out on a phone. One with no heading holds buttons.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Html; N]>,
    empty: &str,
) -> Html {
    let rows = Vec::from_iter(rows);
    let class =
        |heading: &str| if heading.is_empty() { Some("buttons") } else { heading.starts_with('~').then_some("wide") };
    html! {
        @if rows.is_empty() { p.empty { (empty) } } @else {
            div.table { table {
                thead {
                    tr {
                        @for heading in headings {
                            th scope="col" class=[class(heading)] { (heading.trim_start_matches('~')) }
                        }
                    }
                }
                tbody {
                    @for row in rows {
                        tr { @for (cell, heading) in row.iter().zip(headings) { td class=[class(heading)] { (cell) } } }
                    }
                }
            } }
        }
    }
}

/// A table's main cell: a link, and a line under it.
pub(crate) fn lead(href: impl Display, name: impl Display, detail: impl ToHtml) -> Html {
    html! { a.lead href=(href) { (name) } small { (detail) } }
}

/// A field that narrows a list: its name in the query, and its label.
#[derive(Clone, Copy)]
pub(crate) enum Filter<'a> {
    Text(&'a str, &'a str),
    Time(&'a str, &'a str),
    Choice(&'a str, &'a str, &'a [&'a str]),
}

pub(crate) const SINCE: Filter = Filter::Time("since", "From (UTC)");
pub(crate) const UNTIL: Filter = Filter::Time("until", "Before (UTC)");

impl<'a> Filter<'a> {
    pub(crate) fn status(choices: &'a [&'a str]) -> Self {
        Self::Choice("status", "Status", choices)
    }

    fn name(self) -> &'a str {
        let (Self::Text(name, _) | Self::Time(name, _) | Self::Choice(name, ..)) = self;
        name
    }

    fn draw(self, value: Option<&str>) -> Html {
        html! { @match self {
            Self::Text(name, label) => label { (label) input name=(name) value=[value] type="text"; },
            Self::Time(name, label) => label { (label) input name=(name) value=[value] type="datetime-local"; },
            Self::Choice(name, label, choices) => label {
                (label)
                select name=(name) {
                    option value="" { "Any" }
                    @for choice in choices {
                        option value=(choice) selected[value == Some(choice)] { (choice.replace('_', " ")) }
                    }
                }
            },
        } }
    }
}

impl Visit {
    pub(crate) fn pager(&self, next: Option<&str>) -> Html {
        self.labelled_pager(next, "← Newest", "Older →")
    }

    pub(crate) fn pager_by_name(&self, next: Option<&str>) -> Html {
        self.labelled_pager(next, "← First", "Next →")
    }

    fn labelled_pager(&self, next: Option<&str>, back: &str, on: &str) -> Html {
        html! { nav.pager aria-label="Pages" {
            @if self.place.query.get("cursor").is_some() { a.button href=(self.place.with(&[])) { (back) } }
            @if let Some(next) = next { a.button href=(self.place.with(&[("cursor", next)])) { (on) } }
        } }
    }

    pub(crate) fn filters(&self, filters: &[Filter]) -> Html {
        let query = &self.place.query;
        html! { details.filters open[filters.iter().any(|filter| query.0.contains_key(filter.name()))] {
            summary { "Filter" }
            form method="get" action=(self.place.path) {
                @for filter in filters { (filter.draw(query.get(filter.name()))) }
                button { "Apply" }
            }
        } }
    }

    /// Switches on and off the refreshing of what [`Self::live`] holds.
    pub(crate) fn live_switch(&self) -> Html {
        let is_on = self.place.query.get("live").is_some();
        html! {
            a.button.live.on[is_on] href=(self.place.with(&[("live", if is_on { "" } else { "1" })])) {
                @if is_on { "Stop live view" } @else { "Live view" }
            }
        }
    }

    pub(crate) fn live(&self, content: Html) -> Html {
        html! { div #live data-live[self.place.query.get("live").is_some()] { (content) } }
    }
}
