//! `send --source`: a webhook as the provider would send it.

use anyhow::{Context, Result, bail};
use hookyard_model::{SourceSecret, Timestamp};
use hookyard_signature::{Draft, Scheme, Secret};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::flags::InTenant;
use crate::{Usage, client::Client, output::Output};

pub(super) fn new_event_id() -> String {
    format!("sample_{:016x}", rand::random::<u64>())
}

pub(super) struct Sample<'a> {
    pub(super) tenant: &'a InTenant,
    pub(super) source: &'a str,
    pub(super) event_type: &'a str,
    /// In place of the scheme's own sample.
    pub(super) body: Option<Vec<u8>>,
    /// In place of the source's stored secret.
    pub(super) secret: Option<Secret>,
}

/// What it takes to sign as a source's provider does.
#[derive(Deserialize)]
pub(super) struct Provider {
    pub(super) scheme: Scheme,
    /// The source's public URL.
    url: String,
    #[serde(skip)]
    path: String,
}

#[derive(Deserialize)]
struct Secrets {
    secrets: Vec<SourceSecret>,
}

impl Provider {
    pub(super) async fn of(client: &Client, tenant: &InTenant, source: &str) -> Result<Self> {
        let path = tenant.path(format_args!("/sources/{source}"));
        Ok(Self { path: path.clone(), ..client.get(path).read().await? })
    }

    /// `None` where the source has only references or public keys.
    pub(super) async fn stored_secret(&self, client: &Client) -> Result<Option<Secret>> {
        let Secrets { secrets } = client.get(format_args!("{}/secrets", self.path)).read().await?;
        let can_sign = |secret: &Secret| !self.scheme.verifies_with_public_key(secret);
        Ok(secrets.into_iter().filter_map(|each| each.secret).find(can_sign))
    }
}

impl Sample<'_> {
    pub(super) async fn send(self, client: &Client, out: Output) -> Result<()> {
        let provider = Provider::of(client, self.tenant, self.source).await?;
        let mend = "the source has only references or public keys; give the secret or private key with --secret";
        let secret = match self.secret {
            Some(given) => given,
            None => provider.stored_secret(client).await?.ok_or_else(|| Usage(mend.into()))?,
        };
        let Provider { scheme, url, .. } = provider;
        let (id, now) = (new_event_id(), Timestamp::now().millis());
        let (headers, own_body) = scheme.sample(&id, self.event_type, now);
        let mut draft = Draft { url, headers, body: self.body.unwrap_or(own_body) };
        scheme.sign(&mut draft, &[secret], &id, self.event_type, now)?;

        // Signed for the public URL, and sent to the server at hand.
        let query = draft.url.find('?').map_or("", |at| &draft.url[at..]);
        let request = client.anonymous(Method::POST, &format!("/in/{}/{}{query}", self.tenant.tenant, self.source));
        let response = client.send(request.headers(draft.headers).body(draft.body)).await?;
        let status = response.status();
        let answer = response.text().await.context("the answer was cut short")?;
        if !status.is_success() {
            bail!("the source answered {status} {answer}\n`hookyard inbox` has the reason for a 401.");
        }
        let data = json!({"event_id": id, "http_status": status.as_u16(), "response": answer});
        out.either(&data, format_args!("The source answered {status} {answer}"))
    }
}
