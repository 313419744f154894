//! Text with `{placeholders}`. The functions take plain text, so that a provider's row can be a constant.

use serde::{Deserialize, Serialize};

/// Text with `{placeholders}`, such as `{timestamp}.{body}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Template(String);

impl Template {
    /// Takes the text as it is; [`Described::check`](crate::Described::check) judges it.
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    /// Whether it has the placeholder `{name}`.
    pub fn uses(&self, name: &str) -> bool {
        uses(&self.0, name)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Checks that the template is printable, has `required` once, and otherwise only `optional` names.
    pub(crate) fn check(&self, required: &str, optional: &[&str]) -> Result<(), String> {
        if self.0.len() > 256 || !self.0.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')) {
            return Err("must be at most 256 ASCII characters".into());
        }
        let mut found = 0;
        for (_, name) in slots(&self.0).0 {
            if name == required {
                found += 1;
            } else if !optional.contains(&name) {
                let known = optional.join("}, {");
                return Err(format!("has {{{name}}}, which is not one of {{{required}}}, {{{known}}}"));
            }
        }
        if found == 1 { Ok(()) } else { Err(format!("must contain {{{required}}} once")) }
    }
}

/// Each placeholder's name with the text before it, and then the text after the last.
fn slots(template: &str) -> (Vec<(&str, &str)>, &str) {
    let (mut slots, mut start) = (Vec::new(), 0);
    for (close, _) in template.match_indices('}') {
        if let Some(slot) = template[start..close].rsplit_once('{') {
            slots.push(slot);
            start = close + 1;
        }
    }
    (slots, &template[start..])
}

pub(crate) fn uses(template: &str, name: &str) -> bool {
    template.split('{').skip(1).any(|after| after.strip_prefix(name).is_some_and(|rest| rest.starts_with('}')))
}

/// The texts that part `name` from the placeholders on either side of it.
pub(crate) fn separators<'a>(template: &'a str, name: &str) -> Vec<&'a str> {
    let (slots, _) = slots(template);
    slots.windows(2).filter(|pair| pair[0].1 == name || pair[1].1 == name).map(|pair| pair[1].0).collect()
}

/// The texts that part `name` from a placeholder after it.
pub(crate) fn terminators<'a>(template: &'a str, name: &str) -> Vec<&'a str> {
    slots(template).0.windows(2).filter(|pair| pair[0].1 == name).map(|pair| pair[1].0).collect()
}

/// The template's pieces with `values` filled in. They are not joined, so a body is never copied.
pub(crate) fn fill<'a>(template: &'a str, values: &[(&str, &'a [u8])]) -> Vec<&'a [u8]> {
    let value_of = |name| values.iter().find(|(known, _)| *known == name).map_or(&[][..], |(_, value)| value);
    let (slots, end) = slots(template);
    slots.into_iter().flat_map(|(text, name)| [text.as_bytes(), value_of(name)]).chain([end.as_bytes()]).collect()
}

/// Undoes [`fill`]: what stands in `text` where the template has `name`.
pub(crate) fn extract<'a>(template: &str, name: &str, text: &'a str) -> Option<&'a str> {
    let (slots, end) = slots(template);
    let mut rest = text.strip_circumfix(slots.first()?.0, end)?;
    for pair in slots.windows(2) {
        let (value, after) = rest.split_once(pair[1].0)?;
        if pair[0].1 == name {
            return Some(value);
        }
        rest = after;
    }
    (slots.last()?.1 == name).then_some(rest)
}

/// The label that goes with `name` when it is an entry of a list: `v1=` in `t={timestamp},v1={signature}`.
pub(crate) fn label<'a>(template: &'a str, name: &str, delimiters: &[char]) -> &'a str {
    let before = slots(template).0.into_iter().find(|slot| slot.1 == name).map_or("", |slot| slot.0);
    before.rsplit(delimiters).next().unwrap_or(before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_filled_in_can_be_extracted() {
        let template = "}t={timestamp},v1={signature};";
        let filled = fill(template, &[("timestamp", b"17"), ("signature", b"ab==")]).concat();
        assert_eq!(filled, b"}t=17,v1=ab==;");
        assert_eq!(extract(template, "timestamp", "}t=17,v1=ab==;"), Some("17"));
        assert_eq!(extract(template, "signature", "}t=17,v1=ab==;"), Some("ab=="));
        assert_eq!(extract(template, "signature", "}t=17,v2=ab==;"), None);
        assert_eq!(extract("{signature}", "timestamp", "ab"), None);
    }
}
