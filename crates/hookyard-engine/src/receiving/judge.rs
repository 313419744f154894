//! Decides whether a request is genuine.

use std::{sync::Arc, time::Duration};

use hookyard_model::Timestamp;
use hookyard_signature::{Rejection, Request, Trust, Verified};

use http::header::CONTENT_ENCODING;

use super::{Inbound, Keys, Visit, desk::Plain, refusals::Refusal, remote_address};
use crate::{
    catalogue::{Catalogue, SourceEntry},
    offload_if_large,
};

#[derive(Clone)]
pub(super) struct Genuine {
    pub(super) verified: Verified,
    /// Which of the source's secrets matched.
    pub(super) secret_id: Option<String>,
}

pub(super) type Verdict = Result<Genuine, Refusal>;

impl Visit<'_> {
    pub(super) fn check_address(&self, source: &SourceEntry) -> Result<(), Refusal> {
        let reason = "it came from outside the source's allow_from; behind a proxy, set HOOKYARD_TRUSTED_PROXIES";
        let allowed = source.config.allows(remote_address(self.core, &self.request));
        if allowed { Ok(()) } else { Err(Refusal::unverified("address", reason)) }
    }

    pub(super) async fn judge(&self, catalogue: &Catalogue, source: &Arc<SourceEntry>) -> Verdict {
        let (config, tenant, request) = (&self.core.config, &catalogue.tenant.key, &self.request);
        self.check_address(source)?;
        let keys =
            Keys::of(self.core, tenant, &source.config).await.map_err(|why| Refusal::unverified("reference", why))?;
        let mut url = request.public_url.clone().unwrap_or_else(|| config.source_url(tenant, &source.key));
        url.extend(request.query.iter().flat_map(|query| ["?", query]));
        let case = Arc::new(Case { request: request.clone(), source: source.clone(), url, keys });

        // Where the scheme allows, a stranger's body is never inflated.
        let verify_first =
            request.headers.contains_key(CONTENT_ENCODING) && source.config.scheme.verifies_as_received();
        if verify_first {
            case.clone().verify(Plain::as_it_is(&request.body)).await?;
        }
        let limit = config.limits.inbound_for(&source.config);
        case.verify(self.core.reception.decode(&request.headers, &request.body, limit, verify_first).await).await
    }
}

/// All that a verdict depends on, fit to move to another thread.
struct Case {
    request: Arc<Inbound>,
    source: Arc<SourceEntry>,
    url: String,
    keys: Keys,
}

impl Case {
    async fn verify(self: Arc<Self>, plain: Plain) -> Verdict {
        offload_if_large(plain.body().len().max(self.request.body.len()), move || self.verify_now(plain.body())).await
    }

    fn verify_now(&self, plain_body: &[u8]) -> Verdict {
        let (Inbound { method, headers, body, .. }, source) = (&*self.request, &self.source.config);
        let trust = Trust {
            secrets: &self.keys.secrets,
            verify_token: source.verify_token.as_ref(),
            tolerance: source.tolerance_seconds.map(|seconds| Duration::from_secs(seconds.into())),
            unix_millis: Timestamp::now().millis(),
        };
        let explain = |why: Rejection| {
            Refusal::unverified(why.kind(), [&[why.to_string()], &self.keys.unusable[..]].concat().join("; "))
        };
        let request = Request { method, url: &self.url, headers, body, plain_body };
        let verified = source.scheme.verify(&request, &trust).map_err(explain)?;
        let secret_id = verified.secret.map(|index| self.keys.ids[index].clone());
        Ok(Genuine { verified, secret_id })
    }
}
