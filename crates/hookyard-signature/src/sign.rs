//! Signs as a provider would: for samples, and to forward to a handler that verifies the provider's scheme.

use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};

use crate::{
    Draft, Scheme, Secret, SignError,
    proof::{Outgoing, Shape},
    request::{FORM, JSON, header_name, set_header},
};

impl Scheme {
    /// Signs as the provider would, which may change the draft's body or URL as well as its headers.
    ///
    /// All of `secrets` sign where the scheme has room for several, and otherwise the first. A scheme with
    /// public keys needs the private one here. The id and type go in the scheme's headers for them, unless
    /// the draft has those already.
    pub fn sign(
        &self,
        draft: &mut Draft,
        secrets: &[Secret],
        event_id: &str,
        event_type: &str,
        unix_millis: i64,
    ) -> Result<(), SignError> {
        let first = secrets.first().ok_or(SignError::EmptySecret)?;
        let provider = self.provider();
        let proof = provider.form_of(&draft.headers).proof();
        add_names(&proof.shape(), &mut draft.headers, event_id, event_type)?;
        proof.sign_body(draft, first, unix_millis)?;
        let Draft { url, headers, body } = draft;
        proof.sign_head(Outgoing { url, headers, body, plain_body: body, unix_millis }, secrets)
    }

    /// The headers and body of a small event in the provider's style, ready for [`sign`](Self::sign).
    pub fn sample(&self, event_id: &str, event_type: &str, unix_millis: i64) -> (HeaderMap, Vec<u8>) {
        let provider = self.provider();
        let is_json = provider.sample.starts_with(['{', '[']);
        let escape = |text: &str| {
            if is_json {
                let quoted = serde_json::Value::from(text).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            } else {
                form_urlencoded::byte_serialize(text.as_bytes()).collect()
            }
        };
        let values = [
            ("id", escape(event_id)),
            ("type", escape(event_type)),
            ("seconds", (unix_millis / 1000).to_string()),
            ("millis", unix_millis.to_string()),
        ];
        let fill = |piece: &str| {
            let filled = values.iter().find_map(|(name, value)| Some(format!("{value}{}", piece.strip_prefix(name)?)));
            filled.unwrap_or_else(|| piece.to_owned())
        };
        let body: String = provider.sample.split('$').map(fill).collect();

        let content_type = HeaderValue::from_static(if is_json { JSON } else { FORM });
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type)]);
        // A name that no header can carry is left out here, and `sign` reports it.
        let _ = add_names(&provider.shape(), &mut headers, event_id, event_type);
        (headers, body.into_bytes())
    }

    /// Signs a request that was verified earlier and is now being forwarded to `url`.
    ///
    /// `original` are the headers that it came with; `headers` are the outgoing ones, with the content type
    /// and the event headers. The body never changes. Where no fresh signature can be made for it, because
    /// the secret is a public key or the body holds the time or the signature, the original is passed on.
    #[expect(clippy::too_many_arguments, reason = "they are the parts of two requests, borrowed from different owners")]
    pub fn sign_again(
        &self,
        original: &HeaderMap,
        url: &mut String,
        headers: &mut HeaderMap,
        body: &[u8],
        plain_body: &[u8],
        secrets: &[Secret],
        unix_millis: i64,
    ) -> Result<(), SignError> {
        let provider = self.provider();
        let proof = provider.form_of(original).proof();
        let shape = proof.shape();
        let mut pass_on = |names: &[Option<&str>]| {
            for (name, value) in names.iter().flatten().filter_map(|name| Some((name, original.get(*name)?))) {
                headers.insert(header_name(name), value.clone());
            }
        };
        pass_on(&shape.signed_names());
        pass_on(&[shape.settings_header]);

        let can_sign = |secret: &&Secret| shape.algorithm.key(secret).is_ok_and(|key| !key.is_public());
        let signers: Vec<_> = secrets.iter().filter(can_sign).cloned().collect();
        if shape.bound_to_body || (signers.is_empty() && secrets.iter().any(|key| self.verifies_with_public_key(key))) {
            pass_on(&[shape.signature_header, shape.timestamp_header]);
            Ok(())
        } else if signers.is_empty() {
            Err(secrets.iter().find_map(|secret| self.check_secret(secret).err()).unwrap_or(SignError::EmptySecret))
        } else {
            proof.sign_head(Outgoing { url, headers, body, plain_body, unix_millis }, &signers)
        }
    }
}

/// Sets the id and type headers that the scheme has and `headers` lacks.
pub(crate) fn add_names(
    shape: &Shape<'_>,
    headers: &mut HeaderMap,
    id: &str,
    event_type: &str,
) -> Result<(), SignError> {
    for (name, value) in [(shape.id_header, id), (shape.type_header, event_type)] {
        if let Some(name) = name.filter(|name| !headers.contains_key(*name)) {
            set_header(headers, name, value)?;
        }
    }
    Ok(())
}
