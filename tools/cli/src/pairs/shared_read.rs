// SPDX-License-Identifier: GPL-2.0

//! What the module tells of one read of a shared page.

use std::fmt;

use serde::Serialize;

/// What the module shows for a field that the compiler could not name.
pub const UNNAMED: &str = "?";

/// How the source makes a read.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Plain,
    Copy,
    Once,
}

impl Access {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "plain" => Some(Self::Plain),
            "copy" => Some(Self::Copy),
            "once" => Some(Self::Once),
            _ => None,
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain read",
            Self::Copy => "copy",
            Self::Once => "READ_ONCE",
        })
    }
}
