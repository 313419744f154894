//! Hands a claimed delivery to a local handler, as the server would have.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use hookyard_model::Timestamp;
use hookyard_signature::{Draft, Scheme, Secret, standard};
use reqwest::{
    StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use super::Listen;
use crate::{
    Usage,
    client::{Client, Record, http_client, unless},
    commands::sample::Provider,
    output::note,
};

/// Leaves time for a breakpoint in the handler.
pub(super) const TIMEOUT: Duration = Duration::from_secs(300);

/// Takes `localhost:8000/hook` too.
pub(super) fn local_url(text: &str) -> Result<Url, &'static str> {
    let text = if text.contains("://") { text.into() } else { format!("http://{text}") };
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL such as http://localhost:8000/hook")
}

pub(super) struct Forwarder {
    http: reqwest::Client,
    url: Url,
    scheme: Scheme,
    secret: Option<Secret>,
}

impl Forwarder {
    /// `None` without `--forward`.
    pub(super) async fn prepare(listen: &Listen, client: &Client) -> Result<Option<Self>> {
        let Some(url) = listen.forward.clone() else { return Ok(None) };
        let (scheme, secret) = match (&listen.source, listen.secret.clone()) {
            (Some(source), given) => {
                let provider = Provider::of(client, &listen.tenant, source).await?;
                let secret = match given {
                    None => unless(StatusCode::FORBIDDEN, provider.stored_secret(client).await)?.flatten(),
                    given => given,
                };
                (provider.scheme, secret)
            }
            (None, Some(given)) => (Scheme::standard(), Some(given)),
            (None, None) => {
                let secret = standard::symmetric_secret(rand::random());
                note(format_args!("Forwards are signed with {}; --secret chooses one.", secret.expose()));
                (Scheme::standard(), Some(secret))
            }
        };
        match &secret {
            Some(secret) => scheme.check_secret(secret).map_err(|why| Usage(format!("--secret: {why}")))?,
            None => note("Forwards are not signed, because no secret of the source can be read; give --secret."),
        }
        Ok(Some(Self { http: http_client(url.as_str())?, url, scheme, secret }))
    }

    pub(super) async fn send(&self, claimed: &Record, body: Vec<u8>) -> Result<StatusCode> {
        let mut url = self.url.clone();
        if let Some(query) = claimed.get::<String>("query") {
            url.set_query(Some(&self.url.query().map_or(query.clone(), |own| format!("{own}&{query}"))));
        }
        let mut draft = Draft { url: url.into(), headers: headers(claimed), body };
        if let Some(secret) = self.secret.clone() {
            let id = claimed.get("event_id").unwrap_or_else(|| claimed.text("message_id"));
            let now = Timestamp::now().millis();
            self.scheme.sign(&mut draft, &[secret], &id, &claimed.text("type"), now).context("cannot sign")?;
        }
        let request = self.http.post(draft.url).headers(draft.headers).body(draft.body).timeout(TIMEOUT);
        let response =
            request.send().await.map_err(reqwest::Error::without_url).context("the handler did not answer")?;
        ensure!(response.status().is_success(), "the handler answered {}", response.status());
        Ok(response.status())
    }
}

fn headers(claimed: &Record) -> HeaderMap {
    let own: BTreeMap<String, String> = claimed.get("headers").unwrap_or_default();
    let is_received = claimed.raw("source").is_some();
    let facts = [
        (CONTENT_TYPE.to_string(), (!is_received).then(|| "application/json".into())),
        ("hookyard-event-type".into(), claimed.get("type")),
        ("hookyard-source".into(), claimed.get("source")),
        ("hookyard-event-id".into(), claimed.get("event_id").filter(|_| is_received)),
    ];
    let mut headers = HeaderMap::new();
    for (name, value) in facts.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(own) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.insert(name, value);
        }
    }
    headers
}
