use hookyard_engine::Result;
use hookyard_model::{Endpoint, Paging, PassId};
use serde_json::json;

use super::{endpoints::path, event_types};
use crate::{
    answer::Answer,
    form::{Field, Form, KEY_HINT, Kind, check_new, field, request},
    layout::Page,
    visit::Visit,
};

fn names(names: &[&str]) -> Kind {
    Kind::NameOrJson(names.iter().map(ToString::to_string).collect())
}

fn delivery_fields() -> Vec<Field> {
    let orders = [("", "Any order"), ("fifo", "In the order accepted"), ("latest", "Only the latest version")];
    vec![
        field("filter", "Filter", Kind::Lines)
            .hint("Take only messages for which this CEL expression holds, such as payload.amount > 100"),
        field("channels", "Channels", Kind::List)
            .hint("Take only messages that name one of these, with commas between."),
        field("order", "Order", Kind::choice(&orders))
            .hint("With an order, the messages of one ordering key come one at a time."),
        field("rate_limit", "Rate limit", Kind::Number).hint("Requests a second."),
        field("max_concurrency", "Requests at once", Kind::Number),
        field("timeout_seconds", "Timeout, in seconds", Kind::Number).hint("For a whole attempt: 1 to 300."),
        field("retry", "Retries", names(&["quick", "aggressive"]))
            .hint(r#"quick, aggressive, or JSON such as {"schedule": [60, 3600]}"#),
        field("retry_client_errors", "Retry after a 4xx too", Kind::Flag),
    ]
}

fn security_fields() -> Vec<Field> {
    vec![
        field("headers", "Headers", Kind::Headers).hint("Sent with each request. One Name: value on each line."),
        field("signature", "Signature", names(&["standard", "svix", "x-webhook", "nextpdf"]))
            .hint("standard is Standard Webhooks."),
        field("secret", "Secret", Kind::Secret)
            .hint("Replaces the signing secret at once. Leave it empty to keep or generate one."),
        field("tls.ca", "Private authority", Kind::Lines)
            .hint("As PEM, if the receiver's certificate is not from a public one."),
        field("tls.certificate", "Client certificate", Kind::Lines).hint("As PEM."),
        field("tls.key", "The client certificate's key", Kind::Lines)
            .hint("As PEM. It is never shown again; leave it empty to keep it."),
    ]
}

async fn operators_fields(visit: &Visit) -> Result<Vec<Field>> {
    let sources = visit.caller.sources(visit.tenant(), None, Paging { limit: 1000, cursor: None }).await?.data;
    let origins = sources.into_iter().map(|source| (source.key.clone(), format!("The source {}", source.key)));
    let origins = [(String::new(), "Published messages".into())].into_iter().chain(origins).collect();
    let mut fields = vec![
        field("source", "Takes", Kind::Choice(origins)),
        field("pull", "Consumers claim its deliveries", Kind::Flag).hint("In place of a URL."),
    ];
    let internal = field("internal", "It is our own service", Kind::Flag)
        .hint("Allows localhost, private addresses and plain HTTP, and hides it from the portal.");
    fields.extend(visit.caller.is_admin().then_some(internal));
    Ok(fields)
}

async fn form(visit: &Visit) -> Result<Form> {
    let is_new = visit.path_key().is_none();
    let is_operator = !visit.caller.is_customer();
    let mut fields = Vec::from_iter((is_new && is_operator).then(|| field("key", "Key", Kind::Text).hint(KEY_HINT)));
    fields.extend([
        field("url", "URL", Kind::Text).hint("Where events are posted, such as https://example.com/webhooks"),
        field("name", "Name", Kind::Text),
    ]);
    let mut about = vec![field("description", "Description", Kind::Lines)];
    if is_operator {
        fields.extend(operators_fields(visit).await?);
        about.push(field("metadata", "Metadata", Kind::Json).hint("Any JSON object. The portal's token can read it."));
    }
    let hint = "With none it takes all. Put commas between those that you type.";
    let boxes =
        event_types::offered(visit, |known| Some((known.name.clone(), known.description.clone().unwrap_or_default())));
    let types = Kind::Ticks { boxes: boxes.await?, takes_others: true };
    fields.push(field("event_types", "Event types", types).hint(hint));
    let more = vec![
        ("Filter, pace and retries", delivery_fields()),
        ("Headers, signature and certificates", security_fields()),
        ("Notes", about),
    ];
    let (title, submit, back) = if is_new {
        ("Add an endpoint", "Add the endpoint", visit.at("endpoints"))
    } else {
        ("Edit the endpoint", "Save", path(visit))
    };
    Ok(Form { more, ..Form::new(Page::new("endpoints", title), fields, submit, back) })
}

pub(super) async fn edit(visit: Visit) -> Answer {
    let form = form(&visit).await?;
    match visit.path_key() {
        Some(key) => form.show(&visit, visit.caller.endpoint(visit.tenant(), key).await?),
        None => form.show(&visit, ()),
    }
}

pub(super) async fn save(visit: Visit) -> Answer {
    let form = form(&visit).await?;
    let saved = try_save(&visit, &form).await;
    form.settle(&visit, saved, |endpoint| visit.done(visit.at(format_args!("endpoints/{}", endpoint.key)), "saved"))
}

async fn try_save(visit: &Visit, form: &Form) -> Result<Endpoint> {
    let (caller, tenant) = (&visit.caller, visit.tenant());
    let edit = request(form.changes(&visit.form, json!({}))?)?;
    if let Some(key) = visit.path_key() {
        return caller.patch_endpoint(tenant, key, edit).await;
    }
    let key = visit.form.owned("key").unwrap_or_else(random_key);
    check_new("key", caller.endpoint(tenant, &key).await)?;
    Ok(caller.put_endpoint(tenant, &key, edit).await?.value)
}

/// A customer has no use for a key of their own choice. An id's last digits are its random ones.
fn random_key() -> String {
    format!("ep-{}", &PassId::mint().0.simple().to_string()[20..])
}
