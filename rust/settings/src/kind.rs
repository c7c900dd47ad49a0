// SPDX-License-Identifier: GPL-2.0

//! The kinds of value that knobs take: how each is parsed, and how it reads back.

use core::fmt::{self, Display, Formatter, Write};

use super::calls::SyscallSet;
use super::cgroups::CgroupPaths;
use super::error::{Expected, Invalid};
use super::pairs::NamePairs;
use super::syscalls::Names;
use super::words;

/// The longest value. With its line feed, it fills what sysfs shows of a page of 4 KiB.
pub const MAX_VALUE: usize = 4094;

const SWITCH: &[&str] = &["off", "on"];

/// What a knob holds. Ranges include their ends.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// One of these words. Any word for false means `off`.
    Choice(&'static [&'static str]),
    /// A boolean that reads back as `off` or `on`.
    Switch,
    /// A boolean that reads back as `0` or `1`.
    Flag,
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
    Syscalls,
    Pairs,
    Cgroups,
}

/// A value that its knob can take. It displays in one standard spelling.
#[allow(clippy::large_enum_variant, reason = "the parser cannot allocate")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Word(&'static str),
    Number(u64),
    Syscalls(SyscallSet),
    Pairs(NamePairs<'a>),
    Cgroups(CgroupPaths<'a>),
}

impl Kind {
    /// The words that its file shows, if it shows words.
    pub fn words(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Choice(words) => Some(words),
            Self::Switch => Some(SWITCH),
            _ => None,
        }
    }

    /// The value that `typed` spells. A list of system calls may use any of `names`.
    pub fn parse<'a>(self, typed: &'a [u8], names: &Names) -> Result<Value<'a>, Invalid<'a>> {
        let typed = core::str::from_utf8(typed).map_err(|_| Expected::Utf8)?;
        if words::has_open_quote(typed) {
            return Err(Expected::ClosingQuote.into());
        }
        let text = words::trim(typed);
        let number = |min, max| words::size(text).filter(|n| (min..=max).contains(n));
        let value = match self {
            Self::Choice(choices) => choose(choices, text).map(Value::Word),
            Self::Switch => choose(SWITCH, text).map(Value::Word),
            Self::Flag => words::boolean(text).map(|on| Value::Number(on.into())),
            Self::Count { max } => number(0, max).map(Value::Number),
            Self::Size { min, max } => number(min, max).map(Value::Number),
            Self::PowerOfTwo { min, max } => number(min, max)
                .filter(|n| n.is_power_of_two())
                .map(Value::Number),
            Self::Syscalls => return fitting(Value::Syscalls(SyscallSet::parse(text, names)?)),
            Self::Pairs => return fitting(Value::Pairs(NamePairs::parse(text)?)),
            Self::Cgroups => return fitting(Value::Cgroups(CgroupPaths::parse(text)?)),
        };
        Ok(value.ok_or(self.expected())?)
    }

    /// What a knob's name means alone, without `=` or a value.
    pub fn bare(self) -> Result<Value<'static>, Invalid<'static>> {
        match self {
            Self::Switch => Ok(Value::Word("on")),
            Self::Flag => Ok(Value::Number(1)),
            _ => Err(self.expected().into()),
        }
    }

    pub fn expected(self) -> Expected {
        match self {
            Self::Choice(words) => Expected::OneOf(words),
            Self::Switch | Self::Flag => Expected::Boolean,
            Self::Count { max } => Expected::Count { max },
            Self::Size { min, max } => Expected::Size { min, max },
            Self::PowerOfTwo { min, max } => Expected::PowerOfTwo { min, max },
            Self::Syscalls => Expected::Syscall,
            Self::Pairs => Expected::Pair,
            Self::Cgroups => Expected::Cgroup,
        }
    }

    /// Writes `value` as its file shows it: a word is in brackets, among the other words.
    pub fn show(self, value: &Value<'_>, out: &mut impl Write) -> fmt::Result {
        let (Some(words), &Value::Word(chosen)) = (self.words(), value) else {
            return write!(out, "{value}");
        };
        for (index, &word) in words.iter().enumerate() {
            let (open, close) = if word == chosen { ("[", "]") } else { ("", "") };
            let space = if index == 0 { "" } else { " " };
            write!(out, "{space}{open}{word}{close}")?;
        }
        Ok(())
    }
}

/// The one of `choices` that `text` names. True means `on`, so it names none where there are
/// several ways to be on.
fn choose(choices: &'static [&'static str], text: &str) -> Option<&'static str> {
    let text = match words::boolean(text) {
        Some(true) => "on",
        Some(false) => "off",
        None => text,
    };
    let named = choices.iter().find(|word| word.eq_ignore_ascii_case(text));
    named.copied().or_else(|| read_back(choices, text))
}

/// The word in brackets, if `text` is all that the file shows. So a saved copy can be restored.
fn read_back(choices: &'static [&'static str], text: &str) -> Option<&'static str> {
    let (mut items, mut chosen) = (words::items(text), None);
    for &word in choices {
        let item = items.next()?;
        let bare = words::bare_list(item);
        if !bare.eq_ignore_ascii_case(word) || bare != item && chosen.replace(word).is_some() {
            return None;
        }
    }
    chosen.filter(|_| items.next().is_none())
}

/// `value`, if its file can show all of it.
fn fitting(value: Value<'_>) -> Result<Value<'_>, Invalid<'_>> {
    struct Room(usize);

    impl Write for Room {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
            Ok(())
        }
    }

    match write!(Room(MAX_VALUE), "{value}") {
        Ok(()) => Ok(value),
        Err(fmt::Error) => Err(Expected::AtMost(MAX_VALUE).into()),
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Number(number) => number.fmt(f),
            Self::Syscalls(calls) => calls.fmt(f),
            Self::Pairs(pairs) => pairs.fmt(f),
            Self::Cgroups(paths) => paths.fmt(f),
        }
    }
}
