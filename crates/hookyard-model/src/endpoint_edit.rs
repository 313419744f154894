//! Creating, replacing and editing an endpoint.

use hookyard_signature::Secret;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Destination, EndpointConfig, EndpointDefaults, EndpointStatus, Headers, Invalid, Label, Metadata, Order, Patch,
    RetryPolicy, Rotation, SecretRef, SecretSource, Secrets, Signatures, Target, Timestamp, Tls, check_key,
    invalid::{check_alias, check_channels, check_list, check_note, check_printable, check_rate, ensure},
};

/// An endpoint's fields. `PUT` needs `url`, `pull` or `processor`, and resets the rest; `PATCH` keeps what is
/// left out, and resets what is null. Both keep the secret unless a new one is given.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct EndpointEdit {
    /// Where deliveries are posted: at most 4096 bytes. Only HTTPS to public addresses, by default.
    pub url: Option<Target>,
    /// In place of a `url`: a consumer claims the deliveries.
    pub pull: Option<bool>,
    /// In place of a `url`: the name of a handler in the program that embeds Hookyard.
    pub processor: Option<String>,
    /// Take this source's messages, and no published ones.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub source: Patch<String>,
    /// A second name, which can change: its `uid` in the Svix API. Unique among the keys and aliases of its tenant.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub alias: Patch<String>,
    /// For people: 1 to 256 bytes.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub name: Patch<String>,
    /// Free text of at most 4096 bytes.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub description: Patch<String>,
    /// Any JSON object of at most 16 KiB. It replaces the old one whole.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub metadata: Patch<Metadata>,
    /// Names, or prefixes such as `order.*`. Empty means all.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub event_types: Patch<Vec<String>>,
    /// Take only messages that name one of these. Empty means all.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub channels: Patch<Vec<String>>,
    /// Take only messages for which this CEL expression over `type`, `headers` and `payload` holds.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub filter: Patch<String>,
    /// Take the messages of one ordering key one at a time.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Order>))]
    pub order: Patch<Order>,
    /// Requests a second, over the whole cluster: 0.001 to 1000000.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<f64>))]
    pub rate_limit: Patch<f64>,
    /// Requests in flight, over the whole cluster: 1 to 10000.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
    pub max_concurrency: Patch<u32>,
    /// A private authority, a client certificate, or both.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Tls>))]
    pub tls: Patch<Tls>,
    /// One format, or a list of up to 8. By default, the installation's.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Signatures>))]
    pub signature: Patch<Signatures>,
    /// Replaces the secret at once, with no overlap. Generated for a new endpoint that has none.
    pub secret: Option<Secret>,
    /// In place of a `secret`: where to read it from at each use.
    pub secret_ref: Option<SecretRef>,
    /// Sent with each attempt: at most 64, and 16 KiB in all. Framing, signature and `Hookyard-*` ones are refused.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Headers>))]
    pub headers: Patch<Headers>,
    /// For the whole attempt, from DNS to the last byte: 1 to 300.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
    pub timeout_seconds: Patch<u32>,
    /// By default, the installation's policy.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<RetryPolicy>))]
    pub retry: Patch<RetryPolicy>,
    /// Retry a 4xx too.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<bool>))]
    pub retry_client_errors: Patch<bool>,
    /// Stay enabled after a 410, and treat it as any other 4xx.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<bool>))]
    pub survives_gone: Patch<bool>,
    /// `active` by default.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<EndpointStatus>))]
    pub status: Patch<EndpointStatus>,
    /// The operator's own service: loopback and private addresses and plain HTTP are allowed.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<bool>))]
    pub internal: Patch<bool>,
    // What a read adds, so that its answer can be sent back.
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub key: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub disabled_reason: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub next_probe_at: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub created_at: IgnoredAny,
    /// Ignored.
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = String))]
    pub updated_at: IgnoredAny,
}

impl EndpointEdit {
    /// An endpoint that is sent to `url`.
    pub fn url(url: &str) -> Result<Self, Invalid> {
        Ok(Self { url: Some(url.to_owned().try_into().map_err(|why| Invalid::new("url", why))?), ..Self::default() })
    }

    /// An endpoint that is handled by the processor `name`.
    pub fn processor(name: &str) -> Self {
        Self { processor: Some(name.into()), ..Self::default() }
    }

