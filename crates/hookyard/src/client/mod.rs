//! The command line's way to the HTTP API.

mod call;
mod pages;
mod record;

use std::fmt::Display;

use anyhow::{Context, Result, bail};
use hookyard_signature::Secret;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect::Policy};
use serde_json::Value;

pub(crate) use self::{
    call::{Call, Refusal, unless},
    pages::Pages,
    record::Record,
};
use crate::{
    Usage,
    data_dir::{ADMIN_KEY, DataDir},
    settings::ClientSettings,
};

const DEFAULT_URL: &str = "http://127.0.0.1:8470";

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    pub(crate) url: String,
    key: Secret,
    /// The data folder, where the server is the one that owns it.
    pub(crate) folder: Option<DataDir>,
}

impl Client {
    pub(crate) fn new(settings: ClientSettings) -> Result<Self> {
        let folder = DataDir(settings.common.data_dir.clone());
        let local_url = folder.url().unwrap_or_else(|| DEFAULT_URL.into());
        let url = settings.url.clone().unwrap_or_else(|| local_url.clone());
        let folder = (url == local_url && folder.0.is_dir()).then_some(folder);
        let key = match (settings.key()?.or(settings.common.admin_key()?), &folder) {
            // The folder's key goes only to the folder's server.
            (None, Some(folder)) => folder.key(ADMIN_KEY)?,
            (given, _) => given,
        };
        let Some(key) = key else {
            bail!(Usage(format!(
                "there is no key for {url}; set HOOKYARD_KEY, or run this where `hookyard serve` runs"
            )));
        };
        Ok(Self { http: http_client(&url)?, url, key, folder })
    }

    pub(crate) fn with_key(&self, key: Secret) -> Self {
        Self { key, ..self.clone() }
    }

    /// The data folder, if its admin key is the one in use.
    pub(crate) fn folder_of_key(&self) -> Option<&DataDir> {
        self.folder.as_ref().filter(|folder| folder.key(ADMIN_KEY).is_ok_and(|key| key.as_ref() == Some(&self.key)))
    }

    pub(crate) fn get(&self, path: impl Display) -> Call<'_> {
        Call::new(self, Method::GET, path)
    }

    pub(crate) fn post(&self, path: impl Display) -> Call<'_> {
        Call::new(self, Method::POST, path)
    }

    pub(crate) fn put(&self, path: impl Display) -> Call<'_> {
        Call::new(self, Method::PUT, path)
    }

    pub(crate) fn patch(&self, path: impl Display) -> Call<'_> {
        Call::new(self, Method::PATCH, path)
    }

    pub(crate) fn delete(&self, path: impl Display) -> Call<'_> {
        Call::new(self, Method::DELETE, path)
    }

    /// A request that carries no key.
    pub(crate) fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).timeout(call::TIMEOUT)
    }

    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let sent = request.send().await.map_err(reqwest::Error::without_url);
        match sent {
            Err(late) if late.is_timeout() => Err(late).context(format!("{} did not answer in time", self.url)),
            _ => sent.with_context(|| format!("cannot reach {}; is `hookyard serve` running?", self.url)),
        }
    }

    pub(crate) async fn has(&self, path: &str) -> Result<bool> {
        Ok(unless(StatusCode::NOT_FOUND, self.get(path).record().await)?.is_some())
    }

    /// Sets these fields of an endpoint or a source, creating it if need be, and leaves its others alone.
    pub(crate) async fn save(&self, path: &str, fields: &Value) -> Result<Record> {
        match unless(StatusCode::NOT_FOUND, self.patch(path).json(fields).record().await)? {
            Some(edited) => Ok(edited),
            None => self.put(path).json(fields).record().await,
        }
    }
}

pub(crate) fn http_client(url: &str) -> Result<reqwest::Client> {
    // A redirect would turn a change into a read, which then seems to have worked.
    let mut http = reqwest::Client::builder().redirect(Policy::none());
    if url.starts_with("http://") {
        // A proxy would see the key in the clear, and loading root certificates would be wasted.
        http = http.no_proxy().tls_certs_only([]);
    }
    Ok(http.build()?)
}

/// Any text as one part of a path or a query.
pub(crate) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
