use serde::{Deserialize, Serialize};

use crate::{Invalid, check_word, invalid::ensure};

/// Whatever the owner wants to keep beside a tenant, an endpoint or a source.
pub type Metadata = std::collections::BTreeMap<String, serde_json::Value>;

const MAX_METADATA_BYTES: usize = 16 * 1024;

/// The name and free metadata of an endpoint or a source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Label {
    /// For people: 1 to 256 bytes.
    pub name: Option<String>,
    /// Any JSON object of at most 16 KiB.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub metadata: Metadata,
}

impl Label {
    /// Refuses a name that is not 1 to 256 bytes free of control characters, and metadata past 16 KiB.
    pub fn check(&self) -> Result<(), Invalid> {
        self.name.iter().try_for_each(|name| check_word("name", name))?;
        let size = serde_json::to_vec(&self.metadata).map_or(usize::MAX, |json| json.len());
        ensure(size <= MAX_METADATA_BYTES, "metadata", "must be at most 16 KiB of JSON")
    }
}
