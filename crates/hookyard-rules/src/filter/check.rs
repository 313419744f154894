//! Turns parsed CEL into a [`Node`], refusing whatever could not work for any message.

use cel::{
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, MapExpr, operators},
    parser::Expression,
};

use super::{
    budget::Budget,
    fault::Fault,
    functions::{Binary, Unary},
    parse::{self, MAX_DEPTH},
    pattern::Patterns,
    tree::{Fold, Loop, Node},
    value::{Map, Text, Type, Value},
};
use crate::path::shorten;

/// A node and its type, where that does not depend on the message.
type Checked = Result<(Node, Option<Type>), String>;

pub(super) fn check(text: &str, expression: &Expression) -> Result<Node, String> {
    let mut checker = Checker { text, locals: Vec::new(), patterns: Patterns::default(), depth: 0 };
    match checker.node(expression)? {
        (node, None | Some(Type::Bool)) if !is_calculation(&node) => Ok(node),
        (_, found) => {
            let found = found.map_or("a calculated value".to_owned(), |found| found.to_string());
            Err(format!("the expression must be true or false, but it is {found}"))
        }
    }
}

struct Checker<'a> {
    text: &'a str,
    /// The variables of the enclosing macros, outermost first.
    locals: Vec<&'a str>,
    patterns: Patterns,
    depth: u16,
}

