//! Endpoints. One whose requests would differ from Svix's is paused, so that its messages wait until it is mended.

use std::collections::BTreeMap;

use anyhow::Result;
use hookyard_api::svix::endpoint_behaviour;
use hookyard_model::{Headers, Target, check_key};
use hookyard_signature::Secret;
use serde_json::{Value, json};

use super::{
    Import,
    report::{Action, Item},
    svix::{Endpoint, EndpointHeaders, EndpointSecret},
};
use crate::commands::flags::tenant_path;

impl Import<'_> {
    pub(super) async fn endpoints(&mut self, app: &str, tenant: &Value, tenant_existed: bool) -> Result<()> {
        let theirs: Vec<Endpoint> = self.svix.list(&format!("/app/{app}/endpoint"), "order=ascending").await?;
        let item = |key: &str| {
            let mut item = Item::new("endpoint", key);
            item.tenant = Some(app.into());
            item
        };
        if tenant_existed {
            let ours = self.client.get(tenant_path(app, "/endpoints")).pages(None).collect().await?;
            let keys = ours.iter().map(|endpoint| endpoint.text("key")).filter(|key| key.starts_with("ep_"));
            for key in keys.filter(|key| theirs.iter().all(|endpoint| endpoint.id != *key)) {
                let mut extra = item(&key);
                extra.problems.push("Svix does not have it; if it was deleted there, delete it here".into());
                self.report.add(extra);
            }
        }
        for endpoint in theirs {
            check_key("an endpoint's id", &endpoint.id)?;
            let mut item = item(&endpoint.id);
            self.endpoint(app, tenant, endpoint, &mut item).await?;
            self.report.add(item);
        }
        Ok(())
    }

    async fn endpoint(&self, app: &str, tenant: &Value, theirs: Endpoint, item: &mut Item) -> Result<()> {
        let key = &theirs.id;
        let path = tenant_path(app, format_args!("/endpoints/{}", theirs.id));
        let EndpointSecret { key: secret } = self.svix.get(&format!("/app/{app}/endpoint/{key}/secret")).await?;
        let their_headers = self.svix.get(&format!("/app/{app}/endpoint/{key}/headers")).await?;
        let old = self.existing(&path).await?;
        let url = match Target::try_from(theirs.url.clone()) {
            Ok(url) => url,
            Err(why) => {
                item.leave_out(format_args!("url: {why}"));
                return Ok(());
            }
        };

        let mut new = fields(&theirs);
        new["headers"] = json!(headers(their_headers, old.as_ref(), &mut item.problems));
        let lacks_header = !item.problems.is_empty();
        let secret = Some(secret).filter(|secret| !secret.expose().starts_with("whpk_"));
        let old_status = old.as_ref().and_then(|old| old["status"].as_str());
        // An operator who has resumed it has dealt with its key.
        let lacks_key = secret.is_none() && old_status != Some("active");
        if lacks_key {
            item.problems
                .push("Svix shows only the public half of its signing key; set `secret` to a whsk_ key".into());
        }
        item.paused = !theirs.disabled && (lacks_header || lacks_key || old_status == Some("paused"));
        new["status"] = json!(if theirs.disabled {
            "disabled"
        } else if item.paused {
            "paused"
        } else {
            "active"
        });
        if item.paused && item.problems.is_empty() {
            item.problems.push("nothing is missing; enable it when you are ready".into());
        }
        if let Some(version) = theirs.version.filter(|version| *version != 1) {
            item.problems.push(format!("its version, {version}, is not kept"));
        }

        // Compared as it is shown, which is without its credentials.
        new["url"] = json!(url.to_string());
        item.action = Action::between(old.as_ref(), &new);
        new["url"] = json!(url);
        let saved = match old {
            Some(_) => self.update(&path, &new, secret, item).await,
            None => {
                for (name, value) in endpoint_behaviour() {
                    new[name] = value;
                }
                new["secret"] = json!(secret);
                self.apply(app, json!({"tenant": tenant, "endpoints": {key: new}})).await
            }
        };
        item.note_refusal(saved)
    }

    /// Leaves alone what Svix has no field for. A secret that was rotated there is rotated here, with an overlap.
    async fn update(&self, path: &str, fields: &Value, secret: Option<Secret>, item: &mut Item) -> Result<()> {
        let old_secret = self.client.get(format!("{path}/secret")).record().await?.get::<Secret>("secret");
        let secret = secret.filter(|secret| Some(secret) != old_secret.as_ref());
        if secret.is_some() {
            item.action = Action::Update;
        }
        if self.dry_run {
            return Ok(());
        }
        if let Some(secret) = secret {
            self.client.post(format!("{path}/secret/rotate")).json(&json!({"secret": secret})).bytes().await?;
        }
        self.client.patch(path).json(fields).bytes().await.map(drop)
    }
}

fn fields(theirs: &Endpoint) -> Value {
    json!({
        "alias": theirs.uid,
        "description": Some(&theirs.description).filter(|text| !text.is_empty()),
        "event_types": theirs.event_types.as_ref().or(theirs.filter_types.as_ref()).unwrap_or(&Vec::new()),
        "channels": theirs.channels.as_deref().unwrap_or_default(),
        "rate_limit": theirs.throttle_rate.or(theirs.rate_limit),
        "metadata": theirs.metadata,
    })
}

/// The headers that can be sent. One that Svix withholds keeps the value that an operator has given it here.
fn headers(theirs: EndpointHeaders, old: Option<&Value>, problems: &mut Vec<String>) -> BTreeMap<String, String> {
    let EndpointHeaders { mut headers, sensitive } = theirs;
    headers.retain(|name, value| {
        let checked = Headers([(name.clone(), value.clone())].into()).check(&[]);
        checked.map_err(|why| problems.push(format!("the header {name} {}", why.problem))).is_ok()
    });
    for name in sensitive {
        let mut known = old.and_then(|old| old["headers"].as_object()).into_iter().flatten();
        match known.find(|(known, _)| known.eq_ignore_ascii_case(&name)) {
            Some((name, value)) => _ = headers.insert(name.clone(), value.as_str().unwrap_or_default().into()),
            None => problems.push(format!("Svix does not show the value of the header {name}; set it here")),
        }
    }
    headers
}
