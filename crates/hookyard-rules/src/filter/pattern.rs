//! The patterns of `matches`. Each is built into a whole DFA when the filter is compiled, so that a search costs the
//! same for each byte whatever the pattern; the usual engines cost the pattern's size for each byte at worst.

use regex_automata::{
    Input,
    dfa::{Automaton, StartKind, dense},
    nfa::thompson,
    util::syntax,
};

use crate::path::shorten;

/// These bound the time and memory that compiling one filter takes.
const MAX_PATTERNS: usize = 8;
const MAX_TOTAL_BYTES: usize = 1024;
const MAX_NFA_BYTES: usize = 64 << 10;
const MAX_SCRATCH_BYTES: usize = 128 << 10;
const MAX_DFA_BYTES: usize = 512 << 10;
const MAX_NESTING: u32 = 24;

pub(super) struct Pattern(dense::DFA<Vec<u32>>);

impl Pattern {
    pub(super) fn is_match(&self, text: &str) -> bool {
        // A search fails only at a quit byte or in an unsupported mode, and this DFA has neither.
        matches!(self.0.try_search_fwd(&Input::new(text).earliest(true)), Ok(Some(_)))
    }
}

/// Compiles the patterns of one filter.
#[derive(Default)]
pub(super) struct Patterns {
    count: usize,
    bytes: usize,
}

impl Patterns {
    pub(super) fn compile(&mut self, text: &str) -> Result<Pattern, String> {
        self.count += 1;
        self.bytes += text.len();
        if self.count > MAX_PATTERNS || self.bytes > MAX_TOTAL_BYTES {
            return Err(format!("a filter may have {MAX_PATTERNS} patterns, of {MAX_TOTAL_BYTES} bytes in all"));
        }
        let quoted = shorten(text, 40).replace(char::is_control, " ");
        let syntax = syntax::Config::new().nest_limit(MAX_NESTING);
        let parsed = syntax::parse_with(&with_ascii_classes(text), &syntax).map_err(|error| {
            // The lines before the last draw the pattern as rewritten.
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the pattern `{quoted}` is invalid: {reason}")
        })?;
        let nfa =
            thompson::Config::new().which_captures(thompson::WhichCaptures::None).nfa_size_limit(Some(MAX_NFA_BYTES));
        let dfa = dense::Config::new()
            .start_kind(StartKind::Unanchored)
            .determinize_size_limit(Some(MAX_SCRATCH_BYTES))
            .dfa_size_limit(Some(MAX_DFA_BYTES));
        let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(&parsed).ok();
        nfa.and_then(|nfa| dense::Builder::new().configure(dfa).build_from_nfa(&nfa).ok()).map(Pattern).ok_or_else(
            || format!("the pattern `{quoted}` is too complex; use smaller counted repeats or fewer Unicode classes"),
        )
    }
}

/// CEL's patterns are RE2's, in which `\d`, `\s`, `\w` and `\b` are ASCII. That also keeps the DFA small.
fn with_ascii_classes(pattern: &str) -> String {
    let mut rewritten = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            rewritten.push(c);
            continue;
        }
        match chars.next() {
            Some('d') => rewritten.push_str("[[:digit:]]"),
            Some('D') => rewritten.push_str("[[:^digit:]]"),
            Some('s') => rewritten.push_str("[[:space:]]"),
            Some('S') => rewritten.push_str("[[:^space:]]"),
            Some('w') => rewritten.push_str("[[:word:]]"),
            Some('W') => rewritten.push_str("[[:^word:]]"),
            Some('b') => rewritten.push_str(r"(?-u:\b)"),
            Some('B') => rewritten.push_str(r"(?-u:\B)"),
            Some(literal @ ('<' | '>')) => rewritten.push(literal),
            other => rewritten.extend(std::iter::once(c).chain(other)),
        }
    }
    rewritten
}
