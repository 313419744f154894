use std::{fmt::Display, str::FromStr};

use axum::{extract::FromRequestParts, http::request::Parts};
use hookyard_model::{Invalid, Timestamp};

use crate::{
    Shared,
    problem::{Problem, Result},
};

/// A query. Handlers take what they honour, and [`Params::finish`] refuses the rest.
pub(super) struct Params(Vec<(String, String)>);

impl FromRequestParts<Shared> for Params {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        Ok(Self(form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()))
    }
}

/// The mark in front tells [`reword`](super::errors::reword) that it is in the query.
pub(super) fn bad_parameter(name: &str, problem: impl Display) -> Problem {
    Invalid::new(format_args!("?{name}"), problem).into()
}

impl Params {
    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |(given, _)| given == name).last().map(|(_, value)| value)
    }

    pub(super) fn parsed<T: FromStr>(&mut self, name: &str, expected: &str) -> Result<Option<T>> {
        let parsed = self.text(name).map(|text| text.parse()).transpose();
        parsed.map_err(|_| bad_parameter(name, format_args!("must be {expected}")))
    }

    pub(super) fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        Ok(self.parsed(name, "true or false")?.unwrap_or(default))
    }

    pub(super) fn time(&mut self, name: &str) -> Result<Option<Timestamp>> {
        self.text(name).map(Timestamp::try_from).transpose().map_err(|why| bad_parameter(name, why))
    }

    /// SDKs spell a list with commas, by repeating its name, or with an index in brackets.
    pub(super) fn list(&mut self, name: &str) -> Vec<String> {
        let values = self.0.extract_if(.., |(given, _)| given.split('[').next() == Some(name));
        let items = values.flat_map(|(_, value)| value.split(',').map(String::from).collect::<Vec<_>>());
        items.filter(|item| !item.is_empty()).collect()
    }

    pub(super) fn finish(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(name, _)| Err(bad_parameter(name, "is not supported by Hookyard here")))
    }
}
