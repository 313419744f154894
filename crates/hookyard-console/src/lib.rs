//! The operator's *console* and the customer's *portal*, rendered on the server.
//!
//! Both are the same pages. A *visit* is one request with its caller: a session that a key began, or a portal link.
//! Pages call the engine as that caller and decide nothing, so they show and allow what the API would.
//!
//! - All text goes through maud's escaping, and the content security policy allows no inline script or style.
//! - Every change is a `POST` that carries a token derived from the visitor's cookie.
//! - Every link is relative, so the pages work under any path prefix.

mod answer;
mod assets;
mod brand;
mod chart;
mod cookies;
mod export;
mod form;
mod layout;
mod pages;
mod visit;
mod widgets;
mod words;

use std::{sync::Arc, time::Duration};

use axum::{Router, middleware};
use hookyard_engine::{Budget, Engine};

pub use self::brand::{Brand, Colour, Logo, Origin};

/// How the pages are served.
#[derive(Debug, Clone)]
pub struct Options {
    pub brand: Brand,
    /// The sites that may show the portal in a frame.
    pub frame_origins: Vec<Origin>,
    /// The address that others use, which says whether cookies need HTTPS.
    pub public_url: String,
    /// For a form to arrive.
    pub body_timeout: Duration,
}

struct Console {
    engine: Engine,
    options: Options,
    /// The forms being read from visitors who belong to one tenant.
    forms: Budget,
}

type Shared = Arc<Console>;

/// The console at `/`, the portal at `/portal/`, and their assets.
pub fn router(engine: Engine, options: Options) -> Router {
    let forms = Budget::new(engine.limits().intake_memory.div_ceil(4));
    let console = Arc::new(Console { engine, options, forms });
    let pages = pages::routes().route_layer(middleware::from_fn_with_state(console.clone(), answer::finish));
    pages.merge(assets::routes()).with_state(console)
}
