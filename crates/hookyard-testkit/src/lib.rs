//! Real servers, databases and certificates for tests, a proxy that breaks the way to PostgreSQL, and a fuzzer.

mod authority;
mod daemon;
mod database;
mod fuzz;
mod mysql;
mod proxy;
mod tinyproxy;

use std::{
    process::Command,
    time::{Duration, Instant},
};

use tokio_postgres::{Client, NoTls};

pub use self::{
    authority::{Authority, Issued},
    daemon::Daemon,
    database::{Database, LockOut},
    fuzz::{Fuzzer, fuzz},
    mysql::MysqlDatabase,
    proxy::Proxy,
    tinyproxy::Tinyproxy,
};

const PATIENCE: Duration = Duration::from_secs(60);

/// The URL of a server that `scripts/test` started.
fn server_url(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("run the tests with scripts/test, which sets {variable}"))
}

/// The Redis that all tests share, so each must use keys of its own.
pub fn redis_url() -> String {
    server_url("TEST_REDIS_URL")
}

/// A name that no other test uses.
pub fn unique_name() -> String {
    format!("test_{:x}", rand::random::<u64>())
}

/// The host and port of a URL that names a user.
fn address_in(url: &str) -> &str {
    url.split(['@', '/']).nth(3).expect("the URL names a user and a host")
}

/// Runs `scripts/{name}` and returns what it printed.
fn run_script(name: &str, arguments: &[&str]) -> String {
    let output = Command::new(format!("{}/../../scripts/{name}", env!("CARGO_MANIFEST_DIR"))).args(arguments).output();
    let output = output.expect("the script runs");
    assert!(output.status.success(), "scripts/{name} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

pub async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.expect("PostgreSQL is up");
    tokio::spawn(connection);
    client
}

/// Asks again and again until there is an answer.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
