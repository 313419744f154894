//! What the files together say about each tenant, and where they say it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    Usage,
    commands::parse,
    toml_file::{File, to_json},
};

const LISTS: [&str; 2] = ["sources", "endpoints"];

pub(super) struct Declared<'a> {
    pub(super) key: String,
    /// It has a table under `tenants`, and so is created if it is missing.
    is_named: bool,
    /// By their place in the request: `["endpoints", KEY]`, `["sources", KEY]` or `["tenant", FIELD]`.
    items: BTreeMap<[&'a str; 2], Item<'a>>,
}

struct Item<'a> {
    file: &'a File,
    /// Its place in the file.
    path: Vec<&'a str>,
    value: &'a toml::Value,
}

impl<'a> Item<'a> {
    /// The entries of this table, which are named by keys.
    fn keyed(&self) -> Result<Vec<(&'a str, Self)>, Usage> {
        let entries = self.entries()?;
        for (key, item) in &entries {
            parse::key(key).map_err(|why| item.blame(&why))?;
        }
        Ok(entries)
    }

    fn entries(&self) -> Result<Vec<(&'a str, Self)>, Usage> {
        Ok(Self::within(self.file, &self.path, self.table()?))
    }

    fn table(&self) -> Result<&'a toml::Table, Usage> {
        let path = self.path.join(".");
        // A path alternates between a list's name and a key in that list.
        let example = if self.path.len() % 2 == 1 { format!("[{path}.KEY]") } else { format!("[{path}]") };
        self.value.as_table().ok_or_else(|| self.blame(&format!("must be a table, as in {example}")))
    }

    fn within(file: &'a File, path: &[&'a str], table: &'a toml::Table) -> Vec<(&'a str, Self)> {
        let item = |name: &'a str, value| (name, Self { file, path: [path, &[name]].concat(), value });
        table.iter().map(|(name, value)| item(name, value)).collect()
    }

    fn blame(&self, problem: &str) -> Usage {
        self.file.blame(&self.path, problem)
    }
}

impl<'a> Declared<'a> {
    /// Tables at the top of a file belong to `own_tenant`.
    pub(super) fn gather(files: &'a [File], own_tenant: &str) -> Result<Vec<Self>, Usage> {
        let mut tenants = Vec::new();
        for (name, item) in files.iter().flat_map(|file| Item::within(file, &[], &file.table)) {
            match name {
                "tenants" => {
                    for (key, table) in item.keyed()? {
                        let tenant = Self::among(&mut tenants, key);
                        tenant.is_named = true;
                        for (name, item) in table.entries()? {
                            tenant.take(name, item)?;
                        }
                    }
                }
                _ if LISTS.contains(&name) => Self::among(&mut tenants, own_tenant).take(name, item)?,
                _ => return Err(item.blame("is unknown; expected [endpoints.KEY], [sources.KEY] or [tenants.KEY]")),
            }
        }
        Ok(tenants)
    }

    fn among<'list>(tenants: &'list mut Vec<Self>, key: &str) -> &'list mut Self {
        match tenants.iter().position(|tenant| tenant.key == key) {
            Some(index) => &mut tenants[index],
            None => tenants.push_mut(Self { key: key.into(), is_named: false, items: BTreeMap::new() }),
        }
    }

    /// Takes one of the tenant's own fields, or its endpoints or sources.
    fn take(&mut self, name: &'a str, item: Item<'a>) -> Result<(), Usage> {
        if !LISTS.contains(&name) {
            return self.insert(["tenant", name], item);
        }
        for (key, item) in item.keyed()? {
            item.table()?;
            self.insert([name, key], item)?;
        }
        Ok(())
    }

    fn insert(&mut self, place: [&'a str; 2], item: Item<'a>) -> Result<(), Usage> {
        if let Some(first) = self.items.get(&place) {
            return Err(item.blame(&format!("is also declared in {}", first.file.locate(&first.path))));
        }
        self.items.insert(place, item);
        Ok(())
    }

    /// A tenant that exists keeps its own fields, unless the files give any.
    pub(super) fn request(&self, exists: bool) -> Value {
        let mut request = json!({"sources": {}, "endpoints": {}});
        if self.is_named && !exists {
            request["tenant"] = json!({});
        }
        for ([list, key], item) in &self.items {
            request[list][key] = to_json(item.value);
        }
        request
    }

    /// The file and line of a field that the server blames, such as `endpoints.orders.event_types[2]`.
    pub(super) fn locate(&self, field: &str) -> Option<String> {
        // Keys may hold dots, so the longest that fits is the one.
        let (item, rest) = self.items.iter().rev().find_map(|(place, item)| {
            let rest = field.strip_prefix(&place.join("."))?;
            (rest.is_empty() || rest.starts_with(['.', '['])).then_some((item, rest))
        })?;
        let path: Vec<_> = item.path.iter().copied().chain(rest.split(['.', '[']).skip(1)).collect();
        Some(item.file.locate(&path))
    }
}
