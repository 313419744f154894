//! Links by which a tenant's own customer enters the portal.

use std::time::Duration;

use hookyard_signature::Secret;
use serde::{Deserialize, Serialize};

use crate::{Invalid, PassId, Timestamp, check_word, invalid::ensure, time::DAY_SECONDS};

/// A request for a portal link.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewPortalLink {
    /// Who it is for. It acts as `portal:NAME`, or else as `portal`.
    pub name: Option<String>,
    /// Whether it only reads, and so never shows a secret either.
    pub read_only: bool,
    /// How long it works: a day by default, and 30 days at most.
    pub expires_in_seconds: Option<u32>,
}

impl NewPortalLink {
    /// Refuses a malformed field, and otherwise returns how long the link works.
    pub fn check(&self) -> Result<Duration, Invalid> {
        self.name.iter().try_for_each(|name| check_word("name", name))?;
        let seconds = self.expires_in_seconds.unwrap_or(DAY_SECONDS);
        ensure((1..=30 * DAY_SECONDS).contains(&seconds), "expires_in_seconds", "must be from 1 second to 30 days")?;
        Ok(Duration::from_secs(seconds.into()))
    }
}

/// A portal link that works, without its token.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PortalLink {
    /// Names it in URLs and in the audit log.
    pub id: PassId,
    /// Who it is for.
    pub name: Option<String>,
    /// Whether it only reads.
    pub read_only: bool,
    /// When it stops working.
    pub expires_at: Timestamp,
}

impl PortalLink {
    /// The name that its holder acts under.
    pub fn actor(&self) -> String {
        self.name.as_ref().map_or("portal".into(), |name| format!("portal:{name}"))
    }

    /// Whether `actor` is the name of some link's holder.
    pub fn is_actor(actor: &str) -> bool {
        actor == "portal" || actor.starts_with("portal:")
    }
}

/// A portal link as it is shown once, when it is made.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedPortalLink {
    /// All but the token.
    #[serde(flatten)]
    pub link: PortalLink,
    /// Opens the portal, in a tab or a frame.
    pub url: String,
    /// The token in the URL. It is a bearer key for the API too, with the portal's reach. Only its hash is stored.
    pub token: Secret,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_links_holder_has_a_portal_name() {
        for name in [None, Some("Ann".into())] {
            let link = PortalLink { id: PassId::mint(), name, read_only: false, expires_at: Timestamp::now() };
            assert!(PortalLink::is_actor(&link.actor()));
        }
        assert!(!PortalLink::is_actor("portal-support") && !PortalLink::is_actor("key:portal"));
    }
}
