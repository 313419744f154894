//! The checks that ask the server.

use std::time::Duration;

use hookyard_model::Timestamp;
use hookyard_relay::Status;
use reqwest::StatusCode;

use super::{Findings, Level};
use crate::{
    client::{Client, Record, Refusal, unless},
    commands::flags::tenant_flag,
    output::{counted, span},
};

const TIMEOUT: Duration = Duration::from_secs(15);

/// Signatures are refused at five minutes.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(30);

const OUTBOX_LAG_SECONDS: f64 = 60.0;

pub(super) async fn check(client: &Client, findings: &mut Findings) {
    match client.get("/readyz").timeout(TIMEOUT).bytes().await {
        Ok(_) => findings.ok("server", format_args!("{} is ready", client.url)),
        Err(why) if why.is::<Refusal>() => {
            findings.problem("server", format_args!("not ready: {why}"), "its log has the cause")
        }
        Err(why) => {
            let mend = "start it, or name it in HOOKYARD_URL";
            return findings.problem("server", format_args!("{why:#}"), mend);
        }
    }
    let asked = Timestamp::now();
    match client.get("/v1/status").timeout(TIMEOUT).record().await {
        Ok(status) => {
            findings.ok("key", "accepted");
            version_and_clock(&status, asked, findings);
            queue(&status, findings);
            for each in status.records("troubles") {
                trouble(&each, findings);
            }
            outbox(client, findings).await;
        }
        Err(why) => match Refusal::status_of(&why) {
            Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                findings.problem("key", why, "set HOOKYARD_KEY to a key with `read` that reaches all tenants")
            }
            _ => findings.problem("status", format_args!("{why:#}"), "the server's log has the cause"),
        },
    }
}

fn version_and_clock(status: &Record, asked: Timestamp, findings: &mut Findings) {
    let (theirs, ours) = (status.text("version"), env!("CARGO_PKG_VERSION"));
    if theirs == ours {
        findings.ok("version", format_args!("{theirs} on {}, role {}", status.text("store"), status.text("role")));
    } else {
        let detail = format!("the server is {theirs}, and this command is {ours}");
        findings.warning("version", detail, "use the same release for both");
    }
    // The server read its clock at some moment between the question and the answer.
    let now = status.get("now").unwrap_or(asked);
    match now.since(Timestamp::now()).max(asked.since(now)) {
        apart if apart > CLOCK_TOLERANCE => {
            let detail = format!("the server's clock and this one are {} apart", span(apart));
            findings.warning("clock", detail, "run NTP on both; signatures carry the time")
        }
        _ => findings.ok("clock", "agrees with the server's"),
    }
}

fn queue(status: &Record, findings: &mut Findings) {
    let backlog = counted(status.count("backlog"), "unfinished delivery");
    match status.get::<Timestamp>("now").zip(status.get("oldest_unprocessed_at")) {
        Some((now, oldest)) => {
            findings.ok("backlog", format_args!("{backlog}, the oldest for {}", span(now.since(oldest))))
        }
        None => findings.ok("backlog", backlog),
    }
    match status.count("dead_letters") {
        0 => findings.ok("dead letters", "none"),
        count => {
            let mend = "see `hookyard dead-letters list --all-tenants`, then replay or purge them";
            findings.warning("dead letters", counted(count, "dead letter"), mend)
        }
    }
    match status.count("alert_endpoints") {
        0 => findings.warning("alerts", "no one hears of trouble", "hookyard alerts add URL"),
        count => findings.ok("alerts", format_args!("go to {}", counted(count, "endpoint"))),
    }
}

fn trouble(trouble: &Record, findings: &mut Findings) {
    let (kind, tenant) = (trouble.text("kind"), trouble.text("tenant"));
    let (check, key) = match trouble.get::<String>("source") {
        Some(source) => ("source", source),
        None => ("endpoint", trouble.text("endpoint")),
    };
    let run = |command: String| format!("`hookyard {command}{}`", tenant_flag(&tenant));
    let (level, state, mend) = match kind.as_str() {
        "failing" => (Level::Problem, "failing".into(), format!("{} shows why", run(format!("endpoint test {key}")))),
        "disabled" => {
            let enable = run(format!("endpoint enable {key}"));
            let replay = run(format!("endpoint replay {key} --missed"));
            (Level::Problem, "disabled".into(), format!("mend the receiver, then run {enable} and {replay}"))
        }
        "dead_letters" => {
            let mend = format!("mend the cause, then run {}", run(format!("endpoint replay {key} --failed")));
            (Level::Warning, "new dead letters".into(), mend)
        }
        "backlog" => {
            let mend =
                format!("check that it is active and keeps up: {}", run(format!("delivery list --endpoint {key}")));
            (Level::Problem, "an ageing backlog".into(), mend)
        }
        "rejecting" => {
            let inbox = run(format!("inbox --source {key} --status rejected_signature"));
            (Level::Problem, "rejecting requests".into(), format!("check its secret; {inbox} has the reasons"))
        }
        _ => (Level::Warning, kind.clone(), "a newer release of this command knows more".into()),
    };
    findings.add(level, check, format_args!("{key} in {tenant}: {state} since {}", trouble.text("since")), mend);
}

async fn outbox(client: &Client, findings: &mut Findings) {
    match unless(StatusCode::NOT_FOUND, client.get("/v1/outbox").timeout(TIMEOUT).read::<Status>().await) {
        Ok(None) => {}
        Ok(Some(Status { set_aside: rows @ 1.., .. })) => {
            let detail = format!("{} set aside", counted(rows as u64, "row"));
            findings.problem("outbox", detail, "`hookyard outbox status` says why")
        }
        Ok(Some(Status { waiting, lag_seconds, .. })) => {
            let detail = format!("{} waiting, the first for {lag_seconds:.0} s", counted(waiting as u64, "row"));
            if lag_seconds > OUTBOX_LAG_SECONDS {
                findings.problem("outbox", detail, "the server's log says what holds the relay up")
            } else {
                findings.ok("outbox", detail)
            }
        }
        Err(why) if Refusal::status_of(&why) == Some(StatusCode::FORBIDDEN) => {
            findings.warning("outbox", format_args!("not checked: {why}"), "use the admin key")
        }
        Err(why) => {
            let mend = "check HOOKYARD_OUTBOX_URL, and that its database is up";
            findings.problem("outbox", format_args!("{why:#}"), mend)
        }
    }
}
