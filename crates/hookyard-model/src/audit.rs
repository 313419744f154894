use serde::Serialize;

use crate::{AuditId, Invalid, KeyId, Timestamp, check_key, check_word};

/// A change, a replay, or a read of a secret or a payload. It never holds either.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    /// Sorts by time.
    pub id: AuditId,
    /// When it was done.
    pub at: Timestamp,
    /// `admin`, `key:NAME`, `portal:NAME`, `hookyard`, or the name that an embedding program gave its caller.
    pub actor: String,
    /// The stored key that the actor used, if any.
    pub key_id: Option<KeyId>,
    /// Such as `endpoint.update` or `payload.read`.
    pub action: String,
    /// The tenant's key. Null for what belongs to the whole installation.
    pub tenant: Option<String>,
    /// The key or id of what was acted on.
    pub subject: String,
    /// More, for people: the fields that changed, or the reason that was given.
    pub detail: Option<String>,
    /// The `X-Request-Id` of the request.
    pub request_id: Option<String>,
}

impl AuditEntry {
    /// An entry made now.
    pub fn new(actor: &str, action: &str, tenant: Option<&str>, subject: impl ToString) -> Self {
        let id = AuditId::mint();
        Self {
            id,
            at: id.time(),
            actor: actor.into(),
            key_id: None,
            action: action.into(),
            tenant: tenant.map(Into::into),
            subject: subject.to_string(),
            detail: None,
            request_id: None,
        }
    }

    /// The same entry with a detail, unless that is empty.
    pub fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()).filter(|detail| !detail.is_empty()), ..self }
    }
}

/// Narrows the audit log. Each text must match exactly.
#[derive(Debug, Clone, Default)]
pub struct AuditFilter {
    /// A tenant's key, which may since have been deleted.
    pub tenant: Option<String>,
    /// Who acted.
    pub actor: Option<String>,
    /// What they did.
    pub action: Option<String>,
    /// At or after this time.
    pub since: Option<Timestamp>,
    /// Before this time.
    pub until: Option<Timestamp>,
}

impl AuditFilter {
    /// Refuses a malformed field.
    pub fn check(&self) -> Result<(), Invalid> {
        self.tenant.iter().try_for_each(|tenant| check_key("tenant", tenant))?;
        if let Some(actor) = &self.actor {
            // The limit on a name's length leaves its prefix out.
            let name = actor.strip_prefix("key:").or(actor.strip_prefix("portal:"));
            check_word("actor", name.unwrap_or(actor))?;
        }
        self.action.iter().try_for_each(|action| check_word("action", action))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_actor_that_can_exist_can_be_searched_for() {
        let is_valid = |actor| AuditFilter { actor: Some(actor), ..AuditFilter::default() }.check().is_ok();
        for prefix in ["key:", "portal:"] {
            assert_eq!([256, 257].map(|length| is_valid(format!("{prefix}{}", "a".repeat(length)))), [true, false]);
        }
    }
}
