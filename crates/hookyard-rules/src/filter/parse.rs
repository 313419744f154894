//! Reads a filter's text with the `cel` crate's Pratt parser, within limits that keep it on the stack.

use cel::parser::{
    Expression, ParseErrors, PrattParser,
    pratt_parser::{Lexer, Token, TokenKind},
};

use crate::path::shorten;

const MAX_BYTES: usize = 4096;
/// The parser limits brackets but not chains such as `a.b.c`, which it clones and drops recursively.
const MAX_TOKENS: usize = 1000;
pub(super) const MAX_DEPTH: u16 = 32;

pub(super) fn parse(text: &str) -> Result<Expression, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("the expression is longer than {MAX_BYTES} bytes"));
    }
    match tokens(text).count() {
        0 => return Err("the expression is empty".to_owned()),
        1..=MAX_TOKENS => {}
        _ => return Err(format!("the expression has more than {MAX_TOKENS} names, values and symbols")),
    }
    let parser = PrattParser::new().max_recursion_depth(MAX_DEPTH).enable_optional_syntax(false);
    parser.parse(text).map_err(|errors| describe(text, &errors))
}

pub(super) fn too_deep() -> String {
    format!("the expression is nested more than {MAX_DEPTH} levels deep")
}

/// Where the variable or function `name` stands, as " at column 3". The parser keeps no positions, so this is
/// empty unless the name occurs just once.
pub(super) fn locate(text: &str, name: &str) -> String {
    let mut found = tokens(text).filter(|token| text.get(token.start..token.end) == Some(name));
    match (found.next(), found.next()) {
        (Some(token), None) => position(text, token.start),
        _ => String::new(),
    }
}

fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text);
    std::iter::repeat_with(move || lexer.lex())
        .take(text.len())
        .take_while(|token| token.kind != TokenKind::TokEnd)
        .filter(|token| !matches!(token.kind, TokenKind::TokWhitespace | TokenKind::TokComment))
}

fn describe(text: &str, errors: &ParseErrors) -> String {
    // The parser's errors have no kinds. This one sets off others, which would mislead.
    if errors.errors.iter().any(|error| error.msg.starts_with("expression recursion limit")) {
        return too_deep();
    }
    let Some(error) = errors.errors.iter().find(|error| error.pos.0 > 0) else {
        return "syntax error".to_owned();
    };
    let (line, column) = (error.pos.0.unsigned_abs(), error.pos.1.unsigned_abs());
    let line_start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let message = error.msg.trim_start_matches("Syntax error: ").replace("'<EOF>'", "<EOF>");
    let message = message.replace("mismatched input", "unexpected").replace(" expecting", ", expected");
    let message = message.replace("<EOF>", "end of text").replace(char::is_control, " ");
    format!("syntax error{}: {}", position(text, line_start + column.saturating_sub(1)), shorten(&message, 120))
}

fn position(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    if text.trim_end().contains('\n') {
        format!(" at line {}, column {column}", before.matches('\n').count() + 1)
    } else {
        format!(" at column {column}")
    }
}
