//! Brings webhooks here through an endpoint that lasts as long as the command.
//!
//! A server on this machine posts to it, as to any receiver. One elsewhere cannot, so its deliveries are claimed.

mod forward;
mod heard;
mod pull;
mod push;

use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookyard_signature::Secret;
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::signal::unix::SignalKind;
use url::{Host, Url};

use self::forward::Forwarder;
use super::{
    flags::{InTenant, tenant_flag},
    parse,
};
use crate::{
    Usage,
    client::{Client, unless},
    output::{Output, note, say},
    signals,
};

#[derive(Args)]
pub(super) struct Listen {
    /// Take only this type, or a prefix such as 'order.*'; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    event_types: Vec<String>,
    /// Take what this source receives, in place of what is published
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    source: Option<String>,
    /// Post each one to this URL, which the server need not be able to reach
    #[arg(long, value_name = "URL", value_parser = forward::local_url)]
    forward: Option<Url>,
    /// What to sign forwards with [default: the source's secret, or else a new one]
    #[arg(long, requires = "forward", allow_hyphen_values = true)]
    secret: Option<Secret>,
    /// Claim them even from a server on loopback, which may be behind a tunnel or in a container
    #[arg(long)]
    pull: bool,
    /// The loopback port at which a server on this machine delivers [default: a free one]
    #[arg(long, conflicts_with_all = ["source", "forward", "pull"])]
    port: Option<u16>,
    #[command(flatten)]
    tenant: InTenant,
}

impl Listen {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let key = format!("listen-{:08x}", rand::random::<u32>());
        let endpoint = TemporaryEndpoint { listen: &self, client, key, out };
        if self.source.is_none() && self.forward.is_none() && !self.pull && is_loopback(&client.url) {
            let receiver = push::Receiver::bind(self.port.unwrap_or_default()).await?;
            let greeting = format!("Listening on {}", receiver.url);
            return endpoint.during(receiver.endpoint(), greeting, receiver.serve(out)).await;
        }
        ensure!(self.port.is_none(), Usage("--port is only for a server on this machine".into()));
        let forwarder = Forwarder::prepare(&self, client).await?;
        let greeting = self.forward.as_ref().map_or("Listening".into(), |url| format!("Forwarding to {url}"));
        let consumer = pull::Consumer { client, tenant: &self.tenant, forwarder, out };
        let fields = json!({"pull": true, "source": self.source});
        endpoint.during(fields, greeting, consumer.claim_from(&endpoint.path())).await
    }
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    })
}

struct TemporaryEndpoint<'a> {
    listen: &'a Listen,
    client: &'a Client,
    key: String,
    out: Output,
}

impl TemporaryEndpoint<'_> {
    fn path(&self) -> String {
        self.listen.tenant.path(format_args!("/endpoints/{}", self.key))
    }

    /// Makes the endpoint, and removes it however `work` ends.
    async fn during(&self, mut fields: Value, greeting: String, work: impl Future<Output = Result<()>>) -> Result<()> {
        let Self { listen: Listen { event_types, tenant: InTenant { tenant }, source, .. }, client, key, .. } = self;
        if let Some(source) = source {
            client.get(self.listen.tenant.path(format_args!("/sources/{source}"))).bytes().await?;
        }
        let stop = signals::any_of(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()])?;
        fields["event_types"] = json!(event_types);
        fields["retry"] = json!("quick");
        fields["description"] = json!("Made by `hookyard listen`, which removes it when it ends.");
        client.put(self.path()).json(&fields).bytes().await?;
        self.remark(format_args!("{greeting} as endpoint {key} of tenant {tenant}. Ctrl-C removes it."));

        let result = tokio::select! {
            ended = work => ended,
            () = stop => Ok(()),
        };
        let mend = format!("the endpoint is left; run `hookyard endpoint delete {key}{}`", tenant_flag(tenant));
        unless(StatusCode::NOT_FOUND, client.delete(self.path()).bytes().await).context(mend)?;
        self.remark(format_args!("Removed endpoint {key}."));
        result
    }

    fn remark(&self, text: impl Display) {
        if self.out == Output::Text { say(text) } else { note(text) }
    }
}
