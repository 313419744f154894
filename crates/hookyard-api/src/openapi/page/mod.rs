//! The page at `/docs`. It has no script, and its links are relative, so it works offline and under any prefix.

mod schema;

use maud::{DOCTYPE, Html, html};
use serde_json::Value;

use self::schema::{definition, field, fields, kind};
use super::{entries, items, referred, text};

pub(super) const STYLE: &str = include_str!("style.css");
const ABOUT_EXAMPLES: &str =
    "The examples take the server's address from `$HOOKYARD_URL` and the key from `$HOOKYARD_KEY`.";
const METHODS: [&str; 5] = ["post", "put", "get", "patch", "delete"];

struct Operation<'a> {
    path: &'a str,
    method: &'a str,
    about: &'a Value,
    schemas: &'a Value,
}

pub(super) fn render(document: &Value) -> Html {
    let (info, components) = (&document["info"], &document["components"]);
    let groups = items(&document["tags"]).iter().map(|tag| (tag, operations(document, &tag["name"])));
    let groups: Vec<_> = groups.filter(|(_, operations)| !operations.is_empty()).collect();
    let anchor = |tag: &Value| text(&tag["name"]).to_lowercase().replace(' ', "-");
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Hookyard API" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="docs/style.css";
            }
            body {
                nav aria-label="Contents" {
                    a.brand href="#top" { "Hookyard API" }
                    @for (tag, operations) in &groups {
                        details {
                            summary { (text(&tag["name"])) }
                            @for operation in operations {
                                a href={ "#" (operation.id()) } { (operation.id().replace('_', " ")) }
                            }
                        }
                    }
                    a href="#errors" { "Errors" }
                    a href="#schemas" { "Schemas" }
                    a href="openapi.json" { "openapi.json" }
                }
                main #top {
                    h1 { "Hookyard API " small { (text(&info["version"])) } }
                    @for paragraph in text(&info["description"]).split("\n\n") { p { (prose(paragraph)) } }
                    p { (prose(ABOUT_EXAMPLES)) }
                    @for (tag, operations) in &groups {
                        h2 id=(anchor(tag)) { (text(&tag["name"])) }
                        p.quiet { (text(&tag["description"])) }
                        @for operation in operations { (operation.render()) }
                    }
                    h2 #errors { "Errors" }
                    p.quiet { "Each has a " a href="#Problem" { "Problem" } " as its body." }
                    dl {
                        @for (status, error) in entries(&components["responses"]).filter(|(name, _)| *name != "Error") {
                            div id={ "status-" (status) } {
                                dt { code { (status) } } dd { (prose(text(&error["description"]))) }
                            }
                        }
                    }
                    h2 #schemas { "Schemas" }
                    @for (name, schema) in entries(&components["schemas"]) {
                        section id=(name) { h3 { (name) } (definition(schema)) }
                    }
                }
            }
        }
    }
}

fn operations<'a>(document: &'a Value, tag: &Value) -> Vec<Operation<'a>> {
    let schemas = &document["components"]["schemas"];
    let all = entries(&document["paths"])
        .flat_map(|(path, item)| METHODS.map(|method| Operation { path, method, about: &item[method], schemas }));
    let mut found: Vec<_> = all.filter(|operation| operation.about["tags"][0] == *tag).collect();
    // Publishing is what most readers come for.
    found.sort_by_key(|operation| !operation.id().starts_with("publish"));
    found
}

/// Text in which backticks mark code.
fn prose(text: &str) -> Html {
    html! {
        @for (place, part) in text.split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } }
    }
}

impl Operation<'_> {
    fn id(&self) -> &str {
        text(&self.about["operationId"])
    }

    fn resolved<'a>(&'a self, content: &'a Value) -> &'a Value {
        referred(&content["schema"]).map_or(&content["schema"], |name| &self.schemas[name])
    }

    fn example<'a>(&'a self, content: &'a Value) -> Option<&'a Value> {
        content.get("example").or_else(|| self.resolved(content)["examples"].get(0))
    }

    fn render(&self) -> Html {
        let parameters = items(&self.about["parameters"]);
        let body = &self.about["requestBody"];
        let request = &body["content"]["application/json"];
        let statuses = entries(&self.about["responses"]).filter(|(status, _)| *status != "default");
        let (good, bad): (Vec<_>, Vec<_>) = statuses.partition(|(status, _)| status.starts_with('2'));
        let answer = good.iter().find_map(|(_, response)| self.example(&response["content"]["application/json"]));
        html! {
            section.operation id=(self.id()) {
                header {
                    h3 { a href={ "#" (self.id()) } { (prose(text(&self.about["summary"]))) } }
                    p.route { b class=(self.method) { (self.method.to_uppercase()) } " " (self.path) }
                }
                div {
                    @if let Some(more) = self.about["description"].as_str() { p { (prose(more)) } }
                    @if !parameters.is_empty() {
                        h4 { "Parameters" }
                        dl { @for given in parameters {
                            (field(text(&given["name"]), &given["schema"], &given["description"], text(&given["in"])))
                        } }
                    }
                    @if !request.is_null() {
                        h4 { "Body" @if body["required"] != true { ", optional" } }
                        (fields(self.resolved(request)))
                    }
                    h4 { "Answers" }
                    dl {
                        @for (status, response) in &good {
                            @let json = &response["content"]["application/json"]["schema"];
                            div {
                                dt { code { (status) } }
                                dd { (text(&response["description"])) " " @if !json.is_null() { (kind(json)) } }
                            }
                        }
                        div {
                            dt { "Errors" }
                            dd { @for (status, _) in &bad { a href={ "#status-" (status) } { (status) } " " } }
                        }
                    }
                }
                aside {
                    @if !self.path.starts_with("/in/") {
                        figure { figcaption { "Request" } pre { (self.curl(request)) } }
                    }
                    @if let Some(answer) = answer { figure { figcaption { "Answer" } pre { (format!("{answer:#}")) } } }
                }
            }
        }
    }

    fn curl(&self, request: &Value) -> String {
        let mut path = self.path.to_owned();
        for parameter in items(&self.about["parameters"]).iter().filter(|parameter| parameter["required"] == true) {
            let name = text(&parameter["name"]);
            let value = parameter["example"].as_str().map_or_else(|| format!("${}", name.to_uppercase()), Into::into);
            path = match text(&parameter["in"]) {
                "path" => path.replace(&format!("{{{name}}}"), &value),
                _ => format!("{path}?{name}={value}"),
            };
        }
        let method = if self.method == "get" { String::new() } else { format!("-X {} ", self.method.to_uppercase()) };
        let mut lines = vec![format!("curl {method}\"$HOOKYARD_URL{path}\"")];
        if !items(&self.about["security"]).is_empty() {
            lines.push("-H \"Authorization: Bearer $HOOKYARD_KEY\"".into());
        }
        lines.extend(self.example(request).map(|body| format!("--json '{body:#}'").replace('\n', "\n  ")));
        lines.join(" \\\n  ")
    }
}
