//! Files that a visitor downloads.

use axum::{
    body::Body,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use hookyard_engine::Result;
use hookyard_model::{Page, Paging};
use maud::{Html, html};

use crate::visit::Visit;

/// The command line exports any number.
const MOST_ROWS: usize = 10_000;

/// Leads to this page's list, with its filters, as a file.
pub(crate) fn button(visit: &Visit) -> Html {
    html! { a.button href=(visit.place.with(&[]).replacen('?', ".csv?", 1)) title="The newest 10,000" { "Export CSV" } }
}

/// A browser saves it, and never shows or runs it.
pub(crate) fn download(name: &str, content_type: &str, bytes: impl Into<Body>) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition)], bytes.into()).into_response()
}

/// A spreadsheet would run a cell that begins as a formula does.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
        format!("'{cell}")
    } else {
        cell
    }
}

/// The newest rows of a list, as CSV.
pub(crate) async fn table<T, C: std::str::FromStr, F: Future<Output = Result<Page<T>>>, const N: usize>(
    name: &str,
    headings: [&str; N],
    list: impl Fn(Paging<C>) -> F,
    cells: impl Fn(T) -> [String; N],
) -> Result<Response> {
    let mut rows = vec![headings.map(String::from)];
    let mut cursor = None;
    while rows.len() <= MOST_ROWS {
        let page = list(Paging::parse(Some(1000), cursor.as_deref())?).await?;
        rows.extend(page.data.into_iter().map(|item| cells(item).map(as_text)));
        let Some(next) = page.next else { break };
        cursor = Some(next);
    }
    // The byte order mark tells Excel that it is UTF-8.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::from("\u{feff}"));
    for row in rows {
        writer.write_record(row).expect("it writes to memory");
    }
    Ok(download(&format!("{name}.csv"), "text/csv; charset=utf-8", writer.into_inner().expect("it writes to memory")))
}
