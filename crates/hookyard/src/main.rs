//! The `hookyard` binary: the server, and a command line that is a client of its HTTP API.

mod client;
mod commands;
mod data_dir;
mod installation;
mod open_files;
mod output;
mod settings;
mod signals;
mod text_file;
mod toml_file;

use std::{iter::successors, process::ExitCode, time::Duration};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use reqwest::StatusCode;
use tokio::runtime::Builder;

use crate::{
    client::{Client, Refusal},
    commands::{
        ClientCommand, ClientFlags, backup, database, master_key, offline,
        outbox::{self, OutboxCommand},
        serve,
    },
    output::{Output, Unread, note, print_exactly},
    settings::{DatabaseSettings, ServerSettings, resolve},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A webhook gateway. Run `serve`, then try `listen` and `send` beside it.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    #[command(after_help = settings::HELP)]
    Serve(Box<ServerSettings>),
    #[command(flatten)]
    Client(Box<ClientCommand>),
    /// Commit events with an application's own data
    #[command(subcommand)]
    Outbox(OutboxCommand),
    /// Sign the body on standard input, and print its headers
    Sign(offline::Sign),
    /// Check a request's signature, with its body on standard input
    Verify(offline::Verify),
    /// Bring a PostgreSQL database's tables up to date, where the server's own role may not
    #[command(after_help = settings::HELP)]
    Migrate(database::Migrate),
    /// Move a stopped SQLite installation to PostgreSQL
    #[command(after_help = settings::HELP)]
    MoveTo(database::MoveTo),
    /// Copy a SQLite installation to one file, while its server runs or not
    #[command(after_help = settings::HELP)]
    Backup(backup::Backup),
    /// Make a new data folder from a backup
    #[command(after_help = settings::HELP)]
    Restore(backup::Restore),
    /// Seal the data with a new master key
    #[command(after_help = settings::HELP)]
    RotateMasterKey(DatabaseSettings),
    /// Print a script that completes these commands in a shell
    Completions { shell: Shell },
}

/// A mistake in how a command was called, as opposed to a failure of what it did.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

fn main() -> ExitCode {
    match Unread::is_fine(run(&command().get_matches())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("error: {error:#}"));
            let is_misuse = error.is::<Usage>() || Refusal::status_of(&error) == Some(StatusCode::UNPROCESSABLE_ENTITY);
            ExitCode::from(if is_misuse { 2 } else { 1 })
        }
    }
}

fn command() -> clap::Command {
    Cli::command().mut_subcommands(|command| match ClientCommand::has_subcommand(command.get_name()) {
        true => ClientFlags::add_to(command),
        false => command,
    })
}

fn run(matches: &ArgMatches) -> anyhow::Result<()> {
    let flags = successors(Some(matches), |outer| outer.subcommand().map(|(_, inner)| inner)).last().unwrap_or(matches);
    let client = || Client::new(resolve(flags)?);
    let out = if matches!(flags.try_get_one("json"), Ok(Some(true))) { Output::Json } else { Output::Text };
    match Cli::from_arg_matches(matches)?.command {
        Command::Serve(_) => run_server(resolve(flags)?),
        Command::Client(command) => run_task(async { command.run(&client()?, out).await }),
        Command::Outbox(OutboxCommand::Init(command)) => run_task(command.run()),
        Command::Outbox(OutboxCommand::Status(_)) => run_task(async { outbox::status(&client()?, out).await }),
        Command::Outbox(OutboxCommand::Retry(_)) => run_task(async { outbox::retry(&client()?, out).await }),
        Command::Sign(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Migrate(command) => run_task(command.run(resolve(flags)?)),
        Command::MoveTo(command) => run_task(command.run(resolve(flags)?)),
        Command::Backup(command) => command.run(resolve(flags)?),
        Command::Restore(command) => run_task(command.run(resolve(flags)?)),
        Command::RotateMasterKey(_) => run_task(master_key::rotate(resolve(flags)?)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "hookyard", &mut script);
            print_exactly(&script)
        }
    }
}

fn run_server(settings: ServerSettings) -> anyhow::Result<()> {
    match settings.operation.threads() {
        // With no other thread to share work with, the simpler scheduler is faster.
        1 => run_on(&mut Builder::new_current_thread(), serve::run(settings)),
        threads => run_on(Builder::new_multi_thread().worker_threads(threads), serve::run(settings)),
    }
}

/// A command may block on its terminal, so its connections have a thread of their own.
fn run_task(task: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    run_on(Builder::new_multi_thread().worker_threads(1), task)
}

fn run_on(builder: &mut Builder, task: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(task);
    // A read that is stuck on a dead disk must not keep the process past its grace period.
    runtime.shutdown_timeout(Duration::ZERO);
    result
}
