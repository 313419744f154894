//! Event types and applications.

use anyhow::Result;
use hookyard_model::check_key;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{
    Import,
    report::{Action, Item},
    svix::{Application, EventType},
};
use crate::{
    client::{escaped, unless},
    commands::flags::tenant_path,
};

impl Import<'_> {
    /// What Hookyard has at a path, if anything.
    pub(super) async fn existing(&self, path: &str) -> Result<Option<Value>> {
        unless(StatusCode::NOT_FOUND, self.client.get(path).read().await)
    }

    /// Through Hookyard's own Svix routes, which know where the fields go.
    pub(super) async fn event_type(&mut self, theirs: EventType) -> Result<()> {
        let EventType { name, description, archived, deprecated, schemas, feature_flag } = theirs;
        let path = format!("/api/v1/event-type/{}", escaped(&name));
        let mut item = Item::new("event_type", &name);
        let new =
            json!({"description": description, "archived": archived, "deprecated": deprecated, "schemas": schemas});
        item.action = Action::between(self.existing(&path).await?.as_ref(), &new);
        if let Some(flag) = feature_flag {
            item.leave_out(format_args!(
                "the feature flag `{flag}` hides it, and here every customer would see it; it can still be published"
            ));
        } else if !self.dry_run && item.action != Action::None {
            item.note_refusal(self.client.put(path).json(&new).bytes().await)?;
        }
        self.report.add(item);
        Ok(())
    }

    pub(super) async fn application(&mut self, theirs: Application) -> Result<()> {
        let Application { id, uid, name, metadata, throttle_rate, rate_limit } = theirs;
        check_key("an application's id", &id)?;
        let old = self.existing(&tenant_path(&id, "")).await?;
        let mut item = Item::new("application", &id);
        let retention = old.as_ref().map(|old| &old["retention_seconds"]);
        let new = json!({"alias": uid, "name": name, "metadata": metadata, "retention_seconds": retention});
        item.action = Action::between(old.as_ref(), &new);
        if let Some(rate) = throttle_rate.or(rate_limit) {
            item.problems.push(format!("its throttleRate of {rate} is not kept; only endpoints have a rate here"));
        }
        item.note_refusal(self.apply(&id, json!({"tenant": new})).await)?;
        if item.action == Action::LeaveOut {
            item.problems.push("its endpoints were not read".into());
            self.report.add(item);
            return Ok(());
        }
        self.report.add(item);
        self.endpoints(&id, &new, old.is_some()).await
    }

    /// In a dry run the server checks it all the same.
    pub(super) async fn apply(&self, tenant: &str, mut declared: Value) -> Result<()> {
        declared["dry_run"] = self.dry_run.into();
        self.client.post(tenant_path(tenant, "/apply")).json(&declared).bytes().await.map(drop)
    }
}
