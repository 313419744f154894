//! One user's way to the API.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use rand::{prelude::*, rngs::StdRng};
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{Run, system::ADMIN_KEY};

pub(super) const RETRY_AFTER: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) text: String,
    pub(super) json: Value,
}

impl Answer {
    pub(super) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

pub(super) struct Client {
    pub(super) run: Arc<Run>,
    pub(super) rng: StdRng,
    /// Tells the user to take up nothing new.
    pub(super) closing: CancellationToken,
    http: reqwest::Client,
}

impl Client {
    pub(super) fn new(run: &Arc<Run>) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_idle_timeout(Duration::from_secs(5));
        Ok(Self { run: run.clone(), rng: run.new_rng(), closing: CancellationToken::new(), http: http.build()? })
    }

    pub(super) fn for_user(&self, closing: CancellationToken) -> Self {
        Self { run: self.run.clone(), rng: self.run.new_rng(), closing, http: self.http.clone() }
    }

    /// Rests, and returns whether to go on.
    pub(super) async fn rest(&self, rest: Duration) -> bool {
        self.closing.run_until_cancelled(sleep(rest)).await.is_some()
    }

    /// To any node. `None` if there was no answer or a 503, after which the call may or may not have taken effect.
    pub(super) async fn call(
        &self,
        method: &str,
        path: &str,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Option<Answer> {
        // Not by the user's own generator, whose sequence would then depend on the faults' timing.
        let url = self.run.system.nodes_that_take_calls().choose(&mut rand::rng())?.url()?;
        let request = self.http.request(method.parse().ok()?, format!("{url}{path}")).bearer_auth(ADMIN_KEY);
        let response = finish(request).send().await.ok()?;
        let (status, text) = (response.status().as_u16(), response.text().await.ok()?);
        // A frozen node finds its wait for the body over.
        if matches!(status, 503 | 408) {
            return None;
        }
        Some(Answer { status, json: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    /// Calls until there is an answer. It waits for a frozen node, so no earlier try can take effect later.
    pub(super) async fn insist(&self, method: &str, path: &str, body: &Value) -> Answer {
        loop {
            match self.call(method, path, |request| request.json(body)).await {
                Some(answer) => return answer,
                None => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Notes an answer that no fault excuses. Returns whether it was one of the `statuses`.
    pub(super) fn expect(&self, answer: &Answer, statuses: &[u16], doing: &str) -> bool {
        let is_expected = statuses.contains(&answer.status);
        if !is_expected {
            let mishap = format!("{doing} at {:.3?}: {} {}", self.run.now(), answer.status, answer.text);
            self.run.history().mishaps.push(mishap);
        }
        is_expected
    }
}
