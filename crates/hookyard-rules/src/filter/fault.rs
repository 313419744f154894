//! Why an evaluation failed. A fault holds types and parts of the filter, so it cannot leak a message's values.

use std::fmt;

use super::{budget::STEPS, tree::Node, value::Type};
use crate::path::shorten;

/// Cheap to make, since `||` and `exists` may discard one for each item of a list.
#[derive(Clone, Copy)]
pub(super) enum Fault<'a> {
    OverBudget,
    /// The payload could not be parsed, for this reason.
    Payload(&'a str),
    /// This index names a key that is not there.
    NoKey(&'a Node),
    /// This index is outside its list.
    NoItem(&'a Node),
    /// This index cannot be applied to a value of this type.
    NoParts(&'a Node, Type),
    NotBool(&'a Node, Type),
    /// An operator or function does not take these types.
    Operands(&'static str, Type, Option<Type>),
    Other(&'static str),
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |node: &Node| node.place().map_or("a condition".to_owned(), |place| shorten(&place, 100));
        match *self {
            Fault::OverBudget => write!(f, "the filter took more than its budget of {STEPS} steps"),
            Fault::Payload(reason) => write!(f, "the payload {reason}"),
            Fault::NoKey(node) => {
                let place = place(node);
                let test = if place.ends_with(']') { "`in`, or has(...) for a plain name" } else { "has(...)" };
                write!(f, "no such key: {place}; test for it first with {test}")
            }
            Fault::NoItem(node) => write!(f, "no such item: {}; test the list's size() first", place(node)),
            Fault::NoParts(node, found) => write!(f, "cannot read {} from {found}", place(node)),
            Fault::NotBool(node, found) => write!(f, "{} is {found}, not true or false", place(node)),
            Fault::Operands(name, only, None) => write!(f, "`{name}` does not apply to {only}"),
            Fault::Operands(name, left, Some(right)) => write!(f, "`{name}` does not apply to {left} and {right}"),
            Fault::Other(text) => f.write_str(text),
        }
    }
}
