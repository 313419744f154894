//! Accepts connections, with the limits and the orderly stop that axum's own loop lacks.
//!
//! Each connection holds one of a fixed number of *places*. The server is *crowded* while a new connection waits for
//! one. It then closes those that keep it waiting, and keeps none alive past its answer, so that idle and slow clients
//! cannot keep others out.

mod places;
mod progress;
mod watched;

use std::{net::IpAddr, pin::pin, sync::Arc, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, header::CONNECTION},
};
use futures_util::TryFutureExt;
use hookyard_engine::{Budget, Engine};
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    places::{Crowding, Places},
    progress::Progress,
    watched::Watched,
};
use crate::{App, Options, Shared, request_id::Exchange, routes, svix};

/// How long a refused client may go on sending. Closing on unread bytes would reset the connection, and
/// the client would never see why it was refused.
const LINGER: Duration = Duration::from_secs(2);

/// What a connection may buffer, which no budget counts.
const BUFFER_BYTES: usize = 128 * 1024;

/// The other end of a request's connection.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) Option<IpAddr>);

/// What all connections share.
struct Server {
    app: Shared,
    http: http1::Builder,
    router: TowerToHyperService<Router>,
    crowding: Crowding,
}

/// Serves the API, and the `others` beside it, until `stop`. It then accepts nothing more, and returns a future
/// that is ready once the requests in progress are answered.
pub async fn serve(
    engine: Engine,
    listener: TcpListener,
    options: Options,
    others: Router,
    stop: impl Future<Output = ()>,
) -> impl Future<Output = ()> {
    let mut http = http1::Builder::new();
    // hyper's one timeout cannot tell an idle connection from a slow head, and does not cover writes.
    http.header_read_timeout(None);
    http.max_header_size(options.max_header_bytes).max_buf_size(options.max_header_bytes.max(BUFFER_BYTES));
    let mut places = Places::new(listener, options.max_connections);
    let memory = engine.limits().intake_memory;
    let [uploads, customers_uploads, unverified] = [memory, memory.div_ceil(4), memory].map(Budget::new);
    let unverified_by_source = unverified.halves();
    let app = Arc::new(App { engine, options, uploads, customers_uploads, unverified, unverified_by_source });
    let router = TowerToHyperService::new(routes::router(app.clone()).merge(svix::router(app.clone())).merge(others));
    let server = Arc::new(Server { app, http, router, crowding: places.crowding() });
    let (connections, stopping) = (TaskTracker::new(), CancellationToken::new());

    let accept_all = async {
        loop {
            let (stream, place) = places.next().await;
            let (server, stopping) = (server.clone(), stopping.child_token());
            connections.spawn(async move {
                server.attend(stream, stopping).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept_all => {}
        () = stop => {}
    }
    // A client that has stalled must not hold up the stop either.
    server.crowding.set(true);
    stopping.cancel();
    connections.close();
    async move { connections.wait().await }
}

impl Server {
    /// Serves a connection until it ends, or its client has taken too long.
    async fn attend(&self, mut stream: TcpStream, stopping: CancellationToken) {
        let _ = stream.set_nodelay(true);
        let progress = Arc::<Progress>::default();
        tokio::select! {
            biased;
            () = self.converse(&mut stream, &progress, &stopping) => {}
            () = progress.until_too_slow(&self.app.options, &self.crowding) => {}
        }
        if progress.is_unread() {
            // Or the kernel would go on holding the answer.
            let _ = stream.set_zero_linger();
        }
    }

    async fn converse(&self, stream: &mut TcpStream, progress: &Arc<Progress>, stopping: &CancellationToken) {
        let peer = Peer(stream.peer_addr().ok().map(|peer| peer.ip()));
        let service = service_fn(|mut request: Request<Incoming>| {
            progress.begin_request();
            let is_inbound = request.uri().path().starts_with("/in/");
            let exchange = Exchange::begin(&mut request, is_inbound);
            if is_inbound {
                request.extensions_mut().insert(peer);
            }
            self.router.call(request.map(|body| Watched::new(body, progress))).map_ok(move |mut response| {
                progress.end_request();
                if self.crowding.is_on() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                exchange.end(response)
            })
        });
        {
            let io = TokioIo::new(Watched::new(&mut *stream, progress));
            let mut connection = pin!(self.http.serve_connection(io, service));
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
        let (mut rest, mut nowhere) = (Watched::new(stream, progress), tokio::io::sink());
        stopping.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut rest, &mut nowhere))).await;
    }
}
