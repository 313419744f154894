//! JSON Schemas, judged by the `jsonschema` crate.

mod references;
#[cfg(test)]
mod tests;
mod unions;
mod violation;

use std::fmt;

use jsonschema::{Draft, PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use crate::{Subject, json::MAX_DEPTH, path::shorten};
pub use violation::Violation;

/// A compiled JSON Schema: draft 2020-12, or the draft that its `$schema` names.
///
/// In every draft `format`, `contentEncoding` and `contentMediaType` only describe, as 2020-12 has it.
pub struct Schema {
    validator: Validator,
    /// Finds the violation in `validator`'s place where the schema has unions. See [`unions`].
    locator: Option<Validator>,
}

impl Schema {
    /// Checks `schema`, or says where it is wrong. A reference to another document is refused.
    pub fn compile(schema: &Value) -> Result<Schema, String> {
        if nests_deeper(schema, MAX_DEPTH) {
            return Err(format!("the schema has more than {MAX_DEPTH} levels of nesting"));
        }
        let draft = Draft::Draft202012.detect(schema);
        if draft == Draft::Unknown {
            return Err("`$schema` must name draft 4, 6, 7, 2019-09 or 2020-12".to_owned());
        }
        let validator = build(schema, draft).map_err(|error| describe(&error))?;
        references::check(schema, draft)?;
        let locator = unions::quieten(schema, draft).map(|quiet| build(&quiet, draft)).transpose();
        Ok(Schema { validator, locator: locator.map_err(|error| describe(&error))? })
    }

    /// The payload's first violation, if it has any. A payload that is not JSON is a violation at the root.
    pub fn check(&self, subject: &Subject<'_>) -> Result<(), Violation> {
        let payload = subject.payload().map_err(Violation::at_root)?;
        if self.validator.is_valid(payload) {
            return Ok(());
        }
        Err(match self.locator.as_ref().unwrap_or(&self.validator).validate(payload) {
            Err(error) => Violation::of(&error),
            Ok(()) => Violation::at_root("does not match the schema"),
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").finish_non_exhaustive()
    }
}

fn build(schema: &Value, draft: Draft) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .with_draft(draft)
        // Another crate in the build may turn the retrieval features on.
        .offline()
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(false)
        .without_content_media_type_support("application/json")
        .without_content_encoding_support("base64")
        .build(schema)
}

fn describe(error: &ValidationError<'_>) -> String {
    let reason = match error.kind() {
        ValidationErrorKind::Referencing(jsonschema::ReferencingError::Unretrievable { uri, .. }) => {
            return references::outside(uri);
        }
        ValidationErrorKind::Format { format } if format == "regex" => {
            "the pattern is invalid or too large, or uses look-around or a back-reference".to_owned()
        }
        _ => shorten(&error.to_string(), 200),
    };
    match error.instance_path().as_str() {
        "" => format!("the schema is invalid: {reason}"),
        place => format!("the schema is invalid at {}: {reason}", shorten(place, 200)),
    }
}

fn nests_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| nests_deeper(item, levels - 1)),
        Value::Object(entries) => levels == 0 || entries.values().any(|entry| nests_deeper(entry, levels - 1)),
        _ => false,
    }
}
