//! What a request names in its path.

use std::collections::{BTreeMap, HashMap};

use axum::{extract::FromRequestParts, http::request::Parts};
use hookyard_engine::Caller;
use hookyard_model::{Endpoint, Message, MessageBrief, MessageId, Paging};

use super::errors::not_found;
use crate::{
    Shared,
    extract::{Auth, Path},
    problem::{Problem, Result},
};

/// A caller in the application that the path names, by its id or its uid.
pub(super) struct InApp {
    pub(super) caller: Caller,
    pub(super) tenant: String,
    path: HashMap<String, String>,
}

impl FromRequestParts<Shared> for InApp {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let Auth(caller) = Auth::from_request_parts(parts, app).await?;
        let Path(path) = Path::<HashMap<String, String>>::from_request_parts(parts, app).await?;
        Ok(Self { tenant: caller.tenant_key(&path["app"]).await?, caller, path })
    }
}

impl InApp {
    pub(super) fn in_path(&self, name: &str) -> &str {
        &self.path[name]
    }

    pub(super) fn endpoint_in_path(&self) -> Option<String> {
        self.path.get("endpoint").cloned()
    }

    /// Those of the tenant's endpoints that Svix could have: they take published messages at a URL.
    pub(super) async fn endpoints(&self) -> Result<Vec<Endpoint>> {
        let (mut all, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.caller.endpoints(&self.tenant, None, Paging::parse(Some(1000), cursor.as_deref())?).await?;
            all.extend(page.data.into_iter().filter(|endpoint| endpoint.url.is_some() && endpoint.source.is_none()));
            let Some(next) = page.next else { return Ok(all) };
            cursor = Some(next);
        }
    }

    pub(super) async fn find_endpoint(&self, name: &str) -> Result<Option<Endpoint>> {
        let is_named = |endpoint: &Endpoint| endpoint.key == name || endpoint.alias.as_deref() == Some(name);
        Ok(self.endpoints().await?.into_iter().find(is_named))
    }

    pub(super) async fn endpoint_named(&self, name: &str) -> Result<Endpoint> {
        self.find_endpoint(name).await?.ok_or_else(|| not_found("endpoint", name))
    }

    /// The endpoint in the path, without its headers.
    pub(super) async fn endpoint(&self) -> Result<Endpoint> {
        self.endpoint_named(self.in_path("endpoint")).await
    }

    /// The message in the path is named by its id or its `eventId`.
    pub(super) async fn message_id(&self) -> Result<MessageId> {
        let name = self.in_path("message");
        match name.parse() {
            Ok(id) => Ok(id),
            Err(_) => Ok(self.caller.keyed_message(&self.tenant, name).await?),
        }
    }

    /// The message in the path, with its deliveries.
    pub(super) async fn message(&self, with_content: bool) -> Result<Message> {
        let id = self.message_id().await?;
        Ok(self.caller.clone().with_payloads(with_content).message(&self.tenant, id).await?)
    }

    pub(super) async fn messages_by_id(
        &self,
        ids: &[MessageId],
        with_content: bool,
    ) -> Result<BTreeMap<MessageId, MessageBrief>> {
        Ok(self.caller.clone().with_payloads(with_content).messages_by_id(&self.tenant, ids).await?)
    }
}
