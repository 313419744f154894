//! The values of an evaluation. Each is cheap to clone: it borrows from the message or the filter, or is shared.

use std::{collections::BTreeMap, fmt, ops::Deref, rc::Rc};

use serde_json::Value as Json;

use super::{budget::Budget, fault::Fault, number};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Null,
    Bool,
    Int,
    Double,
    String,
    List,
    Map,
    /// What `type(x)` gives.
    Name,
}

impl Type {
    pub(super) fn named(name: &str) -> Option<Type> {
        Some(match name {
            "null_type" => Type::Null,
            "bool" => Type::Bool,
            "int" => Type::Int,
            "double" => Type::Double,
            "string" => Type::String,
            "list" => Type::List,
            "map" => Type::Map,
            _ => return None,
        })
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Type::Int | Type::Double)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Null => "null",
            Type::Bool => "a bool",
            Type::Int => "an int",
            Type::Double => "a double",
            Type::String => "a string",
            Type::List => "a list",
            Type::Map => "a map",
            Type::Name => "a type",
        })
    }
}

#[derive(Clone)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    /// Wide enough for JSON's signed and unsigned integers, so that they are one type.
    Int(i128),
    Double(f64),
    String(Text<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Type(Type),
}

impl<'a> Value<'a> {
    pub(super) fn text(text: String) -> Self {
        Value::String(Text::Built(text.into()))
    }

    pub(super) fn list(items: Vec<Value<'a>>) -> Self {
        Value::List(List::Built(items.into()))
    }

    pub(super) fn type_of(&self) -> Type {
        match self {
            Value::Null => Type::Null,
            Value::Bool(_) => Type::Bool,
            Value::Int(_) => Type::Int,
            Value::Double(_) => Type::Double,
            Value::String(_) => Type::String,
            Value::List(_) => Type::List,
            Value::Map(_) => Type::Map,
            Value::Type(_) => Type::Name,
        }
    }

    /// Values of different types are unequal, except that numbers compare by value.
    pub(super) fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool, Fault<'static>> {
        budget.spend(1)?;
        match (self, other) {
            (Value::Null, Value::Null) => Ok(true),
            (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
            (Value::Type(a), Value::Type(b)) => Ok(a == b),
            (Value::String(a), Value::String(b)) if a.len() == b.len() => budget.scan(a.len()).map(|()| **a == **b),
            (Value::List(a), Value::List(b)) => a.equals(b, budget),
            (Value::Map(a), Value::Map(b)) => a.equals(b, budget),
            _ => Ok(number::compare(self, other).is_some_and(|order| order.is_eq())),
        }
    }
}

impl<'a> From<&'a Json> for Value<'a> {
    fn from(json: &'a Json) -> Self {
        match json {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(n) => n.as_i128().map_or_else(|| Value::Double(n.as_f64().unwrap_or_default()), Value::Int),
            Json::String(text) => Value::String(Text::Borrowed(text)),
            Json::Array(items) => Value::List(List::Borrowed(items)),
            Json::Object(entries) => Value::Map(Map::Borrowed(entries)),
        }
    }
}

#[derive(Clone)]
pub(super) enum Text<'a> {
    Borrowed(&'a str),
    Built(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Borrowed(text) => text,
            Text::Built(text) => text,
        }
    }
}

#[derive(Clone)]
pub(super) enum List<'a> {
    Borrowed(&'a [Json]),
    Built(Rc<[Value<'a>]>),
}

impl<'a> List<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            List::Borrowed(items) => items.len(),
            List::Built(items) => items.len(),
        }
    }

    pub(super) fn get(&self, index: usize) -> Option<Value<'a>> {
        match self {
            List::Borrowed(items) => items.get(index).map(Value::from),
            List::Built(items) => items.get(index).cloned(),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Value<'a>> {
        (0..).map_while(|index| self.get(index))
    }

    fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool, Fault<'static>> {
        if self.len() != other.len() {
            return Ok(false);
        }
        for (a, b) in self.iter().zip(other.iter()) {
            if !a.equals(&b, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[derive(Clone)]
pub(super) enum Map<'a> {
    Borrowed(&'a serde_json::Map<String, Json>),
    Built(Rc<BTreeMap<Rc<str>, Value<'a>>>),
}

impl<'a> Map<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            Map::Borrowed(entries) => entries.len(),
            Map::Built(entries) => entries.len(),
        }
    }

    pub(super) fn get(&self, key: &str, budget: &mut Budget) -> Result<Option<Value<'a>>, Fault<'static>> {
        budget.scan(key.len())?;
        Ok(match self {
            Map::Borrowed(entries) => entries.get(key).map(Value::from),
            Map::Built(entries) => entries.get(key).cloned(),
        })
    }

    pub(super) fn entries(&self) -> Box<dyn Iterator<Item = (Text<'a>, Value<'a>)> + '_> {
        match self {
            Map::Borrowed(entries) => Box::new(entries.iter().map(|(k, v)| (Text::Borrowed(k), v.into()))),
            Map::Built(entries) => Box::new(entries.iter().map(|(k, v)| (Text::Built(k.clone()), v.clone()))),
        }
    }

    fn equals(&self, other: &Self, budget: &mut Budget) -> Result<bool, Fault<'static>> {
        if self.len() != other.len() {
            return Ok(false);
        }
        for (key, a) in self.entries() {
            let Some(b) = other.get(&key, budget)? else { return Ok(false) };
            if !a.equals(&b, budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
