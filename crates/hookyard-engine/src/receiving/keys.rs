use hookyard_model::SourceConfig;
use hookyard_signature::Secret;

use crate::engine::Core;

/// Those of a source's secrets that can be used now.
pub(crate) struct Keys {
    pub(crate) ids: Vec<String>,
    pub(crate) secrets: Vec<Secret>,
    /// Why each of the others cannot.
    pub(super) unusable: Vec<String>,
}

impl Keys {
    /// Fails, with the reasons, if there is none.
    pub(crate) async fn of(core: &Core, tenant: &str, source: &SourceConfig) -> Result<Self, String> {
        let mut keys = Self { ids: Vec::new(), secrets: Vec::new(), unusable: Vec::new() };
        for (id, given) in &source.secrets {
            let check = |secret: Secret| match given.reference() {
                Some(reference) => {
                    (source.scheme.check_secret(&secret).map(|()| secret)).map_err(|why| format!("{reference}: {why}"))
                }
                None => Ok(secret),
            };
            match core.secret_refs.resolve(tenant, given).await.and_then(check) {
                Ok(secret) => {
                    keys.ids.push(id.clone());
                    keys.secrets.push(secret);
                }
                Err(why) => keys.unusable.push(why),
            }
        }
        if keys.secrets.is_empty() { Err(keys.unusable.join("; ")) } else { Ok(keys) }
    }
}
