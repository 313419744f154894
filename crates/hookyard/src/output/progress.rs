//! Progress on standard error, drawn only if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub(crate) fn bar(template: &str) -> ProgressBar {
    ProgressBar::new(0).with_style(style(template))
}

/// For work whose size is not known yet. [`set_total`] makes it a bar.
pub(crate) fn counter() -> ProgressBar {
    let bar = ProgressBar::new_spinner().with_style(style("{spinner} {human_pos} so far {msg}"));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

pub(crate) fn set_total(counter: &ProgressBar, total: u64) {
    counter.set_style(style("{wide_bar} {human_pos}/{human_len} {msg}"));
    counter.set_length(total);
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
