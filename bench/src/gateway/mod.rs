//! What is measured, and how each is spoken to.

mod embedded;
mod process;

use std::{
    net::SocketAddr,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use http::{Request, request::Builder};
use serde_json::{Value, json};

pub(crate) use self::process::{Launch, loopback_database};
use self::{
    embedded::Embedded,
    process::{ADMIN_KEY, Installation},
};
use crate::{
    connection::Connection,
    load::Tenant,
    payload::Payloads,
    provider,
    publisher::Publisher,
    receiver,
    workload::{Way, Workload},
};

pub(crate) enum Target {
    Hookyard(Launch),
    Svix {
        address: SocketAddr,
        token: String,
    },
    /// The driver straight to its own receiver.
    Wire,
}

impl Target {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Hookyard(_) => "Hookyard",
            Self::Svix { .. } => "Svix",
            Self::Wire => "wire",
        }
    }
}

/// A target that is running.
pub(crate) enum Gateway {
    Hookyard(Box<Installation>),
    Svix { address: SocketAddr, token: String },
    Wire(SocketAddr),
}

impl Gateway {
    pub(crate) async fn start(target: &Target, workload: &Workload, receiver: SocketAddr) -> Result<Self> {
        Ok(match target {
            Target::Hookyard(launch) => Self::Hookyard(Installation::start(launch, workload).await?.into()),
            Target::Svix { address, token } => Self::Svix { address: *address, token: token.clone() },
            Target::Wire => Self::Wire(receiver),
        })
    }

    pub(crate) async fn connect(&self, index: usize) -> Result<Connection> {
        match self {
            Self::Hookyard(installation) => Connection::open(installation.address(index), ADMIN_KEY).await,
            Self::Svix { address, token } => Connection::open(*address, token).await,
            Self::Wire(address) => Connection::open(*address, "none").await,
        }
    }

    fn engine(&self) -> Option<&Embedded> {
        if let Self::Hookyard(installation) = self { installation.embedded.as_ref() } else { None }
    }

    pub(crate) async fn publisher(&self, index: usize) -> Result<Publisher> {
        match (self, self.engine()) {
            (_, Some(embedded)) => Ok(Publisher::Library(embedded.engine.caller("benchmark"))),
            (Self::Hookyard(installation), _) if let Some(url) = &installation.outbox_url => {
                Publisher::to_outbox(url).await
            }
            _ => Ok(Publisher::Http(self.connect(index).await?)),
        }
    }

    fn speaks_svix(&self, workload: &Workload) -> bool {
        matches!(self, Self::Svix { .. }) || workload.way == Way::Adapted
    }

    /// Makes a tenant with its endpoints, and returns the path that its messages are posted to.
    pub(crate) async fn add_tenant(
        &self,
        admin: &mut Option<Connection>,
        index: usize,
        receiver: SocketAddr,
        workload: &Workload,
    ) -> Result<String> {
        let (scheme, secret) = (if workload.tls.is_some() { "https" } else { "http" }, receiver::secret(workload));
        let endpoint = |number| json!({"url": format!("{scheme}://{receiver}/{number}"), "secret": secret});
        let key = format!("t{index}");
        if let Some(caller) = self.engine().map(|embedded| embedded.engine.caller("benchmark")) {
            caller.put_tenant(&key, Default::default()).await?;
            caller.put_endpoint(&key, "e0", serde_json::from_value(endpoint(0))?).await?;
            return Ok(key);
        }
        let admin = if let Some(admin) = admin { admin } else { admin.insert(self.connect(0).await?) };
        match self {
            Self::Wire(_) => Ok("/0".into()),
            _ if self.speaks_svix(workload) => {
                let created = admin.call("POST", "/api/v1/app", json!({"name": format!("benchmark {index}")})).await?;
                let app = format!("/api/v1/app/{}", created["id"].as_str().context("Svix gave no id")?);
                for number in 0..workload.endpoints {
                    admin.call("POST", &format!("{app}/endpoint"), endpoint(number)).await?;
                }
                Ok(format!("{app}/msg?with_content=false"))
            }
            _ => {
                let tenant = format!("/v1/tenants/t{index}");
                admin.call("PUT", &tenant, json!({})).await?;
                if workload.way == Way::Forwarded {
                    admin
                        .call(
                            "PUT",
                            &format!("{tenant}/sources/in"),
                            json!({"scheme": "stripe", "secret": provider::SECRET}),
                        )
                        .await?;
                }
                for number in 0..workload.endpoints {
                    let mut endpoint = endpoint(number);
                    endpoint["order"] = json!((workload.ordering_keys > 0).then_some("fifo"));
                    endpoint["filter"] = json!(workload.filter);
                    endpoint["rate_limit"] = json!(workload.rate_limit);
                    match workload.way {
                        Way::Sent | Way::Adapted | Way::Relayed | Way::Embedded => {}
                        Way::Forwarded => endpoint["source"] = json!("in"),
                        Way::Pulled => endpoint = json!({"pull": true}),
                    }
                    admin.call("PUT", &format!("{tenant}/endpoints/e{number}"), endpoint).await?;
                }
                Ok(match workload.way {
                    Way::Forwarded => format!("/in/{key}/in"),
                    Way::Relayed => key,
                    _ => format!("{tenant}/messages"),
                })
            }
        }
    }