impl<'a> Checker<'a> {
    fn node(&mut self, expression: &'a Expression) -> Checked {
        if self.depth == MAX_DEPTH {
            return Err(parse::too_deep());
        }
        self.depth += 1;
        let checked = match &expression.expr {
            Expr::Literal(value) => literal(value),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) if select.test => {
                let (of, found) = self.node(&select.operand)?;
                check_key(&of, found, &select.field)?;
                Ok((Node::Has(Box::new(of), select.field.clone()), Some(Type::Bool)))
            }
            Expr::Select(select) => index(self.node(&select.operand)?, Node::String(select.field.clone())),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => {
                let items = list.elements.iter().map(|item| Ok(self.node(item)?.0));
                Ok((Node::List(items.collect::<Result<_, String>>()?), Some(Type::List)))
            }
            Expr::Map(map) => self.map(map),
            Expr::Struct(_) | Expr::Unspecified => Err(unsupported()),
        };
        self.depth -= 1;
        checked
    }

    fn condition(&mut self, expression: &'a Expression) -> Result<Node, String> {
        match self.node(expression)? {
            (node, None | Some(Type::Bool)) => Ok(node),
            (node, Some(found)) => Err(Fault::NotBool(&node, found).to_string()),
        }
    }

    fn variable(&self, name: &str) -> Checked {
        if let Some(slot) = self.locals.iter().rposition(|local| *local == name) {
            return Ok((Node::Local { slot, name: name.to_owned() }, None));
        }
        match (name, Type::named(name)) {
            ("type", _) => Ok((Node::EventType, Some(Type::String))),
            ("headers", _) => Ok((Node::Headers, Some(Type::Map))),
            ("payload", _) => Ok((Node::Payload, None)),
            (_, Some(named)) => Ok((Node::Type(named), Some(Type::Name))),
            _ => Err(format!("unknown variable {}; there are type, headers and payload", self.cite(name))),
        }
    }

    fn map(&mut self, map: &'a MapExpr) -> Checked {
        let mut entries = Vec::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(unsupported()) };
            let (key, None | Some(Type::String)) = self.node(&entry.key)? else {
                return Err("a map's keys must be strings".to_owned());
            };
            entries.push((key, self.node(&entry.value)?.0));
        }
        Ok((Node::Map(entries), Some(Type::Map)))
    }

    fn call(&mut self, call: &'a CallExpr) -> Checked {
        let name = call.func_name.as_str();
        let operands: Vec<_> = call.target.as_deref().into_iter().chain(&call.args).collect();
        let boolean = |node| Ok((node, Some(Type::Bool)));
        match (name, &operands[..], Unary::named(name), Binary::named(name)) {
            (operators::LOGICAL_AND, [a, b], ..) => boolean(Node::And([self.condition(a)?, self.condition(b)?].into())),
            (operators::LOGICAL_OR, [a, b], ..) => boolean(Node::Or([self.condition(a)?, self.condition(b)?].into())),
            (operators::CONDITIONAL, [test, yes, no], ..) => {
                let (test, yes, no) = (self.condition(test)?, self.node(yes)?, self.node(no)?);
                Ok((Node::Conditional([test, yes.0, no.0].into()), yes.1.filter(|_| yes.1 == no.1)))
            }
            (operators::INDEX, [of, key], ..) => index(self.node(of)?, self.node(key)?.0),
            ("matches", [text, pattern], ..) => boolean(self.matches(text, pattern)?),
            (_, [operand], Some(op), _) => unary(op, self.node(operand)?),
            (_, [left, right], _, Some(op)) => binary(op, self.node(left)?, self.node(right)?),
            ("matches" | "has" | "all" | "exists" | "exists_one" | "map" | "filter", ..)
            | (_, _, Some(_), _)
            | (_, _, _, Some(_)) => Err(format!("wrong arguments for {}", self.cite(name))),
            _ => Err(format!("unknown function {}", self.cite(name))),
        }
    }

    fn matches(&mut self, text: &'a Expression, pattern: &'a Expression) -> Result<Node, String> {
        let (text, found) = self.node(text)?;
        if let Some(found) = found.filter(|&found| found != Type::String) {
            return Err(Fault::Operands("matches", found, None).to_string());
        }
        let (Node::String(pattern), _) = self.node(pattern)? else {
            return Err(format!("the pattern of {} must be a string in quotes", self.cite("matches")));
        };
        Ok(Node::Matches(Box::new(text), Box::new(self.patterns.compile(&pattern)?)))
    }

    /// The parser expands each macro into a general fold, whose step shows which macro it was.
    fn comprehension(&mut self, fold: &'a ComprehensionExpr) -> Checked {
        let (range, found) = self.node(&fold.iter_range)?;
        if let Some(found) = found.filter(|found| !matches!(found, Type::List | Type::Map)) {
            return Err(format!("a macro needs a list or a map, not {found}"));
        }
        self.locals.push(&fold.iter_var);
        let (test, fold) = match as_call(&fold.loop_step) {
            Some((operators::LOGICAL_AND, [_, test])) => (self.condition(test)?, Fold::All),
            Some((operators::LOGICAL_OR, [_, test])) => (self.condition(test)?, Fold::Exists),
            Some((operators::CONDITIONAL, [test, step, _])) => (self.condition(test)?, self.accumulation(step)?),
            _ => (Node::Bool(true), self.accumulation(&fold.loop_step)?),
        };
        self.locals.pop();
        let result = if matches!(fold, Fold::Collect(_)) { Type::List } else { Type::Bool };
        Ok((Node::Loop(Box::new(Loop { range, test, fold })), Some(result)))
    }

    /// Reads `result + [item]` or `result + 1`.
    fn accumulation(&mut self, step: &'a Expression) -> Result<Fold, String> {
        let Some((operators::ADD, [_, added])) = as_call(step) else { return Err(unsupported()) };
        match &added.expr {
            Expr::List(list) if list.elements.len() == 1 => Ok(Fold::Collect(self.node(&list.elements[0])?.0)),
            Expr::Literal(_) => Ok(Fold::ExistsOne),
            _ => Err(unsupported()),
        }
    }

    fn cite(&self, name: &str) -> String {
        format!("`{}`{}", shorten(name, 40), parse::locate(self.text, name))
    }
}

fn as_call(expression: &Expression) -> Option<(&str, &[Expression])> {
    match &expression.expr {
        Expr::Call(call) => Some((&call.func_name, &call.args)),
        _ => None,
    }
}

