//! Looks an installation over. A problem loses or holds up messages now; a warning may come to.

mod folder;
mod server;

use std::fmt::Display;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::{
    client::Client,
    output::{Output, counted},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    check: &'static str,
    detail: String,
    mend: Option<String>,
}

#[derive(Default, Serialize)]
struct Findings(Vec<Finding>);

impl Findings {
    fn ok(&mut self, check: &'static str, detail: impl Display) {
        self.0.push(Finding { level: Level::Ok, check, detail: detail.to_string(), mend: None });
    }

    fn warning(&mut self, check: &'static str, detail: impl Display, mend: impl Display) {
        self.add(Level::Warning, check, detail, mend);
    }

    fn problem(&mut self, check: &'static str, detail: impl Display, mend: impl Display) {
        self.add(Level::Problem, check, detail, mend);
    }

    fn add(&mut self, level: Level, check: &'static str, detail: impl Display, mend: impl Display) {
        self.0.push(Finding { level, check, detail: detail.to_string(), mend: Some(mend.to_string()) });
    }
}

impl Finding {
    fn as_text(&self) -> String {
        let level = match self.level {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Problem => "PROBLEM",
        };
        let mend = self.mend.as_ref().map_or_default(|mend| format!("\n{:23}→ {mend}", ""));
        format!("{level:9}{:14}{}{mend}", self.check, self.detail)
    }
}

pub(super) async fn run(client: &Client, out: Output) -> Result<()> {
    let mut findings = Findings::default();
    server::check(client, &mut findings).await;
    if let Some(folder) = &client.folder {
        folder::check(folder, &mut findings);
    }

    out.either(&findings, findings.0.iter().map(Finding::as_text).collect::<Vec<_>>().join("\n"))?;
    let problems = findings.0.iter().filter(|finding| finding.level == Level::Problem).count();
    ensure!(problems == 0, "found {}", counted(problems as u64, "problem"));
    Ok(())
}
