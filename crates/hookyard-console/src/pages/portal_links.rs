use hookyard_engine::Result;
use hookyard_model::IssuedPortalLink;
use maud::html;
use serde_json::json;

use crate::{
    answer::Answer,
    form::{Form, Kind, field, request},
    layout::Page,
    visit::Visit,
    widgets::{card, copyable, table, text, when},
};

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.portal_links(visit.tenant(), visit.paging()?).await?;
    let rows = page.data.iter().map(|link| {
        let revoke =
            visit.action(visit.at(format_args!("portal-links/{}/revoke", link.id)), "Revoke").class("small danger");
        let name = html! { b { (link.name.as_deref().unwrap_or("No name")) } small { (link.id) } };
        [
            name,
            text(if link.read_only { "Reads only" } else { "Reads and edits" }),
            when(link.expires_at),
            html! { (revoke) },
        ]
    });
    let empty =
        "No link works now. With one, this tenant's customer manages their own endpoints and sees their deliveries.";
    let content = html! { (table(["For", "~Allows", "Expires", ""], rows, empty)) (visit.pager(page.next.as_deref())) };
    let add = html! { a.button.primary href=(visit.at("new-portal-link")) { "Make a link" } };
    Page::new("portal-links", "Portal links").actions(add).show(&visit, content)
}

fn form(visit: &Visit) -> Form {
    let fields = vec![
        field("name", "For", Kind::Text).hint("The audit log shows it."),
        field("expires_in_seconds", "Works for, in seconds", Kind::Number)
            .hint("A day if you leave it empty, and 30 days at most."),
        field("read_only", "It only reads", Kind::Flag),
    ];
    Form::new(Page::new("portal-links", "Make a portal link"), fields, "Make the link", visit.at("portal-links"))
}

pub(super) async fn ask(visit: Visit) -> Answer {
    form(&visit).show(&visit, ())
}

pub(super) async fn create(visit: Visit) -> Answer {
    let form = form(&visit);
    let issued = try_create(&visit, &form).await;
    form.settle(&visit, issued, |IssuedPortalLink { url, .. }| {
        let content = html! {
            p { (copyable(&url)) }
            div.actions {
                a.button.primary href=(url) { "Open the portal" } a.button href=(visit.at("portal-links")) { "Done" }
            }
        };
        Page::new("portal-links", "Portal link")
            .show(&visit, card("Copy the link now. It is never shown again.", content))
    })
}

async fn try_create(visit: &Visit, form: &Form) -> Result<IssuedPortalLink> {
    visit.caller.create_portal_link(visit.tenant(), request(form.changes(&visit.form, json!({}))?)?).await
}

pub(super) async fn revoke(visit: Visit) -> Answer {
    visit.caller.revoke_portal_links(visit.tenant(), Some(visit.id()?)).await?;
    visit.done(visit.at("portal-links"), "revoked")
}
