// SPDX-License-Identifier: GPL-2.0

//! The supervisor's own messages.

use std::fmt::Display;
use std::io::{self, Write};

/// Prints a line in one write, so that the command's output cannot split it.
pub fn report(message: impl Display) {
    // Losing standard error is no reason to stop supervising.
    let _ = io::stderr().write_all(format!("supervise: {message}\n").as_bytes());
}
