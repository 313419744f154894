use serde::{Deserialize, Deserializer, Serialize};

/// A field of an edit.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(untagged)]
pub enum Patch<T> {
    /// Left out.
    #[default]
    Keep,
    /// Given as null: back to the default.
    Reset,
    /// Given with a value.
    Set(T),
}

impl<T> Patch<T> {
    /// The field after the edit.
    pub fn over(self, old: Option<T>) -> Option<T> {
        match self {
            Self::Keep => old,
            Self::Reset => None,
            Self::Set(new) => Some(new),
        }
    }

    /// As [`Self::over`], for a field that is never absent and resets to its type's default.
    pub(crate) fn over_value(self, old: T) -> T
    where
        T: Default,
    {
        self.over(Some(old)).unwrap_or_default()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Reset, Self::Set))
    }
}
