//! Every setting, declared once as a flag.

mod defaults;
mod egress;
#[cfg(test)]
mod fuzz;
mod layers;
mod limits;
mod operation;
mod portal;
mod secrets;
mod values;

use std::{net::SocketAddr, num::NonZeroU16, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::{Args, builder::BoolishValueParser};
use hookyard_engine::Role;
use hookyard_model::EndpointDefaults;
use hookyard_relay::Outbox;
use hookyard_signature::Secret;
use ipnet::IpNet;

use self::{
    defaults::DefaultSettings,
    egress::EgressSettings,
    limits::LimitSettings,
    portal::PortalSettings,
    secrets::{given_key, given_secret},
    values::Networks,
};
pub(crate) use self::{
    layers::resolve,
    operation::{LogFormat, OperationSettings},
    secrets::read_key,
};
use crate::Usage;

pub(crate) const HELP: &str = "A setting such as --data-dir can also be the variable HOOKYARD_DATA_DIR, or the key \
                               data_dir in hookyard.toml. Flags come first, then variables, then the file.";

const CONFIG_FILE: &str = "hookyard.toml";
const DEFAULT_POOL_SIZE: usize = 8;

/// What the server and the command line both read.
#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub(crate) struct CommonSettings {
    /// The settings file [default: hookyard.toml, if there is one]
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Where the database and the keys are kept
    #[arg(long, value_name = "PATH", default_value = "hookyard-data")]
    pub(crate) data_dir: PathBuf,
    /// The API key that does everything, of 32 characters or more [default: made at the first start]
    #[arg(long, value_name = "KEY")]
    admin_key: Option<String>,
    /// A file that holds the admin key
    #[arg(long, value_name = "PATH")]
    admin_key_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ClientSettings {
    #[command(flatten)]
    pub(crate) common: CommonSettings,
    /// The server's address [default: that of the server in the data folder]
    #[arg(long, value_parser = values::base_url)]
    pub(crate) url: Option<String>,
    /// The API key [default: the admin key in the data folder]
    #[arg(long)]
    key: Option<String>,
    /// A file that holds the API key
    #[arg(long, value_name = "PATH")]
    key_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct DatabaseSettings {
    #[command(flatten)]
    pub(crate) common: CommonSettings,
    /// postgres://… in place of SQLite; the admin key and the master key must then be given
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// A file that holds the database URL
    #[arg(long, value_name = "PATH")]
    database_url_file: Option<PathBuf>,
    /// The key that seals stored data, of 32 characters or more [default: made at the first start]
    #[arg(long, value_name = "KEY")]
    master_key: Option<String>,
    /// A file that holds the master key
    #[arg(long, value_name = "PATH")]
    master_key_file: Option<PathBuf>,
    /// The master key before this one, until `hookyard rotate-master-key` has run
    #[arg(long, value_name = "KEY")]
    previous_master_key: Option<String>,
    /// A file that holds the previous master key
    #[arg(long, value_name = "PATH")]
    previous_master_key_file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ServerSettings {
    #[command(flatten)]
    pub(crate) database: DatabaseSettings,
    /// Connections to PostgreSQL for queries; a node opens three more [default: 8]
    #[arg(long, value_name = "N")]
    pub(crate) database_connections: Option<NonZeroU16>,
    /// Wake workers with LISTEN and NOTIFY; turn it off behind a pooler in transaction mode [default: true]
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    pub(crate) database_notify: Option<bool>,
    /// An application's database, whose table hookyard_outbox is relayed: postgres://…, mysql://… or sqlite:PATH
    #[arg(long, value_name = "URL")]
    outbox_url: Option<String>,
    /// A file that holds the outbox URL
    #[arg(long, value_name = "PATH")]
    outbox_url_file: Option<PathBuf>,
    /// all, api (takes calls and does not send) or worker (only sends)
    #[arg(long, default_value = "all", value_parser = values::role)]
    pub(crate) role: Role,
    /// The address to listen on
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8470", value_parser = values::address)]
    pub(crate) listen: SocketAddr,
    /// The address that others use for this server; some providers sign it [default: the one it listens on]
    #[arg(long, value_name = "URL", value_parser = values::base_url)]
    pub(crate) public_url: Option<String>,
    /// Proxies in front of this server, whose X-Forwarded-For is believed
    #[arg(long, value_name = "CIDR,…")]
    trusted_proxies: Option<Networks>,
    /// How long a stop may take
    #[arg(long, value_name = "TIME", default_value = "8s", value_parser = values::duration)]
    pub(crate) grace: Duration,
    #[command(flatten)]
    pub(crate) egress: EgressSettings,
    #[command(flatten)]
    pub(crate) operation: OperationSettings,
    #[command(flatten)]
    pub(crate) portal: PortalSettings,
    #[command(flatten)]
    defaults: DefaultSettings,
    #[command(flatten)]
    pub(crate) limits: LimitSettings,
}

impl CommonSettings {
    pub(crate) fn admin_key(&self) -> Result<Option<Secret>> {
        given_key("the admin key", self.admin_key.as_deref(), self.admin_key_file.as_deref())
    }
}

impl ClientSettings {
    pub(crate) fn key(&self) -> Result<Option<Secret>> {
        match &self.key {
            Some(key) => Ok(Some(Secret::new(key))),
            None => self.key_file.as_deref().map(read_key).transpose(),
        }
    }
}

impl DatabaseSettings {
    pub(crate) fn database_url(&self) -> Result<Option<Secret>> {
        given_secret(self.database_url.as_deref(), self.database_url_file.as_deref())
    }

    pub(crate) fn master_key(&self) -> Result<Option<Secret>> {
        given_key("the master key", self.master_key.as_deref(), self.master_key_file.as_deref())
    }

    pub(crate) fn previous_master_key(&self) -> Result<Option<Secret>> {
        given_key(
            "the previous master key",
            self.previous_master_key.as_deref(),
            self.previous_master_key_file.as_deref(),
        )
    }
}

impl ServerSettings {
    pub(crate) fn pool_size(&self) -> usize {
        self.database_connections.map_or(DEFAULT_POOL_SIZE, |count| count.get().into())
    }

    pub(crate) fn trusted_proxies(&self) -> Vec<IpNet> {
        self.trusted_proxies.clone().map_or_default(|networks| networks.0)
    }

    pub(crate) fn endpoint_defaults(&self) -> EndpointDefaults {
        self.defaults.for_engine()
    }

    /// Everything on disk that may hold one of our own keys.
    pub(crate) fn private_paths(&self) -> Vec<PathBuf> {
        let CommonSettings { config, data_dir, admin_key_file, .. } = &self.database.common;
        let DatabaseSettings { database_url_file, master_key_file, previous_master_key_file, .. } = &self.database;
        let keys = [admin_key_file, master_key_file, previous_master_key_file, &self.operation.otlp_headers_file];
        let urls = [database_url_file, &self.outbox_url_file, &self.egress.proxy_url_file];
        let optional = keys.into_iter().chain(urls).chain([config]).flatten();
        optional.cloned().chain([data_dir.clone(), CONFIG_FILE.into()]).collect()
    }

    pub(crate) fn api_options(&self) -> Result<hookyard_api::Options> {
        let outbox = given_secret(self.outbox_url.as_deref(), self.outbox_url_file.as_deref())?;
        Ok(hookyard_api::Options {
            outbox: outbox.map(|url| Outbox::new(url.expose())).transpose().map_err(|why| Usage(why.to_string()))?,
            public_url: self.public_url.clone(),
            max_connections: self.limits.max_connections.get() as usize,
            max_header_bytes: self.limits.max_headers.0,
            header_timeout: self.limits.header_timeout,
            body_timeout: self.limits.body_timeout,
            idle_timeout: self.limits.idle_timeout,
        })
    }
}
