// SPDX-License-Identifier: GPL-2.0

//! What the monitor has to say, as text or JSON.
//!
//! A report never shows the value of an argument, which may be the very secret that was leaking.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use serde_json::{json, Value};

use crate::cause::Cause;
use crate::request::Difference;

const DIVERGED: u8 = 123;
const REFUSED: u8 = 124;
// These three are as env(1) has them.
pub const FAILED: u8 = 125;
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;

/// A group, as its user knows it.
#[derive(Clone)]
pub struct Process {
    /// The leader's, which is the one that all variants see.
    pub pid: Pid,
    pub program: PathBuf,
}

pub struct Frame {
    /// Empty for code that is in no file.
    pub file: String,
    /// A stripped file names only the functions that it exports.
    pub function: Option<String>,
    /// The address as the file has it, which gives nothing of the variant's layout away.
    pub address: u64,
}

pub struct Divergence {
    pub process: Process,
    pub variant: usize,
    pub call: String,
    pub difference: Difference,
    pub cause: Option<Cause>,
    /// Each variant that could be stopped, with its frames from the innermost.
    pub places: Vec<(usize, Vec<Frame>)>,
}

/// Why a run was stopped.
pub enum Stop {
    Diverged(Box<Divergence>),
    Refused {
        process: Process,
        call: String,
        reason: &'static str,
    },
    Failed(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    pub fn status(&self) -> u8 {
        match self {
            Self::Diverged(_) => DIVERGED,
            Self::Refused { .. } => REFUSED,
            Self::Failed(_) => FAILED,
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Diverged(divergence) => divergence.message(),
            Self::Refused {
                process,
                call,
                reason,
            } => format!("{} was stopped at {call}: {reason}", process.name()),
            Self::Failed(error) => error.to_string(),
        }
    }

    fn fields(&self) -> Value {
        match self {
            Self::Diverged(divergence) => divergence.fields(),
            Self::Refused { process, call, .. } => {
                let mut fields = process.fields("refusal");
                fields["call"] = json!(call);
                fields
            }
            Self::Failed(_) => json!({ "event": "error" }),
        }
    }
}

impl Divergence {
    fn message(&self) -> String {
        let variant = self.variant;
        let what = match &self.difference {
            Difference::Call(other) => format!("variant {variant} came to {other} instead"),
            Difference::Argument { number, offset } => {
                let place = offset
                    .map(|at| format!(", from byte {at}"))
                    .unwrap_or_default();
                format!("argument {number} differs in variant {variant}{place}")
            }
            Difference::Result => format!("variant {variant} could not take its result"),
            Difference::Timeout => format!("variant {variant} did not get there in time"),
            Difference::Killed => format!("variant {variant} was killed"),
        };
        format!("{} diverged at {}: {what}", self.process.name(), self.call)
    }

    /// The lines of text that follow the message.
    fn details(&self) -> Vec<String> {
        let cause = self.cause.map(|it| format!("likely cause: {}", it.text()));
        let places = self.places.iter().map(|(variant, frames)| {
            let frames: Vec<_> = frames.iter().map(describe).collect();
            format!("variant {variant} was in {}", frames.join(" < "))
        });
        cause.into_iter().chain(places).collect()
    }

    fn fields(&self) -> Value {
        let mut fields = self.process.fields("divergence");
        fields["call"] = json!(self.call);
        fields["variant"] = json!(self.variant);
        fields["difference"] = json!(match &self.difference {
            Difference::Call(other) => {
                fields["other_call"] = json!(other.to_string());
                "call"
            }
            Difference::Argument { number, offset } => {
                fields["argument"] = json!(number);
                fields["offset"] = json!(offset);
                "argument"
            }
            Difference::Result => "result",
            Difference::Timeout => "timeout",
            Difference::Killed => "killed",
        });
        fields["cause"] = json!(self.cause.map(Cause::name));
        let frame =
            |it: &Frame| json!({ "file": it.file, "function": it.function, "address": it.address });
        let place = |(variant, frames): &(usize, Vec<Frame>)| json!({ "variant": variant, "frames": Value::from_iter(frames.iter().map(frame)) });
        fields["places"] = self.places.iter().map(place).collect();
        fields
    }
}

/// Such as `libc.so.6:write`. The program chooses these names, so they are escaped.
fn describe(frame: &Frame) -> String {
    let file = frame.file.rsplit('/').next().unwrap_or("").escape_debug();
    match &frame.function {
        Some(function) => format!("{file}:{}", function.escape_debug()),
        None if frame.address == 0 => format!("{file}:?"),
        None => format!("{file}:{:#x}", frame.address),
    }
}

impl Process {
    fn name(&self) -> String {
        format!("{:?} (pid {})", self.program, self.pid)
    }

    fn fields(&self, event: &str) -> Value {
        json!({ "event": event, "pid": self.pid.as_raw(), "program": self.program.to_string_lossy() })
    }
}

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn stop(self, stop: &Stop) {
        let details = match stop {
            Stop::Diverged(divergence) => divergence.details(),
            _ => Vec::new(),
        };
        self.write(stop.fields(), &stop.message(), &details);
    }

    /// For a divergence that does not stop the run.
    pub fn go_on(self, divergence: &Divergence) {
        let (mut fields, mut details) = (divergence.fields(), divergence.details());
        fields["continued"] = json!(true);
        details.push("it goes on alone, and nothing that it does is checked".into());
        self.write(fields, &divergence.message(), &details);
    }

    pub fn warn(self, program: &Path, warning: &str) {
        let fields = json!({ "event": "warning", "program": program.to_string_lossy() });
        self.write(fields, &format!("{program:?} {warning}"), &[]);
    }

    fn write(self, mut fields: Value, message: &str, details: &[String]) {
        let line = match self {
            Self::Text => {
                let add = |text, detail| format!("{text}lockstep:   {detail}\n");
                details.iter().fold(format!("lockstep: {message}\n"), add)
            }
            Self::Json => {
                fields["message"] = json!(message);
                format!("{fields}\n")
            }
        };
        // In one write, since the command shares the stream. The exit status tells the rest.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}
