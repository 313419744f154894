//! Records, laid out for people.

use std::time::Duration;

use comfy_table::{Table, presets::NOTHING};

use crate::client::Record;

/// Has room for an id, a URL or an error's first sentence. `show` and `--json` have the rest.
const WIDEST_CELL: usize = 100;

/// A column is named after its field, and is left out where no row has anything in it.
pub(crate) fn table(rows: &[Record], columns: &[&str]) -> String {
    table_within(rows, columns, WIDEST_CELL)
}

/// A table that cuts nothing short.
pub(crate) fn whole_table(rows: &[Record], columns: &[&str]) -> String {
    table_within(rows, columns, usize::MAX)
}

fn table_within(rows: &[Record], columns: &[&str], width: usize) -> String {
    let is_used = |column: &&&str| rows.iter().any(|row| !row.text(column).is_empty());
    let columns: Vec<_> = columns.iter().filter(is_used).collect();
    let heading = columns.iter().map(|column| column.replace('_', " ").to_uppercase()).collect();
    let cells = |row: &Record| columns.iter().map(|column| shortened(&row.text(column), width)).collect();
    aligned(std::iter::once(heading).chain(rows.iter().map(cells)))
}

/// One line for each field that says something.
pub(crate) fn fields(record: &Record) -> String {
    let line = |name: &str| vec![name.to_owned(), shortened(&record.text(name), usize::MAX)];
    aligned(record.names().map(line).filter(|line| !line[1].is_empty()))
}

fn aligned(rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// The record's fields that say something, on one line.
pub(crate) fn joined(record: &Record, names: &[&str]) -> String {
    let texts = names.iter().map(|name| shortened(&record.text(name), WIDEST_CELL));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("  ")
}

/// On one line, so that it cannot pass for another row, and cut to `width` characters.
fn shortened(text: &str, width: usize) -> String {
    let mut rest = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = rest.by_ref().take(width).collect();
    if rest.next().is_some() { start + "…" } else { start }
}

pub(crate) fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// As in "1 endpoint" and "2 deliveries".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ries"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// A length of time in its two largest units.
pub(crate) fn span(duration: Duration) -> String {
    let whole = humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string();
    whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
}
