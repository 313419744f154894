//! Takes each setting from the first of three layers that has it: flags, variables, the settings file.

use std::{
    collections::{BTreeMap, BTreeSet},
    error::Error,
    ffi::OsString,
    num::{IntErrorKind, ParseIntError},
    path::PathBuf,
};

use clap::{ArgMatches, Args, Command, parser::ValueSource};

use super::{CONFIG_FILE, ClientSettings, ServerSettings};
use crate::{Usage, output::note, toml_file::File};

const PREFIX: &str = "HOOKYARD_";

struct Given {
    value: OsString,
    /// The setting as the user wrote it, for errors.
    origin: String,
}

/// By setting name, in snake case.
type Layer = BTreeMap<String, Given>;

fn command<T: Args>() -> Command {
    T::augment_args(Command::new("hookyard").no_binary_name(true))
}

fn names<T: Args>() -> BTreeSet<String> {
    command::<T>().get_arguments().map(|arg| arg.get_id().to_string()).collect()
}

pub(crate) fn resolve<T: Args>(flags: &ArgMatches) -> Result<T, Usage> {
    // The server and the command line pass over each other's settings.
    let own = names::<T>();
    let known = &names::<ServerSettings>() | &names::<ClientSettings>();
    let (flags, variables) = (from_flags(flags, &own), from_variables(&known)?);
    let file = from_file(flags.get("config").or(variables.get("config")), &known)?;

    let mut chosen: BTreeMap<String, OsString> = BTreeMap::new();
    for layer in [flags, variables, file] {
        for (name, Given { value, origin }) in layer.iter().filter(|(name, _)| own.contains(*name)) {
            // A secret and its `_file` form are one setting.
            let setting = name.trim_suffix("_file");
            if setting != name
                && let Some(twin) = layer.get(setting)
            {
                return Err(Usage(format!("{} and {origin} are both set; keep one", twin.origin)));
            }
            if !chosen.contains_key(setting) {
                let mut flag = OsString::from(format!("{}=", flag_for(name)));
                flag.push(value);
                parse::<T>([&flag]).map_err(|why| Usage(format!("{origin}: {why}")))?;
                chosen.insert(setting.to_owned(), flag);
            }
        }
    }
    parse(chosen.values()).map_err(Usage)
}

/// The error never repeats a value, which may be a secret.
fn parse<'a, T: Args>(flags: impl IntoIterator<Item = &'a OsString>) -> Result<T, String> {
    let parsed = command::<T>().try_get_matches_from(flags).and_then(|matches| T::from_arg_matches(&matches));
    parsed.map_err(|error| match error.source() {
        Some(cause) if cause.downcast_ref::<ParseIntError>().is_some_and(|why| *why.kind() == IntErrorKind::Zero) => {
            "must be 1 or more".into()
        }
        Some(cause) => cause.to_string(),
        None => error.kind().to_string(),
    })
}

fn flag_for(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

fn from_flags(matches: &ArgMatches, names: &BTreeSet<String>) -> Layer {
    let typed = names.iter().filter(|name| matches.value_source(name) == Some(ValueSource::CommandLine));
    let given = |name: &String| Some(Given { value: matches.get_raw(name)?.next()?.into(), origin: flag_for(name) });
    typed.filter_map(|name| Some((name.clone(), given(name)?))).collect()
}

fn from_variables(known: &BTreeSet<String>) -> Result<Layer, Usage> {
    let mut layer = Layer::new();
    for (variable, value) in std::env::vars_os() {
        let origin = variable.to_string_lossy().into_owned();
        let Some(name) = origin.strip_prefix(PREFIX).map(str::to_lowercase) else { continue };
        if name == "port" && !value.to_string_lossy().contains("://") {
            note("warning: HOOKYARD_PORT is not a setting; the port is part of HOOKYARD_LISTEN");
        } else if !known.contains(&name) && !is_from_kubernetes(&name) {
            let nearest = nearest(&name, known).to_uppercase();
            return Err(Usage(format!("{origin} is not a setting; did you mean {PREFIX}{nearest}?")));
        } else if !value.is_empty() {
            layer.insert(name, Given { value, origin });
        }
    }
    Ok(layer)
}

/// Kubernetes describes each service in variables, and ours is likely to be named `hookyard` or `hookyard-…`.
fn is_from_kubernetes(name: &str) -> bool {
    let words: Vec<_> = name.split('_').collect();
    words.last() == Some(&"port")
        || words.windows(2).any(|pair| match pair {
            ["service", "host" | "port"] => true,
            ["port", number] => number.parse::<u16>().is_ok(),
            _ => false,
        })
}

fn from_file(named: Option<&Given>, known: &BTreeSet<String>) -> Result<Layer, Usage> {
    let path = named.map_or(CONFIG_FILE.into(), |given| PathBuf::from(&given.value));
    let file = path.display();
    if named.is_none() && path.try_exists().is_ok_and(|exists| !exists) {
        return Ok(Layer::new());
    }
    let setting = |(name, value): (String, toml::Value)| {
        let origin = format!("`{name}` in {file}");
        match name.as_str() {
            "config" => Err(Usage(format!("{origin}: one settings file cannot name another"))),
            _ if known.contains(&name) => Ok((name, Given { value: as_flag_value(&value).into(), origin })),
            _ => Err(Usage(format!("{origin} is not a setting; did you mean `{}`?", nearest(&name, known)))),
        }
    };
    File::read(&path)?.table.into_iter().map(setting).collect()
}

fn as_flag_value(value: &toml::Value) -> String {
    let texts = value.as_array().and_then(|items| items.iter().map(toml::Value::as_str).collect::<Option<Vec<_>>>());
    match (value.as_str(), texts) {
        (Some(text), _) => text.to_owned(),
        (_, Some(texts)) => texts.join(","),
        _ => serde_json::to_string(value).unwrap_or_default(),
    }
}

fn nearest<'a>(name: &str, known: &'a BTreeSet<String>) -> &'a str {
    let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), candidate);
    known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map_or("", String::as_str)
}
