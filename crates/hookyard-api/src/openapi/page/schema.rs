//! Shows a JSON Schema as a list of fields.

use maud::{Html, html};
use serde_json::Value;

use super::prose;
use crate::openapi::{entries, items, referred, text};

fn choices(schema: &Value) -> &[Value] {
    items(schema.get("oneOf").unwrap_or(&schema["anyOf"]))
}

/// The whole of a named schema.
pub(super) fn definition(schema: &Value) -> Html {
    html! {
        @if let Some(about) = schema["description"].as_str() { p { (prose(about)) } }
        @if schema.get("properties").is_some() {
            (fields(schema))
        } @else if choices(schema).is_empty() {
            p.kind { (kind(schema)) (bounds(schema)) }
        } @else {
            p.kind { "One of:" }
            @for choice in choices(schema) { div.choice { (definition(choice)) } }
        }
    }
}

/// An object's fields, the required ones first.
pub(super) fn fields(schema: &Value) -> Html {
    let is_required = |name: &str| items(&schema["required"]).iter().any(|required| required == name);
    let is_ignored = |field: &Value| text(&field["description"]).starts_with("Ignored,");
    let mut shown: Vec<_> = entries(&schema["properties"]).filter(|(_, field)| !is_ignored(field)).collect();
    shown.sort_by_key(|(name, _)| !is_required(name));
    html! { dl { @for (name, schema) in shown {
        (field(name, schema, &schema["description"], if is_required(name) { "required" } else { "" }))
    } } }
}

pub(super) fn field(name: &str, schema: &Value, about: &Value, mark: &str) -> Html {
    html! {
        div {
            dt { code { (name) } @if !mark.is_empty() { " " small class=(mark) { (mark) } } }
            dd { (prose(text(about))) span.kind { (kind(schema)) (bounds(schema)) } }
        }
    }
}

/// A type in a few words. Nearly every optional field may be null, so that goes unsaid.
pub(super) fn kind(schema: &Value) -> Html {
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types: Vec<_> = types.iter().filter_map(Value::as_str).filter(|name| *name != "null").collect();
    let or =
        |parts: Vec<Html>| html! { @for (place, part) in parts.iter().enumerate() { @if place > 0 { " or " } (part) } };
    let values = &schema["additionalProperties"];
    html! {
        @if let Some(name) = referred(schema) {
            a href={ "#" (name) } { (name) }
        } @else if !choices(schema).is_empty() {
            (or(choices(schema).iter().filter(|choice| choice["type"] != "null").map(kind).collect()))
        } @else if let Some(names) = schema["enum"].as_array() {
            @for name in names { code { (text(name)) } " " }
        } @else if types == ["array"] {
            "list of " (kind(&schema["items"]))
        } @else if values.is_object() {
            "map of " (kind(values))
        } @else if types.is_empty() {
            "any JSON"
        } @else {
            (types.join(" or "))
        }
    }
}

fn bounds(schema: &Value) -> String {
    let mut words = String::new();
    for (least, most, unit) in [("minimum", "maximum", ""), ("minItems", "maxItems", " items")] {
        match (schema.get(least), schema.get(most)) {
            (Some(least), Some(most)) => words += &format!(", {least} to {most}{unit}"),
            (None, Some(most)) => words += &format!(", at most {most}{unit}"),
            (_, None) => {}
        }
    }
    words.extend(schema.get("default").map(|default| format!(", {default} by default")));
    words
}
