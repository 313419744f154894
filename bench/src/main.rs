//! A black-box benchmark. It publishes over HTTP, receives the webhooks itself, checks every signature,
//! and counts what is lost or repeated. All traffic stays on loopback and is bounded in count and time.

mod aging;
mod connection;
mod consumer;
mod gateway;
mod ledger;
mod load;
mod pages;
mod payload;
mod provider;
mod publisher;
mod receiver;
mod report;
mod run;
mod schemes;
mod tls;
mod workload;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{gateway::Target, workload::Workload};

// As in the server. The less the driver costs, the less it takes from what it measures.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Hookyard with its default durability and sealing, and a Svix server beside it if one is given.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Options {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// Which to run [default: all but the growth cases]
    #[arg(value_parser = Workload::parser())]
    workloads: Vec<Workload>,
    /// How long each run publishes
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// Runs of each workload; the median is reported
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The size of each payload [default: the workload's own]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(150..=5 << 20))]
    payload_bytes: Option<u32>,
    /// The messages that `history` begins with [default: 5000000]
    #[arg(long, value_name = "N")]
    history: Option<usize>,
    /// The binary to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    hookyard: Option<PathBuf>,
    /// Where its data goes, which should be a real disk [default: beside this program]
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
    /// Run on PostgreSQL. Each run makes and drops a database of its own there, with psql
    #[arg(long, value_name = "URL", value_parser = gateway::loopback_database)]
    database_url: Option<url::Url>,
    /// The role of each node on PostgreSQL
    #[arg(long, default_value = "all", value_delimiter = ',', requires = "database_url", value_parser = ["all", "api", "worker"])]
    nodes: Vec<String>,
    /// A running Svix server, such as http://127.0.0.1:8071, that may send to 127.0.0.1
    #[arg(long, requires = "svix_token", value_parser = loopback_url)]
    svix_url: Option<SocketAddr>,
    #[arg(long, requires = "svix_url")]
    svix_token: Option<String>,
}

#[derive(Subcommand)]
enum Mode {
    /// Time signing and verifying in every scheme, with no server
    Schemes,
}

fn loopback_url(url: &str) -> Result<SocketAddr> {
    let address: SocketAddr =
        url.trim_start_matches("http://").trim_end_matches('/').replace("localhost", "127.0.0.1").parse()?;
    ensure!(address.ip().is_loopback(), "load goes only to loopback addresses");
    Ok(address)
}

// One thread, so that the driver takes as little as it can from what it measures.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(Mode::Schemes) = options.mode {
        return schemes::print_times();
    }
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let here = std::env::current_exe()?;
    let hookyard = Target::Hookyard(gateway::Launch {
        binary: options.hookyard.unwrap_or_else(|| here.with_file_name("hookyard")),
        database_url: options.database_url,
        roles: options.nodes,
        dir: options.dir.unwrap_or_else(|| here.with_file_name("")),
    });
    let svix = options.svix_url.zip(options.svix_token).map(|(address, token)| Target::Svix { address, token });
    let workloads = if options.workloads.is_empty() { Workload::usual() } else { options.workloads };

    let mut lost = 0;
    for mut workload in workloads {
        workload.history = options.history.filter(|_| workload.history > 0).unwrap_or(workload.history);
        workload = options.payload_bytes.map_or(workload, |bytes| workload.with_payloads_of(bytes as usize));
        let wire = (workload.name == "steady").then_some(&Target::Wire);
        let targets: Vec<_> =
            [Some(&hookyard), svix.as_ref().filter(|_| workload.suits_svix()), wire].into_iter().flatten().collect();
        let mut results = vec![Vec::new(); targets.len()];
        for _ in 0..options.runs {
            for (target, runs) in targets.iter().zip(&mut results) {
                let measured = run::run(target, &workload, Duration::from_secs(options.seconds)).await?;
                eprintln!("  {}", report::line(&workload, target, &measured));
                runs.push(measured);
            }
        }
        lost += results[0].iter().map(|measured| measured.tally.lost + measured.tally.badly_signed).sum::<usize>();
        report::summarise(&workload, &targets, results);
    }
    ensure!(lost == 0, "Hookyard lost or badly signed {lost} deliveries");
    Ok(())
}
