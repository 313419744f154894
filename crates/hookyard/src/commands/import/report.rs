//! What became of each thing, and what could not be carried over.

use anyhow::Result;
use reqwest::StatusCode;
use serde::Serialize;
use serde_json::Value;

use crate::{
    client::Refusal,
    output::{counted, printable},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Create,
    Update,
    None,
    LeaveOut,
}

impl Action {
    /// What it takes to give `old` the fields of `new`.
    pub(super) fn between(old: Option<&Value>, new: &Value) -> Self {
        let mut fields = new.as_object().into_iter().flatten();
        match old {
            None => Self::Create,
            Some(old) if fields.all(|(name, value)| old[name] == *value) => Self::None,
            Some(_) => Self::Update,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Item {
    kind: &'static str,
    /// For an endpoint, its application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tenant: Option<String>,
    key: String,
    pub(super) action: Action,
    pub(super) paused: bool,
    pub(super) problems: Vec<String>,
}

impl Item {
    pub(super) fn new(kind: &'static str, key: &str) -> Self {
        Self { kind, tenant: None, key: key.into(), action: Action::None, paused: false, problems: Vec::new() }
    }

    pub(super) fn leave_out(&mut self, why: impl ToString) {
        (self.action, self.paused) = (Action::LeaveOut, false);
        self.problems.push(why.to_string());
    }

    /// Notes a refusal of this one thing. Any other failure ends the run.
    pub(super) fn note_refusal<T>(&mut self, saved: Result<T>) -> Result<()> {
        let Err(error) = saved else { return Ok(()) };
        match Refusal::status_of(&error) {
            Some(StatusCode::CONFLICT | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY) => {
                // A declaration's errors start with the place in it, which the report has already said.
                self.leave_out(error.to_string().trim_start_matches(&format!("endpoints.{}.", self.key)));
            }
            _ => return Err(error),
        }
        Ok(())
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        let place = self.tenant.as_ref().map_or(String::new(), |tenant| format!(" of {tenant}"));
        let state = match self.action {
            Action::LeaveOut => ", left out",
            _ if self.paused => ", paused",
            _ => "",
        };
        let line = move |problem| format!("{} {}{place}{state}: {problem}", self.kind.replace('_', " "), self.key);
        self.problems.iter().map(line).map(|line| printable(line.as_bytes()))
    }
}

#[derive(Default, Serialize)]
pub(super) struct Report(Vec<Item>);

impl Report {
    pub(super) fn add(&mut self, item: Item) {
        self.0.push(item);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn left_out(&self) -> u64 {
        self.0.iter().filter(|item| item.action == Action::LeaveOut).count() as u64
    }

    pub(super) fn text(&self, dry_run: bool) -> String {
        let totals = ["event_type", "application", "endpoint"].map(|kind| {
            let count = |action| self.0.iter().filter(|item| (item.kind, item.action) == (kind, action)).count();
            let [new, changed, same, out] = [Action::Create, Action::Update, Action::None, Action::LeaveOut].map(count);
            let all = counted((new + changed + same + out) as u64, &kind.replace('_', " "));
            format!("{all}: {new} new, {changed} changed, {same} unchanged, {out} left out")
        });
        let remarks: Vec<_> = self.0.iter().flat_map(Item::remarks).collect();
        let ending = if dry_run { "This was a dry run." } else { "" };
        let parts = [remarks.join("\n"), totals.join("\n"), ending.into()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}
