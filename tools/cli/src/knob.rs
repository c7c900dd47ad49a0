// SPDX-License-Identifier: GPL-2.0

//! The module's knobs, as the command takes and shows them.
//!
//! The table and the parser are the module's own. Running the parser here first is what
//! lets `set` change several knobs or none, and say what was wrong without the kernel's log.

use std::fmt;

use anyhow::{ensure, Context, Result};
use firstfetch_settings::error::Alternatives;
use firstfetch_settings::kind::Kind;
use firstfetch_settings::table::Knob;
use firstfetch_settings::words::{self, Size};
use serde::Serialize;

use crate::arch::SYSCALL_NAMES;
use crate::syscall::Syscall;
use crate::system::System;
use crate::text::{Align, Table};
use crate::value;

/// A file that is no setting, and that few kernels have.
pub const PROVOKE: &str = "provoke";

/// A knob's value, for showing.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Word(String),
    Number(u64),
    Bytes(u64),
    List(Vec<String>),
}

impl Value {
    /// Empty unless it is a list.
    pub fn items(&self) -> &[String] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }
}

pub fn find(name: &str) -> Result<Knob> {
    let wanted = name.to_ascii_lowercase().replace('-', "_");
    let wanted = wanted.trim_start_matches("firstfetch.");
    let found = Knob::ALL.into_iter().find(|knob| knob.name() == wanted);
    found.with_context(|| {
        let names = Knob::ALL.map(Knob::name).join(", ");
        format!("{name:?} cannot be set; the knobs are {names}")
    })
}

/// The knobs that list what runs unprotected.
pub fn exemptions() -> impl Iterator<Item = Knob> {
    (Knob::ALL.into_iter()).filter(|knob| knob.name().starts_with("exempt_"))
}

/// Checks what the user typed, and turns it into the standard spelling.
pub fn encode(knob: Knob, typed: &str) -> Result<String> {
    let parsed = knob.entry().kind.parse(typed.as_bytes(), &SYSCALL_NAMES);
    Ok(parsed.map_err(value::explain)?.to_string())
}

/// Fails if the module has a knob that the table lacks, as one of another version may. It could
/// exempt something, so any account of the settings without it could be wrong.
pub fn require_all_known(system: &System) -> Result<()> {
    for name in system.files()? {
        let is_known = matches!(&*name, "version" | PROVOKE)
            || Knob::ALL.iter().any(|knob| knob.name() == name);
        ensure!(
            is_known,
            "the module has a knob, {name}, that this command does not know"
        );
    }
    Ok(())
}

/// The value that each knob has now, in the standard spelling.
pub fn live(system: &System) -> Result<Vec<(Knob, String)>> {
    require_all_known(system)?;
    let read = |knob: Knob| {
        let value = encode(knob, &system.get(knob.name())?);
        let context = || format!("cannot read the module's {}", knob.name());
        Ok((knob, value.with_context(context)?))
    };
    Knob::ALL.into_iter().map(read).collect()
}

/// The items that the user typed for a list knob, each in the standard spelling.
pub fn items(knob: Knob, typed: &str) -> Result<Vec<String>> {
    let is_list = matches!(
        knob.entry().kind,
        Kind::Syscalls | Kind::Pairs | Kind::Cgroups
    );
    ensure!(is_list, "{} is not a list", knob.name());
    Ok(words::items(&encode(knob, typed)?)
        .map(Into::into)
        .collect())
}

/// Interprets the current value of the knob's file.
pub fn decode(knob: Knob, current: &str) -> Value {
    let word = || Value::Word(current.into());
    let name = |item: &str| Syscall::parse(item).map_or(item.into(), |call| call.to_string());
    match knob.entry().kind {
        Kind::Choice(_) | Kind::Switch => word(),
        Kind::Flag | Kind::Count { .. } => current.parse().map_or(word(), Value::Number),
        Kind::Size { .. } | Kind::PowerOfTwo { .. } => current.parse().map_or(word(), Value::Bytes),
        Kind::Syscalls => Value::List(words::items(current).map(name).collect()),
        Kind::Pairs | Kind::Cgroups => Value::List(words::items(current).map(Into::into).collect()),
    }
}

/// The table of knobs in `set --help`.
pub fn help() -> String {
    let mut table = Table::new([Align::Left; 4]);
    for entry in Knob::ALL.map(Knob::entry) {
        table.row([&"", &entry.name, &synopsis(entry.kind), &entry.about]);
    }
    format!(
        "Knobs:\n{table}\n\
         A system call is a name or number, such as write, i386:write, x32:514 or arm:4.\n\
         all:write is write in every ABI. A cgroup is a path as in /proc/PID/cgroup,\n\
         such as /system.slice/legacy.service, or a systemd unit, such as legacy.service.\n\
         An empty value clears a list.\n\
         A knob that is on or off takes any boolean, and its name alone means on."
    )
}

/// What a shell may offer after `set`.
pub fn completions() -> impl Iterator<Item = String> {
    Knob::ALL.into_iter().flat_map(|knob| {
        let values = match knob.entry().kind {
            Kind::Flag => &["0", "1"],
            kind => kind.words().unwrap_or(&[""]),
        };
        (values.iter()).map(move |value| format!("{}={value}", knob.name()))
    })
}

/// What a knob takes, in a few words.
fn synopsis(kind: Kind) -> String {
    match kind {
        Kind::Choice(choices) => Alternatives(choices).to_string(),
        Kind::Switch => "off|on".into(),
        Kind::Flag => "0|1".into(),
        Kind::Count { max } => format!("0 to {max}"),
        Kind::Size { min, max } => format!("{} to {}", Size(min), Size(max)),
        Kind::PowerOfTwo { min, max } => format!("a power of two, {} to {}", Size(min), Size(max)),
        Kind::Syscalls => "SYSCALL,...".into(),
        Kind::Pairs => "FIRST/SECOND,...".into(),
        Kind::Cgroups => "/PATH,...".into(),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Number(number) => number.fmt(f),
            Self::Bytes(bytes) => Size(*bytes).fmt(f),
            Self::List(items) if items.is_empty() => f.write_str("(none)"),
            Self::List(items) => f.write_str(&items.join(",")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(name: &str, typed: &str) -> Option<String> {
        super::encode(find(name).unwrap(), typed).ok()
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
        for bad in ["a", "a/", "/b", "a/b/c", "a+x/b", "a\x1b/b"] {
            assert_eq!(encode("suppress", bad), None, "{bad}");
        }
    }

    #[test]
    fn a_list_fits_in_one_write() {
        let pairs: Vec<_> = (0..1000).map(|n| format!("a{n}/b")).collect();
        assert_eq!(encode("suppress", &pairs.join(",")), None);
    }
}
