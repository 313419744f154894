//! Words a validator's error from the schema's side alone, since the library's own texts quote the payload.

use jsonschema::{
    ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
    paths::LocationSegment,
};

use crate::path::{self, shorten};

const MAX_REASON: usize = 160;

/// Where a payload breaks its schema, and how.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// Like `.items[0].price` or `["odd key"]`, and empty for the root. It holds the payload's keys, but no values.
    pub path: String,
    /// Completes a sentence that starts with the path: "must be at least 0".
    pub reason: String,
}

impl Violation {
    pub(super) fn at_root(reason: &str) -> Self {
        Self { path: String::new(), reason: reason.to_owned() }
    }

    pub(super) fn of(error: &ValidationError<'_>) -> Self {
        let steps = error.instance_path().segments().map(|segment| match segment {
            LocationSegment::Property(name) => path::key(&name),
            LocationSegment::Index(index) => format!("[{index}]"),
        });
        // The library places these at the object, but the key is what the publisher must fix.
        let key = match error.kind() {
            Kind::Required { property } => property.as_str(),
            Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
                unexpected.first().map(String::as_str)
            }
            _ => None,
        };
        Self { path: steps.chain(key.map(path::key)).collect(), reason: shorten(&reason(error.kind()), MAX_REASON) }
    }
}

fn reason(kind: &Kind) -> String {
    let count = |bound: &str, limit: u64, one: &str| {
        format!("must have {bound} {limit} {one}{}", if limit == 1 { "" } else { "s" })
    };
    match kind {
        Kind::Required { .. } => "is required".to_owned(),
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } | Kind::FalseSchema => {
            "is not allowed".to_owned()
        }
        Kind::Type { kind: TypeKind::Single(wanted) } => format!("must be of type {wanted}"),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            format!("must be of type {}", wanted.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(" or "))
        }
        Kind::Constant { expected_value } => format!("must be {expected_value}"),
        Kind::Enum { options } => format!("must be one of {options}"),
        Kind::Minimum { limit } => format!("must be at least {limit}"),
        Kind::Maximum { limit } => format!("must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit } => count("at least", *limit, "character"),
        Kind::MaxLength { limit } => count("at most", *limit, "character"),
        Kind::MinItems { limit } => count("at least", *limit, "item"),
        Kind::MaxItems { limit } => count("at most", *limit, "item"),
        Kind::AdditionalItems { limit } => count("at most", *limit as u64, "item"),
        Kind::MinProperties { limit } => count("at least", *limit, "key"),
        Kind::MaxProperties { limit } => count("at most", *limit, "key"),
        Kind::Pattern { pattern } => format!("must match the pattern {pattern}"),
        Kind::UniqueItems => "must not have the same item twice".to_owned(),
        Kind::PropertyNames { error } => format!("has a key that {}", reason(error.kind())),
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => format!("matches no alternative of `{}`", kind.keyword()),
        Kind::OneOfMultipleValid { .. } => "matches more than one alternative of `oneOf`".to_owned(),
        other => format!("breaks the schema's `{}`", other.keyword()),
    }
}
