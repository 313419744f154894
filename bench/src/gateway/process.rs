//! Runs Hookyard on throwaway data, with no setting changed but the address, the keys and the way to loopback.

use std::{net::SocketAddr, path::PathBuf, process::Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use url::Url;

use super::embedded::Embedded;
use crate::{
    tls,
    workload::{Way, Workload},
};

pub(super) const ADMIN_KEY: &str = "the-admin-key-of-a-benchmark-run";
const MASTER_KEY: &str = "the-master-key-of-a-benchmark-run";

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) binary: PathBuf,
    pub(crate) dir: PathBuf,
    pub(crate) database_url: Option<Url>,
    pub(crate) roles: Vec<String>,
}

pub(crate) fn loopback_database(text: &str) -> Result<Url> {
    let url = Url::parse(text)?;
    ensure!(
        matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")),
        "load goes only to loopback addresses"
    );
    Ok(url)
}

/// A database that lasts for one run.
struct Scratch {
    server: Url,
    name: String,
}

impl Scratch {
    fn create(server: &Url) -> Result<Self> {
        let scratch = Self { server: server.clone(), name: format!("hookyard_bench_{:x}", rand::random::<u32>()) };
        scratch.psql(&format!("CREATE DATABASE {}", scratch.name)).map(|()| scratch)
    }

    fn psql(&self, sql: &str) -> Result<()> {
        let status = std::process::Command::new("psql").args(["-qXc", sql, self.server.as_str()]).status();
        ensure!(status.context("cannot run psql")?.success(), "psql failed: {sql}");
        Ok(())
    }

    fn url(&self) -> Url {
        let mut url = self.server.clone();
        url.set_path(&self.name);
        url
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.psql(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

pub(crate) struct Installation {
    nodes: Vec<Child>,
    /// Of the nodes that take calls.
    addresses: Vec<SocketAddr>,
    launch: Launch,
    pub(super) embedded: Option<Embedded>,
    data: TempDir,
    pub(super) outbox_url: Option<String>,
    database: Option<Scratch>,
}

impl Installation {
    pub(super) async fn start(launch: &Launch, workload: &Workload) -> Result<Self> {
        let mut installation = Self {
            nodes: Vec::new(),
            addresses: Vec::new(),
            launch: launch.clone(),
            data: TempDir::new_in(&launch.dir)?,
            embedded: None,
            outbox_url: None,
            database: launch.database_url.as_ref().map(Scratch::create).transpose()?,
        };
        let (folder, database_url) =
            (installation.data.path(), installation.database.as_ref().map(|database| database.url().to_string()));
        if workload.way == Way::Embedded {
            installation.embedded = Some(Embedded::start(folder, database_url, MASTER_KEY).await?);
            return Ok(installation);
        }
        if workload.way == Way::Relayed {
            // The application's database is of the same kind as Hookyard's own.
            let url = database_url.unwrap_or_else(|| format!("sqlite:{}/application.db?mode=rwc", folder.display()));
            let mut init = Command::new(&launch.binary);
            ensure!(
                init.args(["outbox", "init", &url]).output().await?.status.success(),
                "cannot create the outbox table"
            );
            installation.outbox_url = Some(url);
        }
        if workload.tls.is_some() {
            std::fs::write(folder.join("root.pem"), tls::root())?;
            std::fs::write(folder.join("hookyard.toml"), r#"extra_roots = ["root.pem"]"#)?;
        }
        installation.spawn(&[]).await.map(|()| installation)
    }

    pub(super) async fn spawn(&mut self, flags: &[&str]) -> Result<()> {
        let binary = self.launch.binary.canonicalize().context("build Hookyard first, or give --hookyard")?;
        for role in &self.launch.roles {
            let mut child = Command::new(&binary)
                .args(["serve", "--listen=127.0.0.1:0", "--allow-nets=127.0.0.1/32", "--role", role])
                .args(["--admin-key", ADMIN_KEY, "--master-key", MASTER_KEY])
                .args(self.database.iter().map(|database| format!("--database-url={}", database.url())))
                .args(self.outbox_url.iter().map(|url| format!("--outbox-url={url}")))
                .args(flags)
                .current_dir(self.data.path())
                .env_clear()
                .stdout(Stdio::piped())
                .kill_on_drop(true)
                .spawn()?;
            let greeting = BufReader::new(child.stdout.take().context("no output")?).lines().next_line().await?;
            let (_, address) =
                greeting.as_deref().and_then(|line| line.split_once("http://")).context("Hookyard did not start")?;
            self.addresses.extend((role != "worker").then_some(address.parse::<SocketAddr>()?));
            self.nodes.push(child);
        }
        ensure!(!self.addresses.is_empty(), "no node takes calls");
        Ok(())
    }

    /// Runs a command against the first node.
    pub(crate) async fn run(&self, arguments: impl Iterator<Item = &str>) -> Result<()> {
        let variables = [("HOOKYARD_URL", self.url()), ("HOOKYARD_KEY", ADMIN_KEY.into())];
        let mut command = Command::new(self.launch.binary.canonicalize()?);
        command.args(arguments).current_dir(self.data.path()).env_clear().envs(variables);
        let output = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?.wait_with_output().await?;
        // `doctor` exits 1, with no error, when it finds what it is there to find.
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success() || complaint.contains("problem"), "{complaint}");
        Ok(())
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address(0))
    }

    pub(crate) fn is_on_sqlite(&self) -> bool {
        self.database.is_none()
    }

    pub(crate) fn remove_file(&self, name: &str) {
        let _ = std::fs::remove_file(self.data.path().join(name));
    }

    pub(super) async fn kill(&mut self) -> Result<()> {
        self.addresses.clear();
        for mut child in self.nodes.drain(..) {
            child.kill().await?;
        }
        Ok(())
    }

    /// Spreads connections over the nodes.
    pub(super) fn address(&self, connection: usize) -> SocketAddr {
        self.addresses[connection % self.addresses.len()]
    }

    /// The most resident memory that a node has had, where Linux tells.
    pub(super) fn peak_mebibytes(&self) -> Option<u64> {
        let peak = |child: &Child| {
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()?)).ok()?;
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()
        };
        self.nodes.iter().filter_map(peak).max().map(|kibibytes| kibibytes / 1024)
    }
}
