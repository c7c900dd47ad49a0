// SPDX-License-Identifier: GPL-2.0

//! Why a knob cannot take a value.

use core::fmt::{self, Display, Formatter};

use super::syscalls::{Abi, Syscall};
use super::words::Size;

/// What is wrong with a value. The caller quotes the value, escaped as its own output needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid<'a> {
    /// In a list: what is wrong with an item, such as "unknown system call", and that item.
    pub item: Option<(&'static str, &'a str)>,
    pub expected: Expected,
}

/// What would have been right. It displays as "expected ...", and holds none of the user's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Utf8,
    ClosingQuote,
    OneOf(&'static [&'static str]),
    Boolean,
    Count {
        max: u64,
    },
    Size {
        min: u64,
        max: u64,
    },
    PowerOfTwo {
        min: u64,
        max: u64,
    },
    Abi,
    Syscall,
    /// The name is known, but in another ABI.
    OtherAbi(Abi, &'static str),
    Pair,
    Cgroup,
    /// No more than this many bytes, as written and as read back.
    AtMost(usize),
}

impl From<Expected> for Invalid<'_> {
    fn from(expected: Expected) -> Self {
        Self {
            item: None,
            expected,
        }
    }
}

impl Display for Expected {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("expected ")?;
        match *self {
            Self::Utf8 => f.write_str("text in ASCII or UTF-8"),
            Self::ClosingQuote => f.write_str(
                "a closing quote; a module parameter with a space in it needs double quotes",
            ),
            Self::OneOf(words) => Alternatives(words).fmt(f),
            Self::Boolean => f.write_str("on or off, 1 or 0, yes or no, true or false"),
            Self::Count { max } => write!(f, "a whole number, 0 to {max}"),
            Self::Size { min, max } => write!(
                f,
                "a whole number with an optional K, M or G, {} to {}",
                Size(min),
                Size(max)
            ),
            Self::PowerOfTwo { min, max } => {
                write!(f, "a power of two, {} to {}", Size(min), Size(max))
            }
            Self::Abi => write!(f, "{}|all", Alternatives(&Abi::ALL.map(Abi::name))),
            Self::Syscall => write!(
                f,
                "a name such as write, or a number below {}",
                Syscall::PER_ABI
            ),
            Self::OtherAbi(abi, name) => {
                let abi = abi.name();
                write!(f, "a call of that ABI; did you mean {abi}:{name}?")
            }
            Self::Pair => {
                f.write_str("two function names, as in FIRST/SECOND, or sites, as in f+0x1a/g+0x2b")
            }
            Self::Cgroup => {
                f.write_str("a path as in /proc/PID/cgroup, such as /system.slice/legacy.service")
            }
            Self::AtMost(len) => write!(f, "at most {len} bytes"),
        }
    }
}

/// Displays words as `a|b|c`.
pub struct Alternatives<'a>(pub &'a [&'a str]);

impl Display for Alternatives<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, word) in self.0.iter().enumerate() {
            write!(f, "{}{word}", if index == 0 { "" } else { "|" })?;
        }
        Ok(())
    }
}
