//! The keys by which repeats are known. They are stored, so what goes into them must not change.

use sha2::{Digest, Sha256};

/// A fixed-size hash under which a tenant's repeats of one message meet.
pub type DedupeKey = [u8; 16];

/// Neither `kind` nor `scope` may hold a slash, so that different inputs never spell the same text.
pub fn dedupe_key(kind: &str, scope: &str, key: &[u8]) -> DedupeKey {
    let mut hash = Sha256::new();
    [kind.as_bytes(), b"/", scope.as_bytes(), b"/", key].iter().for_each(|part| hash.update(part));
    *hash.finalize().first_chunk().expect("a digest is longer than a key")
}

/// What an idempotency key is stored as. `endpoint` is empty where the message names none.
pub fn publication_key(endpoint: &str, idempotency_key: &str) -> DedupeKey {
    dedupe_key("publish", endpoint, idempotency_key.as_bytes())
}
