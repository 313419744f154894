//! Payloads, and Standard Webhooks signatures.

use std::hash::{DefaultHasher, Hasher};

use aws_lc_rs::hmac;
use base64::prelude::*;

use crate::history::{Number, Tenant};

/// Goes to the pull endpoint as well.
pub(super) const PULLED_TYPE: &str = "job.queued";

/// Parsing and writing it again would change it. One in a hundred is large enough to be compressed.
pub(super) fn payload(number: Number) -> String {
    let words = if number.is_multiple_of(100) { 1000 } else { number % 64 };
    let filler = format!("{:x} ", number.wrapping_mul(0x9e37_79b9)).repeat(words);
    format!(r#"{{"n":{number},  "z":1.10,"a":"\u00e9\/","a":9007199254740993,"filler":"{filler}"}}"#)
}

/// Past any that was offered, if the payload has none.
pub(super) fn number_in(payload: &[u8]) -> Number {
    let digits = payload.strip_prefix(br#"{"n":"#).and_then(|rest| rest.split(|byte| *byte == b',').next());
    digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).unwrap_or(u32::MAX as Number)
}

pub(super) fn digest(payload: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(payload);
    hasher.finish()
}

fn key(tenant: Tenant) -> String {
    format!("the key of tenant number {tenant}")
}

pub(super) fn secret(tenant: Tenant) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key(tenant)))
}

pub(super) fn signature(tenant: Tenant, id: &str, timestamp: &str, payload: &[u8]) -> String {
    let signed = [id.as_bytes(), timestamp.as_bytes(), payload].join(&b'.');
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key(tenant).as_bytes()), &signed);
    format!("v1,{}", BASE64_STANDARD.encode(tag))
}
