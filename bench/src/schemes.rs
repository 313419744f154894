//! Signing and verifying in every scheme, through the library.

use std::{
    hint::black_box,
    slice,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use base64::prelude::*;
use hookyard_signature::{Draft, Scheme, Secret, Trust, standard};
use serde_json::{Value, json};

use crate::{payload::Payloads, receiver};

const SIZES: [(&str, usize); 3] = [("1 KiB", 1 << 10), ("100 KiB", 100 << 10), ("1 MiB", 1 << 20)];
const NOW: i64 = 1_790_000_000_000;

/// Each is the median of at least three calls, and of as many as fit in a tenth of a second.
pub(crate) fn print_times() -> Result<()> {
    let heads = SIZES.map(|(size, _)| format!(" Sign {size} | Verify {size} |"));
    println!("| Scheme |{}\n|---|{}", heads.concat(), "---|---|".repeat(SIZES.len()));
    for (name, scheme, [private, secret]) in senders()? {
        let trust = Trust { secrets: slice::from_ref(&secret), verify_token: None, tolerance: None, unix_millis: NOW };
        let mut row = format!("| `{name}` |");
        for (_, bytes) in SIZES {
            let unsigned = sample(&scheme, bytes)?;
            let sign = |mut draft| {
                scheme.sign(&mut draft, slice::from_ref(&private), "evt_1", "order.paid", NOW).context(name)?;
                Ok(draft)
            };
            let signed = sign(unsigned.clone())?;
            let signing = median(|| unsigned.clone(), sign)?;
            let verifying = median(|| (&signed).into(), |request| scheme.verify(&request, &trust).context(name))?;
            row += &format!(" {signing:.1?} | {verifying:.1?} |");
        }
        println!("{row}");
    }
    Ok(())
}

/// Each scheme with the key that signs and the one that verifies.
fn senders() -> Result<Vec<(&'static str, Scheme, [Secret; 2])>> {
    let (seed, p256) = (hex::encode(receiver::SEED), rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?);
    let described = json!({"hmac": {"signature_header": "X-Signature", "signed_text": "{body}", "hash": "sha512"}});
    let with_keys = |scheme: Scheme| {
        let keys = match scheme.name() {
            "discord" => [seed.clone(), hex::encode(&*receiver::PUBLIC_KEY)],
            "sendgrid" => [p256.serialize_pem(), p256.public_key_pem()],
            // As good as hex, base64 or text.
            _ => [seed.clone(), seed.clone()],
        };
        (if scheme.described().is_some() { "hmac, SHA-512" } else { scheme.name() }, scheme, keys.map(Secret::from))
    };
    let public = format!("whpk_{}", BASE64_STANDARD.encode(&*receiver::PUBLIC_KEY));
    let v1a = ("standard, v1a", Scheme::standard(), [standard::asymmetric_secret(*receiver::SEED), public.into()]);
    Ok(Scheme::named().chain([serde_json::from_value(described)?]).map(with_keys).chain([v1a]).collect())
}

/// The scheme's sample, grown to about `bytes`: a list by more events, a form by more fields, and an object by a
/// first member that has to be read past.
fn sample(scheme: &Scheme, bytes: usize) -> Result<Draft> {
    let (headers, small) = scheme.sample("evt_1", "order.paid", NOW);
    let repeated = |list: &Value| json!(vec![&list[0]; bytes / list[0].to_string().len()]);
    let mut body = Vec::new();
    match serde_json::from_slice::<Value>(&small) {
        Ok(list) if list.is_array() => serde_json::to_writer(&mut body, &repeated(&list))?,
        Ok(ref object) if let Some(items) = object.get("notificationItems") => {
            serde_json::to_writer(&mut body, &json!({"notificationItems": repeated(items)}))?
        }
        Ok(_) => {
            body.extend(br#"{"order":"#);
            Payloads::of_size(bytes - small.len()).write(0, &mut body);
            body.extend(b",".iter().chain(&small[1..]));
        }
        Err(_) => {
            let field = |number| format!("&Field{number:05}={}", "some+text+".repeat(12));
            body = small;
            body.extend((0..(bytes - body.len()) / field(0).len()).flat_map(|number| field(number).into_bytes()));
        }
    }
    Ok(Draft { url: "https://hooks.example.com/in/default/source".into(), headers, body })
}

fn median<I, O>(prepare: impl Fn() -> I, work: impl Fn(I) -> Result<O>) -> Result<Duration> {
    let (mut times, first) = (Vec::new(), Instant::now());
    while times.len() < 3 || first.elapsed() < Duration::from_millis(100) {
        let (input, began) = (prepare(), Instant::now());
        let _output = black_box(work(black_box(input))?);
        times.push(began.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}
