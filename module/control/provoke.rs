// SPDX-License-Identifier: GPL-2.0

//! The `provoke` file, and its counters.

use core::fmt::{self, Write};

use kernel::prelude::*;

use super::input::Quoted;
use super::state;
use crate::detector::provoke::{self, Choice, MAX_NAME};
use crate::settings::pairs::NamePairs;
use crate::settings::words;
use crate::sys::fs::sysfs;
use crate::sys::hook::provoke::Process;
use crate::sys::report::counters::Counter;
use crate::sys::report::log::pr_err;

const FORM: &str = "off, or seed=N and some of pid=N, task=NAME, module=NAME and, last, pair=A/B";

/// Leaves room in the file for all else that it shows.
const MAX_TEXT: usize = sysfs::MAX_TEXT / 2;

pub(super) fn add_files(knobs: &mut sysfs::Directory, stats: &mut sysfs::Directory) -> Result {
    knobs.add(c"provoke", &File)?;
    stats.add(c"provoked", &Counter::Provoked)?;
    stats.add(c"provoked_failed", &Counter::ProvokedFailed)
}

/// `None` is off. An error is what was expected.
fn parse(text: &[u8]) -> Result<Option<Choice<'_, NamePairs<'_>>>, &'static str> {
    let text = Some(text).filter(|text| text.len() <= MAX_TEXT);
    let text = core::str::from_utf8(text.ok_or("a shorter text")?);
    let mut rest = words::trim(text.map_err(|_| "text in ASCII or UTF-8")?);
    if rest.is_empty() || words::boolean(rest) == Some(false) {
        return Ok(None);
    }
    let mut choice = Choice {
        seed: 0,
        process: None,
        task: "",
        module: "",
        pairs: NamePairs::NONE,
    };
    while !rest.is_empty() {
        let (key, after) = words::split_before(rest, |c| c == '=');
        let after = words::trim(after.get(1..).ok_or(FORM)?);
        let is = |name: &str| words::trim(key).eq_ignore_ascii_case(name);
        let (value, later) = words::split_before(after, |c| !is("pair") && words::is_separator(c));
        let is_name = (1..=MAX_NAME).contains(&value.len());
        if is("seed") {
            choice.seed = words::number(value).ok_or("a whole number for the seed")?;
        } else if is("pid") {
            let pid = words::number(value).and_then(|pid| pid.try_into().ok());
            choice.process = Some(pid.and_then(Process::find).ok_or("the pid of a process")?);
        } else if is("task") && is_name {
            choice.task = value;
        } else if is("module") && is_name {
            choice.module = value;
        } else if is("pair") {
            let pairs = NamePairs::parse(value).ok().filter(|it| !it.is_empty());
            choice.pairs = pairs.ok_or("two functions or sites, as in pair=FIRST/SECOND")?;
        } else {
            return Err(FORM);
        }
        rest = words::trim(later);
    }
    // Changing every double fetch would not leave a shell to switch it off from.
    let names_none = choice.task.is_empty() && choice.module.is_empty() && choice.pairs.is_empty();
    if choice.process.is_none() && names_none {
        return Err(FORM);
    }
    Ok(Some(choice))
}

struct File;

impl sysfs::File for File {
    const MODE: u16 = 0o644;

    fn show(&self, out: &mut impl Write) -> fmt::Result {
        provoke::show(out)?;
        writeln!(out)
    }

    fn store(&self, text: &[u8]) -> Result {
        match parse(text) {
            Ok(Some(choice)) => state::switch_provoking(true, || provoke::start(&choice)),
            Ok(None) => state::switch_provoking(false, provoke::stop),
            Err(expected) => {
                let text = Quoted(text.strip_suffix(b"\n").unwrap_or(text));
                pr_err!("invalid value {text} for provoke: expected {expected}\n");
                Err(EINVAL)
            }
        }
    }
}
