use hookyard_engine::Result;
use hookyard_model::{IssuedKey, Key, Timestamp};
use maud::{Html, html};
use serde_json::json;

use crate::{
    answer::Answer,
    form::{Form, Kind, field, request},
    layout::Page,
    visit::Visit,
    widgets::{badge, card, copyable, table, text, when},
};

const SCOPES: [(&str, &str); 6] = [
    ("publish", "Publish messages"),
    ("consume", "Claim from pull endpoints"),
    ("read", "List and read, without payloads or secrets"),
    ("payloads", "Read payloads and responses"),
    ("manage", "Read, edit, replay and see secrets"),
    ("metrics", "Scrape /metrics"),
];

fn row(visit: &Visit, key: &Key) -> [Html; 5] {
    let scopes = if key.admin {
        "Everything".into()
    } else {
        key.scopes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    let revoke = visit
        .action(format_args!("keys/{}/revoke", key.id), "Revoke")
        .class("small danger")
        .confirm("Revoke this key? What uses it stops working.");
    let state = html! {
        @if key.revoked_at.is_some_and(|at| at <= Timestamp::now()) {
            (badge("revoked"))
        } @else if !key.admin {
            (revoke)
        }
    };
    [
        html! { b { (key.name) } small { (key.id) } },
        text(scopes),
        text(key.tenant.as_deref().unwrap_or("All")),
        when(key.created_at),
        state,
    ]
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.keys(visit.paging()?).await?;
    let rows = page.data.iter().map(|key| row(&visit, key));
    let empty = "There is only the admin key. Give each program a key of its own.";
    let content =
        html! { (table(["Key", "~Scopes", "~Tenant", "~Added", ""], rows, empty)) (visit.pager(page.next.as_deref())) };
    Page::new("keys", "Keys").actions(html! { a.button.primary href="new-key" { "Add a key" } }).show(&visit, content)
}

fn form() -> Form {
    let boxes = SCOPES.map(|(scope, meaning)| (scope.into(), meaning.into())).into();
    let fields = vec![
        field("name", "Name", Kind::Text).hint("What it is for. The audit log shows it."),
        field("scopes", "Scopes", Kind::Ticks { boxes, takes_others: false }),
        field("tenant", "Tenant", Kind::Text)
            .hint("The key of the one tenant that it reaches. Leave it empty for all."),
    ];
    Form::new(Page::new("keys", "Add a key"), fields, "Add the key", "keys".into())
}

pub(super) async fn ask(visit: Visit) -> Answer {
    form().show(&visit, ())
}

pub(super) async fn create(visit: Visit) -> Answer {
    let form = form();
    let issued = try_create(&visit, &form).await;
    form.settle(&visit, issued, |IssuedKey { key, secret }| {
        let content = html! { p { (copyable(secret.expose())) } div.actions { a.button href="keys" { "Done" } } };
        Page::new("keys", key.name).show(&visit, card("Copy the key now. It is never shown again.", content))
    })
}

async fn try_create(visit: &Visit, form: &Form) -> Result<IssuedKey> {
    visit.caller.create_key(request(form.changes(&visit.form, json!({}))?)?).await
}

pub(super) async fn revoke(visit: Visit) -> Answer {
    visit.caller.revoke_key(visit.id()?).await?;
    visit.done("keys", "revoked")
}
