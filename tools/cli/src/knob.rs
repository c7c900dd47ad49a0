// SPDX-License-Identifier: GPL-2.0

//! The module's knobs and the values they take.
//!
//! The module checks values too. Checking them here first is what lets `set` change several knobs
//! or none, and say what was wrong where the kernel can only say `EINVAL`.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{bail, ensure, Context, Result};
use serde::Serialize;

use crate::syscall::Syscall;
use crate::text::{self, Align, Table};
use crate::value;

/// The longest value, with its line feed, that the module takes in one write.
const MAX_VALUE: usize = 4094;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Choice(&'static [&'static str]),
    /// `off` or `on`.
    Switch,
    /// `0` or `1`.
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
}

#[derive(Debug)]
pub struct Knob {
    pub name: &'static str,
    kind: Kind,
    about: &'static str,
}

const fn knob(name: &'static str, kind: Kind, about: &'static str) -> Knob {
    Knob { name, kind, about }
}

/// Every writable knob.
#[rustfmt::skip]
pub static KNOBS: [Knob; 13] = [
    knob("mode", Kind::Choice(&["off", "detect", "enforce"]), "detect reports but does not protect"),
    knob("report", Kind::Choice(&["off", "changed", "all"]), "reports in the kernel log"),
    knob("suppress", Kind::Pairs, "pairs that are not reported"),
    knob("profile", Kind::Switch, "collect the fetch profile"),
    knob("exempt_syscalls", Kind::Syscalls, "calls that run unprotected"),
    knob("tracers", Kind::Switch, "BPF reads share the call's view"),
    knob("zero_copy", Kind::Flag, "pin or track payload, do not copy it"),
    knob("pin_threshold", Kind::Size { min: 1, max: 1 << 30 }, "smallest payload"),
    knob("pin_limit", Kind::Size { min: 0, max: 1 << 30 }, "most bytes pinned by one call"),
    knob("max_bytes", Kind::Size { min: 256 << 10, max: 4 << 30 }, "most memory held by one call"),
    knob("buffer_size", Kind::PowerOfTwo { min: 1 << 10, max: 64 << 10 }, "size of a cache buffer"),
    knob("tree_threshold", Kind::Count { max: 4096 }, "most ranges kept in a list"),
    knob("lock", Kind::Flag, "refuse changes and rmmod until reboot"),
];

/// A knob's value, for showing.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Word(String),
    Number(u64),
    Bytes(u64),
    List(Vec<String>),
}

impl Knob {
    pub fn find(name: &str) -> Result<&'static Self> {
        let wanted = name.to_ascii_lowercase().replace('-', "_");
        let wanted = wanted.trim_start_matches("firstfetch.");
        KNOBS.iter().find(|k| k.name == wanted).with_context(|| {
            let names: Vec<_> = KNOBS.iter().map(|knob| knob.name).collect();
            format!("{name:?} cannot be set; the knobs are {}", names.join(", "))
        })
    }

    /// Checks what the user typed and turns it into what the knob's file takes.
    pub fn encode(&self, typed: &str) -> Result<String> {
        let number = match self.kind {
            Kind::Choice(choices) => {
                let choice = typed.to_ascii_lowercase();
                ensure!(choices.contains(&&*choice), "expected {}", self.kind);
                return Ok(choice);
            }
            Kind::Switch => return Ok(if value::switch(typed)? { "on" } else { "off" }.into()),
            Kind::Syscalls | Kind::Pairs => return join(self.items(typed)?),
            Kind::Flag => Some(value::switch(typed)?.into()),
            Kind::Count { max } => value::size(typed).ok().filter(|&n| n <= max),
            Kind::Size { min, max } => {
                Some(value::size(typed)?).filter(|n| (min..=max).contains(n))
            }
            Kind::PowerOfTwo { min, max } => {
                Some(value::size(typed)?).filter(|n| (min..=max).contains(n) && n.is_power_of_two())
            }
        };
        let number = number.with_context(|| format!("expected {}", self.kind))?;
        Ok(number.to_string())
    }

    /// The items of a list knob, each as the knob's file takes it.
    pub fn items(&self, typed: &str) -> Result<Vec<String>> {
        match self.kind {
            Kind::Syscalls => {
                let mut calls = BTreeSet::new();
                for item in value::items(typed) {
                    calls.extend(Syscall::expand(item)?);
                }
                Ok(calls.into_iter().map(Syscall::numeric).collect())
            }
            Kind::Pairs => {
                // A report's title has spaces around the slash, and people paste it.
                let halves: Vec<_> = typed.split('/').map(str::trim).collect();
                value::items(&halves.join("/")).map(pair).collect()
            }
            _ => bail!("{} is not a list", self.name),
        }
    }

    /// Interprets the current value of the knob's file.
    pub fn decode(&self, current: &str) -> Value {
        let word = || Value::Word(current.into());
        let name = |item: &str| Syscall::parse(item).map_or(item.into(), |call| call.to_string());
        match self.kind {
            Kind::Choice(_) | Kind::Switch => word(),
            Kind::Flag | Kind::Count { .. } => current.parse().map_or(word(), Value::Number),
            Kind::Size { .. } | Kind::PowerOfTwo { .. } => {
                current.parse().map_or(word(), Value::Bytes)
            }
            Kind::Syscalls => Value::List(value::items(current).map(name).collect()),
            Kind::Pairs => Value::List(value::items(current).map(Into::into).collect()),
        }
    }
}

