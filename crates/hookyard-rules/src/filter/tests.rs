use std::{cell::Cell, collections::BTreeMap};

use hookyard_testkit::{Fuzzer, fuzz};
use serde_json::json;

use crate::{Filter, Subject, on_small_stack};

const ORDER: &str = r#"{"amount": 150, "rate": 2.5, "five": 5.0, "big": 9007199254740993, "max": 18446744073709551615,
    "note": "SECRET é", "paid": true, "gone": null, "tags": ["a", "b"], "customer": {"tier": "gold"},
    "items": [{"sku": "A-1", "n": 2}, {"sku": "B-2", "n": 0, "gift": true}]}"#;

fn headers() -> BTreeMap<String, String> {
    BTreeMap::from([("X-Region".to_owned(), "SECRET-eu".to_owned())])
}

fn ask(text: &str, subject: &Subject<'_>) -> Result<bool, String> {
    Filter::compile(text).unwrap_or_else(|error| panic!("{text}: {error}")).matches(subject)
}

fn order() -> Subject<'static> {
    Subject::new(Some("order.paid"), &headers, ORDER.as_bytes())
}

#[test]
fn true_filters_match_and_their_negations_do_not() {
    for text in [
        "type == 'order.paid' && type != 'order' // a comment\n",
        "type.startsWith('order.') && type.endsWith('.paid') && type.contains('r.p')",
        "type in ['a', 'order.paid'] && !(type in [])",
        "headers['x-region'].endsWith('eu') && 'x-region' in headers && !has(headers.other)",
        "payload.paid",
        "payload.amount > 100 && payload.amount > 149.5 && payload.amount == 150.0 && payload.amount <= 150u",
        "payload.five == 5 && payload.five + 1 == 6 && payload.five in [5] && payload.five % 2 == 1",
        "payload.amount * payload.rate == 375 && payload.amount / 100 == 1 && payload.amount / 100.0 == 1.5",
        "payload.big > 9007199254740992.0 && payload.big - 1 == 9007199254740992",
        "payload.max == 18446744073709551615u && -payload.rate < 0",
        "payload.amount != '150' && payload.gone == null && payload.note != null",
        "has(payload.gone) && !has(payload.absent) && !has(payload.gone.id)",
        "payload.absent > 1 || true",
        "!(payload.absent > 1 && false)",
        "payload.items.exists(i, i.gift) && !payload.items.all(i, i.gift && i.n > 0 && i.sku == 'B-2' && false)",
        "payload.items.all(i, i.n >= 0) && payload.items.exists_one(i, i.n == 0)",
        "payload.items.map(i, i.sku) == ['A-1', 'B-2'] && payload.items.map(i, i.n > 0, i.n) == [2]",
        "payload.tags.filter(t, t != 'a') + ['c'] == ['b', 'c']",
        "payload.tags.all(a, payload.tags.exists(b, a != b && [1].all(a, a == 1)))",
        "payload.customer == {'tier': 'gold'} && payload.customer.all(k, k == 'tier')",
        "{'gold': 100}[payload.customer.tier] < payload.amount && payload.tags[1.0] == 'b'",
        "size(payload.note) == 8 && payload.tags.size() == 2 && size(headers) == 1",
        "payload.note.lowerAscii() == 'secret é' && type.upperAscii() > 'ORDER'",
        "int('12') + int(2.9) == 14 && double('0.5') == 0.5 && string(payload.five) + string(true) == '5true'",
        "type(payload.note) == string && type(payload.five) == double && type(payload.gone) == null_type",
        "payload.paid ? true : payload.absent",
        r"type.matches(r'^\w+\.(paid|void)$') && matches(type, 'der') && type.matches('')",
        r"payload.note.matches(r'(?i)\bsecret\s\p{L}$') && !'é'.matches(r'\w') && 'a-.'.matches(r'^[\w\-.]{1,64}$')",
        r"'a@b.io'.matches(r'^[\w.+-]+@[\w-]+\.[a-z]{2,}$') && 'x'.matches('^.{1,100}$') && r'\d'.matches(r'\\d')",
    ] {
        assert_eq!(ask(text, &order()), Ok(true), "{text}");
        assert_eq!(ask(&format!("!({text})"), &order()), Ok(false), "{text}");
    }
}

