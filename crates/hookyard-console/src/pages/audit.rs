use hookyard_model::{AuditEntry, AuditFilter, Invalid};
use maud::html;

use crate::{
    answer::Answer,
    export,
    layout::Page,
    visit::{Values, Visit},
    widgets::{Filter, SINCE, UNTIL, code, table, text, when},
};

const FILTERS: [Filter; 5] =
    [Filter::Text("tenant", "Tenant"), Filter::Text("actor", "Who"), Filter::Text("action", "Action"), SINCE, UNTIL];

fn filter(query: &Values) -> Result<AuditFilter, Invalid> {
    let [tenant, actor, action] = ["tenant", "actor", "action"].map(|name| query.owned(name));
    Ok(AuditFilter { tenant, actor, action, since: query.time("since")?, until: query.time("until")? })
}

pub(super) async fn list(visit: Visit) -> Answer {
    let page = visit.caller.audit_log(&filter(&visit.place.query)?, visit.paging()?).await?;
    let rows = page.data.iter().map(|AuditEntry { at, actor, action, tenant, subject, detail, .. }| {
        let what = html! { (code(action)) small { (subject) } };
        [
            what,
            text(actor),
            text(tenant.as_deref().unwrap_or_default()),
            text(detail.as_deref().unwrap_or_default()),
            when(*at),
        ]
    });
    let content = html! {
        (visit.filters(&FILTERS))
        (table(["What", "Who", "~Tenant", "~Detail", "When"], rows, "Nothing matches."))
        (visit.pager(page.next.as_deref()))
    };
    Page::new("audit", "Audit log").actions(export::button(&visit)).show(&visit, content)
}

pub(super) async fn export(visit: Visit) -> Answer {
    let filter = filter(&visit.place.query)?;
    let headings = ["time", "actor", "action", "tenant", "subject", "detail"];
    let cells = |AuditEntry { at, actor, action, tenant, subject, detail, .. }| {
        [at.to_string(), actor, action, tenant.unwrap_or_default(), subject, detail.unwrap_or_default()]
    };
    Ok(export::table("audit", headings, |paging| visit.caller.audit_log(&filter, paging), cells).await?)
}