/// Joins the items of a list knob, without repeats.
pub fn join(mut items: Vec<String>) -> Result<String> {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    let list = items.join(",");
    ensure!(
        list.len() < MAX_VALUE,
        "the list must be shorter than {MAX_VALUE} bytes"
    );
    Ok(list)
}

fn pair(text: &str) -> Result<String> {
    let is_function = |name: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
        !name.is_empty() && name.chars().all(allowed)
    };
    match text.split_once('/') {
        Some((first, second)) if is_function(first) && is_function(second) => Ok(text.into()),
        _ => bail!("{text:?} is not two function names, as in FIRST/SECOND"),
    }
}

/// The table of knobs in `set --help`.
pub fn help() -> String {
    let mut table = Table::new([Align::Left; 4]);
    for knob in &KNOBS {
        table.row([&"", &knob.name, &knob.kind, &knob.about]);
    }
    format!(
        "Knobs:\n{table}\n\
         A system call is a name or number, such as write, i386:write or x32:514.\n\
         all:write is write in every ABI. An empty value clears a list."
    )
}

/// What a shell may offer after `set`.
pub fn completions() -> impl Iterator<Item = String> {
    KNOBS.iter().flat_map(|knob| {
        let values = match knob.kind {
            Kind::Choice(choices) => choices,
            Kind::Switch => &["off", "on"],
            Kind::Flag => &["0", "1"],
            _ => &[""],
        };
        values.iter().map(|value| format!("{}={value}", knob.name))
    })
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Choice(choices) => f.write_str(&choices.join("|")),
            Self::Switch => f.write_str("off|on"),
            Self::Flag => f.write_str("0|1"),
            Self::Count { max } => write!(f, "0 to {max}"),
            Self::Size { min, max } => write!(f, "{} to {}", text::size(min), text::size(max)),
            Self::PowerOfTwo { min, max } => {
                write!(f, "a power of two, {}", Self::Size { min, max })
            }
            Self::Syscalls => f.write_str("SYSCALL,..."),
            Self::Pairs => f.write_str("FIRST/SECOND,..."),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Number(number) => number.fmt(f),
            Self::Bytes(bytes) => f.write_str(&text::size(*bytes)),
            Self::List(items) if items.is_empty() => f.write_str("(none)"),
            Self::List(items) => f.write_str(&items.join(",")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(name: &str, typed: &str) -> Option<String> {
        Knob::find(name).unwrap().encode(typed).ok()
    }

    #[test]
    fn ranges_include_their_ends_and_no_more() {
        for (name, min, max) in [
            ("tree_threshold", 0_i64, 4096_i64),
            ("buffer_size", 1024, 65536),
            ("pin_threshold", 1, 1 << 30),
            ("pin_limit", 0, 1 << 30),
            ("max_bytes", 256 << 10, 4 << 30),
        ] {
            for good in [min, max].map(|n| n.to_string()) {
                assert_eq!(encode(name, &good), Some(good));
            }
            for bad in [min - 1, max + 1] {
                assert_eq!(encode(name, &bad.to_string()), None, "{name}={bad}");
            }
        }
        assert_eq!(encode("buffer_size", "3K"), None);
    }

    #[test]
    fn switches_take_each_others_spelling() {
        assert_eq!(encode("tracers", "1").unwrap(), "on");
        assert_eq!(encode("Zero-Copy", "OFF").unwrap(), "0");
    }

    #[test]
    fn pairs_can_be_pasted_from_a_title() {
        let list = encode("suppress", "a / b, c.cold/D a/b").unwrap();
        assert_eq!(list, "a/b,c.cold/D");
        for bad in ["a", "a/", "/b", "a/b/c", "a+0x1/b", "a\x1b/b"] {
            assert_eq!(encode("suppress", bad), None, "{bad}");
        }
    }

    #[test]
    fn a_list_fits_in_one_write() {
        let pairs: Vec<_> = (0..1000).map(|n| format!("a{n}/b")).collect();
        assert_eq!(encode("suppress", &pairs.join(",")), None);
    }
}
