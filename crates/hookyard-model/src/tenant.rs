use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{Invalid, Label, Metadata, Timestamp, check_alias, invalid::ensure};

/// What can be set on a tenant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TenantEdit {
    /// A second name, which can change: its `uid` in the Svix API. Unique among the keys and aliases of all tenants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    /// For people: 1 to 256 bytes.
    pub name: Option<String>,
    /// Any JSON object of at most 16 KiB.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub metadata: Metadata,
    /// How long its messages are kept. Null follows the installation.
    pub retention_seconds: Option<u32>,
    // What a read adds, so that its answer can be sent back.
    /// Ignored.
    #[serde(skip_serializing)]
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub key: IgnoredAny,
    /// Ignored.
    #[serde(skip_serializing)]
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub created_at: IgnoredAny,
}

impl TenantEdit {
    /// Refuses a malformed alias, name or metadata, and a retention of no time.
    pub fn check(&self) -> Result<(), Invalid> {
        self.alias.iter().try_for_each(|alias| check_alias(alias))?;
        Label { name: self.name.clone(), metadata: self.metadata.clone() }.check()?;
        ensure(self.retention_seconds != Some(0), "retention_seconds", "must be 1 or more")
    }
}

/// The owner of endpoints, messages and their history.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tenant {
    /// Names it in URLs. Unique in the installation.
    pub key: String,
    /// Its name, metadata and retention.
    #[serde(flatten)]
    pub settings: TenantEdit,
    /// When it was first saved.
    pub created_at: Timestamp,
}
