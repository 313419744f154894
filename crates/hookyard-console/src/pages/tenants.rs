use std::time::Duration;

use hookyard_engine::{Result, Saved};
use hookyard_model::{Invalid, Tenant, TenantEdit};
use maud::html;
use serde_json::json;

use crate::{
    answer::Answer,
    form::{Form, KEY_HINT, Kind, check_new, field, request, without_nulls},
    layout::Page,
    visit::Visit,
    widgets::{lead, table, text, when},
    words::length,
};

pub(super) async fn list(visit: Visit) -> Answer {
    if let Some(key) = visit.place.query.get("key") {
        return Ok(visit.place.redirect(visit.in_tenant(&visit.caller.tenant(key).await?.key, "overview")));
    }
    let page = visit.caller.tenants(visit.paging()?).await?;
    let rows = page.data.iter().map(|tenant| {
        let retention = tenant.settings.retention_seconds.map(|seconds| length(Duration::from_secs(seconds.into())));
        let name = tenant.settings.name.as_deref().unwrap_or_default();
        [
            lead(visit.in_tenant(&tenant.key, "overview"), &tenant.key, name),
            text(retention.as_deref().unwrap_or("The default")),
            when(tenant.created_at),
        ]
    });
    let actions = html! {
        form.inline method="get" action="tenants" {
            input name="key" required placeholder="A tenant's key" aria-label="A tenant's key"; button { "Open" }
        }
        @if visit.may_manage() { a.button.primary href="new-tenant" { "Add a tenant" } }
    };
    let content = html! {
        (table(["Tenant", "~Retention", "Added"], rows, "There is no tenant.")) (visit.pager(page.next.as_deref()))
    };
    Page::new("tenants", "Tenants").actions(actions).show(&visit, content)
}

fn form(visit: &Visit) -> Form {
    let mut fields = vec![
        field("name", "Name", Kind::Text),
        field("retention_seconds", "Retention, in seconds", Kind::Number)
            .hint("How long its messages are kept. A day is 86400. Leave it empty for the installation's."),
        field("metadata", "Metadata", Kind::Json).hint("Any JSON object, for your own use."),
    ];
    let Some(tenant) = visit.path_tenant() else {
        fields.insert(0, field("tenant", "Key", Kind::Text).hint(KEY_HINT));
        return Form::new(Page::new("tenants", "Add a tenant"), fields, "Add the tenant", "tenants".into());
    };
    let footer = html! { section.card.form.danger {
        h2 { "Delete this tenant" }
        p { "Its endpoints, sources, messages and history go with it, and cannot be brought back." }
        (visit.action(visit.at("delete"), "Delete the tenant").class("danger").after(html! {
            input name="key" required autocomplete="off" placeholder={ "Type " (tenant) }
                aria-label="The tenant's key, to confirm";
        }))
    } };
    Form { footer, ..Form::new(Page::new("settings", "Settings"), fields, "Save", visit.at("overview")) }
}

async fn settings(visit: &Visit) -> Result<TenantEdit> {
    let Some(tenant) = visit.path_tenant() else { return Ok(TenantEdit::default()) };
    Ok(visit.caller.tenant(tenant).await?.settings)
}

pub(super) async fn edit(visit: Visit) -> Answer {
    form(&visit).show(&visit, settings(&visit).await?)
}

pub(super) async fn save(visit: Visit) -> Answer {
    let form = form(&visit);
    let saved = try_save(&visit, &form).await;
    form.settle(&visit, saved, |Saved { value: tenant, created }| {
        visit.done(visit.in_tenant(&tenant.key, if created { "overview" } else { "settings" }), "saved")
    })
}

async fn try_save(visit: &Visit, form: &Form) -> Result<Saved<Tenant>> {
    let key = visit.path_tenant().or(visit.form.get("tenant")).unwrap_or_default();
    if visit.path_tenant().is_none() {
        check_new("tenant", visit.caller.tenant(key).await)?;
    }
    let mut fields = form.changes(&visit.form, json!(settings(visit).await?))?;
    // The key is no setting.
    fields["tenant"].take();
    visit.caller.put_tenant(key, request(without_nulls(fields))?).await
}

pub(super) async fn delete(visit: Visit) -> Answer {
    if visit.form.get("key") != visit.path_tenant() {
        return Err(Invalid::new("key", "is not this tenant's, so nothing was deleted").into());
    }
    visit.caller.delete_tenant(visit.tenant()).await?;
    visit.done("tenants", "deleted")
}
