// SPDX-License-Identifier: GPL-2.0

//! The request of an ioctl.

use std::fmt;

use firstfetch_settings::words;
use serde::{Deserialize, Serialize};

/// It is written in hexadecimal, in which its size, type and number can be read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Request(u32);

impl Request {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self(words::number(text.trim())?.try_into().ok()?))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl From<Request> for String {
    fn from(request: Request) -> Self {
        request.to_string()
    }
}

impl TryFrom<String> for Request {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or(format!("{text:?} is not a request such as \"0xc0306368\""))
    }
}
