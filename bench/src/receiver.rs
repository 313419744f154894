//! The receiving end. It shares no code with the gateway whose signatures it checks.

use std::{
    net::SocketAddr,
    sync::{Arc, LazyLock, Mutex, MutexGuard},
};

use anyhow::Result;
use aws_lc_rs::{
    hmac,
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use base64::prelude::*;
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::watch,
    task::JoinSet,
};

use crate::{ledger::Ledger, payload, tls::Protocol, workload::Workload};

const KEY: &[u8; 24] = b"a key for the benchmark.";
static HMAC_KEY: LazyLock<hmac::Key> = LazyLock::new(|| hmac::Key::new(hmac::HMAC_SHA256, KEY));
pub(crate) const SEED: &[u8; 32] = b"an Ed25519 key for the benchmark";
pub(crate) static PUBLIC_KEY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    Ed25519KeyPair::from_seed_unchecked(SEED).expect("any 32 bytes are a seed").public_key().as_ref().into()
});

pub(crate) fn secret(workload: &Workload) -> String {
    match workload.ed25519 {
        true => format!("whsk_{}", BASE64_STANDARD.encode(SEED)),
        false => format!("whsec_{}", BASE64_STANDARD.encode(KEY)),
    }
}

pub(crate) fn signature(id: &[u8], timestamp: &[u8], body: &[u8]) -> String {
    let mut mac = hmac::Context::with_key(&HMAC_KEY);
    [id, b".", timestamp, b".", body].iter().for_each(|part| mac.update(part));
    format!("v1,{}", BASE64_STANDARD.encode(mac.sign()))
}

fn is_ed25519_signature(given: &[u8], id: &[u8], timestamp: &[u8], body: &[u8]) -> bool {
    let (key, text) = (UnparsedPublicKey::new(&ED25519, &*PUBLIC_KEY), [id, timestamp, body].join(&b'.'));
    let given = given.strip_prefix(b"v1a,").and_then(|given| BASE64_STANDARD.decode(given).ok());
    given.is_some_and(|given| key.verify(&text, &given).is_ok())
}

fn is_well_signed(headers: &HeaderMap, body: &[u8], ed25519: bool) -> bool {
    let families =
        [["webhook-id", "webhook-timestamp", "webhook-signature"], ["svix-id", "svix-timestamp", "svix-signature"]];
    families.into_iter().any(|names| match names.map(|name| headers.get(name).map(AsRef::as_ref)) {
        [Some(id), Some(timestamp), Some(given)] if ed25519 => is_ed25519_signature(given, id, timestamp, body),
        [Some(id), Some(timestamp), Some(given)] => given == signature(id, timestamp, body).as_bytes(),
        _ => false,
    })
}

/// A server for a group of tenants. The path of a request is its endpoint's number.
pub(crate) struct Receiver {
    pub(crate) address: SocketAddr,
    ledger: Mutex<Ledger>,
    workload: Workload,
    pub(crate) hung: watch::Sender<bool>,
}

impl Receiver {
    /// Serves until `tasks` is dropped.
    pub(crate) fn start(workload: &Workload, hung: bool, tasks: &mut JoinSet<()>) -> Result<Arc<Self>> {
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(4096)?;
        let receiver = Arc::new(Self {
            address: listener.local_addr()?,
            ledger: Mutex::default(),
            workload: *workload,
            hung: watch::Sender::new(hung),
        });
        tasks.spawn(receiver.clone().serve(listener));
        Ok(receiver)
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("the ledger does not panic")
    }

    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(self.clone().converse(stream));
        }
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        let tls = self.workload.tls;
        let service = service_fn(move |request| self.clone().receive(request));
        let Some(protocol) = tls else {
            return Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?);
        };
        let stream = TokioIo::new(protocol.acceptor()?.accept(stream).await?);
        match protocol {
            Protocol::Http1 => http1::Builder::new().serve_connection(stream, service).await?,
            Protocol::Http2 => http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await?,
        }
        Ok(())
    }

    async fn receive(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Empty<Bytes>>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        if *self.hung.borrow() {
            self.hung.subscribe().wait_for(|hung| !hung).await?;
        }
        match payload::number_of(&body).filter(|_| is_well_signed(&head.headers, &body, self.workload.ed25519)) {
            Some(number) => self.ledger().arrive(number, head.uri.path()[1..].parse()?),
            None => self.ledger().badly_signed += 1,
        }
        if !self.workload.receiver_delay.is_zero() {
            tokio::time::sleep(self.workload.receiver_delay).await;
        }
        Ok(Response::default())
    }
}