    fn destination(&self, old: Option<Destination>) -> Result<Destination, Invalid> {
        self.processor.iter().try_for_each(|name| check_key("processor", name))?;
        let given = [
            ("url", self.url.clone().map(Destination::Url)),
            ("pull", (self.pull == Some(true)).then_some(Destination::Pull)),
            ("processor", self.processor.clone().map(Destination::Processor)),
        ];
        let mut given = given.into_iter().filter_map(|(field, destination)| Some((field, destination?)));
        match (given.next(), given.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(Invalid::new(second, format_args!("cannot be given together with `{first}`")))
            }
            (Some((_, destination)), None) => Ok(destination),
            _ => (old.filter(|old| *old != Destination::Pull || self.pull.is_none()))
                .ok_or_else(|| Invalid::new("url", "is required, or else `pull` or `processor`")),
        }
    }

    /// The endpoint that this edit makes in place of `old`, from which only the secrets and age carry over.
    pub fn replace(
        self,
        old: Option<&EndpointConfig>,
        defaults: &EndpointDefaults,
        now: Timestamp,
    ) -> Result<EndpointConfig, Invalid> {
        let blank = EndpointConfig {
            alias: None,
            label: Label::default(),
            description: None,
            destination: self.destination(None)?,
            source: None,
            event_types: Vec::new(),
            channels: Vec::new(),
            filter: None,
            order: None,
            rate_limit: None,
            max_concurrency: None,
            // Only for its key.
            tls: old.and_then(|old| old.tls.clone()).filter(|_| matches!(self.tls, Patch::Set(_))),
            signature: defaults.signature.clone(),
            secrets: old.map_or_else(|| Secrets::new(SecretSource::generate()), |old| old.secrets.clone()),
            headers: Headers::default(),
            timeout_seconds: None,
            retry: None,
            retry_client_errors: None,
            survives_gone: false,
            status: EndpointStatus::Active,
            disabled_reason: old.and_then(|old| old.disabled_reason.clone()),
            internal: false,
            created_at: old.map_or(now, |old| old.created_at),
            updated_at: now,
        };
        self.patch(blank, defaults, now)
    }

    /// `old` with this edit's fields changed.
    pub fn patch(
        self,
        old: EndpointConfig,
        defaults: &EndpointDefaults,
        now: Timestamp,
    ) -> Result<EndpointConfig, Invalid> {
        let destination = self.destination(Some(old.destination))?;
        let status = self.status.over_value(old.status);
        let new = EndpointConfig {
            alias: self.alias.over(old.alias),
            label: Label {
                name: self.name.over(old.label.name),
                metadata: self.metadata.over_value(old.label.metadata),
            },
            description: self.description.over(old.description),
            destination,
            source: self.source.over(old.source),
            event_types: self.event_types.over_value(old.event_types),
            channels: self.channels.over_value(old.channels),
            filter: self.filter.over(old.filter),
            order: self.order.over(old.order),
            rate_limit: self.rate_limit.over(old.rate_limit),
            max_concurrency: self.max_concurrency.over(old.max_concurrency),
            tls: (self.tls.over(old.tls.clone()).map(|tls| tls.over(old.tls.as_ref())))
                .filter(|tls| *tls != Tls::default()),
            signature: self.signature.over(Some(old.signature)).unwrap_or_else(|| defaults.signature.clone()),
            secrets: match SecretSource::given(self.secret, self.secret_ref)? {
                Some(given) if given != old.secrets.current => Secrets::new(given),
                _ => old.secrets,
            },
            headers: self.headers.over_value(old.headers),
            timeout_seconds: self.timeout_seconds.over(old.timeout_seconds),
            retry: self.retry.over(old.retry),
            retry_client_errors: self.retry_client_errors.over(old.retry_client_errors),
            survives_gone: self.survives_gone.over_value(old.survives_gone),
            status,
            disabled_reason: old.disabled_reason.filter(|_| status == EndpointStatus::Disabled),
            internal: self.internal.over_value(old.internal),
            created_at: old.created_at,
            updated_at: now,
        };
        new.check(now)?;
        Ok(new)
    }
}

impl EndpointConfig {
    /// This endpoint with a new secret.
    pub fn rotated(mut self, rotation: Rotation, now: Timestamp) -> Result<Self, Invalid> {
        self.secrets.rotate(rotation, now)?;
        self.secrets.check(&self.signature, now)?;
        Ok(Self { updated_at: now, ..self })
    }

    fn check(&self, now: Timestamp) -> Result<(), Invalid> {
        self.label.check()?;
        self.alias.iter().try_for_each(|alias| check_alias(alias))?;
        check_note("description", self.description.as_deref().unwrap_or_default())?;
        if let Some(source) = &self.source {
            check_key("source", source)?;
            ensure(self.channels.is_empty(), "channels", "cannot be used with `source`: received messages have none")?;
        } else {
            let signs_as_source = self.signature.as_source();
            ensure(!signs_as_source, "signature", "can be `source` only where the endpoint has a `source`")?;
        }
        check_list("event_types", &self.event_types, 1000, |field, pattern| {
            check_printable(&field, pattern)?;
            let prefix = pattern.trim_suffix('*');
            ensure(!prefix.contains('*'), field, "may have `*` only at its end, as in order.*")
        })?;
        check_channels(&self.channels)?;
        let timeout_fits = self.timeout_seconds.is_none_or(|seconds| (1..=300).contains(&seconds));
        ensure(timeout_fits, "timeout_seconds", "must be from 1 to 300")?;
        check_rate(self.rate_limit)?;
        let concurrency_fits = self.max_concurrency.is_none_or(|most| (1..=10_000).contains(&most));
        ensure(concurrency_fits, "max_concurrency", "must be from 1 to 10000")?;
        let is_https = self.destination.url().is_some_and(|url| url.to_string().starts_with("https:"));
        ensure(self.tls.is_none() || is_https, "tls", "needs an https `url`; set it to null")?;
        self.headers.check(self.signature.formats())?;
        self.secrets.check(&self.signature, now)
    }
}
