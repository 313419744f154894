//! An endpoint's signing secrets, and their rotation.

use hookyard_signature::{Secret, standard};
use serde::{Deserialize, Serialize};

use crate::{
    Invalid, SecretRef, Signatures, Timestamp,
    invalid::{check_overlap, ensure},
    time::DAY_SECONDS,
};

pub(crate) const MAX_SECRET_BYTES: usize = 1024;
const MAX_RETIRING: usize = 8;
const DEFAULT_OVERLAP_SECONDS: u32 = DAY_SECONDS;

/// A secret, or where to find it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    /// The secret itself, which is sealed at rest.
    Stored(Secret),
    /// Read at each use.
    Reference(SecretRef),
}

impl SecretSource {
    pub(crate) fn generate() -> Self {
        Self::Stored(standard::symmetric_secret(rand::random()))
    }

    /// Reads the `secret` and `secret_ref` fields of a request.
    pub(crate) fn given(secret: Option<Secret>, reference: Option<SecretRef>) -> Result<Option<Self>, Invalid> {
        let Some(secret) = secret else { return Ok(reference.map(Self::Reference)) };
        let text = secret.expose();
        ensure(reference.is_none(), "secret", "cannot be given together with `secret_ref`")?;
        let looks_like_reference = text.starts_with("env:") || text.starts_with("file:");
        ensure(!looks_like_reference, "secret", "looks like a reference; give it as `secret_ref`")?;
        let plain = text.len() <= MAX_SECRET_BYTES && !text.contains(char::is_control);
        ensure(plain, "secret", "must be one line of at most 1024 bytes")?;
        Ok(Some(Self::Stored(secret)))
    }

    /// The secret, unless this is a reference.
    pub fn stored(&self) -> Option<&Secret> {
        match self {
            Self::Stored(secret) => Some(secret),
            Self::Reference(_) => None,
        }
    }

    /// The reference, unless the secret is stored.
    pub fn reference(&self) -> Option<&SecretRef> {
        match self {
            Self::Reference(reference) => Some(reference),
            Self::Stored(_) => None,
        }
    }
}

/// The current secret, and earlier ones whose overlap may still run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    /// The newest, which signs until it is rotated or replaced.
    pub current: SecretSource,
    /// Oldest first, each with the end of its overlap.
    retiring: Vec<(SecretSource, Timestamp)>,
}

/// A request to rotate a secret.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// The new secret. One is generated if neither this nor `secret_ref` is given.
    pub secret: Option<Secret>,
    /// In place of a `secret`: where to read the new one from at each use.
    pub secret_ref: Option<SecretRef>,
    /// How long earlier secrets go on signing: 24 hours by default, 0 to stop at once.
    pub overlap_seconds: Option<u32>,
}

/// An endpoint's current secret. What a reference resolves to is never shown.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RevealedSecret {
    /// Null where the endpoint has a `secret_ref`.
    pub secret: Option<Secret>,
    /// Where the secret is read from, if Hookyard does not store it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// For a `whsk_` secret, the key to give to the receiver.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_key: Option<String>,
    /// When the last earlier secret stops signing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap_ends_at: Option<Timestamp>,
}

impl Secrets {
    pub(crate) fn new(current: SecretSource) -> Self {
        Self { current, retiring: Vec::new() }
    }

    /// The secrets that sign at `now`, oldest first.
    pub fn in_force(&self, now: Timestamp) -> impl Iterator<Item = &SecretSource> {
        self.retiring.iter().filter(move |(_, until)| now < *until).map(|(old, _)| old).chain([&self.current])
    }

    /// Checks that each stored secret in force suits each format.
    pub(crate) fn check(&self, signatures: &Signatures, now: Timestamp) -> Result<(), Invalid> {
        for source in self.in_force(now) {
            let SecretSource::Stored(secret) = source else { continue };
            if let Err(why) = signatures.formats().iter().try_for_each(|format| format.check_secret(secret)) {
                return Err(if *source == self.current {
                    Invalid::new("secret", why)
                } else {
                    Invalid::new(
                        "signature",
                        format_args!("does not suit a secret that is still in its overlap: {why}"),
                    )
                });
            }
        }
        Ok(())
    }

    pub(crate) fn rotate(&mut self, rotation: Rotation, now: Timestamp) -> Result<(), Invalid> {
        let ends = now + check_overlap(rotation.overlap_seconds.unwrap_or(DEFAULT_OVERLAP_SECONDS))?;
        let next = match (SecretSource::given(rotation.secret, rotation.secret_ref)?, &self.current) {
            (Some(given), _) => given,
            (None, SecretSource::Stored(secret)) if standard::public_key(secret).is_some() => {
                SecretSource::Stored(standard::asymmetric_secret(rand::random()))
            }
            (None, _) => SecretSource::generate(),
        };
        self.retiring.push((std::mem::replace(&mut self.current, next), ends));
        self.retiring.retain_mut(|(old, until)| {
            *until = ends.min(*until);
            now < *until && *old != self.current
        });
        let problem = "too many earlier secrets are still in their overlap; give 0 to end them all";
        ensure(self.retiring.len() <= MAX_RETIRING, "overlap_seconds", problem)
    }

    /// The current secret for its owner to see, and when the overlap that runs at `now` ends.
    pub fn reveal(&self, now: Timestamp) -> RevealedSecret {
        let secret = self.current.stored().cloned();
        RevealedSecret {
            public_key: secret.as_ref().and_then(standard::public_key),
            secret,
            secret_ref: self.current.reference().cloned(),
            overlap_ends_at: self.retiring.iter().map(|(_, until)| *until).filter(|until| now < *until).max(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_millis(seconds * 1000)
    }

    fn stored(text: &str) -> SecretSource {
        SecretSource::Stored(Secret::new(text))
    }

    fn rotate(secrets: &mut Secrets, to: &str, overlap_seconds: Option<u32>, now: i64) {
        let rotation = Rotation { secret: Some(Secret::new(to)), secret_ref: None, overlap_seconds };
        secrets.rotate(rotation, at(now)).unwrap();
    }

    #[test]
    fn each_old_secret_signs_until_its_own_overlap_ends() {
        let mut secrets = Secrets::new(stored("a"));
        rotate(&mut secrets, "b", None, 0);
        rotate(&mut secrets, "c", None, 100);
        rotate(&mut secrets, "c", None, 101);
        let in_force = |now| secrets.in_force(at(now)).cloned().collect::<Vec<_>>();
        assert_eq!(in_force(86_399), ["a", "b", "c"].map(stored));
        assert_eq!(in_force(86_400), ["b", "c"].map(stored));
        assert_eq!(in_force(86_500), ["c"].map(stored));
    }

    #[test]
    fn no_overlap_ends_every_earlier_secret() {
        let mut secrets = Secrets::new(stored("a"));
        rotate(&mut secrets, "b", None, 0);
        rotate(&mut secrets, "c", Some(0), 1);
        assert_eq!(secrets, Secrets::new(stored("c")));
    }
}
