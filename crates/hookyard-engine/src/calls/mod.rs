//! What callers can ask for. Each file adds one subject's methods to [`Caller`].
//!
//! A call checks its actor, reads the tenant's catalogue, decides, and writes on condition that what it read is
//! unchanged. If that fails it decides again, up to `MAX_CONFLICTS` times.

mod aliases;
mod apply;
mod attempts;
mod blocked_keys;
mod deliveries;
mod endpoint_checks;
mod endpoints;
mod event_types;
mod jobs;
mod keys;
mod links;
mod messages;
mod oversight;
mod portal;
mod publish;
mod pull;
mod recovery;
mod requeue;
mod rerouting;
mod retiring;
mod sources;
mod summaries;
mod tenants;
mod trial;

use std::sync::Arc;

use hookyard_model::{Action, AuditEntry, Change, Invalid, Scope};
use http::{HeaderMap, HeaderValue};

pub use self::messages::StoredPayload;
pub(crate) use self::{
    endpoints::save_endpoint,
    requeue::{add_routes, check_replayable, reopen, routes_today},
};
use crate::{Result, access::Actor, catalogue::Catalogue, engine::Core, telemetry::Context};

/// The engine as one actor may use it. What the actor changes, and the secrets and payloads that it reads, are
/// recorded under its name in the audit log.
///
/// Any call fails with `Forbidden` if the actor may not make it; with `NotFound` if its tenant, or what it acts on,
/// does not exist; with `Invalid` for bad input; and with `Unavailable` while the store is down.
#[derive(Clone)]
pub struct Caller {
    core: Arc<Core>,
    actor: Arc<Actor>,
    /// The hash of the key that it came by.
    pub(crate) bearer: Option<[u8; 32]>,
    request_id: Option<HeaderValue>,
    trace: Option<Context>,
    wants_payloads: bool,
}

impl Caller {
    pub(crate) fn new(core: Arc<Core>, actor: Arc<Actor>) -> Self {
        Self { core, actor, bearer: None, request_id: None, trace: None, wants_payloads: true }
    }

    /// The same caller within one HTTP request. Its `X-Request-Id` goes into the audit log, and what it publishes
    /// joins the trace of its `traceparent`.
    pub fn for_request(self, headers: &HeaderMap) -> Self {
        let trace = headers.get("traceparent").and_then(|value| Context::parse(value.to_str().ok()?));
        Self { request_id: headers.get("x-request-id").cloned(), trace, ..self }
    }

    /// The same caller, reading messages, deliveries and attempts with or without their payloads, received headers
    /// and responses. It gets them by default, if it has the scope `payloads`.
    pub fn with_payloads(self, wants_payloads: bool) -> Self {
        Self { wants_payloads, ..self }
    }

    /// The name that it acts under.
    pub fn name(&self) -> &str {
        &self.actor.name
    }

    /// The one tenant that it reaches, if it is bound to one.
    pub fn own_tenant(&self) -> Option<&str> {
        self.actor.tenant.as_deref()
    }

    /// Whether it has a scope, for a page to offer only what will work. Every call checks for itself.
    pub fn has(&self, scope: Scope) -> bool {
        self.actor.has_in_portal(scope)
    }

    /// Whether it may do everything.
    pub fn is_admin(&self) -> bool {
        self.actor.is_admin()
    }

    /// Refuses a tenant that it does not reach. Every call checks that too; this spares reading a request's body.
    pub fn check_reaches(&self, tenant: &str) -> Result<()> {
        self.actor.reaches(Some(tenant))
    }

    /// Refuses a caller that lacks `scope` for the whole installation.
    pub fn check_scope(&self, scope: Scope) -> Result<()> {
        self.actor.may(scope, None)
    }

    /// Adds to the audit log what was done for this caller outside the engine.
    pub async fn record_action(&self, action: &str, subject: &str) -> Result<()> {
        self.audit(self.entry(action, None, subject)).await
    }

    /// For after a long wait, in which its key may have been revoked.
    async fn check_key_again(&self) -> Result<()> {
        let Some(hash) = &self.bearer else { return Ok(()) };
        self.core.keyring.authenticate(hash).await.map(drop)
    }

    fn gets_payloads(&self) -> bool {
        self.wants_payloads && self.actor.has_in_portal(Scope::Payloads)
    }

    /// The tenant as it is now, if the actor has `scope` there.
    async fn catalogue(&self, scope: Scope, tenant: &str) -> Result<Arc<Catalogue>> {
        self.actor.may(scope, Some(tenant))?;
        self.core.catalogues.fresh(tenant).await
    }

    pub(crate) fn entry(&self, action: &str, tenant: Option<&str>, subject: impl ToString) -> AuditEntry {
        let request_id = self.request_id.as_ref().and_then(|id| id.to_str().ok()).map(Into::into);
        AuditEntry { key_id: self.actor.key_id, request_id, ..AuditEntry::new(self.name(), action, tenant, subject) }
    }

    fn change_entry(&self, tenant: &str, change: &Change) -> AuditEntry {
        let verb = if change.action == Action::Create { "create" } else { "update" };
        let fields = change.fields.join(", ");
        self.entry(&format!("{}.{verb}", change.kind), Some(tenant), &change.key).with_detail(fields)
    }

    /// For what commits in no edit. The entry goes first, so that nothing is done or shown unrecorded.
    async fn audit(&self, entry: AuditEntry) -> Result<()> {
        self.audit_all(&[entry]).await
    }

    /// The same for any number, in one commit.
    async fn audit_all(&self, entries: &[AuditEntry]) -> Result<()> {
        if !entries.is_empty() {
            self.core.store.audit(entries).await?;
        }
        Ok(())
    }
}

/// What a `put` did.
#[derive(Debug, Clone)]
pub struct Saved<T> {
    /// The thing as it now is.
    pub value: T,
    /// Whether it is new.
    pub created: bool,
}

fn check_room(noun: &str, count: usize, most: u16) -> Result<(), Invalid> {
    let full = || Invalid::new(noun, format_args!("a tenant may have {most} {noun}s; delete one first"));
    (count <= most.into()).ok_or_else(full)
}