    /// Svix outlives the run, and must not spend the next one on this one's retries.
    pub(crate) async fn finish(&self, tenants: &[Tenant]) -> Result<()> {
        if let Some(embedded) = self.engine() {
            embedded.stop().await;
        }
        if let Self::Svix { .. } = self {
            let mut admin = self.connect(0).await?;
            for (app, _) in tenants.iter().filter_map(|tenant| tenant.path.rsplit_once('/')) {
                admin.call("DELETE", app, Value::Null).await?;
            }
        }
        Ok(())
    }

    /// The request that publishes the messages with these numbers.
    pub(crate) fn publication(
        &self,
        path: &str,
        workload: &Workload,
        payloads: &Payloads,
        numbers: Range<usize>,
    ) -> (Builder, Vec<u8>) {
        let mut body = Vec::with_capacity((workload.payload_bytes + 64) * numbers.len());
        let wrap = |opening: &str, number, body: &mut Vec<u8>| {
            body.extend(opening.as_bytes());
            payloads.write(number, body);
            body.push(b'}');
        };
        let mut ours = String::from(r#"{"type":"order.paid","#);
        let key =
            (workload.ordering_keys > 0).then(|| rand::random_range(0..workload.ordering_keys / workload.tenants));
        ours.extend(key.map(|key| format!(r#""ordering_key":"order-{key}","#)));
        ours.extend(workload.deliver_at.map(|time| format!(r#""deliver_at":"{time}","#)));
        ours += r#""payload":"#;
        let mut request = Request::post(if numbers.len() > 1 { format!("{path}/batch") } else { path.to_owned() });
        match self {
            Self::Hookyard(_) if workload.way == Way::Forwarded => {
                payloads.write(numbers.start, &mut body);
                request = request.header("stripe-signature", provider::make_event(numbers.start, &mut body));
            }
            Self::Hookyard(_) if numbers.len() > 1 => {
                for number in numbers.clone() {
                    body.extend(if number == numbers.start { r#"{"messages":["# } else { "," }.as_bytes());
                    wrap(&ours, number, &mut body);
                }
                body.extend(b"]}");
            }
            Self::Hookyard(_) if !self.speaks_svix(workload) => wrap(&ours, numbers.start, &mut body),
            Self::Hookyard(_) | Self::Svix { .. } => {
                wrap(r#"{"eventType":"order.paid","payload":"#, numbers.start, &mut body)
            }
            Self::Wire(_) => {
                payloads.write(numbers.start, &mut body);
                let signature = receiver::signature(b"msg", b"0", &body);
                request = request
                    .header("webhook-id", "msg")
                    .header("webhook-timestamp", "0")
                    .header("webhook-signature", signature);
            }
        }
        if workload.keyed {
            request = request.header("idempotency-key", format!("{:032x}", rand::random::<u128>()));
        }
        (request, body)
    }

    /// Times two pages of each list under each filter, and names the slowest.
    pub(crate) async fn time_lists(&self) -> Result<String> {
        let of_messages = [
            "",
            "type=order.paid",
            "type=none",
            "status=pending",
            "status=delivered",
            "status=failed",
            "status=unrouted",
        ];
        let of_deliveries =
            ["", "endpoint=e0", "status=pending", "status=delivering", "status=delivered", "status=failed"];
        let lists = of_messages.map(|filter| format!("/v1/tenants/t9/messages?{filter}")).into_iter().chain(
            of_deliveries
                .iter()
                .flat_map(|filter| ["/v1", "/v1/tenants/t9"].map(|scope| format!("{scope}/deliveries?{filter}"))),
        );
        let (mut admin, mut slowest) = (self.connect(0).await?, (Duration::ZERO, String::new()));
        for list in lists {
            let mut path = Some(list.clone());
            for _ in 0..2 {
                let (Some(page), began) = (path, Instant::now()) else { break };
                let answer = admin.call("GET", &page, Value::Null).await?;
                slowest = slowest.max((began.elapsed(), list.clone()));
                path = answer["next"].as_str().map(|cursor| format!("{list}&cursor={cursor}"));
            }
        }
        Ok(format!("slowest list {:.1?} ({})", slowest.0, slowest.1))
    }

    pub(crate) fn peak_memory(&self) -> Option<u64> {
        if let Self::Hookyard(installation) = self { installation.peak_mebibytes() } else { None }
    }

    pub(crate) fn installation(&self) -> Result<&Installation> {
        if let Self::Hookyard(installation) = self {
            Ok(installation)
        } else {
            anyhow::bail!("this is for Hookyard alone")
        }
    }

    /// Kills Hookyard, starts it again with `flags`, and returns how long it took to be ready.
    pub(crate) async fn restart(&mut self, flags: &[&str]) -> Result<Duration> {
        let Self::Hookyard(installation) = self else { anyhow::bail!("only Hookyard is ours to restart") };
        installation.kill().await?;
        let began = Instant::now();
        installation.spawn(flags).await?;
        self.connect(0).await?.call("GET", "/readyz", Value::Null).await.map(|_| began.elapsed())
    }
}
