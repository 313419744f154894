//! Svix's API at `/api/v1`, and the import from it.

mod adapter;
mod history;
mod import;

use std::time::Duration;

use tokio::process::Command;

use crate::support::*;

/// The scripts use nothing of Hookyard's own, so that they can be pointed at Svix's server too.
async fn passes(mut interpreter: Command, script: &str, more: &[&str]) {
    let server = Install::new().await.with("HOOKYARD_DEFAULT_RETRY", r#"{"schedule": [1]}"#).start().await;
    let script = format!("{}/tests/e2e/svix/{script}", env!("CARGO_MANIFEST_DIR"));
    interpreter.args([&script, &server.url, ADMIN_KEY]).args(more).env("NO_PROXY", "127.0.0.1").kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_mins(5), interpreter.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[tokio::test]
async fn the_python_sdk_runs_every_operation() {
    passes(Command::new(std::env::var("TEST_PYTHON").expect("run the tests with scripts/test")), "sdk.py", &[]).await;
}

#[tokio::test]
async fn each_major_version_of_the_javascript_sdk_runs_every_operation() {
    let run = async |package| {
        let mut node = Command::new("node");
        node.env("NODE_PATH", concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/node/node_modules"));
        passes(node, "sdk.cjs", &[package]).await;
    };
    tokio::join!(run("svix"), run("svix-1"));
}

/// Makes an application, and returns its id.
async fn application(server: &Api, uid: &str) -> String {
    text(&server.post("/api/v1/app", json!({"name": "Acme", "uid": uid})).await.ok()["id"])
}

/// Makes an endpoint whose path at the receiver is its uid, and returns its id.
async fn endpoint(server: &Api, app: &str, uid: &str, receiver: &Receiver, fields: Value) -> String {
    let fields = merged(json!({"url": format!("{}/{uid}", receiver.url), "uid": uid}), fields);
    text(&server.post(&format!("/api/v1/app/{app}/endpoint"), fields).await.ok()["id"])
}

async fn send(server: &Api, app: &str, fields: Value) -> Reply {
    server.post(&format!("/api/v1/app/{app}/msg"), merged(json!({"eventType": "a", "payload": {}}), fields)).await
}
