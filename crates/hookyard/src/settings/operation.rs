use std::{num::NonZeroU8, path::PathBuf, thread::available_parallelism, time::Duration};

use anyhow::{Result, bail, ensure};
use clap::Args;
use hookyard_engine::Tracing;
use hookyard_model::{Headers, HealthPolicy};
use tracing::level_filters::LevelFilter;

use super::{secrets::given_secret, values};
use crate::Usage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Retention, alerts and telemetry")]
pub(crate) struct OperationSettings {
    /// How long messages are kept, where a tenant does not say otherwise
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = values::period)]
    pub(crate) retention: Duration,
    /// How long failures, rejections or a backlog last before they raise an alert
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = values::period)]
    alert_after: Duration,
    /// How long an endpoint fails before it is disabled
    #[arg(long, value_name = "TIME", default_value = "5d", value_parser = values::period)]
    disable_after: Duration,
    /// How long an endpoint fails before it gets only probes
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = values::period)]
    probe_after: Duration,
    /// Threads that take and send requests [default: one less than the cores]
    #[arg(long, value_name = "N", help_heading = None)]
    threads: Option<NonZeroU8>,
    /// off, error, warn, info, or debug, which logs each request
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub(crate) log: LevelFilter,
    /// text or json
    #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = values::log_format)]
    pub(crate) log_format: LogFormat,
    /// An OpenTelemetry collector's OTLP/HTTP address, such as http://localhost:4318
    #[arg(long, value_name = "URL", value_parser = values::base_url)]
    otlp_url: Option<String>,
    /// Headers for the collector
    #[arg(long, value_name = "NAME=VALUE,…")]
    otlp_headers: Option<String>,
    /// A file that holds the collector's headers
    #[arg(long, value_name = "PATH")]
    pub(super) otlp_headers_file: Option<PathBuf>,
    /// The part of messages that are traced, from 0 to 1 [default: 1]
    #[arg(long, value_name = "RATIO", value_parser = values::ratio)]
    trace_ratio: Option<f64>,
}

impl OperationSettings {
    /// Every message waits for a commit, so the database must not have to wait for a core.
    pub(crate) fn threads(&self) -> usize {
        let cores = available_parallelism().map_or(1, usize::from);
        self.threads.map_or((cores - 1).max(1), |threads| threads.get().into())
    }

    pub(crate) fn health(&self) -> HealthPolicy {
        HealthPolicy { alert_after: self.alert_after, disable_after: self.disable_after, probe_after: self.probe_after }
    }

    pub(crate) fn tracing(&self) -> Result<Option<Tracing>> {
        let given = given_secret(self.otlp_headers.as_deref(), self.otlp_headers_file.as_deref())?;
        let Some(base) = &self.otlp_url else {
            let needs_url =
                "`otlp_headers` and `trace_ratio` are for traces; set HOOKYARD_OTLP_URL too, or leave them out";
            ensure!(given.is_none() && self.trace_ratio.is_none(), Usage(needs_url.into()));
            return Ok(None);
        };
        let mut headers = Headers::default();
        let pairs = given.iter().flat_map(|text| text.expose().split([',', '\n']));
        for pair in pairs.filter(|pair| !pair.trim().is_empty()) {
            let Some((name, value)) = pair.split_once('=') else {
                bail!(Usage("otlp_headers: expected NAME=VALUE, with commas between".into()));
            };
            headers.0.insert(name.trim().into(), value.trim().into());
        }
        headers.check(&[]).map_err(|why| Usage(format!("otlp_{why}")))?;
        let url = format!("{}/v1/traces", base.trim_end_matches("/v1/traces"));
        let url = url.try_into().map_err(|why| Usage(format!("otlp_url: {why}")))?;
        Ok(Some(Tracing { url, headers, ratio: self.trace_ratio.unwrap_or(1.0) }))
    }
}
