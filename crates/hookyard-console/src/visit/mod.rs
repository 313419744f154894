//! One request, and who made it.

mod place;
mod values;

use std::{fmt::Display, str::FromStr};

use axum::{
    body::HttpBody,
    extract::{FromRequest, FromRequestParts, RawPathParams, Request},
    http::request::Parts,
};
use hookyard_engine::{Caller, Error, ErrorKind};
use hookyard_model::{Invalid, Paging, Scope};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

pub(crate) use self::{place::Place, values::Values};
use crate::{
    Shared,
    answer::{Answer, Failure},
    cookies,
};

const FORM_BYTES: usize = 2 << 20;

pub(crate) struct Visit {
    pub(crate) console: Shared,
    pub(crate) caller: Caller,
    pub(crate) place: Place,
    /// What proves that a form came from one of our pages.
    pub(crate) csrf: String,
    /// What was posted.
    pub(crate) form: Values,
    parameters: Values,
}

impl Visit {
    /// The tenant in the path, on a page that may also span them all.
    pub(crate) fn path_tenant(&self) -> Option<&str> {
        self.parameters.get("tenant")
    }

    /// The same, on a page whose route always has one.
    pub(crate) fn tenant(&self) -> &str {
        self.path_tenant().unwrap_or_default()
    }

    /// The key or the name in the path, which a page for making something new lacks.
    pub(crate) fn path_key(&self) -> Option<&str> {
        self.parameters.get("key")
    }

    /// The same, on a page whose route always has one.
    pub(crate) fn key(&self) -> &str {
        self.path_key().unwrap_or_default()
    }

    pub(crate) fn id<T: FromStr<Err: Display>>(&self) -> Result<T, Error> {
        self.parameters.get("id").unwrap_or_default().parse().map_err(|why| Error::new(ErrorKind::NotFound, why))
    }

    pub(crate) fn paging<C: FromStr>(&self) -> Result<Paging<C>, Invalid> {
        Paging::parse(None, self.place.query.get("cursor"))
    }

    pub(crate) fn may_manage(&self) -> bool {
        self.caller.has(Scope::Manage)
    }

    /// The path of one of a tenant's pages.
    pub(crate) fn in_tenant(&self, tenant: &str, page: impl Display) -> String {
        format!("{}/{tenant}/{page}", if self.place.is_portal() { "portal" } else { "tenants" })
    }

    /// The path of a page of this tenant, or of all where there is none.
    pub(crate) fn at(&self, page: impl Display) -> String {
        self.path_tenant().map_or_else(|| page.to_string(), |tenant| self.in_tenant(tenant, &page))
    }

    /// Ends a change by going to a page, which tells what was `done`.
    pub(crate) fn done(&self, path: impl Display, done: &str) -> Answer {
        Ok(self.place.redirect(format_args!("{path}?done={done}")))
    }

    async fn identify(parts: &mut Parts, console: &Shared) -> Result<Self, Error> {
        let (place, engine) = (Place::of(&parts.uri), &console.engine);
        let refusal = || Error::new(ErrorKind::Unauthorized, "sign in first");
        let token = cookies::read(&place, &parts.headers).ok_or_else(refusal)?;
        let caller =
            if place.is_portal() { engine.authenticate(&token).await? } else { engine.session(&token).await? };
        if caller.is_customer() != place.is_portal() {
            return Err(refusal());
        }
        let raw = RawPathParams::from_request_parts(parts, console).await;
        let raw = raw.map_err(|_| Error::new(ErrorKind::NotFound, "there is no such page"))?;
        let parameters = Values(raw.iter().map(|(name, value)| (name.into(), value.into())).collect());
        if let Some(tenant) = parameters.get("tenant") {
            caller.check_reaches(tenant)?;
        }
        let caller = caller.for_request(&parts.headers);
        let csrf = hex::encode(Sha256::digest(format!("csrf {token}")));
        Ok(Self { console: console.clone(), caller, place, csrf, form: Values::default(), parameters })
    }
}

/// No page can get a visit that posts without its token.
impl FromRequest<Shared> for Visit {
    type Rejection = Failure;

    async fn from_request(request: Request, console: &Shared) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let visit = Self::identify(&mut parts, console).await?;
        if parts.method.is_safe() {
            return Ok(visit);
        }
        let bytes = body.size_hint().upper().map_or(FORM_BYTES, |length| length.min(FORM_BYTES as u64) as usize);
        let _memory = visit.caller.own_tenant().map(|tenant| console.forms.take(tenant, bytes)).transpose()?;
        let form = Values::read(console, Request::from_parts(parts, body), FORM_BYTES).await?;
        if !bool::from(form.get("csrf").unwrap_or_default().as_bytes().ct_eq(visit.csrf.as_bytes())) {
            let why = "the form is from another site or session; reload the page";
            return Err(Error::new(ErrorKind::Forbidden, why).into());
        }
        Ok(Self { form, ..visit })
    }
}
