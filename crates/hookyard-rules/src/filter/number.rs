//! Numbers. JSON does not tell `5` from `5.0`, so ints and doubles mix here, as they do not in CEL's arithmetic.

use std::cmp::Ordering;

use super::{fault::Fault, functions::Binary, value::Value};

const OVERFLOW: Fault<'static> = Fault::Other("a number is out of range");

/// An int, if it fits in 64 bits, signed or not.
pub(super) fn int<'a>(value: i128) -> Result<Value<'a>, Fault<'a>> {
    (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(&value).then_some(Value::Int(value)).ok_or(OVERFLOW)
}

/// A double, if it is finite. With no NaN, any two numbers have an order.
pub(super) fn double<'a>(value: f64) -> Result<Value<'a>, Fault<'a>> {
    value.is_finite().then_some(Value::Double(value)).ok_or(OVERFLOW)
}

/// The exact order of two numbers; `None` for anything else.
pub(super) fn compare(left: &Value<'_>, right: &Value<'_>) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Double(a), Value::Double(b)) => a.partial_cmp(b),
        // Rounding a large int can make a tie of what is none.
        (Value::Int(a), Value::Double(b)) => Some((*a as f64).partial_cmp(b)?.then(a.cmp(&(*b as i128)))),
        (Value::Double(_), Value::Int(_)) => compare(right, left).map(Ordering::reverse),
        _ => None,
    }
}

/// Applies one of `+ - * / %`.
pub(super) fn calculate<'a>(op: Binary, left: &Value<'a>, right: &Value<'a>) -> Result<Value<'a>, Fault<'a>> {
    let (Some(a), Some(b)) = (as_double(left), as_double(right)) else {
        return Err(op.mismatch(left.type_of(), right.type_of()));
    };
    if b == 0.0 && matches!(op, Binary::Divide | Binary::Remainder) {
        return Err(Fault::Other("division by zero"));
    }
    if let (&Value::Int(a), &Value::Int(b)) = (left, right) {
        return int(match op {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a.saturating_mul(b),
            Binary::Divide => a / b,
            _ => a % b,
        });
    }
    double(match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        _ => a % b,
    })
}

fn as_double(value: &Value<'_>) -> Option<f64> {
    match *value {
        Value::Int(value) => Some(value as f64),
        Value::Double(value) => Some(value),
        _ => None,
    }
}
