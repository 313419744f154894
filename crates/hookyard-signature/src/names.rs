//! Reads a verified event's id and type.

use std::borrow::Cow;

use crate::{Place, Rejection, Request, json, proof::Shape, provider::Provider, request::header};

const LONGEST_NAME: usize = 256;

/// An id or a type as the sender gave it.
pub(crate) enum Name<'a> {
    /// The scheme has none for this request.
    Absent,
    Given(Cow<'a, str>),
    Unreadable(Rejection),
    NotJson,
}

impl Name<'_> {
    /// The text, whatever it is like. A name that is unfit to show still tells one event from another.
    pub(crate) fn raw(&self) -> Option<&str> {
        match self {
            Self::Given(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// The text if it is fit for a header and a database, or why the event's `what` is not.
    pub(crate) fn checked(&self, what: &str) -> Result<Option<String>, String> {
        let is_fit = |text: &str| {
            (1..=LONGEST_NAME).contains(&text.len())
                && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
                && text.trim() == text
        };
        match self {
            Self::Absent => Ok(None),
            Self::Given(text) if is_fit(text) => Ok(Some(text.to_string())),
            Self::Given(_) => Err(format!(
                "the event's {what} is not 1 to {LONGEST_NAME} printable ASCII characters with no space at either end"
            )),
            Self::Unreadable(why) => Err(format!("the event's {what} cannot be read: {why}")),
            Self::NotJson => Err(format!("the event's {what} cannot be read: the body is not a JSON object")),
        }
    }
}

/// The id and the type. The body is read once at most.
pub(crate) fn read<'a>(provider: &Provider<'_>, shape: &Shape<'_>, request: &Request<'a>) -> (Name<'a>, Name<'a>) {
    let members = Members::read(request.plain_body, provider.id_at.iter().chain(provider.type_at).copied());
    let find = |paths: &[&'static str], header_name: Option<&str>| match (paths, header_name, &members) {
        ([], None, _) => Name::Absent,
        ([], Some(name), _) => {
            header(request.headers, name).map_or_else(Name::Unreadable, |text| Name::Given(text.into()))
        }
        (_, _, None) if provider.posts_forms && !json::looks_like_object(request.plain_body) => Name::Absent,
        (_, _, None) => Name::NotJson,
        ([.., last], _, Some(members)) => paths
            .iter()
            .find_map(|path| members.name_at(path))
            .unwrap_or(Name::Unreadable(Rejection::Missing(Place::Field(last)))),
    };
    let id = match find(provider.id_at, shape.id_header) {
        Name::Unreadable(Rejection::Missing(_)) if provider.id_is_optional => Name::Absent,
        id => id,
    };
    (id, find(provider.type_at, shape.type_header))
}

/// The top-level members of a body that some paths start at.
struct Members<'a>(Vec<(&'static str, &'a [u8])>);

impl<'a> Members<'a> {
    /// `None` if the body is no JSON object. With no paths it is not read at all.
    fn read(body: &'a [u8], paths: impl Iterator<Item = &'static str> + Clone) -> Option<Self> {
        paths.clone().next()?;
        let mut members = Vec::new();
        json::each_member(body, |name, value| {
            if let Some(first) = paths.clone().map(|path| split(path).0).find(|first| *first == name) {
                members.retain(|(known, _)| *known != first);
                members.push((first, value));
            }
        })?;
        Some(Self(members))
    }

    /// `None` if there is nothing at `path`.
    fn name_at(&self, path: &'static str) -> Option<Name<'a>> {
        let (first, rest) = split(path);
        let (_, member) = *self.0.iter().find(|(name, _)| *name == first)?;
        let value = rest.map_or(Some(member), |rest| json::at(member, rest))?;
        Some(json::text(value).map_or(Name::Unreadable(Rejection::Malformed(Place::Field(path))), Name::Given))
    }
}

/// A path's first step, and the rest.
fn split(path: &str) -> (&str, Option<&str>) {
    path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)))
}
