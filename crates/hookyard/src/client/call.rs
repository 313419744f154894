//! One request to the API, and what its answer means.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use axum::body::Bytes;
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Client, Record};
use crate::output::note;

pub(super) const TIMEOUT: Duration = Duration::from_secs(60);

/// Long enough for a restart or a failover.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);

/// An answer that is not a success.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Refusal {
    status: StatusCode,
    detail: String,
    pub(crate) field: Option<String>,
}

impl Refusal {
    /// The status that the server refused with, if that is what `error` is.
    pub(crate) fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
        error.downcast_ref::<Self>().map(|refusal| refusal.status)
    }
}

/// Turns a refusal with this status into `None`.
pub(crate) fn unless<T>(status: StatusCode, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if Refusal::status_of(&error) == Some(status) => Ok(None),
        other => other.map(Some),
    }
}

#[derive(Clone)]
#[must_use]
pub(crate) struct Call<'a> {
    client: &'a Client,
    method: Method,
    path: String,
    body: Option<Bytes>,
    timeout: Duration,
    patience: Duration,
}

impl<'a> Call<'a> {
    pub(super) fn new(client: &'a Client, method: Method, path: impl Display) -> Self {
        Self { client, method, path: path.to_string(), body: None, timeout: TIMEOUT, patience: Duration::ZERO }
    }

    /// Adds an object's fields to the query, except those that are null.
    pub(crate) fn query(mut self, fields: Value) -> Self {
        for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            let joint = if self.path.contains('?') { '&' } else { '?' };
            self.path += &format!("{joint}{name}=");
            self.path.extend(url::form_urlencoded::byte_serialize(text.as_bytes()));
        }
        self
    }

    /// Leaves out payloads, headers and responses, each read of which goes into the audit log.
    pub(crate) fn without_payloads(self) -> Self {
        self.query(serde_json::json!({"payloads": false}))
    }

    pub(crate) fn json(self, body: &impl Serialize) -> Self {
        Self { body: Some(serde_json::to_vec(body).expect("a request is JSON").into()), ..self }
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Tries again while the server is away. For a command that keeps running, and a call that may be repeated.
    pub(crate) fn patiently(self) -> Self {
        Self { patience: LONGEST_OUTAGE, ..self }
    }

    pub(crate) async fn record(self) -> Result<Record> {
        self.read().await
    }

    /// The items of a list that has only one page.
    pub(crate) async fn data(self) -> Result<Vec<Record>> {
        Ok(self.record().await?.records("data"))
    }

    pub(crate) async fn read<T: DeserializeOwned>(self) -> Result<T> {
        let url = &self.client.url;
        serde_json::from_slice(&self.bytes().await?).with_context(|| format!("{url} does not answer as Hookyard does"))
    }

    pub(crate) async fn bytes(self) -> Result<Bytes> {
        let began = Instant::now();
        let mut has_said = false;
        loop {
            match self.send().await {
                Err(error) if began.elapsed() < self.patience && is_temporary(&error) => {
                    if !has_said {
                        note(format_args!("Trying again: {error}"));
                        has_said = true;
                    }
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                result => return result,
            }
        }
    }

    async fn send(&self) -> Result<Bytes> {
        let client = self.client;
        let mut request = client.anonymous(self.method.clone(), &self.path).bearer_auth(client.key.expose());
        if let Some(body) = &self.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        let response = client.send(request.timeout(self.timeout)).await?;
        let status = response.status();
        let body = response.bytes().await.context("the answer was cut short")?;
        if status.is_success() {
            return Ok(body);
        }
        let problem: Record = serde_json::from_slice(&body).unwrap_or_default();
        let detail: String = problem.get("detail").unwrap_or_else(|| format!("{} answered {status}", client.url));
        // What the API takes as a field is a flag here.
        let detail = detail.replace(r#"{"force": true}"#, "--force");
        Err(Refusal { status, detail, field: problem.get("field") }.into())
    }
}

fn is_temporary(error: &anyhow::Error) -> bool {
    Refusal::status_of(error).is_none_or(|status| matches!(status.as_u16(), 429 | 502..=504))
}
