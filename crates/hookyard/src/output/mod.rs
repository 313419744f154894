//! What the command line prints: data on standard output, for people or as JSON, and remarks on standard error.

pub(crate) mod progress;
mod stream;
mod text;

use std::{fmt::Display, io::IsTerminal};

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

pub(crate) use self::{
    stream::{Unread, note, print, print_exactly, printable, say, stream},
    text::{counted, fields, indented, joined, span, table, whole_table},
};
use crate::client::{Pages, Record};

/// A long list is printed as several tables, so that it needs little memory and begins at once.
const TABLE_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Text,
    Json,
}

impl Output {
    /// Prints `text` for people, or `data` for scripts.
    pub(crate) fn either(self, data: &impl Serialize, text: impl Display) -> Result<()> {
        Unread::is_fine(self.event(data, text))
    }

    /// The same for one of many, where there is no point in going on once no one reads.
    pub(crate) fn event(self, data: &impl Serialize, text: impl Display) -> Result<()> {
        match self {
            Self::Text => stream(text),
            Self::Json => print_exactly((serde_json::to_string(data)? + "\n").as_bytes()),
        }
    }

    pub(crate) fn record(self, record: &Record) -> Result<()> {
        self.either(record, fields(record))
    }

    /// Prints a list as its pages come: as a table of these fields, or whole as one JSON array.
    pub(crate) async fn list(self, mut pages: Pages<'_>, columns: &[&str]) -> Result<()> {
        match self {
            Self::Text => tables(&mut pages, columns).await?,
            Self::Json => array(&mut pages).await?,
        }
        if pages.has_more() {
            note("There may be more; raise --limit, or give --all.");
        }
        Ok(())
    }
}

async fn tables(pages: &mut Pages<'_>, columns: &[&str]) -> Result<()> {
    let mut rows = Vec::new();
    while let Some(page) = pages.next().await? {
        if rows.len() >= TABLE_ROWS && !page.is_empty() {
            stream(table(&std::mem::take(&mut rows), columns))?;
        }
        rows.extend(page);
    }
    if rows.is_empty() {
        note("There are none.");
        return Ok(());
    }
    stream(table(&rows, columns))
}

async fn array(pages: &mut Pages<'_>) -> Result<()> {
    let mut joint = "[";
    while let Some(page) = pages.next().await? {
        let mut json = String::new();
        for record in page {
            json += std::mem::replace(&mut joint, ",\n");
            json += &serde_json::to_string(&record)?;
        }
        print_exactly(json.as_bytes())?;
    }
    print_exactly(if joint == "[" { b"[]\n" } else { b"]\n" })
}

/// Prints a whole list as JSON lines, each as `prepare` leaves it.
pub(crate) async fn export(mut pages: Pages<'_>, noun: &str, prepare: fn(Record) -> Record) -> Result<()> {
    // Lines that scroll by are progress enough.
    let bar = if std::io::stdout().is_terminal() { ProgressBar::hidden() } else { progress::counter() };
    while let Some(page) = pages.next().await? {
        bar.inc(page.len() as u64);
        let lines = page.into_iter().map(|record| Ok(serde_json::to_string(&prepare(record))? + "\n"));
        print_exactly(lines.collect::<Result<String>>()?.as_bytes())?;
    }
    bar.finish_and_clear();
    note(format_args!("Exported {}.", counted(bar.position(), noun)));
    Ok(())
}