fn unsupported() -> String {
    "bytes and protobuf messages are not supported".to_owned()
}

fn literal(value: &LiteralValue) -> Checked {
    let (node, found) = match value {
        LiteralValue::Null => (Node::Null, Type::Null),
        LiteralValue::Boolean(value) => (Node::Bool(*value.inner()), Type::Bool),
        LiteralValue::Int(value) => (Node::Int((*value.inner()).into()), Type::Int),
        LiteralValue::UInt(value) => (Node::Int((*value.inner()).into()), Type::Int),
        LiteralValue::Double(value) => (Node::Double(*value.inner()), Type::Double),
        LiteralValue::String(value) => (Node::String(value.inner().to_owned()), Type::String),
        LiteralValue::Bytes(_) => return Err(unsupported()),
    };
    Ok((node, Some(found)))
}

fn index((of, found): (Node, Option<Type>), key: Node) -> Checked {
    if let Node::String(key) = &key {
        check_key(&of, found, key)?;
    } else if let Some(found) = found.filter(|found| !matches!(found, Type::List | Type::Map)) {
        return Err(Fault::Operands("[]", found, None).to_string());
    }
    let result = matches!(of, Node::Headers).then_some(Type::String);
    Ok((Node::Index([of, key].into()), result))
}

fn check_key(of: &Node, found: Option<Type>, key: &str) -> Result<(), String> {
    let quoted = || format!("{:?}", shorten(key, 40));
    match found {
        Some(found) if found != Type::Map => Err(format!("{found} has no key {}", quoted())),
        _ if matches!(of, Node::Headers) && key.contains(|c: char| c.is_ascii_uppercase()) => {
            Err(format!("header names are in lower case, so {} is never there", quoted()))
        }
        _ => Ok(()),
    }
}

fn unary(op: Unary, (operand, found): (Node, Option<Type>)) -> Checked {
    if let Some(found) = found {
        op.apply(sample(found), &mut Budget::new()).map_err(|fault| fault.to_string())?;
    }
    Ok((Node::Unary(op, Box::new(operand)), op.result().or(found)))
}

fn binary(op: Binary, left: (Node, Option<Type>), right: (Node, Option<Type>)) -> Checked {
    if let (Binary::In, Node::String(key), Node::Headers) = (op, &left.0, &right.0) {
        check_key(&right.0, right.1, key)?;
    }
    let mut result = (!op.is_arithmetic()).then_some(Type::Bool);
    if let (Some(a), Some(b)) = (left.1, right.1) {
        // `type == 1` could be evaluated, but is surely a mistake.
        if matches!(op, Binary::Equal | Binary::NotEqual) && a != b && !(a.is_number() && b.is_number()) {
            return Err(op.mismatch(a, b).to_string());
        }
        let value = op.apply(&sample(a), &sample(b), &mut Budget::new()).map_err(|fault| fault.to_string())?;
        result = Some(value.type_of());
    }
    Ok((Node::Binary(op, [left.0, right.0].into()), result))
}

/// A value that every function of its type accepts. Trying one saves a second table of signatures.
fn sample(of: Type) -> Value<'static> {
    match of {
        Type::Null => Value::Null,
        Type::Bool => Value::Bool(true),
        Type::Int => Value::Int(1),
        Type::Double => Value::Double(1.0),
        Type::String => Value::String(Text::Borrowed("1")),
        Type::List => Value::list(Vec::new()),
        Type::Map => Value::Map(Map::Built(Default::default())),
        Type::Name => Value::Type(Type::Null),
    }
}

/// Whether the node is never a bool, although its type is not known.
fn is_calculation(node: &Node) -> bool {
    matches!(node, Node::Unary(Unary::Negate, _)) || matches!(node, Node::Binary(op, _) if op.is_arithmetic())
}
