//! What every page's answer goes through: a failure becomes a page, and the browser is told what the page may do.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, header::*},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hookyard_engine::{Error, ErrorKind};
use hookyard_model::Invalid;
use maud::html;

use crate::{Shared, layout, visit::Place, words::sentence};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'self'";

/// A page's answer.
pub(crate) type Answer = Result<Response, Failure>;

pub(crate) struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self(invalid.into())
    }
}

/// [`finish`] makes the page, since only it knows the request.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        axum::Extension(self.0).into_response()
    }
}

pub(crate) async fn finish(State(console): State<Shared>, request: Request, next: Next) -> Response {
    let place = Place::of(request.uri());
    let mut response = next.run(request).await;
    if let Some(error) = response.extensions_mut().remove::<Error>() {
        response = explain(&console, &place, &error);
    }
    let framers: Vec<_> =
        console.options.frame_origins.iter().filter(|_| place.is_portal()).map(ToString::to_string).collect();
    let framers = if framers.is_empty() { "'none'".into() } else { framers.join(" ") };
    let policy = format!("{POLICY}; frame-ancestors {framers}").try_into().expect("an origin is plain ASCII");
    let others = [(CACHE_CONTROL, "no-store"), (REFERRER_POLICY, "no-referrer"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    response.headers_mut().extend(others.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy);
    response
}

fn explain(console: &Shared, place: &Place, error: &Error) -> Response {
    let (title, text) = match error.kind {
        ErrorKind::Unauthorized if !place.is_portal() => return place.redirect("sign-in"),
        ErrorKind::Unauthorized => {
            ("This link has expired", "Go back to where you opened it, and open it again.".into())
        }
        ErrorKind::NotFound => ("Not found", sentence(error)),
        ErrorKind::Forbidden => ("Not allowed", sentence(error)),
        ErrorKind::Unavailable | ErrorKind::Internal if place.is_portal() => {
            ("Not available just now", "Try again in a moment.".into())
        }
        _ => ("That did not work", sentence(error)),
    };
    let content = html! {
        p { (text) }
        @if error.kind != ErrorKind::Unauthorized {
            p { a.button href=(place.home()) data-back { "Go back" } }
        }
    };
    (error.kind.http_status(), layout::alone(&console.options, place, title, content)).into_response()
}
