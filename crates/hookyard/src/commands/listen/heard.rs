use anyhow::Result;
use hookyard_model::Timestamp;
use serde_json::json;

use crate::output::Output;

/// A webhook that has come, by either way.
pub(super) struct Heard<'a> {
    pub(super) event_type: &'a str,
    pub(super) id: &'a str,
    pub(super) body: &'a [u8],
}

impl Heard<'_> {
    pub(super) fn print(&self, result: &str, out: Output) -> Result<()> {
        let Self { event_type, id, .. } = self;
        let body = String::from_utf8_lossy(self.body);
        let now = Timestamp::now();
        let data = json!({"at": now, "type": event_type, "id": id, "result": result, "body": body});
        out.event(&data, format_args!("\n{now}  {event_type}  {id}  {result}\n{body}"))
    }
}
