// SPDX-License-Identifier: GPL-2.0

//! What the monitor has to say, as text or JSON.
//!
//! A report never shows the value of an argument, which may be the very secret that was leaking.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use serde_json::{json, Value};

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

/// Why a run was stopped.
pub enum Stop {
    Diverged {
        process: Process,
        variant: usize,
        call: String,
        difference: Difference,
    },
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
            Self::Diverged { .. } => DIVERGED,
            Self::Refused { .. } => REFUSED,
            Self::Failed(_) => FAILED,
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Diverged {
                process,
                variant,
                call,
                difference,
            } => {
                let what = match difference {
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
                format!("{} diverged at {call}: {what}", process.name())
            }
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
            Self::Diverged {
                process,
                variant,
                call,
                difference,
            } => {
                let mut fields = process.fields("divergence");
                fields["call"] = json!(call);
                fields["variant"] = json!(variant);
                fields["difference"] = json!(match difference {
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
                fields
            }
            Self::Refused { process, call, .. } => {
                let mut fields = process.fields("refusal");
                fields["call"] = json!(call);
                fields
            }
            Self::Failed(_) => json!({ "event": "error" }),
        }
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
        self.write(stop.fields(), &stop.message());
    }

    pub fn warn(self, program: &Path, warning: &str) {
        let fields = json!({ "event": "warning", "program": program.to_string_lossy() });
        self.write(fields, &format!("{program:?} {warning}"));
    }

    fn write(self, mut fields: Value, message: &str) {
        let line = match self {
            Self::Text => format!("lockstep: {message}\n"),
            Self::Json => {
                fields["message"] = json!(message);
                format!("{fields}\n")
            }
        };
        // In one write, since the command shares the stream. The exit status tells the rest.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}
