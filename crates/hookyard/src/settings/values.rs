//! How each kind of setting is written.

use std::{
    fmt,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    str::FromStr,
    time::Duration,
};

use bytesize::ByteSize;
use hookyard_engine::Role;
use hookyard_model::{RetryPolicy, Signatures};
use ipnet::IpNet;
use serde_json::Value;

use super::LogFormat;

/// A number of bytes, such as `5 MiB`.
#[derive(Clone, Copy)]
pub(super) struct Size(pub(super) usize);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.trim().parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
        bytes.filter(|bytes| *bytes > 0).map(Self).ok_or("expected a size such as 512 KiB or 5 MiB")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MiB", self.0 >> 20)
    }
}

/// A size that the databases can take as one value.
pub(super) fn stored_size(text: &str) -> Result<Size, &'static str> {
    Some(text.parse::<Size>()?).filter(|size| size.0 <= 512 << 20).ok_or("must be 512 MiB at most")
}

#[derive(Clone)]
pub(super) struct Networks(pub(super) Vec<IpNet>);

impl FromStr for Networks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let network = |item: &str| {
            let parsed = item.parse().or_else(|_| item.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| format!("`{item}` is not a network such as 10.0.0.0/8"))
        };
        items(text).map(network).collect::<Result<_, _>>().map(Self)
    }
}

/// Values with commas between.
#[derive(Clone)]
pub(super) struct List<T>(pub(super) Vec<T>);

impl<T: FromStr> FromStr for List<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        items(text).map(T::from_str).collect::<Result<_, _>>().map(Self)
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.trim().to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("expected a host and port, such as 127.0.0.1:8470 or 0.0.0.0:8470")
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_secs(86_400);
    let parsed = humantime::parse_duration(text.trim()).ok().filter(|duration| sensible.contains(duration));
    parsed.ok_or("expected a time with its unit, such as 8s or 2m, from 1ms to 24h")
}

/// A time that may be long.
pub(super) fn period(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_hours(100 * 366 * 24);
    let parsed = humantime::parse_duration(text.trim()).ok().filter(|duration| sensible.contains(duration));
    parsed.ok_or("expected a time with its unit, such as 10m, 12h or 30d, from 1ms to 100y")
}

pub(super) fn ratio(text: &str) -> Result<f64, &'static str> {
    let parsed = text.trim().parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
    parsed.ok_or("expected a number from 0 to 1, such as 0.1")
}

pub(super) fn log_format(text: &str) -> Result<LogFormat, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "text" => Ok(LogFormat::Text),
        "json" => Ok(LogFormat::Json),
        _ => Err("must be text or json"),
    }
}

/// An HTTP address, with no slash at its end.
pub(super) fn base_url(text: &str) -> Result<String, &'static str> {
    let plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).or(url.password()).is_none()
    };
    let url =
        url::Url::parse(text).ok().filter(plain).ok_or("expected an address such as https://hooks.example.com")?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

fn json_or(text: &str, plain: impl FnOnce() -> Value) -> Result<Value, String> {
    if text.trim().starts_with(['{', '[']) {
        serde_json::from_str(text).map_err(|error| error.to_string())
    } else {
        Ok(plain())
    }
}

pub(super) fn signatures(text: &str) -> Result<Signatures, String> {
    let signatures: Signatures = json_or(text, || items(text).collect())?.try_into()?;
    if signatures.as_source() { Err("`source` suits only an endpoint that has one".into()) } else { Ok(signatures) }
}

pub(super) fn retry(text: &str) -> Result<RetryPolicy, String> {
    json_or(text, || text.trim().into())?.try_into()
}

pub(super) fn role(text: &str) -> Result<Role, &'static str> {
    text.trim().parse().map_err(|_| "must be all, api or worker")
}
