//! Bar charts, drawn on the server.

use hookyard_model::{Activity, Timestamp};
use maud::{Html, html};

const HEIGHT: f64 = 100.0;

pub(crate) struct Chart {
    pub(crate) title: &'static str,
    /// Says what the large figure is.
    pub(crate) summary: &'static str,
    pub(crate) tone: &'static str,
    pub(crate) value: fn(Activity) -> f64,
    pub(crate) words: fn(f64) -> String,
}

impl Chart {
    /// `began` says how long ago the first period was.
    pub(crate) fn draw(&self, periods: &[(Timestamp, Activity)], began: &str) -> Html {
        let whole = periods.iter().fold(Activity::default(), |sum, (_, activity)| sum.and(*activity));
        let figure = (self.words)((self.value)(whole));
        let bars: Vec<_> = periods.iter().map(|(start, activity)| (start, (self.value)(*activity))).collect();
        let top = bars.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        html! { figure.card.chart.(self.tone) {
            figcaption { h2 { (self.title) } p { strong { (figure) } " " (self.summary) } }
            small.scale { @if top > 0.0 { ((self.words)(top)) } }
            svg viewBox={ "0 0 " (periods.len() * 10) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                aria-label={ (self.title) ": " (figure) " " (self.summary) } {
                @for (index, &(start, value)) in bars.iter().enumerate().filter(|(_, (_, value))| *value > 0.0) {
                    @let height = (value / top * HEIGHT).max(2.0).round();
                    rect x=(index * 10 + 1) y=(HEIGHT - height) width="8" height=(height) {
                        title { ((self.words)(value)) " from " (start.to_string()[..16].replace('T', " ")) " UTC" }
                    }
                }
            }
            div.axis { small { (began) } small { "now" } }
        } }
    }
}
