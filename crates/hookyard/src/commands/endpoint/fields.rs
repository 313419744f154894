//! An endpoint's fields, as flags.

use clap::Args;
use hookyard_signature::Secret;
use serde_json::{Map, Value, json};

use crate::commands::{
    flags::{OtherFields, given},
    parse,
};

/// What any endpoint can have, wherever it leads.
#[derive(Args)]
pub(crate) struct Fields {
    /// Take only this type, or a prefix such as 'order.*'; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    event_types: Vec<String>,
    /// Take only messages for which this CEL expression holds, such as 'payload.amount > 100'
    #[arg(long, value_name = "CEL")]
    filter: Option<String>,
    /// Take the messages of one ordering key one at a time
    #[arg(long, value_parser = ["fifo", "latest"])]
    order: Option<String>,
    /// Requests a second, over the whole cluster
    #[arg(long, value_name = "N")]
    rate_limit: Option<f64>,
    /// Requests in flight, over the whole cluster
    #[arg(long, value_name = "N")]
    max_concurrency: Option<u32>,
    #[command(flatten)]
    tls: TlsFlags,
    /// Your own service: loopback and private addresses and plain HTTP are allowed
    #[arg(long)]
    internal: bool,
    /// standard, svix, x-webhook, nextpdf, source, or JSON for a described HMAC or a list
    #[arg(long, value_name = "FORMAT", value_parser = parse::json_or_text)]
    signature: Option<Value>,
    #[command(flatten)]
    secret: SecretFlags,
    /// A header to send; may be repeated. They replace those that it has
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", value_parser = header_text)]
    headers: Vec<(String, Value)>,
    /// For a whole attempt, such as 30s
    #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
    timeout: Option<u32>,
    /// quick, aggressive, or JSON such as '{"schedule": [60, 3600]}'
    #[arg(long, value_name = "POLICY", value_parser = parse::json_or_text)]
    retry: Option<Value>,
    /// Free text for people
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    others: OtherFields,
    // Takes the place of the setting. Whoever mistook that for the endpoint's URL would send their key there.
    #[arg(long, hide = true, value_parser = ambiguous_url)]
    url: Option<String>,
}

fn ambiguous_url(_: &str) -> Result<String, &'static str> {
    Err("give the endpoint's URL with no flag, and the server's in HOOKYARD_URL")
}

fn header_text(text: &str) -> Result<(String, Value), &'static str> {
    parse::header(text).map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
}

impl Fields {
    /// A request's body: these, and those of `more` that were given.
    pub(crate) fn and(&self, mut more: Value) -> Value {
        more["event_types"] = json!(self.event_types);
        more["filter"] = json!(self.filter);
        more["order"] = json!(self.order);
        more["rate_limit"] = json!(self.rate_limit);
        more["max_concurrency"] = json!(self.max_concurrency);
        more["tls"] =
            given(json!({"ca": self.tls.tls_ca, "certificate": self.tls.tls_certificate, "key": self.tls.tls_key}));
        more["internal"] = json!(self.internal);
        more["signature"] = json!(self.signature);
        more["headers"] = Map::from_iter(self.headers.clone()).into();
        more["timeout_seconds"] = json!(self.timeout);
        more["retry"] = json!(self.retry);
        more["description"] = json!(self.description);
        self.others.and(self.secret.and(more))
    }
}

#[derive(Args)]
struct TlsFlags {
    /// The private authority that signed the receiver's certificate, as PEM
    #[arg(long, value_name = "FILE", value_parser = parse::file_text)]
    tls_ca: Option<String>,
    /// A client certificate to present. The three --tls flags together replace those that it has
    #[arg(long, value_name = "FILE", value_parser = parse::file_text)]
    tls_certificate: Option<String>,
    /// The client certificate's private key
    #[arg(long, value_name = "FILE", value_parser = parse::file_text, requires = "tls_certificate")]
    tls_key: Option<String>,
}

#[derive(Args)]
pub(super) struct SecretFlags {
    /// The secret to sign with [default: a generated one]
    #[arg(long, allow_hyphen_values = true)]
    secret: Option<Secret>,
    /// Where the server reads the secret: env:NAME or file:PATH
    #[arg(long, value_name = "REF", conflicts_with = "secret")]
    secret_ref: Option<String>,
}

impl SecretFlags {
    pub(super) fn and(&self, mut more: Value) -> Value {
        more["secret"] = json!(self.secret);
        more["secret_ref"] = json!(self.secret_ref);
        more
    }
}

/// Which messages an endpoint takes, and where they go.
#[derive(Args)]
pub(super) struct Route {
    /// Where to post its deliveries
    #[arg(value_name = "URL", group = "destination")]
    target: Option<String>,
    /// In place of a URL: keep its deliveries for a consumer to claim
    #[arg(long, group = "destination")]
    pull: bool,
    /// In place of a URL: the name of a handler in the program that embeds Hookyard
    #[arg(long, value_name = "NAME", group = "destination")]
    processor: Option<String>,
    /// Take this source's messages, and no published ones
    #[arg(long, value_name = "KEY", value_parser = parse::key)]
    source: Option<String>,
    /// Take only messages in this channel; may be repeated
    #[arg(long = "channel", value_name = "NAME")]
    channels: Vec<String>,
    #[command(flatten)]
    fields: Fields,
}

impl Route {
    pub(super) fn body(&self) -> Value {
        let Self { target, pull, processor, source, channels, fields } = self;
        fields.and(json!({"url": target, "pull": pull, "processor": processor, "source": source, "channels": channels}))
    }
}
