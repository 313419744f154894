//! Forms for what the API takes as JSON.
//!
//! A form remembers the text that each field began with, and an edit holds only the fields whose text has changed. So
//! a save keeps what the form does not show, what follows a default, and what someone else has changed meanwhile.

mod field;
mod kind;

use std::collections::BTreeMap;

use hookyard_engine::{Error, ErrorKind};
use hookyard_model::Invalid;
use maud::{Html, html};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub(crate) use self::{
    field::{Field, field},
    kind::Kind,
};
use crate::{
    answer::Answer,
    layout::Page,
    visit::{Values, Visit},
    widgets::notice,
    words::sentence,
};

pub(crate) const KEY_HINT: &str =
    "Names it in URLs, for good. It may have letters, digits, dots, hyphens and underscores.";

pub(crate) struct Form {
    pub(crate) page: Page,
    pub(crate) fields: Vec<Field>,
    /// Folded away, each group under its title.
    pub(crate) more: Vec<(&'static str, Vec<Field>)>,
    pub(crate) submit: &'static str,
    /// Where cancelling leads.
    pub(crate) back: String,
    /// Below the form.
    pub(crate) footer: Html,
}

impl Form {
    pub(crate) fn new(page: Page, fields: Vec<Field>, submit: &'static str, back: String) -> Self {
        Self { page, fields, more: Vec::new(), submit, back, footer: Html::default() }
    }

    fn all(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(self.more.iter().flat_map(|(_, fields)| fields))
    }

    /// The form, filled in from something that the API would show.
    pub(crate) fn show(self, visit: &Visit, current: impl Serialize) -> Answer {
        let current = json!(current);
        let text_of =
            |field: &Field| field.kind.text_of(field.name.split('.').fold(&current, |object, name| &object[name]));
        let mut texts: BTreeMap<String, _> = self.all().map(|field| (field.name.into(), text_of(field))).collect();
        texts.insert("was".into(), json!(texts).to_string());
        self.draw(visit, &Values(texts), None)
    }

    /// The changed fields of what was posted, over `base`. One that has been emptied is null.
    pub(crate) fn changes(&self, posted: &Values, mut base: Value) -> Result<Value, Invalid> {
        let was = Values(serde_json::from_str(posted.get("was").unwrap_or_default()).unwrap_or_default());
        let value = |field: &Field, texts: &Values| {
            field.kind.value_of(texts.get(field.name).unwrap_or_default()).map_err(|why| Invalid::new(field.name, why))
        };
        let top = |field: &Field| field.name.split('.').next();
        for field in self.all() {
            // The API replaces an object whole.
            if self.all().any(|other| top(other) == top(field) && value(other, posted) != value(other, &was)) {
                *field.name.split('.').fold(&mut base, |object, name| &mut object[name]) = value(field, posted)?;
            }
        }
        Ok(base)
    }

    /// Goes on from what was saved, or shows the form again with what is wrong.
    pub(crate) fn settle<T>(self, visit: &Visit, saved: Result<T, Error>, then: impl FnOnce(T) -> Answer) -> Answer {
        match saved {
            Ok(saved) => then(saved),
            Err(error) if matches!(error.kind, ErrorKind::Unauthorized | ErrorKind::Internal) => Err(error.into()),
            Err(error) => {
                let mut response = self.draw(visit, &visit.form, Some(&error))?;
                *response.status_mut() = error.kind.http_status();
                Ok(response)
            }
        }
    }

    fn draw(self, visit: &Visit, texts: &Values, error: Option<&Error>) -> Answer {
        let problem = |field: &Field| field.problem(error?);
        let draw = |fields: &[Field]| {
            html! { @for field in fields {
                (field.draw(texts.get(field.name).unwrap_or_default(), problem(field).as_deref()))
            } }
        };
        let complaint = error.map(|error| match self.all().find(|field| problem(field).is_some()) {
            Some(field) => format!("Nothing was saved. See “{}” below.", field.label),
            None => sentence(error),
        });
        let content = html! {
            @if let Some(complaint) = complaint { (notice("bad", complaint)) }
            form.card.form method="post" action=(visit.place.path) {
                input type="hidden" name="csrf" value=(visit.csrf);
                input type="hidden" name="was" value=[texts.get("was")];
                (draw(&self.fields))
                @for (title, fields) in &self.more {
                    details open[fields.iter().any(|field| problem(field).is_some())] {
                        summary { (title) } (draw(fields))
                    }
                }
                div.actions { button.primary { (self.submit) } a.button href=(self.back) { "Cancel" } }
            }
            (self.footer)
        };
        self.page.show(visit, content)
    }
}

/// JSON as the request that the engine takes.
pub(crate) fn request<T: DeserializeOwned>(fields: Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let why = error.inner().to_string();
        match why.strip_prefix("missing field `") {
            Some(name) => Invalid::new(name.trim_end_matches('`'), "is required"),
            None => Invalid::new(error.path(), why.replace("u32", "a whole number from 0")),
        }
    })
}

/// For what is replaced whole, where a null would be no default but a mistake.
pub(crate) fn without_nulls(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

/// A `PUT` would replace what is there, so making something new first asks whether `read` finds it.
pub(crate) fn check_new<T>(field: &str, read: Result<T, Error>) -> Result<(), Error> {
    match read {
        Ok(_) => Err(Invalid::new(field, "is taken; choose another").into()),
        Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}
