//! One TOML file. No error quotes it, because it may hold secrets.

use std::{fmt::Display, io::Read, path::Path};

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::Usage;

pub(crate) struct File {
    name: String,
    text: String,
    pub(crate) table: toml::Table,
}

impl File {
    pub(crate) fn read(path: &Path) -> Result<Self, Usage> {
        let (name, bytes) = if path == "-" {
            let mut bytes = Vec::new();
            ("standard input".into(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), std::fs::read(path))
        };
        let bytes = bytes.map_err(|error| Usage(format!("cannot read {name}: {error}")))?;
        // A byte order mark overrides the encoding, so UTF-16 from PowerShell is read too.
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self { name, text: text.replace("\r\n", "\n"), table: toml::Table::new() };
        if is_damaged {
            let at = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            return Err(Usage(format!("{}: this is not UTF-8; save the file as that", file.line_at(at))));
        }
        match file.text.parse::<toml::Table>() {
            Ok(table) => Ok(Self { table, ..file }),
            Err(error) => {
                let at = file.text.floor_char_boundary(error.span().unwrap_or_default().start);
                let (before, after) = file.text.split_at(at);
                let line = before.rsplit('\n').take(1).chain(after.split('\n').take(1)).collect::<String>();
                let hint = if line.contains('\u{a0}') { "; the line has a no-break space, so retype it" } else { "" };
                Err(Usage(format!("{}: {}{hint}", file.line_at(at), error.message())))
            }
        }
    }

    fn line_at(&self, offset: usize) -> String {
        format!("{}, line {}", self.name, self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1)
    }

    /// The file and line of the key at `path`, or else of the nearest table around it.
    pub(crate) fn locate(&self, path: &[&str]) -> String {
        let root = DeTable::parse(&self.text).ok();
        let (mut table, mut offset) = (root.as_ref().map(|root| root.get_ref()), 0);
        for name in path {
            let Some((key, value)) = table.and_then(|table| table.get_key_value(*name)) else { break };
            (table, offset) = (DeValue::as_table(value.get_ref()), key.span().start);
        }
        self.line_at(offset)
    }

    pub(crate) fn blame(&self, path: &[&str], problem: impl Display) -> Usage {
        Usage(format!("{}: {}: {problem}", self.locate(path), path.join(".")))
    }
}

/// A date becomes its text, as does a number that JSON lacks, which the server then refuses by its field.
pub(crate) fn to_json(value: &toml::Value) -> Value {
    use toml::Value::*;
    match value {
        Table(table) => table.iter().map(|(name, value)| (name.clone(), to_json(value))).collect(),
        Array(items) => items.iter().map(to_json).collect(),
        Datetime(time) => time.to_string().into(),
        Float(number) if !number.is_finite() => number.to_string().into(),
        plain => serde_json::json!(plain),
    }
}
