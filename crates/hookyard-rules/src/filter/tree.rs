//! A filter as it is evaluated: names are resolved, macros recognised and patterns compiled.

use super::{
    functions::{Binary, Unary},
    pattern::Pattern,
    value::Type,
};
use crate::path;

pub(super) enum Node {
    Null,
    Bool(bool),
    Int(i128),
    Double(f64),
    String(String),
    Type(Type),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    EventType,
    Headers,
    Payload,
    /// A macro's variable. Slots count from the outermost macro.
    Local {
        slot: usize,
        name: String,
    },
    /// Both `a.b` and `a[b]`.
    Index(Box<[Node; 2]>),
    Has(Box<Node>, String),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Conditional(Box<[Node; 3]>),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    Matches(Box<Node>, Box<Pattern>),
    Loop(Box<Loop>),
}

/// A macro over a list's items or a map's keys.
pub(super) struct Loop {
    pub(super) range: Node,
    pub(super) test: Node,
    pub(super) fold: Fold,
}

pub(super) enum Fold {
    All,
    Exists,
    ExistsOne,
    /// `map` and `filter`: this, for each item that passes the test.
    Collect(Node),
}

impl Fold {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Fold::All => "all",
            Fold::Exists => "exists",
            Fold::ExistsOne => "exists_one",
            Fold::Collect(Node::Local { .. }) => "filter",
            Fold::Collect(_) => "map",
        }
    }
}

impl Node {
    /// The place that this node reads, such as `payload.items[0]`, from the filter's text alone.
    pub(super) fn place(&self) -> Option<String> {
        Some(match self {
            Node::EventType => "type".to_owned(),
            Node::Headers => "headers".to_owned(),
            Node::Payload => "payload".to_owned(),
            Node::Local { name, .. } => name.clone(),
            Node::Index(pair) => {
                let step = match &pair[1] {
                    Node::String(key) => path::key(key),
                    Node::Int(index) => format!("[{index}]"),
                    computed => format!("[{}]", computed.place().as_deref().unwrap_or("…")),
                };
                pair[0].place().unwrap_or_else(|| "(…)".to_owned()) + &step
            }
            _ => return None,
        })
    }
}
