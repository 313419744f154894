use tokio_postgres::Client;

use crate::{address_in, connect, eventually, run_script, server_url, unique_name};

/// An empty database, owned by a role of the same name that is no superuser.
#[derive(Debug, Clone)]
pub struct Database {
    pub name: String,
    /// The server's host and port.
    pub server: String,
    /// The owner's URL. Its password holds the word `marker`.
    pub url: String,
}

impl Database {
    /// On the server that `scripts/test` started.
    pub async fn new() -> Self {
        Self::on(&server_url("TEST_POSTGRES_URL")).await
    }

    pub async fn on(superuser_url: &str) -> Self {
        let (name, superuser) = (unique_name(), connect(superuser_url).await);
        for sql in
            [format!("CREATE ROLE {name} LOGIN PASSWORD 'marker?'"), format!("CREATE DATABASE {name} OWNER {name}")]
        {
            superuser.batch_execute(&sql).await.expect("a superuser may");
        }
        let server = address_in(superuser_url).to_owned();
        Self { url: format!("postgres://{name}:marker?@{server}/{name}"), name, server }
    }

    /// The owner's URL, by way of another port.
    pub fn url_through(&self, port: u16) -> String {
        self.url.replace(&self.server, &format!("127.0.0.1:{port}"))
    }

    pub fn superuser_url(&self) -> String {
        format!("postgres://postgres@{}/{}", self.server, self.name)
    }

    /// Runs SQL as a superuser, and returns the first value of each row.
    pub async fn sql(&self, sql: &str) -> Vec<String> {
        let replies = connect(&self.superuser_url()).await.simple_query(sql).await.expect(sql);
        let first_value = |reply| match reply {
            tokio_postgres::SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        replies.into_iter().filter_map(first_value).collect()
    }

    /// Waits until an SQL condition holds.
    pub async fn until(&self, condition: &str) {
        let (client, sql) = (connect(&self.superuser_url()).await, format!("SELECT WHERE {condition}"));
        eventually(condition, async || client.query_typed(&sql, &[]).await.expect(condition).pop()).await;
    }

    /// The owner's rows of `pg_stat_activity`, to follow `SELECT`. More conditions may be added with `AND`.
    pub fn sessions(&self) -> String {
        format!("FROM pg_stat_activity WHERE usename = '{}'", self.name)
    }

    /// Waits until this many of the owner's sessions wait for a lock.
    pub async fn until_blocked(&self, count: usize) {
        self.until(&format!("(SELECT count(*) {} AND wait_event_type = 'Lock') >= {count}", self.sessions())).await;
    }

    /// Runs SQL as a superuser, in a transaction that rolls back when the result is dropped.
    pub async fn hold(&self, sql: &str) -> Client {
        let client = connect(&self.superuser_url()).await;
        client.batch_execute(&format!("BEGIN; {sql}")).await.expect(sql);
        client
    }

    /// Ends the owner's sessions, and refuses new ones until the result is dropped.
    pub async fn lock_out(&self) -> LockOut {
        self.sql(&format!("ALTER ROLE {} NOLOGIN", self.name)).await;
        self.until(&format!("(SELECT count(pg_terminate_backend(pid)) {}) = 0", self.sessions())).await;
        LockOut(self.clone())
    }

    /// The tables and their rows, as plain SQL that any role can run on any version of the server.
    pub fn dump(&self, schema: &str) -> String {
        let url = self.superuser_url();
        let dump = run_client(&["pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema, &url]);
        let is_noise = |line: &str| ["--", "\\", "SET transaction_timeout"].iter().any(|start| line.starts_with(start));
        dump.lines().filter(|line| !line.is_empty() && !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
    }
}

/// Runs one of PostgreSQL's own programs.
fn run_client(command: &[&str]) -> String {
    run_script("postgres", &[&["run"], command].concat())
}

/// Lets the owner in again when it is dropped.
pub struct LockOut(Database);

impl Drop for LockOut {
    fn drop(&mut self) {
        run_client(&["psql", "-X", "-c", &format!("ALTER ROLE {} LOGIN", self.0.name), &self.0.superuser_url()]);
    }
}
