use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use hookyard_model::Target;
use hookyard_signature::{Scheme, Secret};
use serde_json::{Value, json};

use super::{
    catalogue::Entry,
    flags::{Extent, InTenant, OtherFields, tenant_flag},
    parse,
};
use crate::{
    Usage,
    client::Client,
    output::{Output, whole_table},
};

#[derive(Args)]
pub(super) struct SourceCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    tenant: InTenant,
}

#[derive(Subcommand)]
enum Action {
    /// List a tenant's sources
    List {
        #[arg(long, value_parser = STATUSES)]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Set up a source and what handles its events, and print its URL
    #[command(group = ArgGroup::new("any_secret").args(["secrets", "secret_refs"]).required(true).multiple(true))]
    Add(Add),
    /// Show a source
    Show(Named),
    /// Change some of a source's fields
    Edit(Fields),
    /// Delete a source. Its inbox and its endpoints stay
    Delete(Named),
    /// Print the secrets that it verifies with
    Secrets(Named),
}

const STATUSES: [&str; 2] = ["active", "disabled"];

#[derive(Args)]
struct Named {
    /// The source's key, which is part of its URL
    #[arg(value_name = "KEY", value_parser = parse::key)]
    source: String,
}

#[derive(Args)]
struct Fields {
    #[command(flatten)]
    named: Named,
    /// A provider's name, standard, x-webhook, nextpdf, or {"hmac": {…}} [default for a new source: KEY]
    #[arg(long)]
    scheme: Option<Scheme>,
    /// The secret or public key from the provider; may be repeated. They replace those that the source has
    #[arg(long = "secret", value_name = "SECRET", allow_hyphen_values = true)]
    secrets: Vec<Secret>,
    /// Where the server reads a secret: env:NAME or file:PATH; may be repeated
    #[arg(long = "secret-ref", value_name = "REF")]
    secret_refs: Vec<String>,
    /// For Meta's handshake
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    verify_token: Option<Secret>,
    /// How old a signed time may be, such as 10m
    #[arg(long, value_name = "TIME", value_parser = parse::seconds)]
    tolerance: Option<u32>,
    /// A network that requests must come from; may be repeated
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    allow_from: Vec<String>,
    /// Where each event's ordering key is, such as /data/object/id
    #[arg(long, value_name = "POINTER")]
    ordering_key: Option<String>,
    /// Where each event's version is, such as /created
    #[arg(long, value_name = "POINTER")]
    version: Option<String>,
    /// A disabled source answers 503, so that the provider tries again later
    #[arg(long, value_parser = STATUSES)]
    status: Option<String>,
    #[command(flatten)]
    others: OtherFields,
}

impl Fields {
    fn body(&self) -> Value {
        let references = self.secret_refs.iter().map(|reference| json!({"secret_ref": reference}));
        let secrets: Vec<Value> = self.secrets.iter().map(|secret| json!(secret)).chain(references).collect();
        self.others.and(json!({
            "scheme": self.scheme, "secrets": secrets, "verify_token": self.verify_token,
            "tolerance_seconds": self.tolerance, "allow_from": self.allow_from, "status": self.status,
            "ordering_key": self.ordering_key, "version": self.version,
        }))
    }
}

#[derive(Args)]
struct Add {
    #[command(flatten)]
    fields: Fields,
    /// Forward events to your own handler, signed as the provider would sign them
    #[arg(long, value_name = "URL", value_parser = parse::target)]
    forward: Option<Target>,
    /// Keep events for a consumer to claim
    #[arg(long)]
    pull: bool,
}

impl SourceCommand {
    pub(super) async fn run(self, client: &Client, out: Output) -> Result<()> {
        let entry = |named: &Named| Entry::within(client, &self.tenant, "source", &named.source);
        match self.action {
            Action::List { status, extent } => {
                let list = client.get(self.tenant.path("/sources")).query(json!({"status": status}));
                out.list(extent.of(list), &["key", "status", "scheme", "url", "name"]).await
            }
            Action::Add(add) => add.run(client, &self.tenant, out).await,
            Action::Show(named) => out.record(&entry(&named).read().await?),
            Action::Edit(fields) => out.record(&entry(&fields.named).edit(&fields.body()).await?),
            Action::Delete(named) => entry(&named).delete(out).await,
            Action::Secrets(named) => {
                let secrets = client.get(entry(&named).path + "/secrets").record().await?.records("secrets");
                out.either(&secrets, whole_table(&secrets, &["id", "secret", "secret_ref"]))
            }
        }
    }
}

impl Add {
    async fn run(mut self, client: &Client, tenant: &InTenant, out: Output) -> Result<()> {
        let name = self.fields.named.source.clone();
        let no_scheme = |why| Usage(format!("give --scheme, because `{name}` is not the name of one: {why}"));
        let scheme = self.fields.scheme.take().map_or_else(|| name.parse::<Scheme>().map_err(no_scheme), Ok)?;
        let lacks_token = scheme.takes_verify_token() && self.fields.verify_token.is_none();
        self.fields.scheme = Some(scheme);
        let source = client.save(&tenant.path(format_args!("/sources/{name}")), &self.fields.body()).await?;

        let mut lines = vec![format!("Give this URL to the provider:\n  {}", source.text("url"))];
        if lacks_token {
            lines.push(
                "Its handshake needs a token of your choice. If the source has none yet, add --verify-token.".into(),
            );
        }
        if let Some(url) = &self.forward {
            let endpoint = json!({"source": name, "url": url, "signature": "source", "internal": true});
            client.save(&tenant.path(format_args!("/endpoints/{name}-forward")), &endpoint).await?;
            lines.push(format!("The endpoint {name}-forward sends its events to {url}"));
            lines.push("It is marked internal, so it may reach private addresses and use plain HTTP.".into());
        }
        if self.pull {
            let path = tenant.path(format_args!("/endpoints/{name}-pull"));
            client.save(&path, &json!({"source": name, "pull": true})).await?;
            lines.push(format!("Claim its events with POST {path}/claim"));
        }
        lines.push(format!("To post a signed sample: hookyard send --source {name}{}", tenant_flag(&tenant.tenant)));
        out.either(&source, lines.join("\n"))
    }
}
