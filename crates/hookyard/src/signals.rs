use std::{future::poll_fn, io, task::Poll};

use tokio::signal::unix::{SignalKind, signal};

/// Starts to catch `kinds` now, and returns a future that is ready once one has come.
pub(crate) fn any_of(kinds: &[SignalKind]) -> io::Result<impl Future<Output = ()> + use<>> {
    let mut signals = kinds.iter().map(|kind| signal(*kind)).collect::<io::Result<Vec<_>>>()?;
    Ok(poll_fn(move |cx| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    }))
}
