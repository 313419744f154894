//! The only writers of standard output and error. None panics on a closed pipe, and none lets a control character
//! reach a terminal.

use std::{
    fmt::Display,
    io::{ErrorKind, IsTerminal, Write, stderr, stdout},
};

use anyhow::{Context, Result};

/// No one reads the output any more, as after `| head`. It ends a command, and is no failure.
#[derive(Debug, thiserror::Error)]
#[error("no one reads the output")]
pub(crate) struct Unread;

impl Unread {
    pub(crate) fn is_fine(result: Result<()>) -> Result<()> {
        result.or_else(|error| if error.is::<Self>() { Ok(()) } else { Err(error) })
    }
}

/// Text from outside, without the control characters that a terminal would obey.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ")
}

fn line(text: impl Display) -> Vec<u8> {
    printable(format!("{text}\n").as_bytes()).into()
}

fn write(bytes: &[u8]) -> Result<()> {
    match stdout().write_all(bytes).and_then(|()| stdout().flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Unread.into()),
        written => written.context("cannot write the output"),
    }
}

/// Gives a file or a pipe these very bytes. Fails with [`Unread`].
pub(crate) fn print_exactly(bytes: &[u8]) -> Result<()> {
    if stdout().is_terminal() { write(printable(bytes).as_bytes()) } else { write(bytes) }
}

/// Prints one of many lines. Fails with [`Unread`].
pub(crate) fn stream(text: impl Display) -> Result<()> {
    write(&line(text))
}

/// Prints a result, whether or not anyone reads it.
pub(crate) fn print(text: impl Display) -> Result<()> {
    Unread::is_fine(stream(text))
}

/// Prints a line that the command can do without.
pub(crate) fn say(text: impl Display) {
    let _ = stream(text);
}

/// A remark for whoever watches, which stays out of the data.
pub(crate) fn note(text: impl Display) {
    let _ = stderr().write_all(&line(text));
}
