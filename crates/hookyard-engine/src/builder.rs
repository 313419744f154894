use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use hookyard_egress::{Guard, Proxy, Roots};
use hookyard_model::{EndpointDefaults, HealthPolicy, Invalid, SecretResolver, check_key};
use hookyard_signature::Secret;
use hookyard_store::Store;
use ipnet::IpNet;

use crate::{Engine, Event, Failure, Limits, Result, Role, Tracing, config::Config};

/// The fewest characters in an admin key or a master key.
pub const MIN_KEY_CHARS: usize = 32;

pub(crate) fn check_key_length(field: &str, key: &Secret) -> Result<(), Invalid> {
    let text = key.expose();
    let is_usable = text.chars().count() >= MIN_KEY_CHARS && !text.contains(char::is_control);
    let mend = || Invalid::new(field, format_args!("must be one line of {MIN_KEY_CHARS} characters or more"));
    is_usable.ok_or_else(mend)
}

/// Sets an [`Engine`] up. Its defaults are the server's.
#[must_use]
pub struct Builder {
    store: Store,
    config: Config,
}

impl Engine {
    /// Begins to set up an engine on `store`.
    ///
    /// The master key seals secrets and payloads. It is any text of 32 characters or more, and the store
    /// must be opened with the same one until it is [rotated](crate::MasterKeys).
    pub fn builder(store: Store, master_key: Secret) -> Builder {
        let config = Config {
            master_key,
            previous_master_key: None,
            retention: Duration::from_hours(30 * 24),
            health: HealthPolicy::default(),
            tracing: None,
            admin_key: None,
            role: Role::All,
            notify: true,
            public_url: String::new(),
            trusted_proxies: Vec::new(),
            guard: Guard::default(),
            proxy: None,
            extra_roots: Vec::new(),
            defaults: EndpointDefaults::default(),
            limits: Limits::DEFAULT,
            private_paths: Vec::new(),
            secret_resolver: None,
            processors: BTreeMap::new(),
        };
        Builder { store, config }
    }
}

impl Builder {
    /// Registers the handler for endpoints whose `processor` is `name`.
    ///
    /// It is called at least once for each delivery, under the endpoint's timeout, retry policy and limit on
    /// calls at once. A panic fails that one attempt.
    pub fn processor<F>(mut self, name: &str, handle: impl Fn(Event) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.config.processors.insert(name.into(), Box::new(move |event| handle(event).boxed()));
        self
    }

    /// Reads every `secret_ref` other than `env:` and `file:`.
    pub fn secret_resolver(mut self, resolver: impl SecretResolver + 'static) -> Self {
        self.config.secret_resolver = Some(Arc::new(resolver));
        self
    }

    /// The bearer key that may do everything, until it is rotated. By default there is none.
    pub fn admin_key(mut self, key: Secret) -> Self {
        self.config.admin_key = Some(key);
        self
    }

    /// The master key before this one, for as long as a [rotation](crate::MasterKeys) is unfinished.
    pub fn previous_master_key(mut self, key: Option<Secret>) -> Self {
        self.config.previous_master_key = key;
        self
    }

    /// How long messages are kept, where a tenant does not say otherwise. 30 days by default.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.config.retention = retention;
        self
    }

    /// When trouble raises an alert, and when a failing endpoint is disabled.
    pub fn health(mut self, policy: HealthPolicy) -> Self {
        self.config.health = policy;
        self
    }

    /// Where OpenTelemetry traces go. By default none are made.
    pub fn tracing(mut self, tracing: Option<Tracing>) -> Self {
        self.config.tracing = tracing;
        self
    }

    /// This node's part in a cluster.
    pub fn role(mut self, role: Role) -> Self {
        self.config.role = role;
        self
    }

    /// Whether nodes wake each other through PostgreSQL. Turn it off behind a pooler in transaction mode.
    pub fn notify(mut self, notify: bool) -> Self {
        self.config.notify = notify;
        self
    }

    /// What comes before `/in/{tenant}/{source}` in a source's URL, which some providers sign.
    pub fn public_url(mut self, url: &str) -> Self {
        self.config.public_url = url.trim_end_matches('/').into();
        self
    }

    /// Peers whose `X-Forwarded-For` is believed.
    pub fn trusted_proxies(mut self, networks: Vec<IpNet>) -> Self {
        self.config.trusted_proxies = networks;
        self
    }

    /// Where requests may go. By default, only over HTTPS to public addresses.
    pub fn guard(mut self, guard: Guard) -> Self {
        self.config.guard = guard;
        self
    }

    /// The HTTP proxy for every endpoint that is not `internal`. By default there is none.
    pub fn proxy(mut self, proxy: Option<Proxy>) -> Self {
        self.config.proxy = proxy;
        self
    }

    /// Root certificates that deliveries trust as well as the system's.
    pub fn extra_roots(mut self, roots: Vec<Roots>) -> Self {
        self.config.extra_roots = roots;
        self
    }

    /// What an endpoint gets where it does not choose for itself.
    pub fn endpoint_defaults(mut self, defaults: EndpointDefaults) -> Self {
        self.config.defaults = defaults;
        self
    }

    /// How much this node takes on.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = limits;
        self
    }

    /// Files and folders that no `secret_ref` may read.
    pub fn private_paths(mut self, paths: Vec<PathBuf>) -> Self {
        self.config.private_paths = paths;
        self
    }

    /// Checks the master key, makes the `default` tenant on a first start, and begins to deliver.
    pub async fn start(self) -> Result<Engine> {
        let Config { master_key, admin_key, processors, .. } = &self.config;
        check_key_length("master_key", master_key)?;
        if let Some(key) = &admin_key {
            check_key_length("admin_key", key)?;
        }
        processors.keys().try_for_each(|name| check_key("processor", name))?;
        Engine::start(self.store, self.config).await
    }
}
