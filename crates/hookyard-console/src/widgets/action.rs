use std::fmt::Display;

use maud::{Html, Output, ToHtml, html};

use crate::visit::Visit;

/// A button that changes something.
pub(crate) struct Action<'a> {
    visit: &'a Visit,
    path: String,
    label: &'a str,
    class: &'a str,
    question: Option<String>,
    values: Vec<(&'a str, String)>,
}

impl<'a> Action<'a> {
    pub(crate) fn with(mut self, name: &'a str, value: impl Display) -> Self {
        self.values.push((name, value.to_string()));
        self
    }

    pub(crate) fn class(self, class: &'a str) -> Self {
        Self { class, ..self }
    }

    pub(crate) fn confirm(self, question: impl Display) -> Self {
        Self { question: Some(question.to_string()), ..self }
    }

    /// The same, after some fields.
    pub(crate) fn after(&self, fields: Html) -> Html {
        html! { form.inline method="post" action=(self.path) data-confirm=[&self.question] {
            input type="hidden" name="csrf" value=(self.visit.csrf);
            @for (name, value) in &self.values { input type="hidden" name=(name) value=(value); }
            (fields)
            button class=(self.class) { (self.label) }
        } }
    }
}

impl ToHtml for Action<'_> {
    fn append_html_to(&self, output: &mut Output) {
        output.push(self.after(html! {}));
    }
}

impl Visit {
    pub(crate) fn action<'a>(&'a self, path: impl Display, label: &'a str) -> Action<'a> {
        Action { visit: self, path: path.to_string(), label, class: "", question: None, values: Vec::new() }
    }
}
