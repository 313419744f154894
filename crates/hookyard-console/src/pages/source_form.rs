use hookyard_engine::{Error, Result, Scheme};
use hookyard_model::{Declaration, EndpointEdit};
use serde_json::{Value, json};

use super::sources::path;
use crate::{
    answer::Answer,
    form::{Form, KEY_HINT, Kind, check_new, field, request, without_nulls},
    layout::Page,
    visit::Visit,
};

fn form(visit: &Visit) -> Form {
    let mut names: Vec<_> = Scheme::named().map(|scheme| scheme.name()).collect();
    names.sort_unstable();
    let schemes: Vec<_> = [("", "Choose one")].into_iter().chain(names.into_iter().map(|name| (name, name))).collect();
    let scheme = field("scheme", "Provider", Kind::choice(&schemes))
        .hint("standard is Standard Webhooks. The API and the command line can describe any other HMAC.");
    let name = field("name", "Name", Kind::Text);
    let limits = vec![
        field("verify_token", "Verify token", Kind::Secret).hint("For Meta's handshake."),
        field("allow_from", "Only from these networks", Kind::List)
            .hint("Such as 192.0.2.0/24, with commas between. The signature is checked too."),
        field("tolerance_seconds", "Greatest age, in seconds", Kind::Number).hint("Of a signed time."),
        field("max_body_bytes", "Largest body, in bytes", Kind::Number),
        field("rate_limit", "Rate limit", Kind::Number).hint("Verified requests a second, on each node."),
        field("dedupe_window_seconds", "Dedupe window, in seconds", Kind::Number)
            .hint("How long equal bodies count as one event, where there is no event id."),
    ];
    let order = vec![
        field("ordering_key", "Ordering key", Kind::Text).hint("A JSON pointer, such as /data/object/id"),
        field("version", "Version", Kind::Text).hint("A JSON pointer, such as /created"),
    ];
    let more = vec![("Limits", limits), ("Order", order)];
    if visit.path_key().is_some() {
        let status =
            field("status", "Status", Kind::choice(&[("active", "Active"), ("disabled", "Disabled: it answers 503")]));
        let secret =
            field("secret", "Secret", Kind::Secret).hint("Replaces those that it has. Leave it empty to keep them.");
        let page = Page::new("sources", "Edit the source");
        return Form { more, ..Form::new(page, vec![name, scheme, secret, status], "Save", path(visit)) };
    }
    let fields = vec![
        field("key", "Key", Kind::Text).hint(KEY_HINT),
        name,
        scheme,
        field("secret", "Secret", Kind::Secret).hint(
            "The provider's signing secret or public key. If it shows one only once it has the URL, enter a long \
             random text now and edit it then.",
        ),
        field("forward", "Forward to", Kind::Text)
            .hint("Your own handler's URL, if you have one. Each event is signed as the provider would sign it."),
    ];
    Form { more, ..Form::new(Page::new("sources", "Add a source"), fields, "Add the source", visit.at("sources")) }
}

pub(super) async fn edit(visit: Visit) -> Answer {
    match visit.path_key() {
        Some(key) => form(&visit).show(&visit, visit.caller.source(visit.tenant(), key).await?),
        None => form(&visit).show(&visit, ()),
    }
}

pub(super) async fn save(visit: Visit) -> Answer {
    let form = form(&visit);
    let key = visit.path_key().or(visit.form.get("key")).or(visit.form.get("scheme")).unwrap_or_default();
    let saved =
        if visit.path_key().is_some() { change(&visit, &form, key).await } else { add(&visit, &form, key).await };
    let saved = saved.map_err(|error| blame_own_field(error, key));
    form.settle(&visit, saved, |()| visit.done(visit.at(format_args!("sources/{key}")), "saved"))
}

async fn change(visit: &Visit, form: &Form, key: &str) -> Result<()> {
    let mut fields = form.changes(&visit.form, json!({}))?;
    let new_scheme = fields.get("scheme").and_then(|name| name.as_str()?.parse::<Scheme>().ok());
    if new_scheme.is_some_and(|scheme| !scheme.takes_verify_token()) {
        fields["verify_token"] = Value::Null;
    }
    visit.caller.patch_source(visit.tenant(), key, request(fields)?).await.map(drop)
}

/// The source and the endpoint that forwards its events are declared together, so that both are checked first.
async fn add(visit: &Visit, form: &Form, key: &str) -> Result<()> {
    let (caller, tenant) = (&visit.caller, visit.tenant());
    let mut fields = form.changes(&visit.form, json!({}))?;
    check_new("key", caller.source(tenant, key).await)?;
    let forward = fields["forward"].take();
    let mut declared = Declaration::default();
    declared.sources.insert(key.into(), request(without_nulls(fields))?);
    if !forward.is_null() {
        let name = format!("{key}-forward");
        check_new("forward", caller.endpoint(tenant, &name).await)?;
        let endpoint = json!({"source": key, "url": forward, "signature": "source", "internal": caller.is_admin()});
        declared.endpoints.insert(name, request::<EndpointEdit>(endpoint)?);
    }
    caller.apply(tenant, declared).await.map(drop)
}

/// A declaration's errors name a path through it.
fn blame_own_field(error: Error, key: &str) -> Error {
    let own = |path: &String| match path.strip_prefix(&format!("sources.{key}.")) {
        Some("source") => "key".into(),
        Some(field) => field.into(),
        None if path == "url" || path.starts_with("endpoints.") => "forward".into(),
        None => path.clone(),
    };
    Error { field: error.field.as_ref().map(own), ..error }
}
