use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgAction, Args, builder::BoolishValueParser};
use hookyard_engine::{Guard, HostPattern, Proxy, Roots};

use super::{
    secrets::given_secret,
    values::{List, Networks},
};
use crate::{Usage, text_file};

#[derive(Args)]
#[command(next_help_heading = "Outgoing requests")]
pub(crate) struct EgressSettings {
    /// Networks that any endpoint may reach, over plain HTTP too
    #[arg(long, value_name = "CIDR,…")]
    allow_nets: Option<Networks>,
    /// Allow plain HTTP to public addresses
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_value = "false",
          default_missing_value = "true", value_parser = BoolishValueParser::new())]
    allow_http: bool,
    /// Networks that nothing may reach, whatever else allows it
    #[arg(long, value_name = "CIDR,…")]
    deny_nets: Option<Networks>,
    /// Hosts that nothing may reach, such as example.com or *.example.com
    #[arg(long, value_name = "HOST,…")]
    deny_hosts: Option<List<HostPattern>>,
    /// An HTTP proxy for every endpoint that is not internal: http://[USER:PASSWORD@]HOST:PORT
    #[arg(long, value_name = "URL")]
    proxy_url: Option<String>,
    /// A file that holds the proxy URL
    #[arg(long, value_name = "PATH")]
    pub(super) proxy_url_file: Option<PathBuf>,
    /// PEM files of root certificates to trust as well as the system's
    #[arg(long, value_name = "PATH,…")]
    extra_roots: Option<List<PathBuf>>,
}

impl EgressSettings {
    pub(crate) fn guard(&self) -> Guard {
        Guard {
            allow_nets: self.allow_nets.clone().map_or_default(|networks| networks.0),
            allow_http: self.allow_http,
            deny_nets: self.deny_nets.clone().map_or_default(|networks| networks.0),
            deny_hosts: self.deny_hosts.clone().map_or_default(|hosts| hosts.0),
        }
    }

    pub(crate) fn proxy(&self) -> Result<Option<Proxy>> {
        let url = given_secret(self.proxy_url.as_deref(), self.proxy_url_file.as_deref())?;
        let proxy = url.map(|url| url.expose().parse::<Proxy>()).transpose();
        Ok(proxy.map_err(|why| Usage(format!("proxy_url: {why}")))?)
    }

    pub(crate) fn extra_roots(&self) -> Result<Vec<Roots>> {
        self.extra_roots.iter().flat_map(|paths| &paths.0).map(|path| read_roots(path)).collect()
    }
}

fn read_roots(path: &Path) -> Result<Roots> {
    let name = path.display();
    let text = text_file::read(path).map_err(|error| Usage(format!("extra_roots: cannot read {name}: {error}")))?;
    Ok(Roots::from_pem(&text).map_err(|why| Usage(format!("extra_roots: {name} {why}")))?)
}
