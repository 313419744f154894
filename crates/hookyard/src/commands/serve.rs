use std::{
    io::IsTerminal,
    net::{Ipv4Addr, SocketAddr},
};

use anyhow::{Context, Result};
use hookyard_engine::{Engine, Role, Secret};
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::SignalKind,
};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::say;
use crate::{
    data_dir::{ADMIN_KEY, DataDir},
    installation::Installation,
    open_files,
    settings::{LogFormat, OperationSettings, ServerSettings},
    signals,
};

pub(crate) async fn run(settings: ServerSettings) -> Result<()> {
    start_logging(&settings.operation);
    let stop = signals::any_of(&[SignalKind::interrupt(), SignalKind::terminate()])?;
    let (mut limits, mut options) = (settings.limits.for_engine(), settings.api_options()?);
    let tracing = settings.operation.tracing()?;
    let (proxy, extra_roots) = (settings.egress.proxy()?, settings.egress.extra_roots()?);
    open_files::fit(&mut limits.sends, &mut options.max_connections, settings.pool_size())?;
    let Installation { store, admin_key, master_key, previous_master_key, folder } =
        Installation::open(&settings).await?;
    let listener = bind(settings.listen).with_context(|| format!("cannot listen on {}", settings.listen))?;
    let url = local_url(listener.local_addr()?);
    let public_url = settings.public_url.as_ref().unwrap_or(&url);
    let engine = Engine::builder(store, master_key)
        .admin_key(admin_key.clone())
        .previous_master_key(previous_master_key)
        .retention(settings.operation.retention)
        .health(settings.operation.health())
        .tracing(tracing)
        .role(settings.role)
        .notify(settings.database_notify.unwrap_or(true))
        .public_url(public_url)
        .trusted_proxies(settings.trusted_proxies())
        .guard(settings.egress.guard())
        .proxy(proxy)
        .extra_roots(extra_roots)
        .endpoint_defaults(settings.endpoint_defaults())
        .private_paths(settings.private_paths())
        .limits(limits)
        .start()
        .await?;
    if let Some(outbox) = &options.outbox {
        outbox.relay(&engine);
    }

    if let Some(folder) = &folder {
        folder.set_url(&url)?;
    }
    greet(&settings, &url, folder.as_ref(), sign_in_path(&engine, &admin_key).await)?;

    let pages = hookyard_console::router(engine.clone(), settings.portal.options(public_url, options.body_timeout));
    let pages = if settings.role == Role::Worker { Default::default() } else { pages };
    let requests_answered = hookyard_api::serve(engine.clone(), listener, options, pages, stop).await;
    tracing::info!("stopping");
    engine.stop_after(settings.grace, requests_answered).await;
    Ok(())
}

/// Libraries never log below warnings, where they would show URLs and headers.
fn start_logging(&OperationSettings { log: level, log_format, .. }: &OperationSettings) {
    let filter = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("hookyard", level);
    // The pool warns of each connection that an outage broke, and names no cause. Our own lines do.
    let filter = filter.with_target("deadpool", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match log_format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

/// `None` unless a person is looking, because the link must never reach a log.
async fn sign_in_path(engine: &Engine, admin_key: &Secret) -> Option<String> {
    std::io::stdout().is_terminal().then_some(())?;
    engine.authenticate(admin_key.expose()).await.ok()?.sign_in_path().await.ok()
}

fn greet(settings: &ServerSettings, url: &str, folder: Option<&DataDir>, sign_in: Option<String>) -> Result<()> {
    say(format_args!("Hookyard {} is listening on {url}", env!("CARGO_PKG_VERSION")));
    if let Some(public) = &settings.public_url {
        say(format_args!("  Public URL: {public}"));
    }
    let program = std::env::args_os().next().unwrap_or_default();
    let mut flags = String::new();
    match folder {
        Some(DataDir(path)) => {
            say(format_args!("  Data:       {}", path.display()));
            if settings.database.common.admin_key()?.is_none() {
                say(format_args!("  Admin key:  {}", path.join(ADMIN_KEY).display()));
            }
        }
        None => {
            say(format_args!("  Data:       PostgreSQL\n  Role:       {}", settings.role));
            flags = format!(" --url {url}");
        }
    }
    if settings.role != Role::Worker {
        match sign_in {
            Some(path) => say(format_args!(
                "  Console:    {url}{path}\n              This link signs you in once, within ten minutes."
            )),
            None => say(format_args!("  Console:    {url}/")),
        }
        say(
            "\nTo see a signed webhook arrive, run these with the same folder and variables, each in its own terminal:",
        );
        say(format_args!(
            "  {0} listen{flags}\n  {0} send order.paid '{{\"order_id\": 7}}'{flags}\n",
            program.display()
        ));
    }
    Ok(())
}
