//! Reading from the Svix server.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, bail};
use hookyard_signature::Secret;
use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use crate::client::{escaped, http_client};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Application {
    pub(super) id: String,
    pub(super) uid: Option<String>,
    pub(super) name: String,
    pub(super) metadata: Value,
    pub(super) throttle_rate: Option<u32>,
    pub(super) rate_limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EventType {
    pub(super) name: String,
    pub(super) description: String,
    #[serde(default)]
    pub(super) archived: bool,
    #[serde(default)]
    pub(super) deprecated: bool,
    pub(super) schemas: Option<Value>,
    pub(super) feature_flag: Option<String>,
}

/// `filter_types` and `rate_limit` are what older servers call `event_types` and `throttle_rate`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Endpoint {
    pub(super) id: String,
    pub(super) uid: Option<String>,
    pub(super) url: String,
    pub(super) description: String,
    #[serde(default)]
    pub(super) disabled: bool,
    pub(super) event_types: Option<Vec<String>>,
    pub(super) filter_types: Option<Vec<String>>,
    pub(super) channels: Option<Vec<String>>,
    pub(super) throttle_rate: Option<f64>,
    pub(super) rate_limit: Option<f64>,
    pub(super) metadata: Value,
    pub(super) version: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct EndpointHeaders {
    pub(super) headers: BTreeMap<String, String>,
    /// The names of those whose values it withholds.
    pub(super) sensitive: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct EndpointSecret {
    pub(super) key: Secret,
}

#[derive(Deserialize)]
struct Page<T> {
    data: Vec<T>,
    iterator: Option<String>,
    done: bool,
}

pub(super) fn address(text: &str) -> Result<String, &'static str> {
    let is_plain =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.username().is_empty();
    let url = Url::parse(text).ok().filter(is_plain).ok_or("expected a URL such as http://localhost:8071")?;
    Ok(url.as_str().trim_end_matches('/').trim_end_matches("/api/v1").into())
}

pub(super) struct Svix {
    http: reqwest::Client,
    url: String,
    token: Secret,
}

impl Svix {
    pub(super) fn new(url: String, token: Secret) -> Result<Self> {
        Ok(Self { http: http_client(&url)?, url, token })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let url = &self.url;
        let request = self.http.get(format!("{url}/api/v1{path}")).bearer_auth(self.token.expose()).timeout(TIMEOUT);
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response.with_context(|| format!("cannot reach {url}"))?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                bail!("{url} refused the token; give one for the whole organisation")
            }
            status => bail!("{url} answered {status} for /api/v1{path}"),
        }
        let body = response.bytes().await.context("the answer was cut short")?;
        // The parser's own words could quote a secret.
        serde_json::from_slice(&body).ok().with_context(|| format!("{url} does not answer /api/v1{path} as Svix does"))
    }

    /// Every page.
    pub(super) async fn list<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Vec<T>> {
        let (mut all, mut from) = (Vec::new(), String::new());
        loop {
            let page: Page<T> = self.get(&format!("{path}?limit=250&{query}{from}")).await?;
            all.extend(page.data);
            match page.iterator.map(|iterator| format!("&iterator={}", escaped(&iterator))) {
                _ if page.done => return Ok(all),
                Some(next) if next != from => from = next,
                _ => bail!("{} does not page through /api/v1{path} as Svix does", self.url),
            }
        }
    }
}
