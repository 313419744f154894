//! The commands. Those of [`ClientCommand`] work through a server's API, and the rest need none.

mod alerts;
mod apply;
mod audit;
pub(crate) mod backup;
mod catalogue;
mod cleanup;
pub(crate) mod database;
mod dead_letters;
mod doctor;
mod endpoint;
mod event_type;
mod find;
mod flags;
mod history;
mod import;
mod intervene;
mod job;
mod key;
mod links;
mod listen;
pub(crate) mod master_key;
pub(crate) mod offline;
pub(crate) mod outbox;
mod parse;
mod poll;
mod replay;
mod sample;
mod send;
pub(crate) mod serve;
mod show;
mod source;
mod tail;
mod tenant;

use anyhow::Result;
use clap::{Args, Command, Subcommand};

use crate::{
    client::Client,
    output::{Output, say},
    settings::{self, ClientSettings},
};

// What every command that calls a server takes.
#[derive(Args)]
pub(crate) struct ClientFlags {
    /// Print JSON, for scripts
    #[arg(long, display_order = 900)]
    json: bool,
    #[command(flatten)]
    settings: ClientSettings,
}

impl ClientFlags {
    /// They may then stand anywhere after the command's name.
    pub(crate) fn add_to(command: Command) -> Command {
        let flags = Self::augment_args(Command::new(""));
        command.args(flags.get_arguments().map(|flag| flag.clone().global(true))).after_help(settings::HELP)
    }
}

#[derive(Subcommand)]
#[expect(private_interfaces, reason = "only `run` looks inside")]
pub(crate) enum ClientCommand {
    /// Bring a tenant's webhooks here, to print them or to hand them to a local URL
    Listen(listen::Listen),
    /// Publish a message, or post a signed sample to a source
    Send(send::Send),
    /// Watch new messages, and how their deliveries go
    Tail(tail::Tail),
    /// Tell the whole story of any id
    Show(show::Show),
    /// Print a message's exact bytes
    Payload(find::Lookup),
    /// Send a message or a delivery again; exit 1 unless its first attempt arrives
    Replay(replay::Replay),
    /// Cancel a delivery, a message's unfinished deliveries, or a job
    Cancel(find::Lookup),
    /// Set a message aside for good
    Ignore(intervene::Ignore),
    /// Erase a message's payload, headers and responses
    Erase(intervene::Erase),
    /// List published messages
    #[command(alias = "messages")]
    Message(Listed<history::Messages>),
    /// List received messages, and the requests that were refused
    Inbox(Listed<history::Inbox>),
    /// List deliveries
    #[command(alias = "deliveries")]
    Delivery(Listed<history::Deliveries>),
    /// List, export, replay or purge what has failed for good
    #[command(subcommand, alias = "dead-letter")]
    DeadLetters(dead_letters::DeadLettersCommand),
    /// Manage where messages go
    #[command(alias = "endpoints")]
    Endpoint(endpoint::EndpointCommand),
    /// Manage where a provider's webhooks come in
    #[command(alias = "sources")]
    Source(source::SourceCommand),
    /// Describe the kinds of message, and give them schemas
    #[command(subcommand, alias = "event-types")]
    EventType(event_type::EventTypeCommand),
    /// Manage tenants
    #[command(subcommand, alias = "tenants")]
    Tenant(tenant::TenantCommand),
    /// Make tenants, sources and endpoints match those declared in TOML files
    Apply(apply::Apply),
    /// Copy what is set up in another webhook server
    #[command(subcommand)]
    Import(import::ImportCommand),
    /// Manage API keys
    #[command(subcommand, alias = "keys")]
    Key(key::KeyCommand),
    /// Print a link that signs you in to the console, once
    Console,
    /// Manage the links by which a tenant's customer enters the portal
    Portal(links::PortalCommand),
    /// Choose who hears of trouble
    #[command(subcommand, alias = "alert")]
    Alerts(alerts::AlertsCommand),
    /// Read the audit log
    #[command(subcommand)]
    Audit(audit::AuditCommand),
    /// Watch or cancel bulk replays, purges and cleanups
    #[command(subcommand, alias = "jobs")]
    Job(job::JobCommand),
    /// Remove old, finished messages now
    Cleanup(cleanup::Cleanup),
    /// Check the installation, and say how to mend what is wrong; exit 1 if anything is
    Doctor,
}

// A noun that can only be listed, so that the verb may be left out.
#[derive(Args)]
struct Listed<T: Args> {
    /// May be left out
    #[arg(value_name = "list", value_parser = ["list"], hide_possible_values = true)]
    verb: Option<String>,
    #[command(flatten)]
    flags: T,
}

impl ClientCommand {
    pub(crate) async fn run(self, client: &Client, out: Output) -> Result<()> {
        match self {
            Self::Listen(command) => command.run(client, out).await,
            Self::Send(command) => command.run(client, out).await,
            Self::Tail(command) => command.run(client, out).await,
            Self::Show(command) => command.run(client, out).await,
            Self::Payload(lookup) => intervene::payload(lookup, client).await,
            Self::Replay(command) => command.run(client, out).await,
            Self::Cancel(lookup) => intervene::cancel(lookup, client, out).await,
            Self::Ignore(command) => command.run(client, out).await,
            Self::Erase(command) => command.run(client, out).await,
            Self::Message(command) => command.flags.list(client, out).await,
            Self::Inbox(command) => command.flags.list(client, out).await,
            Self::Delivery(command) => command.flags.list(client, out).await,
            Self::DeadLetters(command) => command.run(client, out).await,
            Self::Endpoint(command) => command.run(client, out).await,
            Self::Source(command) => command.run(client, out).await,
            Self::EventType(command) => command.run(client, out).await,
            Self::Tenant(command) => command.run(client, out).await,
            Self::Apply(command) => command.run(client, out).await,
            Self::Import(command) => command.run(client, out).await,
            Self::Key(command) => command.run(client, out).await,
            Self::Console => links::console(client, out).await,
            Self::Portal(command) => command.run(client, out).await,
            Self::Alerts(command) => command.run(client, out).await,
            Self::Audit(command) => command.run(client, out).await,
            Self::Job(command) => command.run(client, out).await,
            Self::Cleanup(command) => command.run(client, out).await,
            Self::Doctor => doctor::run(client, out).await,
        }
    }
}