#[test]
fn mistakes_are_refused_when_compiled() {
    let cases = [
        (" ", "the expression is empty"),
        ("type ==", "syntax error at column 8: unexpected end of text, expected expression"),
        ("'é' == type type", "syntax error at column 13: unexpected 'type', expected end of text"),
        ("true &&\n  type = 'a'", "syntax error at line 2, column 8"),
        ("has(payload)", "syntax error at column 5"),
        ("payload.?a", "syntax error at column 8"),
        ("true && body.a", "unknown variable `body` at column 9; there are type, headers and payload"),
        ("[1].all(x, true) && x", "unknown variable `x`;"),
        ("type.beginsWith('a')", "unknown function `beginsWith` at column 6"),
        ("type.contains()", "wrong arguments for `contains` at column 6"),
        ("type", "the expression must be true or false, but it is a string"),
        ("payload.n + 1", "the expression must be true or false"),
        ("payload.tags.filter(t, true)", "the expression must be true or false, but it is a list"),
        ("!type", "`!` does not apply to a string"),
        ("-type == 1", "`-` does not apply to a string"),
        ("type && true", "type is a string, not true or false"),
        ("headers['x-n'] > 1", "`>` does not apply to a string and an int"),
        ("type == 1", "`==` does not apply to a string and an int"),
        ("'a' in type", "`in` does not apply to a string and a string"),
        ("type.name == 'a'", "a string has no key \"name\""),
        ("headers['X-Region'] == 'eu'", "header names are in lower case"),
        ("'X-Region' in headers", "header names are in lower case"),
        ("payload.a == b'a'", "bytes and protobuf messages are not supported"),
        ("type.matches('(')", "the pattern `(` is invalid: unclosed group"),
        ("type.matches(payload.p)", "the pattern of `matches` at column 6 must be a string in quotes"),
        ("type.matches('a[ab]{30}c')", "the pattern `a[ab]{30}c` is too complex"),
        ("type.matches('((a{99}){99}){99}')", "the pattern `((a{99}){99}){99}` is too complex"),
        (&["type.matches('a')"; 9].join("||"), "a filter may have 8 patterns"),
        (&format!("type == '{}'", "a".repeat(4096)), "the expression is longer than 4096 bytes"),
        (&"(".repeat(1001), "the expression has more than 1000 names, values and symbols"),
        (&format!("{}{}", "[".repeat(99), "]".repeat(99)), "the expression is nested more than 32 levels deep"),
        (&format!("payload{}", ".a".repeat(32)), "the expression is nested more than 32 levels deep"),
    ];
    for (text, start) in cases {
        let error = Filter::compile(text).unwrap_err();
        assert!(error.starts_with(start), "{text}: {error}");
    }
}

#[test]
fn errors_name_the_filters_text_and_no_values() {
    for (text, error) in [
        ("payload.customer.id == 1", "no such key: payload.customer.id; test for it first with has(...)"),
        (
            "payload[payload.note]",
            "no such key: payload[payload.note]; test for it first with `in`, or has(...) for a plain name",
        ),
        ("payload.items.all(i, i.gift)", "no such key: i.gift; test for it first with has(...)"),
        ("payload.tags[2] == 'c'", "no such item: payload.tags[2]; test the list's size() first"),
        ("payload.gone.id == 1", "cannot read payload.gone.id from null"),
        ("payload.note", "payload.note is a string, not true or false"),
        ("payload.note > 1", "`>` does not apply to a string and an int"),
        ("payload.note.all(c, true)", "`all` does not apply to a string"),
        ("int(headers['x-region']) > 1", "`int` got a string that is not a whole number"),
        ("payload.max * payload.max > 1", "a number is out of range"),
        ("1 / payload.items[1].n > 1", "division by zero"),
    ] {
        assert_eq!(ask(text, &order()).unwrap_err(), error);
    }
}

#[test]
fn only_what_is_used_is_read() {
    let calls = Cell::new(0);
    let counted = || {
        calls.set(calls.get() + 1);
        headers()
    };
    let subject = Subject::new(None, &counted, b"SECRET");
    assert_eq!(ask("type == '' || payload.a", &subject), Ok(true));
    assert_eq!(ask("payload.a", &subject).unwrap_err(), "the payload is not JSON (line 1, column 1)");
    assert_eq!(calls.get(), 0);
    assert_eq!(ask("size(headers) == size(headers)", &subject), Ok(true));
    assert_eq!(calls.get(), 1);
}

