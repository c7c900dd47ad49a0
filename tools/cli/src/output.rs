// SPDX-License-Identifier: GPL-2.0

//! Standard output, as text or as JSON.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::text;

/// The error that says the reader of standard output has gone.
#[derive(Debug)]
pub struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for Closed {}

pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints `value` as one line of JSON, or as its text, which ends its own lines.
    pub fn print(&mut self, value: &(impl Serialize + fmt::Display)) -> Result<()> {
        let text = if self.json {
            text::ascii_json(&serde_json::to_string(value)?) + "\n"
        } else {
            value.to_string()
        };
        self.write(text.as_bytes())
    }

    /// Prints `value` for a command whose exit status is the answer, read or not.
    pub fn print_verdict(&mut self, value: &(impl Serialize + fmt::Display)) -> Result<()> {
        read_or_not(self.print(value))
    }

    /// Prints `bytes` whatever the format.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
            result => result.context("cannot write to standard output"),
        }
    }
}

/// The exit status of a command that answers a question. "No" is 3, as for `systemctl status`.
pub fn answer(yes: bool) -> ExitCode {
    ExitCode::from(if yes { 0 } else { 3 })
}

/// The result of printing, where a reader that has gone is no failure.
pub fn read_or_not(printed: Result<()>) -> Result<()> {
    match printed {
        Err(error) if error.is::<Closed>() => Ok(()),
        result => result,
    }
}

/// Tells the user something that is not part of the result.
pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "firstfetch: {}", text::printable(message));
}

/// Shows text that ends its own lines, and is escaped already, beside the result.
pub fn aside(text: &impl fmt::Display) {
    let _ = write!(io::stderr(), "{text}");
}
