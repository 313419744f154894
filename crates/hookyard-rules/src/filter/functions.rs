//! The operators and functions that take their operands evaluated: names, types and effects.

use std::cmp::Ordering;

use cel::common::ast::operators;

use super::{
    budget::Budget,
    fault::Fault,
    number,
    value::{Type, Value},
};

/// The price of converting between a number and its text, which is slow at worst.
const CONVERSION_STEPS: usize = 10;

fn named<Op: Copy>(table: &[(Op, &str)], name: &str) -> Option<Op> {
    table.iter().find(|(_, known)| *known == name).map(|(op, _)| *op)
}

/// An operator as a filter spells it: `==` for the parser's `_==_`.
fn spelling<Op: PartialEq>(table: &[(Op, &'static str)], op: Op) -> &'static str {
    table.iter().find(|(known, _)| *known == op).map_or("", |(_, name)| name.trim_matches(['_', '@']))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unary {
    Not,
    Negate,
    Size,
    LowerAscii,
    UpperAscii,
    Int,
    Double,
    String,
    Type,
}

/// Each with the parser's name for it.
const UNARIES: [(Unary, &str); 9] = [
    (Unary::Not, operators::LOGICAL_NOT),
    (Unary::Negate, operators::NEGATE),
    (Unary::Size, "size"),
    (Unary::LowerAscii, "lowerAscii"),
    (Unary::UpperAscii, "upperAscii"),
    (Unary::Int, "int"),
    (Unary::Double, "double"),
    (Unary::String, "string"),
    (Unary::Type, "type"),
];

impl Unary {
    pub(super) fn named(name: &str) -> Option<Self> {
        named(&UNARIES, name)
    }

    /// The type of the result, where that does not depend on the operand.
    pub(super) fn result(self) -> Option<Type> {
        match self {
            Self::Not => Some(Type::Bool),
            Self::Negate => None,
            Self::Size | Self::Int => Some(Type::Int),
            Self::Double => Some(Type::Double),
            Self::LowerAscii | Self::UpperAscii | Self::String => Some(Type::String),
            Self::Type => Some(Type::Name),
        }
    }

    pub(super) fn mismatch(self, found: Type) -> Fault<'static> {
        Fault::Operands(spelling(&UNARIES, self), found, None)
    }

    pub(super) fn apply<'a>(self, value: Value<'a>, budget: &mut Budget) -> Result<Value<'a>, Fault<'a>> {
        match (self, &value) {
            (Self::Type, _) => {}
            (Self::Int | Self::Double, Value::String(text)) => budget.spend(CONVERSION_STEPS + text.len())?,
            (Self::String, _) => budget.spend(CONVERSION_STEPS)?,
            (_, Value::String(text)) => budget.scan(text.len())?,
            _ => {}
        }
        Ok(match (self, value) {
            (Self::Not, Value::Bool(value)) => Value::Bool(!value),
            (Self::Negate, Value::Int(value)) => number::int(-value)?,
            (Self::Negate, Value::Double(value)) => Value::Double(-value),
            (Self::Size, Value::String(text)) => Value::Int(text.chars().count() as i128),
            (Self::Size, Value::List(list)) => Value::Int(list.len() as i128),
            (Self::Size, Value::Map(map)) => Value::Int(map.len() as i128),
            (Self::LowerAscii, Value::String(text)) => Value::text(text.to_ascii_lowercase()),
            (Self::UpperAscii, Value::String(text)) => Value::text(text.to_ascii_uppercase()),
            (Self::Int, Value::Double(value)) => number::int(value as i128)?,
            (Self::Int, Value::String(text)) => {
                number::int(text.parse().map_err(|_| Fault::Other("`int` got a string that is not a whole number"))?)?
            }
            (Self::Double, Value::Int(value)) => Value::Double(value as f64),
            (Self::Double, Value::String(text)) => {
                number::double(text.parse().map_err(|_| Fault::Other("`double` got a string that is not a number"))?)?
            }
            (Self::String, Value::Bool(value)) => Value::text(value.to_string()),
            (Self::String, Value::Int(value)) => Value::text(value.to_string()),
            (Self::String, Value::Double(value)) => Value::text(value.to_string()),
            (Self::Int, same @ Value::Int(_))
            | (Self::Double, same @ Value::Double(_))
            | (Self::String, same @ Value::String(_)) => same,
            (Self::Type, value) => Value::Type(value.type_of()),
            (_, value) => return Err(self.mismatch(value.type_of())),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binary {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    In,
    Contains,
    StartsWith,
    EndsWith,
}

/// Each with the parser's name for it.
const BINARIES: [(Binary, &str); 15] = [
    (Binary::Equal, operators::EQUALS),
    (Binary::NotEqual, operators::NOT_EQUALS),
    (Binary::Less, operators::LESS),
    (Binary::LessOrEqual, operators::LESS_EQUALS),
    (Binary::Greater, operators::GREATER),
    (Binary::GreaterOrEqual, operators::GREATER_EQUALS),
    (Binary::Add, operators::ADD),
    (Binary::Subtract, operators::SUBSTRACT),
    (Binary::Multiply, operators::MULTIPLY),
    (Binary::Divide, operators::DIVIDE),
    (Binary::Remainder, operators::MODULO),
    (Binary::In, operators::IN),
    (Binary::Contains, "contains"),
    (Binary::StartsWith, "startsWith"),
    (Binary::EndsWith, "endsWith"),
];

impl Binary {
    pub(super) fn named(name: &str) -> Option<Self> {
        named(&BINARIES, name)
    }

    pub(super) fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Remainder)
    }

    pub(super) fn mismatch(self, left: Type, right: Type) -> Fault<'static> {
        Fault::Operands(spelling(&BINARIES, self), left, Some(right))
    }

    pub(super) fn apply<'a>(
        self,
        left: &Value<'a>,
        right: &Value<'a>,
        budget: &mut Budget,
    ) -> Result<Value<'a>, Fault<'a>> {
        Ok(Value::Bool(match (self, left, right) {
            (Self::Equal, ..) => left.equals(right, budget)?,
            (Self::NotEqual, ..) => !left.equals(right, budget)?,
            (Self::Less, ..) => self.order(left, right, budget)?.is_lt(),
            (Self::LessOrEqual, ..) => self.order(left, right, budget)?.is_le(),
            (Self::Greater, ..) => self.order(left, right, budget)?.is_gt(),
            (Self::GreaterOrEqual, ..) => self.order(left, right, budget)?.is_ge(),
            (Self::In, _, Value::List(list)) => {
                let mut answers = list.iter().map(|item| left.equals(&item, budget));
                answers.find(|answer| !matches!(answer, Ok(false))).unwrap_or(Ok(false))?
            }
            (Self::In, Value::String(key), Value::Map(map)) => map.get(key, budget)?.is_some(),
            (Self::In, _, Value::Map(_)) => false,
            (Self::Contains, Value::String(text), Value::String(part)) => {
                budget.scan(text.len() + part.len())?;
                text.contains(&**part)
            }
            (Self::StartsWith, Value::String(text), Value::String(part)) => {
                budget.scan(part.len())?;
                text.starts_with(&**part)
            }
            (Self::EndsWith, Value::String(text), Value::String(part)) => {
                budget.scan(part.len())?;
                text.ends_with(&**part)
            }
            (Self::Add, Value::String(a), Value::String(b)) => {
                budget.scan(a.len() + b.len())?;
                return Ok(Value::text([&**a, &**b].concat()));
            }
            (Self::Add, Value::List(a), Value::List(b)) => {
                budget.spend(a.len() + b.len())?;
                return Ok(Value::list(a.iter().chain(b.iter()).collect()));
            }
            _ if self.is_arithmetic() => return number::calculate(self, left, right),
            _ => return Err(self.mismatch(left.type_of(), right.type_of())),
        }))
    }

    fn order(self, left: &Value<'_>, right: &Value<'_>, budget: &mut Budget) -> Result<Ordering, Fault<'static>> {
        match (left, right) {
            (Value::String(a), Value::String(b)) => budget.scan(a.len().min(b.len())).map(|()| str::cmp(a, b)),
            (Value::Bool(a), Value::Bool(b)) => Ok(a.cmp(b)),
            _ => number::compare(left, right).ok_or_else(|| self.mismatch(left.type_of(), right.type_of())),
        }
    }
}
