//! Walks a filter's tree for one message. Every node visited costs a step.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    budget::Budget,
    fault::Fault,
    tree::{Fold, Loop, Node},
    value::{Map, Text, Value},
};
use crate::Subject;

/// Even the smallest map allocates a whole B-tree node.
const MAP_STEPS: usize = 16;

type Outcome<'a, T = Value<'a>> = Result<T, Fault<'a>>;

pub(super) fn run<'a>(root: &'a Node, subject: &'a Subject<'_>) -> Outcome<'a, bool> {
    Evaluation { subject, budget: Budget::new(), locals: Vec::new() }.condition(root)
}

struct Evaluation<'a, 's> {
    subject: &'a Subject<'s>,
    budget: Budget,
    locals: Vec<Value<'a>>,
}

impl<'a> Evaluation<'a, '_> {
    fn value(&mut self, node: &'a Node) -> Outcome<'a> {
        self.budget.spend(1)?;
        Ok(match node {
            Node::Null => Value::Null,
            Node::Bool(value) => Value::Bool(*value),
            Node::Int(value) => Value::Int(*value),
            Node::Double(value) => Value::Double(*value),
            Node::String(text) => Value::String(Text::Borrowed(text)),
            Node::Type(named) => Value::Type(*named),
            Node::List(items) => Value::list(items.iter().map(|item| self.value(item)).collect::<Outcome<_>>()?),
            Node::Map(entries) => self.map(entries)?,
            Node::EventType => Value::String(Text::Borrowed(self.subject.event_type())),
            Node::Headers => self.subject.headers().into(),
            Node::Payload => self.subject.payload().map_err(Fault::Payload)?.into(),
            Node::Local { slot, .. } => self.locals[*slot].clone(),
            Node::Index(pair) => self.index(node, pair)?,
            Node::Has(of, key) => Value::Bool(match self.value(of)? {
                Value::Map(map) => map.get(key, &mut self.budget)?.is_some(),
                _ => false,
            }),
            Node::And(pair) => Value::Bool(decide(false, pair.iter().map(|side| self.condition(side)))?),
            Node::Or(pair) => Value::Bool(decide(true, pair.iter().map(|side| self.condition(side)))?),
            Node::Conditional(parts) => {
                let [test, yes, no] = &**parts;
                let chosen = if self.condition(test)? { yes } else { no };
                self.value(chosen)?
            }
            Node::Unary(op, operand) => op.apply(self.value(operand)?, &mut self.budget)?,
            Node::Binary(op, pair) => op.apply(&self.value(&pair[0])?, &self.value(&pair[1])?, &mut self.budget)?,
            Node::Matches(text, pattern) => match self.value(text)? {
                Value::String(text) => self.budget.scan(text.len()).map(|()| Value::Bool(pattern.is_match(&text)))?,
                other => return Err(Fault::Operands("matches", other.type_of(), None)),
            },
            Node::Loop(each) => match self.value(&each.range)? {
                Value::List(list) => self.fold(each, &mut list.iter())?,
                Value::Map(map) => self.fold(each, &mut map.entries().map(|(key, _)| Value::String(key)))?,
                other => return Err(Fault::Operands(each.fold.name(), other.type_of(), None)),
            },
        })
    }

    fn condition(&mut self, node: &'a Node) -> Outcome<'a, bool> {
        match self.value(node)? {
            Value::Bool(answer) => Ok(answer),
            other => Err(Fault::NotBool(node, other.type_of())),
        }
    }

    fn map(&mut self, entries: &'a [(Node, Node)]) -> Outcome<'a> {
        self.budget.spend(MAP_STEPS)?;
        let mut map = BTreeMap::new();
        for (key, value) in entries {
            let Value::String(key) = self.value(key)? else { return Err(Fault::Other("a map's keys must be strings")) };
            self.budget.scan(key.len())?;
            if map.insert(Rc::from(&*key), self.value(value)?).is_some() {
                return Err(Fault::Other("a map has the same key twice"));
            }
        }
        Ok(Value::Map(Map::Built(Rc::new(map))))
    }

    fn index(&mut self, node: &'a Node, [of, key]: &'a [Node; 2]) -> Outcome<'a> {
        let (list, index) = match (self.value(of)?, self.value(key)?) {
            (Value::Map(map), Value::String(key)) => return map.get(&key, &mut self.budget)?.ok_or(Fault::NoKey(node)),
            (Value::List(list), Value::Int(index)) => (list, index),
            (Value::List(list), Value::Double(index)) if index.fract() == 0.0 => (list, index as i128),
            (other, _) => return Err(Fault::NoParts(node, other.type_of())),
        };
        usize::try_from(index).ok().and_then(|index| list.get(index)).ok_or(Fault::NoItem(node))
    }

    fn fold(&mut self, each: &'a Loop, items: &mut dyn Iterator<Item = Value<'a>>) -> Outcome<'a> {
        let mut passes = |item| self.with(item, |this| this.condition(&each.test));
        match &each.fold {
            Fold::All => decide(false, items.map(passes)).map(Value::Bool),
            Fold::Exists => decide(true, items.map(passes)).map(Value::Bool),
            Fold::ExistsOne => {
                let count: Outcome<usize> = items.map(|item| passes(item).map(usize::from)).sum();
                Ok(Value::Bool(count? == 1))
            }
            Fold::Collect(result) => {
                let mut results = Vec::new();
                for item in items {
                    let kept = |this: &mut Self| this.condition(&each.test)?.then(|| this.value(result)).transpose();
                    results.extend(self.with(item, kept)?);
                }
                Ok(Value::list(results))
            }
        }
    }

    fn with<T>(&mut self, local: Value<'a>, body: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.push(local);
        let result = body(self);
        self.locals.pop();
        result
    }
}

/// CEL's logic: one `decisive` answer settles it, whatever errors the others gave. Only the budget ends it early.
fn decide<'a>(decisive: bool, answers: impl Iterator<Item = Outcome<'a, bool>>) -> Outcome<'a, bool> {
    let mut otherwise = Ok(!decisive);
    for answer in answers {
        match answer {
            Ok(answer) if answer == decisive => return Ok(decisive),
            Err(Fault::OverBudget) => return answer,
            _ => otherwise = otherwise.and(answer),
        }
    }
    otherwise
}
