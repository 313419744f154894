//! Coming in and leaving.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use hookyard_engine::{Error, ErrorKind};
use maud::html;

use crate::{
    Shared,
    answer::Answer,
    cookies, layout,
    visit::{Place, Values, Visit},
    widgets::notice,
    words::sentence,
};

const KEY_BYTES: usize = 4096;

fn sign_in_page(console: &Shared, place: &Place, error: Option<Error>) -> Response {
    let content = html! {
        @if let Some(error) = &error { (notice("bad", sentence(error))) }
        form method="post" action="sign-in" {
            div.field {
                label for="key" { "Key" }
                input #key type="password" name="key" required autofocus autocomplete="current-password";
                small {
                    "The admin key is in "
                    code { "admin.key" }
                    " in the data folder, unless you set your own. "
                    code { "hookyard console" }
                    " prints a link that needs no key."
                }
            }
            button.primary { "Sign in" }
        }
    };
    let status = error.map_or(StatusCode::OK, |error| error.kind.http_status());
    (status, layout::alone(&console.options, place, "Sign in", content)).into_response()
}

pub(super) async fn ask_for_key(State(console): State<Shared>, uri: Uri) -> Response {
    sign_in_page(&console, &Place::of(&uri), None)
}

async fn sign_in(console: &Shared, place: &Place, headers: &HeaderMap, key: Option<&str>) -> Response {
    match console.engine.sign_in(key.unwrap_or_default()).await {
        Ok(session) => (cookies::write(place, &console.options, headers, Some(session.expose())), place.redirect(""))
            .into_response(),
        Err(error) => sign_in_page(console, place, Some(error)),
    }
}

pub(super) async fn by_key(State(console): State<Shared>, request: Request) -> Answer {
    let (place, headers) = (Place::of(request.uri()), request.headers().clone());
    // There is no session yet to derive a token from.
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        return Err(Error::new(ErrorKind::Forbidden, "the form is from another site").into());
    }
    let form = Values::read(&console, request, KEY_BYTES).await?;
    Ok(sign_in(&console, &place, &headers, form.get("key")).await)
}

pub(super) async fn by_link(State(console): State<Shared>, uri: Uri, headers: HeaderMap) -> Response {
    let place = Place::of(&uri);
    sign_in(&console, &place, &headers, place.query.get("token")).await
}

pub(super) async fn sign_out(headers: HeaderMap, Visit { console, place, .. }: Visit) -> Answer {
    console.engine.sign_out(&cookies::read(&place, &headers).unwrap_or_default()).await?;
    Ok((cookies::write(&place, &console.options, &headers, None), place.redirect("sign-in")).into_response())
}

/// Moves the token from the address into a cookie.
pub(super) async fn into_portal(State(console): State<Shared>, uri: Uri, headers: HeaderMap) -> Answer {
    let place = Place::of(&uri);
    let token = place.query.get("token").unwrap_or_default();
    if !console.engine.authenticate(token).await?.is_customer() {
        return Err(Error::new(ErrorKind::Unauthorized, "a key does not belong in an address").into());
    }
    Ok((cookies::write(&place, &console.options, &headers, Some(token)), place.redirect(place.home())).into_response())
}
