//! Svix's lists. An iterator says where a page ended, and with `-` in front, where it began.

use std::str::FromStr;

use axum::Json;
use serde::Serialize;

use super::params::{Params, bad_parameter};
use crate::problem::Result;

const MOST_ITEMS: usize = 250;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct List<T> {
    pub(super) data: Vec<T>,
    iterator: Option<String>,
    prev_iterator: Option<String>,
    done: bool,
}

/// The page that was asked for.
pub(super) struct Window<C> {
    pub(super) limit: usize,
    pub(super) cursor: Option<C>,
    /// Whether items are looked for in rising order of their cursors.
    pub(super) rising: bool,
    is_previous: bool,
}

impl<C: FromStr + ToString + Ord> Window<C> {
    fn read(params: &mut Params, ascending: bool) -> Result<Self> {
        let limit = params.parsed("limit", "a whole number")?.unwrap_or(50);
        if !(1..=MOST_ITEMS).contains(&limit) {
            return Err(bad_parameter("limit", format_args!("must be from 1 to {MOST_ITEMS}")));
        }
        Self::at(params.text("iterator").as_deref(), limit, ascending)
    }

    fn at(iterator: Option<&str>, limit: usize, ascending: bool) -> Result<Self> {
        let previous = iterator.and_then(|text| text.strip_prefix('-'));
        let cursor = previous.or(iterator).map(str::parse).transpose();
        let cursor = cursor.map_err(|_| bad_parameter("iterator", "must be one that this list gave"))?;
        Ok(Self { limit, cursor, rising: ascending != previous.is_some(), is_previous: previous.is_some() })
    }

    /// For a list that can be walked both ways.
    pub(super) fn ordered(params: &mut Params, ascending_by_default: bool) -> Result<Self> {
        match params.text("order").as_deref() {
            None => Self::read(params, ascending_by_default),
            Some("ascending") => Self::read(params, true),
            Some("descending") => Self::read(params, false),
            Some(_) => Err(bad_parameter("order", "must be ascending or descending")),
        }
    }

    /// For the history, which is read from the newest on.
    pub(super) fn newest_first(params: &mut Params) -> Result<Self> {
        let window = Self::read(params, false)?;
        if window.is_previous { Err(bad_parameter("iterator", "cannot go back in this list")) } else { Ok(window) }
    }

    /// Cuts the page out of items that include it, and one more if there are any.
    pub(super) fn cut<T>(&self, mut items: Vec<(C, T)>) -> Json<List<T>> {
        let is_beyond = |place: &C, cursor: &C| if self.rising { place > cursor } else { place < cursor };
        items.retain(|(place, _)| self.cursor.as_ref().is_none_or(|cursor| is_beyond(place, cursor)));
        items.sort_by(|(a, _), (b, _)| if self.rising { a.cmp(b) } else { b.cmp(a) });
        let done = items.len() <= self.limit;
        items.truncate(self.limit);
        if self.is_previous {
            items.reverse();
        }
        Json(List {
            iterator: items.last().map(|(place, _)| place.to_string()),
            prev_iterator: items.first().map(|(place, _)| format!("-{}", place.to_string())),
            data: items.into_iter().map(|(_, item)| item).collect(),
            done,
        })
    }
}

/// A page of the history, filled by sifting a bounded number of candidates. It may end short, and not `done`.
pub(super) struct Sieve<T> {
    list: List<T>,
    limit: usize,
    bytes: usize,
}

impl<T> Sieve<T> {
    const MOST_CANDIDATES: usize = 1000;
    /// Of payloads.
    const MOST_BYTES: usize = 8 << 20;

    pub(super) fn new(limit: usize) -> Self {
        Self { list: List { data: Vec::new(), iterator: None, prev_iterator: None, done: true }, limit, bytes: 0 }
    }

    /// How many candidates to ask the engine for.
    pub(super) fn candidates(&self, is_filtered: bool) -> usize {
        if is_filtered { Self::MOST_CANDIDATES } else { self.limit }
    }

    /// Whether another candidate may be looked at. Ask only when there is one.
    pub(super) fn has_room(&mut self) -> bool {
        self.list.done = self.list.data.len() < self.limit && self.bytes < Self::MOST_BYTES;
        self.list.done
    }

    /// Moves the iterator past a candidate.
    pub(super) fn pass(&mut self, place: impl ToString) {
        self.list.iterator = Some(place.to_string());
    }

    pub(super) fn keep(&mut self, item: T, bytes: usize) {
        self.list.data.push(item);
        self.bytes += bytes;
    }

    /// `next` is where the engine's own page would go on.
    pub(super) fn finish(mut self, next: Option<String>) -> Json<List<T>> {
        if self.list.done && next.is_some() {
            (self.list.iterator, self.list.done) = (next, false);
        }
        Json(self.list)
    }
}

#[cfg(test)]
mod tests {
    use hookyard_model::AttemptId;
    use hookyard_testkit::fuzz;

    use super::*;

    #[test]
    fn from_any_fuzzed_iterator_the_pages_hold_each_item_beyond_it_once() {
        let ids: Vec<AttemptId> = (0..12).map(|id| format!("att_{id:x}{:031}", 7).parse().unwrap()).collect();
        let seeds: Vec<_> = ids.iter().flat_map(|id| [id.to_string(), format!("-{id}")]).collect();
        fuzz(10_000, |fuzzer| {
            let text = fuzzer.text(&seeds);
            let limit = 1 + fuzzer.below(5);
            let ascending = fuzzer.one_in(2);
            let Ok(mut window) = Window::<AttemptId>::at(Some(&text), limit, ascending) else { return false };
            let (start, is_back) = (window.cursor.unwrap(), text.starts_with('-'));
            let mut expected: Vec<_> =
                ids.iter().copied().filter(|id| *id != start && (*id > start) == (ascending != is_back)).collect();
            if !ascending {
                expected.reverse();
            }
            let mut seen = Vec::new();
            loop {
                let Json(page) = window.cut(ids.iter().map(|id| (*id, *id)).collect());
                assert!(page.data.len() <= limit && seen.len() < ids.len());
                seen = if is_back { [page.data, seen] } else { [seen, page.data] }.concat();
                if page.done {
                    assert_eq!(seen, expected);
                    return true;
                }
                let next = if is_back { page.prev_iterator } else { page.iterator };
                window = Window::at(next.as_deref(), limit, ascending).ok().unwrap();
            }
        });
    }
}
