//! The processes under test, and the levers that break them.

mod machine;
mod node;
mod postgres;
mod wire;

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use rustix::process::Signal;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tokio::{process::Command, task::JoinSet};

use self::{machine::Machine, node::Node, postgres::Postgres, wire::Wire};
use crate::{
    Plan, Store,
    history::{Fault, Sample},
};

pub(crate) const ADMIN_KEY: &str = "the-admin-key-of-a-run-with-faults";

const FLAGS: [&str; 5] = [
    "--listen=127.0.0.1:0",
    "--master-key=the-master-key-of-a-run-with-faults",
    "--allow-nets=127.0.0.1/32",
    "--grace=2s",
    // Short enough to be at work during a run, and long enough for a dead letter to be seen.
    "--retention=150s",
];

/// The tables that are meant to outlive their messages, with their indexes.
const LASTING: [&str; 3] = ["dedupe_keys", "audit", "jobs"];

pub(crate) struct System {
    pub(crate) nodes: Vec<Node>,
    pub(crate) wires: Vec<Wire>,
    /// The application's database, which is of the same kind as Hookyard's and shares its faults.
    pub(crate) outbox_url: String,
    postgres: Option<Postgres>,
    folder: TempDir,
}

fn postgres_url(address: SocketAddr) -> String {
    format!("postgres://postgres@{address}/postgres?sslmode=disable")
}

impl System {
    pub(crate) async fn start(plan: &Plan, background: &mut JoinSet<()>) -> Result<Self> {
        // PostgreSQL may run as another user, who cannot enter a private temporary folder.
        let folder = TempDir::with_prefix_in("hookyard-faults.", "/tmp")?;
        machine::build_shim(folder.path()).await?;
        let postgres = (plan.store == Store::Postgres).then(|| Postgres::new(folder.path())).transpose()?;
        let (mut wires, mut outbox_url) = (Vec::new(), format!("sqlite:{}/application.db", folder.path().display()));
        let mut own_flags = vec![vec![format!("--outbox-url={outbox_url}")]];
        if let Some(postgres) = &postgres {
            let server = postgres.start().await?;
            (outbox_url, own_flags) = (postgres_url(server), Vec::new());
            for role in ["all", "all", "worker"] {
                let wire = Wire::to(server, background).await?;
                let url = postgres_url(wire.address);
                own_flags.push(vec![
                    format!("--role={role}"),
                    format!("--database-url={url}"),
                    format!("--outbox-url={url}"),
                ]);
                wires.push(wire);
            }
        }
        let init = Command::new(&plan.hookyard).env_clear().args(["outbox", "init", &outbox_url]).output().await?;
        ensure!(init.status.success(), "cannot make the outbox table: {}", String::from_utf8_lossy(&init.stderr));

        let mut nodes = Vec::new();
        for (index, mut flags) in own_flags.into_iter().enumerate() {
            flags.extend(FLAGS.map(String::from).into_iter().chain([format!("--admin-key={ADMIN_KEY}")]));
            nodes.push(Node::start(&plan.hookyard, folder.path(), &format!("node-{index}"), flags).await?);
        }
        Ok(Self { nodes, wires, outbox_url, postgres, folder })
    }

    /// Those that are not workers.
    pub(crate) fn nodes_that_take_calls(&self) -> &[Node] {
        &self.nodes[..self.nodes.len().min(2)]
    }

    pub(crate) fn database_machine(&self) -> &Machine {
        self.postgres.as_ref().map_or(&self.nodes[0].machine, |postgres| &postgres.machine)
    }

    pub(crate) async fn restart_postgres(&self) -> Result<()> {
        if let Some(postgres) = &self.postgres {
            postgres.crash().await?;
            postgres.start().await?;
        }
        Ok(())
    }

    /// `None` while a fault is in the way.
    pub(crate) async fn sample(&self) -> Option<Sample> {
        let (log, database) = self.file_sizes().await.ok()?;
        let mut sample = Sample { log: log as u64, database: database as u64, ..Sample::default() };
        for node in &self.nodes {
            let process = format!("/proc/{}", node.pid()?);
            let status = std::fs::read_to_string(format!("{process}/status")).ok()?;
            let kibibytes: u64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
            sample.memory = sample.memory.max(kibibytes * 1024);
            sample.descriptors =
                sample.descriptors.max(std::fs::read_dir(format!("{process}/fd")).ok()?.count() as u64);
        }
        Some(sample)
    }

    async fn file_sizes(&self) -> Result<(i64, i64)> {
        let lasting = LASTING.map(|table| format!("'{table}'")).join(", ");
        if self.postgres.is_some() {
            let sql = format!(
                "SELECT (SELECT sum(size)::bigint FROM pg_ls_waldir()), sum(pg_total_relation_size(oid))::bigint FROM pg_class
                 WHERE relnamespace IN ('hookyard'::regnamespace, 'public'::regnamespace) AND relkind = 'r'
                   AND relname NOT IN ({lasting})"
            );
            let mut connection = PgConnection::connect(&self.outbox_url).await?;
            return Ok(sqlx::query_as(AssertSqlSafe(sql)).fetch_one(&mut connection).await?);
        }
        let path = self.folder.path().join("hookyard-data/hookyard.db");
        let sql = format!(
            "SELECT page_count * page_size - (
                 SELECT sum((SELECT pgsize FROM dbstat WHERE name = s.name AND aggregate = TRUE))
                 FROM sqlite_schema s WHERE tbl_name IN ({lasting}))
             FROM pragma_page_count, pragma_page_size"
        );
        let mut connection = SqliteConnection::connect(&format!("sqlite:{}?mode=ro", path.display())).await?;
        let database = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await?;
        connection.close().await?;
        Ok((path.with_extension("db-wal").metadata()?.len() as i64, database))
    }

    /// Stops the nodes, and returns what went wrong with them.
    pub(crate) async fn stop(&self) -> Vec<String> {
        let mut mishaps = Vec::new();
        for node in &self.nodes {
            mishaps.extend(node.end(Signal::TERM).await.err().map(|error| error.to_string()));
            mishaps.extend(node.complaints());
        }
        mishaps
    }

    /// Keeps the logs, the data and the list of faults, and says where.
    pub(crate) fn keep_evidence(&self, faults: &[Fault]) -> String {
        let kept = self.folder.path().with_added_extension("kept");
        let lines: String = faults.iter().map(|fault| format!("{fault:.3?}\n")).collect();
        let copy = std::fs::write(self.folder.path().join("faults.log"), lines)
            .and_then(|()| std::process::Command::new("cp").arg("-a").args([self.folder.path(), &kept]).status());
        match copy {
            Ok(status) if status.success() => format!("logs and data: {}", kept.display()),
            Ok(status) => format!("logs and data, in part ({status}): {}", kept.display()),
            Err(error) => format!("cannot keep the evidence: {error}"),
        }
    }
}
