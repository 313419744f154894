use hookyard_model::{MessageFilter, Origin, Paging};
use maud::html;

use super::{endpoints::destination, messages, provider_steps};
use crate::{
    answer::Answer,
    layout::Page,
    visit::Visit,
    widgets::{badge, card, code, copyable, facts, lead, notice, table, text, when},
    words::counted,
};

pub(super) fn path(visit: &Visit) -> String {
    visit.at(format_args!("sources/{}", visit.key()))
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.sources(visit.tenant(), None, visit.paging()?).await?;
    let rows = page.data.iter().map(|source| {
        let href = visit.at(format_args!("sources/{}", source.key));
        let name = source.label.name.as_ref().unwrap_or(&source.key);
        [lead(href, name, &source.url), badge(source.status), text(source.scheme.name()), when(source.updated_at)]
    });
    let empty = "There is no source yet. Add one to take webhooks from Stripe, GitHub or another provider.";
    let content =
        html! { (table(["Source", "Status", "~Scheme", "~Changed"], rows, empty)) (visit.pager(page.next.as_deref())) };
    let add = html! { @if visit.may_manage() { a.button.primary href=(visit.at("new-source")) { "Add a source" } } };
    Page::new("sources", "Sources").actions(add).show(&visit, content)
}

pub(super) async fn show(visit: Visit) -> Answer {
    let (caller, tenant, key) = (&visit.caller, visit.tenant(), visit.key());
    let own = MessageFilter { origin: Origin::Received(Some(key.into())), ..MessageFilter::default() };
    let (source, endpoints, recent) = tokio::try_join!(
        caller.source(tenant, key),
        caller.endpoints(tenant, None, Paging { limit: 1000, cursor: None }),
        caller.messages(tenant, &own, Paging { limit: 10, cursor: None }),
    )?;
    let handlers = endpoints.data.iter().filter(|endpoint| endpoint.source.as_deref() == Some(key));
    let handlers = handlers.map(|each| {
        [lead(visit.at(format_args!("endpoints/{}", each.key)), &each.key, destination(each)), badge(each.status)]
    });
    let content = html! {
        (card("Give this URL to the provider", html! {
            p { (copyable(&source.url)) }
            @if source.url.starts_with("http://") {
                (notice("warn", html! {
                    "A provider needs a public HTTPS address. Put a proxy or a tunnel in front, and set "
                    code { "HOOKYARD_PUBLIC_URL" }
                    "."
                }))
            }
            ol.steps {
                @for step in provider_steps::of(&source.scheme) { li { (step) } }
                li {
                    "To try it with a signed sample, run "
                    code { "hookyard send --source " (key) " --tenant " (tenant) }
                }
            }
        }))
        section.card { (facts([
            ("Scheme", Some(code(&source.scheme))),
            ("Verifies with", Some(text(counted(source.secrets.len() as i64, "secret")))),
            ("Only from", (!source.allow_from.is_empty()).then(|| text(source.allow_from.join(", ")))),
            ("Ordering key at", source.ordering_key.as_ref().map(code)),
            ("Version at", source.version.as_ref().map(code)),
        ])) }
        h2.heading { "Its events go to" }
        (table(
            ["Endpoint", "Status"],
            handlers,
            "No endpoint takes them yet. They are stored, and can be replayed once one does.",
        ))
        h2.heading { "Latest requests" a href={ (visit.at("inbox")) "?source=" (key) } { "See all" } }
        (messages::rows(&visit, &recent.data))
    };
    let buttons = html! { @if visit.may_manage() {
        a.button href={ (path(&visit)) "/edit" } { "Edit" }
        (visit.action(path(&visit) + "/delete", "Delete")
            .class("danger").confirm("Delete this source? Its inbox and endpoints stay."))
    } };
    Page::new("sources", source.label.name.as_ref().unwrap_or(&source.key))
        .status(badge(source.status))
        .actions(buttons)
        .show(&visit, content)
}

pub(super) async fn delete(visit: Visit) -> Answer {
    visit.caller.delete_source(visit.tenant(), visit.key()).await?;
    visit.done(visit.at("sources"), "deleted")
}
