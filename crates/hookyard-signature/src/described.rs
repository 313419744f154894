//! An HMAC format that the user describes, for sending or for receiving.

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use crate::{
    Encoding, Hash, KeyEncoding, Template, TimestampUnit,
    key::Algorithm,
    layout::{Layout, Time},
    syntax::Syntax,
    template,
};

/// An HMAC signature format, described by its headers, hash, encoding and signed text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Described {
    /// The header that holds the signature.
    pub signature_header: Header,
    /// The header that holds the time, unless `signature_text` does.
    pub timestamp_header: Option<Header>,
    /// The header that holds the event's id.
    pub id_header: Option<Header>,
    /// The header that holds the event's type.
    pub type_header: Option<Header>,
    /// What is signed: `{body}`, with any of `{timestamp}`, `{id}` and `{type}`.
    pub signed_text: Template,
    /// The signature header's value: `{signature}`, optionally with `{timestamp}`.
    #[serde(default = "bare_signature")]
    pub signature_text: Template,
    /// The hash function; SHA-256 by default.
    #[serde(default)]
    pub hash: Hash,
    /// How the signature is written; hex by default.
    #[serde(default)]
    pub encoding: Encoding,
    /// How the secret becomes the key; as text by default.
    #[serde(default)]
    pub key_encoding: KeyEncoding,
    /// What the timestamp counts; seconds by default.
    #[serde(default)]
    pub timestamp_unit: TimestampUnit,
}

fn bare_signature() -> Template {
    Template::new("{signature}")
}

/// The name of an HTTP header.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "String", into = "String")]
pub struct Header(pub HeaderName);

impl TryFrom<String> for Header {
    type Error = http::header::InvalidHeaderName;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        HeaderName::try_from(name).map(Self)
    }
}

impl From<Header> for String {
    fn from(header: Header) -> Self {
        header.0.as_str().to_owned()
    }
}

impl Described {
    /// Checks that a receiver could verify this format. The error is a field and what is wrong with it.
    pub fn check(&self) -> Result<(), (&'static str, String)> {
        self.signed_text.check("body", &["timestamp", "id", "type"]).map_err(|why| ("signed_text", why))?;
        self.signature_text.check("signature", &["timestamp"]).map_err(|why| ("signature_text", why))?;
        let text = self.signature_text.as_str();
        if HeaderValue::from_str(text).is_err() || text.trim() != text {
            return Err(("signature_text", "must be one line, with no space at either end".into()));
        }
        let inputs = [
            ("timestamp", "timestamp_header", self.timestamp_header.is_some() || self.has_time_in_signature()),
            ("id", "id_header", self.id_header.is_some()),
            ("type", "type_header", self.type_header.is_some()),
        ];
        match inputs.into_iter().find(|(name, _, sent)| self.signed_text.uses(name) && !sent) {
            Some((name, field, _)) => Err((field, format!("is needed, because {{{name}}} is signed"))),
            None => Ok(()),
        }
    }

    /// Checks also that we can tell where each value ends. Else a copier could move bytes from one into the
    /// next, and keep the signature.
    pub(crate) fn check_for_receiving(&self) -> Result<(), (&'static str, String)> {
        self.check()?;
        for name in ["id", "type"] {
            if template::separators(self.signed_text.as_str(), name).contains(&"") {
                let why = format!("needs some text between {{{name}}} and the placeholder next to it");
                return Err(("signed_text", why));
            }
        }
        for name in ["signature", "timestamp"] {
            let could_be_part =
                |next: char| if name == "signature" { self.encoding.uses(next) } else { next.is_ascii_digit() };
            let after = template::terminators(self.signature_text.as_str(), name);
            if after.iter().any(|text| text.chars().next().is_none_or(could_be_part)) {
                return Err((
                    "signature_text",
                    format!("needs a character after {{{name}}} that cannot be part of it"),
                ));
            }
        }
        let names: Vec<_> = self.headers().collect();
        match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            Some((_, name)) => Err(("hmac", format!("uses the {name} header for two things"))),
            None => Ok(()),
        }
    }

    fn has_time_in_signature(&self) -> bool {
        self.signature_text.uses("timestamp")
    }

    fn headers(&self) -> impl Iterator<Item = &HeaderName> {
        let optional = [&self.timestamp_header, &self.id_header, &self.type_header];
        optional.into_iter().flatten().chain([&self.signature_header]).map(|header| &header.0)
    }

    pub(crate) fn layout(&self) -> Layout<'_> {
        fn name(header: &Option<Header>) -> Option<&str> {
            header.as_ref().map(|header| header.0.as_str())
        }
        let time = match (self.signed_text.uses("timestamp"), self.has_time_in_signature()) {
            (false, _) => Time::Unsigned,
            (true, false) => Time::InHeader,
            (true, true) => Time::InSignature,
        };
        Layout {
            syntax: Syntax::Text(self.signature_text.as_str()),
            encoding: self.encoding,
            algorithm: Algorithm::Hmac(self.hash, self.key_encoding),
            signed_text: self.signed_text.as_str(),
            time,
            unit: self.timestamp_unit,
            timestamp_header: name(&self.timestamp_header),
            id_header: name(&self.id_header),
            type_header: name(&self.type_header),
            ..Layout::in_header(self.signature_header.0.as_str())
        }
    }
}
