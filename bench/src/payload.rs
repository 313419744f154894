//! JSON payloads that vary, each with its number where the receiver finds it without parsing.

use std::io::Write;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

const START: &str = r#"{"a":""#;
const DIGITS: usize = 9;
const VARIETIES: usize = 256;
/// Large payloads come in fewer varieties.
const MOST_BYTES: usize = 32 << 20;
const WORDS: [&str; 12] =
    ["blue", "cable", "lamp", "large", "oak", "paper", "red", "shelf", "small", "spare", "steel", "table"];

pub(crate) struct Payloads(Vec<String>);

impl Payloads {
    pub(crate) fn of_size(bytes: usize) -> Self {
        let mut random = StdRng::seed_from_u64(1);
        let varieties = VARIETIES.min(MOST_BYTES / bytes);
        Self((0..varieties).map(|_| order_lines(bytes - START.len() - DIGITS, &mut random)).collect())
    }

    pub(crate) fn write(&self, number: usize, body: &mut Vec<u8>) {
        let _ = write!(body, "{START}{number:0DIGITS$}{}", self.0[number % self.0.len()]);
    }
}

/// The rest of a payload, of exactly `bytes`.
fn order_lines(bytes: usize, random: &mut StdRng) -> String {
    let mut text = String::from(r#"","lines":["#);
    while text.len() + 120 < bytes {
        let name: Vec<_> = WORDS.sample(random, 3).copied().collect();
        let (id, cents) = (random.random::<u64>(), random.random_range(1..100_000));
        text += &format!(r#"{{"cents":{cents},"id":"{id:016x}","name":"{}"}},"#, name.join(" "));
    }
    text += r#"null],"note":""#;
    let padding = ".".repeat(bytes - 2 - text.len());
    text + &padding + r#""}"#
}

pub(crate) fn number_of(payload: &[u8]) -> Option<usize> {
    str::from_utf8(payload.strip_prefix(START.as_bytes())?.get(..DIGITS)?).ok()?.parse().ok()
}