#[test]
fn costly_filters_run_out_of_budget() {
    let payload = json!({"list": vec![0; 2000], "text": "a".repeat(4 << 20)}).to_string();
    let subject = Subject::new(None, &headers, payload.as_bytes());
    assert_eq!(ask("!payload.text.matches('(a+)+b') && payload.list.all(a, a == 0)", &subject), Ok(true));
    for text in [
        "payload.list.all(a, payload.list.all(b, true)) || true",
        "payload.list.exists(a, payload.list.exists(b, b.missing))",
        "payload.list.exists(a, 1 in payload.list)",
        "payload.list.all(a, payload == payload)",
        "payload.list.exists(a, payload.text.contains('b'))",
        "payload.list.exists(a, payload.text.matches('^b'))",
        "payload.list.exists(a, payload.text in payload)",
        "payload.list.all(a, size(payload.text) > 0)",
        "payload.list.map(a, {payload.text: 1}) == []",
        &format!("[payload.text]{} == []", ".map(s, s + s)".repeat(25)),
        &format!("[payload.list]{} == []", ".map(l, l + l)".repeat(25)),
        &format!("[1]{}.all(x, x == x)", ".map(x, [x, x, x, x])".repeat(25)),
    ] {
        assert_eq!(ask(text, &subject).unwrap_err(), "the filter took more than its budget of 1000000 steps", "{text}");
    }
}

#[test]
fn no_nesting_overflows_the_stack() {
    on_small_stack(|| {
        let shapes = [
            ("(", ")"),
            ("[", "]"),
            ("{'a':", "}"),
            ("!(", ")"),
            ("-!", ""),
            ("size(", ")"),
            ("", ".a"),
            ("", "[0]"),
            ("", ".size()"),
            ("", "+1"),
            ("true?1:", ""),
            ("?:", ""),
            ("1||1&&1<1+1*-(", ")"),
            ("[1].all(x,", ")"),
            ("", ".map(x,[[[[[[[[[[[[[[x]]]]]]]]]]]]]])"),
        ];
        for (open, close) in shapes {
            for count in [7, 14, 28, 31, 70, 240, 325, 490, 990, 2000] {
                let nested = format!("{}payload{}", open.repeat(count), close.repeat(count));
                for text in [format!("[{nested}].all(x, x == x)"), nested] {
                    let _ = Filter::compile(&text).map(|filter| filter.matches(&order()));
                }
            }
        }
        for count in [11, 23, 200] {
            let _ = Filter::compile(&format!("type.matches('{}a{}')", "(".repeat(count), ")*".repeat(count)));
        }
    });
}

fn generate(fuzzer: &mut Fuzzer, depth: u32) -> String {
    const LEAVES: &str = "type headers payload payload.note payload.max payload.rate payload.items payload.customer \
        payload.gone payload.paid x 0 -1 -9223372036854775808 1e308 'é' '' true null [] {} int";
    const FORMS: &str = "(@+@) (@-@) (@*@) (@/@) (@%@) (@==@) (@<@) (@)in(@) (@&&@) (@||@) (@?@:@) !(@) -(@) [@,@] \
        {@:@} (@)[@] (@).sku has((@).n) size(@) int(@) double(@) string(@) type(@) (@).contains(@) (@).lowerAscii() \
        (@).matches('a*') (@).all(x,@) (@).exists_one(x,@) (@).map(x,@) (@).filter(x,@) (@).map(x,@,@)";
    let choices: Vec<_> = if depth == 0 || fuzzer.one_in(3) { LEAVES } else { FORMS }.split(' ').collect();
    let form = fuzzer.pick(&choices);
    form.chars().map(|c| if c == '@' { generate(fuzzer, depth - 1) } else { c.to_string() }).collect()
}

#[test]
fn fuzzed_filters_neither_panic_nor_leak_and_their_negations_disagree() {
    let subject = order();
    fuzz(2000, |fuzzer| {
        let mut text = format!("[payload.amount].all(x, {} != payload.five)", generate(fuzzer, 3));
        if fuzzer.one_in(2) {
            text = fuzzer.text(&[&text, r"payload.note.matches(r'(?i)^[\w.]+\b(é|x{2})$') || b'\x00' == 0x1u // c"]);
        }
        let ask = |text: &str| Filter::compile(text).and_then(|filter| filter.matches(&subject));
        match ask(&text) {
            Ok(answer) => assert_ne!(ask(&format!("!({text}\n)")), Ok(answer), "{text}"),
            Err(error) => {
                assert!(!error.contains("SECRET") && !error.contains('\n'), "{text}: {error}");
                assert!(error.chars().count() < 250, "{text}: {error}");
                return false;
            }
        }
        true
    });
}

#[test]
fn the_manuals_examples_compile() {
    let manual = include_str!("../../../../docs/filters.md");
    let examples = manual.split("```cel\n").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines());
    let examples: Vec<_> = examples.filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
    assert!(!examples.is_empty());
    for text in examples {
        Filter::compile(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    }
}
