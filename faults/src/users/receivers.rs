//! The servers that webhooks are sent to.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet, time::sleep};

use super::message;
use crate::{
    Run,
    history::{Arrival, Endpoint, Mood, Tenant},
};

/// One message in this many is always answered slowly, so that an operator can overtake its request.
const SLOW_ONE_IN: usize = 97;
const SLOW_ANSWER: Duration = Duration::from_millis(600);

/// Hookyard's record is read for one message in this many, besides those that met trouble.
const AUDITED_ONE_IN: usize = 101;

const TRAP: &str = "/trap";

pub(crate) struct Receivers {
    allowed: Arc<TcpListener>,
    /// On a loopback address that the guard has not been told to allow.
    forbidden: Arc<TcpListener>,
    moods: Mutex<HashMap<Tenant, Option<Mood>>>,
}

fn address(listener: &TcpListener) -> SocketAddr {
    listener.local_addr().expect("it is bound")
}

impl Receivers {
    pub(crate) async fn bind() -> Result<Self> {
        let (allowed, forbidden) = (TcpListener::bind("127.0.0.1:0").await?, TcpListener::bind("127.0.0.2:0").await?);
        Ok(Self { allowed: allowed.into(), forbidden: forbidden.into(), moods: Mutex::default() })
    }

    pub(crate) fn set_mood(&self, tenant: Tenant, mood: Option<Mood>) {
        self.moods.lock().insert(tenant, mood);
    }

    pub(super) fn url(&self, tenant: Tenant, endpoint: Endpoint, edition: u32) -> String {
        format!("http://{}/{tenant}/{}/{edition}", address(&self.allowed), endpoint.key())
    }

    pub(super) fn forbidden_url(&self) -> String {
        format!("http://{}{TRAP}", address(&self.forbidden))
    }
}

#[derive(Clone)]
struct Receiver {
    run: Arc<Run>,
    to_meddler: mpsc::Sender<Arrival>,
    to_auditor: mpsc::UnboundedSender<Arrival>,
}

pub(super) fn serve(
    run: &Arc<Run>,
    to_meddler: &mpsc::Sender<Arrival>,
    to_auditor: &mpsc::UnboundedSender<Arrival>,
    background: &mut JoinSet<()>,
) {
    for listener in [run.receivers.allowed.clone(), run.receivers.forbidden.clone()] {
        let receiver = Receiver { run: run.clone(), to_meddler: to_meddler.clone(), to_auditor: to_auditor.clone() };
        background.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let _ = stream.set_nodelay(true);
                let receiver = receiver.clone();
                let service = service_fn(move |request| receiver.clone().receive(request));
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
                while connections.try_join_next().is_some() {}
            }
        });
    }
}

type Body = StreamBody<BoxStream<'static, Result<Frame<Bytes>>>>;

impl Receiver {
    async fn read(&self, request: Request<Incoming>) -> Result<Arrival> {
        let (head, body) = request.into_parts();
        let [_, tenant, endpoint, edition] = *Vec::from_iter(head.uri.path().split('/')) else {
            self.run.history().trespasses.push(format!("{head:?}"));
            bail!("nothing should come here");
        };
        let (tenant, payload) = (tenant.parse()?, body.collect().await?.to_bytes());
        let endpoint = Endpoint::ALL.into_iter().find(|known| known.key() == endpoint).context("no such endpoint")?;
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let signature = message::signature(tenant, header("webhook-id"), header("webhook-timestamp"), &payload);
        Ok(Arrival {
            delivery: (message::number_in(&payload), endpoint),
            tenant,
            id: header("webhook-id").into(),
            digest: message::digest(&payload),
            is_well_signed: header("webhook-signature") == signature,
            edition: edition.parse()?,
            during: self.run.now()..self.run.now(),
            is_accepted: false,
        })
    }

    async fn receive(self, request: Request<Incoming>) -> Result<Response<Body>> {
        let arrival = self.read(request).await?;
        let (number, _) = arrival.delivery;
        let mood = self.run.receivers.moods.lock().get(&arrival.tenant).copied().flatten();
        let place = self.run.history().arrive(arrival.clone());
        if mood.is_some() || number % AUDITED_ONE_IN == 0 || number % SLOW_ONE_IN == 0 {
            let _ = self.to_auditor.send(arrival.clone());
        }
        if number % SLOW_ONE_IN == 0 {
            let _ = self.to_meddler.try_send(arrival);
            sleep(SLOW_ANSWER).await;
        }
        let response = Response::builder();
        let response = match mood {
            None | Some(Mood::BreakingOff) => response.status(200),
            Some(Mood::Failing) => response.status(500),
            Some(Mood::Overloaded) => response.status(503).header("retry-after", 1),
            Some(Mood::Refusing) => response.status(400),
            Some(Mood::Redirecting) => response.status(307).header("location", TRAP),
            Some(Mood::Hanging) => std::future::pending().await,
            Some(Mood::HangingUp) => bail!("hanging up"),
        };
        let body = stream::iter([Ok(Frame::data(place.to_string().into()))]);
        // The wait lets the status line leave first.
        let breaking_off = stream::iter(mood.filter(|mood| *mood == Mood::BreakingOff)).then(async |_| {
            sleep(Duration::from_millis(20)).await;
            bail!("breaking off")
        });
        let response = response.body(StreamBody::new(body.chain(breaking_off).boxed()))?;
        self.run.history().answer(place, self.run.now(), response.status().is_success());
        Ok(response)
    }
}
