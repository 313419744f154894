use std::fmt::Display;

use axum::{
    http::Uri,
    response::{IntoResponse, Redirect, Response},
};

use super::Values;

/// Where a request went.
pub(crate) struct Place {
    /// From the console's root, with no slash in front.
    pub(crate) path: String,
    pub(crate) query: Values,
}

impl Place {
    pub(crate) fn of(uri: &Uri) -> Self {
        Self { path: uri.path()[1..].into(), query: Values::parse(uri.query().unwrap_or_default().as_bytes()) }
    }

    pub(crate) fn is_portal(&self) -> bool {
        self.path.starts_with("portal/")
    }

    /// The way from this page to the console's root.
    pub(crate) fn root(&self) -> String {
        format!("./{}", "../".repeat(self.path.matches('/').count()))
    }

    pub(crate) fn home(&self) -> String {
        let tenant = self.path.split('/').nth(1).filter(|_| self.is_portal());
        tenant.map_or("./".into(), |tenant| format!("portal/{tenant}/endpoints"))
    }

    pub(crate) fn redirect(&self, to: impl Display) -> Response {
        Redirect::to(&format!("{}{to}", self.root())).into_response()
    }

    /// This page, with some of its query changed. A page's cursor and its news are never carried over.
    pub(crate) fn with(&self, changes: &[(&str, &str)]) -> String {
        let is_kept =
            |name: &str| !["cursor", "done"].contains(&name) && changes.iter().all(|(changed, _)| name != *changed);
        let kept = self.query.0.iter().map(|(name, value)| (&**name, &**value)).filter(|(name, _)| is_kept(name));
        let pairs = kept.chain(changes.iter().copied()).filter(|(_, value)| !value.is_empty());
        format!("{}?{}", self.path, form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }
}
