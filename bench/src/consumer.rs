//! Consumers of pull endpoints. A message counts as arrived once its acknowledgement is answered.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use http::Request;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Mutex, mpsc};

use crate::{gateway::Gateway, load::Tenant, payload, workload::Workload};

const CLAIM: &str = r#"{"limit": 100, "wait_seconds": 10}"#;

#[derive(Deserialize)]
struct Jobs<'a> {
    #[serde(borrow)]
    data: Vec<Job<'a>>,
}

#[derive(Deserialize, Serialize)]
struct Job<'a> {
    id: &'a str,
    lease: &'a str,
    #[serde(skip_serializing)]
    payload: &'a RawValue,
}

/// A request that acknowledges the messages with these numbers.
struct Ack {
    path: String,
    body: String,
    numbers: Vec<usize>,
}

impl Ack {
    fn of(base: &str, jobs: &[Job<'_>], in_bulk: bool) -> Result<Self> {
        let numbers = jobs.iter().map(|job| payload::number_of(job.payload.get().as_bytes()));
        let numbers = numbers.collect::<Option<_>>().context("a payload was changed")?;
        let (path, body) = match jobs {
            [Job { id, lease, .. }] if !in_bulk => (format!("{id}/ack"), format!(r#"{{"lease":"{lease}"}}"#)),
            _ => ("ack".into(), format!(r#"{{"deliveries":{}}}"#, serde_json::to_string(jobs)?)),
        };
        Ok(Self { path: format!("{base}/deliveries/{path}"), body, numbers })
    }
}

/// Claims on one connection for each tenant, and acknowledges on as many more as publish. It ends only with an error.
pub(crate) async fn consume(gateway: &Gateway, tenants: &[Tenant], workload: &Workload) -> Result<()> {
    let together = if workload.bulk_acks { 100 } else { 1 };
    let (claimed, to_acknowledge) = mpsc::channel(1024 / together);
    let to_acknowledge = Mutex::new(to_acknowledge);
    let claimers = tenants.iter().enumerate().map(async |(index, tenant)| -> Result<()> {
        let (mut connection, base) = (gateway.connect(index).await?, tenant.path.trim_end_matches("/messages"));
        loop {
            let (_, answer) =
                connection.send(Request::post(format!("{base}/endpoints/e0/claim")), CLAIM.into()).await?;
            for jobs in serde_json::from_slice::<Jobs<'_>>(&answer)?.data.chunks(together) {
                claimed.send((index, Ack::of(base, jobs, workload.bulk_acks)?)).await?;
            }
        }
    });
    let acknowledgers = (0..workload.connections).map(async |index| -> Result<()> {
        let mut connection = gateway.connect(index).await?;
        loop {
            let (tenant, Ack { path, body, numbers }) =
                to_acknowledge.lock().await.recv().await.context("no claimer is left")?;
            let (status, _) = connection.send(Request::post(path), body.into()).await?;
            ensure!(status.is_success(), "an acknowledgement gave {status}");
            let mut ledger = tenants[tenant].receiver.ledger();
            numbers.into_iter().for_each(|number| ledger.arrive(number, 0));
        }
    });
    tokio::try_join!(try_join_all(claimers), try_join_all(acknowledgers)).map(drop)
}
