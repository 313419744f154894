//! Flags that several commands have.

use std::{
    fmt::Display,
    io::{IsTerminal, stdin},
    num::NonZeroUsize,
};

use anyhow::{Result, ensure};
use clap::Args;
use hookyard_model::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::parse;
use crate::{
    Usage,
    client::{Call, Pages},
    output::note,
};

pub(super) fn tenant_path(tenant: &str, rest: impl Display) -> String {
    format!("/v1/tenants/{tenant}{rest}")
}

/// What a suggested command needs in order to reach this tenant.
pub(super) fn tenant_flag(tenant: &str) -> String {
    if tenant == "default" { String::new() } else { format!(" --tenant {tenant}") }
}

#[derive(Args)]
pub(super) struct InTenant {
    /// The tenant's key
    #[arg(long, global = true, default_value = "default", value_parser = parse::key)]
    pub(super) tenant: String,
}

impl InTenant {
    pub(super) fn path(&self, rest: impl Display) -> String {
        tenant_path(&self.tenant, rest)
    }
}

/// One tenant, or all.
#[derive(Args)]
pub(super) struct Reach {
    #[command(flatten)]
    one: InTenant,
    /// In every tenant
    #[arg(long, conflicts_with = "tenant")]
    all_tenants: bool,
}

impl Reach {
    pub(super) fn tenant(&self) -> Option<&str> {
        (!self.all_tenants).then_some(&self.one.tenant)
    }

    pub(super) fn path(&self, rest: &str) -> String {
        if self.all_tenants { format!("/v1{rest}") } else { self.one.path(rest) }
    }
}

#[derive(Args, Serialize)]
pub(super) struct Period {
    /// From this time on: how long ago, such as 2h, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = parse::past_moment)]
    pub(super) since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = parse::past_moment)]
    pub(super) until: Option<Timestamp>,
}

/// How much of a list to read.
#[derive(Args)]
pub(super) struct Extent {
    /// The most to list, newest first
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
    /// List all that there are
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Extent {
    pub(super) fn of<'a>(&self, list: Call<'a>) -> Pages<'a> {
        list.pages((!self.all).then_some(self.limit.get()))
    }
}

#[derive(Args)]
pub(super) struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Asks on a terminal. Elsewhere it takes `--yes`.
    pub(super) fn require(&self, deed: impl Display) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        ensure!(stdin().is_terminal(), Usage(format!("this would {deed}; give --yes to go ahead")));
        note(format_args!("This will {deed}. It cannot be undone. Go ahead? [y/N]"));
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
        Ok(())
    }
}

/// What tenants, endpoints and sources all have, and a way to each field that has no flag.
#[derive(Args)]
pub(super) struct OtherFields {
    /// A name for people
    #[arg(long)]
    name: Option<String>,
    /// Any field of the API, as in 'metadata={"team": "billing"}'; null resets it. May be repeated
    #[arg(long, value_name = "FIELD=JSON", value_parser = parse::assignment)]
    set: Vec<(String, Value)>,
}

impl OtherFields {
    /// A request's body: these, and those of `flags` that were given.
    pub(super) fn and(&self, mut flags: Value) -> Value {
        flags["name"] = json!(self.name);
        let mut body = given(flags);
        for (field, value) in &self.set {
            body[field] = value.clone();
        }
        body
    }
}

/// An object of flags, less those that were not given.
pub(super) fn given(mut flags: Value) -> Value {
    let is_absent = |value: &Value| [json!(null), json!(false), json!([]), json!({})].contains(value);
    if let Some(fields) = flags.as_object_mut() {
        fields.retain(|_, value| !is_absent(value));
    }
    flags
}
