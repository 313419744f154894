//! One field of a form, and its control.

use hookyard_engine::Error;
use maud::{Html, html};

use super::kind::{Kind, entries};
use crate::words::sentence;

pub(crate) struct Field {
    /// The API's name for it. A dot leads into an object.
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) kind: Kind,
    hint: &'static str,
}

pub(crate) fn field(name: &'static str, label: &'static str, kind: Kind) -> Field {
    Field { name, label, kind, hint: "" }
}

impl Field {
    pub(crate) fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// What `error` says is wrong with this field, or with a part of it.
    pub(super) fn problem(&self, error: &Error) -> Option<String> {
        match error.field.as_ref()?.strip_prefix(self.name)? {
            "" => Some(sentence(&error.message)),
            part if part.starts_with(['.', '[']) => Some(format!("{error}.")),
            _ => None,
        }
    }

    /// Its label, its control with `text` in it, and under that its hint and its `problem`.
    pub(super) fn draw(&self, text: &str, problem: Option<&str>) -> Html {
        let Self { name, label, kind, hint } = self;
        let (id, note) = (format!("field-{name}"), format!("note-{name}"));
        let invalid = problem.map(|_| "true");
        let input = |input_type, text: &str| {
            html! {
                input id=(id) name=(name) type=(input_type) value=(text)
                    aria-describedby=(note) aria-invalid=[invalid] autofocus[problem.is_some()]
                    autocomplete=(if input_type == "password" { "new-password" } else { "off" }) spellcheck="false"
                    placeholder=[matches!(kind, Kind::Ticks { .. }).then_some("Others, such as order.*")]
                    list=[matches!(kind, Kind::NameOrJson(_)).then(|| format!("list-{name}"))];
            }
        };
        html! { div.field {
            @if !matches!(kind, Kind::Flag) { label for=(id) { (label) } }
            @match kind {
                Kind::Flag => label.tick {
                    input type="checkbox" name=(name) value="true" checked[!text.is_empty()] aria-describedby=(note);
                    (label)
                },
                Kind::Text | Kind::Number | Kind::List => (input("text", text)),
                Kind::Secret => (input("password", text)),
                Kind::NameOrJson(names) => {
                    (input("text", text))
                    datalist id={ "list-" (name) } { @for name in names { option value=(name); } }
                }
                Kind::Lines | Kind::Json | Kind::Headers => {
                    textarea id=(id) name=(name) rows=(text.lines().count().clamp(3, 16)) spellcheck="false"
                        aria-describedby=(note) aria-invalid=[invalid] autofocus[problem.is_some()] { (text) }
                }
                Kind::Choice(choices) => select id=(id) name=(name) aria-describedby=(note) aria-invalid=[invalid] {
                    (options(choices, text))
                },
                Kind::Ticks { boxes, takes_others } => {
                    @if !boxes.is_empty() { (self.tick_boxes(boxes, &entries(text, boxes))) }
                    @if *takes_others { (input("text", &entries_without_a_box(boxes, text))) }
                }
            }
            small id=(note) { @if let Some(problem) = problem { strong.problem { (problem) } } (hint) }
        } }
    }

    fn tick_boxes(&self, boxes: &[(String, String)], ticked: &[&str]) -> Html {
        html! { div.ticks role="group" aria-label=(self.label) {
            @for (value, description) in boxes {
                label.tick {
                    input type="checkbox" name=(self.name) value=(value) checked[ticked.contains(&value.as_str())];
                    code { (value) }
                    small { (description) }
                }
            }
        } }
    }
}

fn options(choices: &[(String, String)], chosen: &str) -> Html {
    // What the API has set stays a choice, or saving would change it.
    let is_unlisted = !chosen.is_empty() && choices.iter().all(|(value, _)| value != chosen);
    html! {
        @if is_unlisted { option selected { (chosen) } }
        @for (value, label) in choices { option value=(value) selected[value == chosen] { (label) } }
    }
}

fn entries_without_a_box(boxes: &[(String, String)], text: &str) -> String {
    let mut entries = entries(text, boxes);
    entries.retain(|entry| boxes.iter().all(|(value, _)| value != entry));
    entries.join(", ")
}
