//! The caller, path and query of a request. Each refuses with a problem document.

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION, request::Parts},
};
use hookyard_engine::Caller;
use hookyard_model::{Invalid, check_word};
use serde::de::DeserializeOwned;

use crate::{
    Shared,
    problem::{Problem, Result},
};

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str> {
    let value = headers.get(AUTHORIZATION).and_then(|value| str::from_utf8(value.as_bytes()).ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => Ok(key.trim()),
        _ => Err(Problem::new(StatusCode::UNAUTHORIZED, "send the header `Authorization: Bearer KEY`")),
    }
}

/// The `Idempotency-Key` header.
pub(crate) fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>> {
    let key = headers.get("idempotency-key").map(|value| str::from_utf8(value.as_bytes())).transpose();
    let key = key.map_err(|_| Invalid::new("Idempotency-Key", "must be UTF-8"))?;
    if let Some(key) = key {
        check_word("Idempotency-Key", key)?;
    }
    Ok(key)
}

/// Marks a request that came with a portal link's token.
#[derive(Clone)]
pub(crate) struct FromCustomer;

/// The caller that the bearer key stands for.
pub(crate) struct Auth(pub(crate) Caller);

impl FromRequestParts<Shared> for Auth {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let caller = app.engine.authenticate(bearer(&parts.headers)?).await?;
        // Before the body is read, which would be charged to that tenant.
        if caller.own_tenant().is_some() {
            let parameters = RawPathParams::from_request_parts(parts, app).await;
            let mut tenants = parameters.iter().flatten().filter(|(name, _)| *name == "tenant");
            tenants.try_for_each(|(_, tenant)| caller.check_reaches(tenant))?;
        }
        if caller.is_customer() {
            parts.extensions.insert(FromCustomer);
        }
        Ok(Self(caller.for_request(&parts.headers)))
    }
}

pub(crate) struct Path<T>(pub(crate) T);

impl<T: DeserializeOwned + Send> FromRequestParts<Shared> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, app).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => {
                Err(Problem::new(StatusCode::NOT_FOUND, rejection.body_text().replace("Invalid URL", "the path")))
            }
        }
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequestParts<Shared> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        parsed.map(Self).map_err(|error| invalid(error.path(), &error.inner().to_string()).into())
    }
}

/// Words a deserialiser's complaint so that it names the field, and does not repeat a value of the wrong
/// type, which may be a secret.
pub(crate) fn invalid(path: &serde_path_to_error::Path, complaint: &str) -> Invalid {
    let within = |name: &str| if path.iter().len() == 0 { name.to_owned() } else { format!("{path}.{name}") };
    let named = |prefix| complaint.strip_circumfix(prefix, '`');
    if let Some(name) = named("missing field `") {
        Invalid::new(within(name), "is required")
    } else if let Some(name) = named("duplicate field `") {
        Invalid::new(within(name), "is given twice")
    } else if let Some((_, expected)) =
        complaint.strip_prefix("invalid type").and_then(|rest| rest.rsplit_once(", expected "))
    {
        Invalid::new(path, format_args!("has the wrong type; expected {}", in_plain_words(expected)))
    } else if complaint.starts_with("invalid value") && complaint.ends_with("expected u32") {
        Invalid::new(path, "is out of range; expected a whole number from 0")
    } else {
        Invalid::new(path, complaint)
    }
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "u32" => "a whole number",
        "a sequence" => "a list",
        "a map" => "an object",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
