//! What surrounds a page's content.

use axum::response::{self, IntoResponse};
use hookyard_model::Scope;
use maud::{DOCTYPE, Html, html};

use crate::{
    Options,
    answer::Answer,
    assets,
    visit::{Place, Visit},
    widgets::notice,
};

fn site_name<'a>(options: &'a Options, place: &Place) -> &'a str {
    if place.is_portal() { options.brand.name.as_deref().unwrap_or("Webhooks") } else { "Hookyard" }
}

fn logo(options: &Options, place: &Place) -> Html {
    html! {
        @if !place.is_portal() {
            img src=(assets::href("icon.svg")) alt="";
        } @else if options.brand.logo.is_some() {
            img src="assets/logo" alt="";
        }
        span { (site_name(options, place)) }
    }
}

fn document(options: &Options, place: &Place, title: &str, class: &str, body: Html) -> response::Html<String> {
    let icon =
        if place.is_portal() && options.brand.logo.is_some() { "assets/logo".into() } else { assets::href("icon.svg") };
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · " (site_name(options, place)) }
                base href=(place.root());
                link rel="icon" href=(icon);
                link rel="stylesheet" href=(assets::href("console.css"));
                @if place.is_portal() { link rel="stylesheet" href="assets/brand.css"; }
                script defer src=(assets::href("console.js")) {}
            }
            body class=(class) { (body) }
        }
    };
    response::Html(document.into_string())
}

/// A page with no navigation, for whoever is not signed in or has met a failure.
pub(crate) fn alone(options: &Options, place: &Place, title: &str, content: Html) -> response::Html<String> {
    let body = html! { main.card { div.logo { (logo(options, place)) } h1 { (title) } (content) } };
    document(options, place, title, "alone", body)
}

/// Fixed texts, so that a link cannot put words on a page.
fn news(done: &str) -> Option<&'static str> {
    Some(match done {
        "saved" => "Saved.",
        "deleted" => "Deleted.",
        "revoked" => "Revoked.",
        "published" => "Published.",
        "replayed" => "Queued again.",
        "cancelled" => "Cancelled.",
        "ignored" => "The message is set aside for good.",
        "erased" => "The payload is erased.",
        "released" => "The ordering key goes on.",
        _ => return None,
    })
}

/// A page's own part.
#[derive(Default)]
pub(crate) struct Page {
    /// The entry of the navigation that it belongs to, as the last part of that entry's path.
    pub(crate) section: &'static str,
    pub(crate) title: String,
    /// Beside the title.
    pub(crate) status: Html,
    pub(crate) actions: Html,
}

impl Page {
    pub(crate) fn new(section: &'static str, title: impl Into<String>) -> Self {
        Self { section, title: title.into(), ..Self::default() }
    }

    pub(crate) fn status(self, status: Html) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn actions(self, actions: Html) -> Self {
        Self { actions, ..self }
    }

    pub(crate) fn show(self, visit: &Visit, content: Html) -> Answer {
        let Visit { place, console, .. } = visit;
        let body = html! {
            a.skip href={ (place.with(&[])) "#content" } data-skip { "Skip to the content" }
            header.bar {
                a.logo href=(place.home()) { (logo(&console.options, place)) }
                @if place.is_portal() { (self.portal_navigation(visit)) } @else {
                    form.search method="get" action="search" role="search" {
                        input type="search" name="q" required value=[place.query.get("q")] aria-label="Search"
                            placeholder="Find by id, event id or idempotency key";
                    }
                    span.who { (visit.caller.name()) }
                    (visit.action("sign-out", "Sign out").class("quiet"))
                }
            }
            @if !place.is_portal() { (self.console_navigation(visit)) }
            main #content tabindex="-1" {
                @if let Some(text) = place.query.get("done").and_then(news) { (notice("good", text)) }
                header.title { h1 { (self.title) } (self.status) div.actions { (self.actions) } }
                (content)
            }
            dialog.card aria-labelledby="question" {
                p #question {}
                form.actions method="dialog" { button { "No" } button.primary value="yes" { "Yes, go ahead" } }
            }
        };
        let class = if place.is_portal() { "portal" } else { "console" };
        Ok(document(&console.options, place, &self.title, class, body).into_response())
    }

    fn links(&self, prefix: &str, is_here: bool, entries: &[(&str, &str, bool)]) -> Html {
        html! { @for (section, label, _) in entries.iter().filter(|(.., is_offered)| *is_offered) {
            a href={ (prefix) (section) } aria-current=[(is_here && *section == self.section).then_some("page")] {
                (label)
            }
        } }
    }

    fn portal_navigation(&self, visit: &Visit) -> Html {
        let entries = [
            ("endpoints", "Endpoints", true),
            ("deliveries", "Deliveries", true),
            ("event-types", "Event types", true),
        ];
        html! { nav.tabs aria-label="Sections" { (self.links(&visit.at(""), true, &entries)) } }
    }

    fn console_navigation(&self, visit: &Visit) -> Html {
        let (caller, manages) = (&visit.caller, visit.may_manage());
        let tenant = visit.path_tenant().or(caller.own_tenant()).unwrap_or("default");
        let spans_tenants = caller.check_scope(Scope::Read).is_ok();
        let whole = [
            ("overview", "Overview", spans_tenants),
            ("deliveries", "Deliveries", spans_tenants),
            ("dead-letters", "Dead letters", spans_tenants),
            ("tenants", "Tenants", spans_tenants),
            ("event-types", "Event types", true),
            ("jobs", "Jobs", true),
            ("keys", "Keys", caller.is_admin()),
            ("audit", "Audit log", manages),
        ];
        let own = [
            ("overview", "Overview", true),
            ("messages", "Messages", true),
            ("inbox", "Inbox", true),
            ("deliveries", "Deliveries", true),
            ("dead-letters", "Dead letters", true),
            ("endpoints", "Endpoints", true),
            ("sources", "Sources", true),
            ("portal-links", "Portal links", manages),
            ("settings", "Settings", caller.check_scope(Scope::Manage).is_ok()),
        ];
        let is_in_tenant = visit.path_tenant().is_some();
        html! { nav.side aria-label="Sections" {
            div { h2 { "Installation" } (self.links("", !is_in_tenant, &whole)) }
            div { h2 { "Tenant " b { (tenant) } } (self.links(&visit.in_tenant(tenant, ""), is_in_tenant, &own)) }
        } }
    }
}
