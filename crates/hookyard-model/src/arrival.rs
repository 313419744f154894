//! What is kept of a received request beside its body.

use std::{collections::BTreeMap, net::IpAddr};

use hookyard_signature::Scheme;
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};

const HIDDEN: &str = "***";

/// A header whose name has one of these in it is taken for a credential.
const CREDENTIAL_WORDS: [&str; 9] =
    ["auth", "cookie", "credential", "jwt", "key", "password", "secret", "session", "token"];

/// A request's head. Credentials are gone before it is stored.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arrival {
    /// The client, looking past trusted proxies. `None` where it is not known.
    pub remote_address: Option<IpAddr>,
    /// The URL's query, where the signature covers it.
    pub query: Option<String>,
    /// The content's type and encoding, and the provider's own event headers.
    pub forwarded: HeaderMap,
    /// Kept to be passed on where they cannot be made afresh, and never shown.
    pub signatures: HeaderMap,
    /// All the rest, with credentials as `***`.
    pub others: HeaderMap,
}

impl Arrival {
    /// Sorts a request's headers by what may be done with them.
    pub fn new(scheme: &Scheme, headers: &HeaderMap, remote_address: Option<IpAddr>) -> Self {
        let mut arrival = Self { remote_address, ..Self::default() };
        let hidden = HeaderValue::from_static(HIDDEN);
        for (name, value) in headers {
            let (kind, value) = if scheme.is_secret_header(name) {
                (&mut arrival.others, &hidden)
            } else if scheme.is_signature_header(name) {
                (&mut arrival.signatures, value)
            } else if [CONTENT_TYPE, CONTENT_ENCODING].contains(name) || scheme.is_event_header(name) {
                (&mut arrival.forwarded, value)
            } else {
                (&mut arrival.others, if is_credential(name) { &hidden } else { value })
            };
            kind.append(name, value.clone());
        }
        arrival
    }

    /// Cuts the query and the headers down to about `bytes` in all, for the record of a stranger's request.
    pub fn shorten(&mut self, bytes: usize) {
        let (mut left, longest) = (bytes, bytes / 8);
        self.query.iter_mut().for_each(|query| query.truncate(query.floor_char_boundary(longest)));
        for headers in [&mut self.signatures, &mut self.forwarded, &mut self.others] {
            let cut = |(name, value): (&HeaderName, &HeaderValue)| {
                let start = &value.as_bytes()[..value.len().min(longest)];
                left = left.checked_sub(name.as_str().len() + start.len())?;
                Some((name.clone(), HeaderValue::from_bytes(start).ok()?))
            };
            *headers = headers.iter().filter_map(cut).collect();
        }
    }

    /// Every header that was kept.
    pub fn headers(&self) -> HeaderMap {
        let mut all = self.others.clone();
        all.extend(self.forwarded.clone());
        all.extend(self.signatures.clone());
        all
    }

    /// The headers for people to read, with a repeated one's values joined.
    pub fn shown_headers(&self) -> BTreeMap<String, String> {
        show(&self.others)
            .chain(show(&self.forwarded))
            .chain(self.signatures.keys().map(|name| (name.to_string(), HIDDEN.into())))
            .collect()
    }

    /// The forwarded headers, for a consumer.
    pub fn event_headers(&self) -> BTreeMap<String, String> {
        show(&self.forwarded).collect()
    }

    /// A line for the address, one for the query, and one for each header after a mark of its kind.
    pub fn to_bytes(&self) -> Vec<u8> {
        let address = self.remote_address.map_or_default(|address| address.to_string());
        let mut bytes = format!("{address}\n{}", self.query.as_deref().unwrap_or_default()).into_bytes();
        for (mark, headers) in [(b"f", &self.forwarded), (b"s", &self.signatures), (b"o", &self.others)] {
            for (name, value) in headers {
                for part in [b"\n", mark, name.as_str().as_bytes(), b":", value.as_bytes()] {
                    bytes.extend_from_slice(part);
                }
            }
        }
        bytes
    }

    /// Reads what [`Self::to_bytes`] wrote, or gives `None` if it is malformed.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut lines = bytes.split(|byte| *byte == b'\n');
        let (address, query) = (str::from_utf8(lines.next()?).ok()?, str::from_utf8(lines.next()?).ok()?);
        let mut arrival = Self {
            remote_address: address.parse().ok(),
            query: (!query.is_empty()).then(|| query.to_owned()),
            ..Self::default()
        };
        for line in lines {
            let (mark, header) = line.split_first()?;
            let (name, value) = header.split_at(header.iter().position(|byte| *byte == b':')?);
            let kind = match mark {
                b'f' => &mut arrival.forwarded,
                b's' => &mut arrival.signatures,
                _ => &mut arrival.others,
            };
            kind.append(HeaderName::from_bytes(name).ok()?, HeaderValue::from_bytes(&value[1..]).ok()?);
        }
        Some(arrival)
    }
}

fn is_credential(name: &HeaderName) -> bool {
    CREDENTIAL_WORDS.iter().any(|word| name.as_str().contains(word))
}

fn show(headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
    headers.keys().map(|name| {
        let values: Vec<_> =
            headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (name.to_string(), values.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&str, &[u8])]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_bytes(value).unwrap())).collect()
    }

    #[test]
    fn a_head_comes_back_without_its_credentials() {
        let given = headers(&[
            ("x-gitlab-token", b"marker"),
            ("authorization", b"marker"),
            ("x-api-key", b"marker"),
            ("idempotency-key", b"7"),
            ("via", b"a: \xff"),
            ("via", b""),
        ]);
        let arrival = Arrival {
            query: Some("a=:".into()),
            ..Arrival::new(&"gitlab".parse().unwrap(), &given, "::1".parse().ok())
        };
        assert!(!String::from_utf8_lossy(&arrival.to_bytes()).contains("marker"));
        assert_eq!(Arrival::from_bytes(&arrival.to_bytes()).as_ref(), Some(&arrival));
        assert_eq!(arrival.event_headers(), [("idempotency-key".into(), "7".into())].into());
        assert_eq!(arrival.shown_headers()["via"], "a: \u{fffd}, ");
    }
}
