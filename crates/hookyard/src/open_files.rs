//! Divides the open files that the system allows, so that neither clients nor receivers can take those of the rest.

use std::iter::successors;

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const MOST_USEFUL: u64 = 1 << 20;

/// For SQLite, the outbox, the runtime, and PostgreSQL's connections outside the pool.
const OWN: usize = 48;

/// With fewer to divide, a tenant could have only one request in flight.
const FEWEST_DIVIDED: usize = 16;

/// Raises the limit on open files, and where it is still too low, lowers our own to match.
pub(crate) fn fit(max_sends: &mut usize, max_connections: &mut usize, database_connections: usize) -> Result<()> {
    let files = raise_limit();
    let kept = OWN + database_connections;
    let needed = kept + FEWEST_DIVIDED;
    ensure!(files >= needed, "only {files} open files are allowed, and the server needs {needed}; raise `ulimit -n`");
    // The last quarter is for DNS and idle connections to receivers.
    let (sends, connections) = ((files - kept) / 2, (files - kept) / 4);
    if *max_sends > sends || *max_connections > connections {
        (*max_sends, *max_connections) = (sends.min(*max_sends), connections.min(*max_connections));
        tracing::warn!(
            files,
            max_sends = *max_sends,
            max_connections = *max_connections,
            "limits lowered to fit the open files allowed; raise `ulimit -n`"
        );
    }
    Ok(())
}

fn raise_limit() -> usize {
    let before = getrlimit(Resource::Nofile);
    let capped = |limit: Option<u64>| limit.unwrap_or(MOST_USEFUL).min(MOST_USEFUL);
    // macOS may refuse a limit that is within its hard one.
    let raised = successors(Some(capped(before.maximum)), |files| Some(files / 2))
        .take_while(|files| *files > capped(before.current))
        .find(|files| setrlimit(Resource::Nofile, Rlimit { current: Some(*files), ..before }).is_ok());
    raised.unwrap_or(capped(before.current)) as usize
}
