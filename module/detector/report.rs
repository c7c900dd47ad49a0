// SPDX-License-Identifier: GPL-2.0

//! The console report, in the form of KFENCE's and KCSAN's. It shows no user data.

use core::fmt::{self, Display, Formatter};

use super::incident::Incident;
use super::stack::Stack;
use crate::engine::Change;
use crate::sys::process::current;
use crate::sys::process::stack::Frame;
use crate::sys::report::log::{self, Escaped};

const RULE: &str = "==================================================================";

/// The function that made a fetch.
struct Title(Frame);

impl Display for Title {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Frame::UNKNOWN => f.write_str("?"),
            site => Escaped(site.symbol().name()).fmt(f),
        }
    }
}

/// Prints what every report begins and ends with, around its `body`.
pub(super) fn framed(sites: [Frame; 2], body: impl FnOnce()) {
    let [first, second] = sites.map(Title);
    log::line(format_args!("{RULE}"));
    // Fuzzers tell bugs apart by this line, so nothing in it varies between runs.
    log::line(format_args!(
        "BUG: firstfetch: double-fetch in {first} / {second}"
    ));
    log::line(format_args!(""));
    body();
    let (name, pid) = (current::name(), current::pid());
    log::line(format_args!(""));
    log::line(format_args!("Task: \"{name}\" pid {pid}"));
    log::line(format_args!("{RULE}"));
}

pub(super) fn print(incident: &Incident, first: &Stack, second: &Stack) {
    framed([first.site(), second.site()], || {
        print_overlap(incident);
        print_stack("First", first.frames());
        print_stack("Second", second.frames());
    });
}

fn print_overlap(incident: &Incident) {
    let Incident {
        overlap,
        second,
        caller,
        ..
    } = incident;
    let (who, syscall): (_, &dyn Display) = match caller.0 {
        Some(_) => ("System call ", caller),
        None => ("A request", &""),
    };
    let change = match overlap.change {
        Change::Changed | Change::InPage | Change::ReadBack => "they changed",
        Change::Unchanged => "they did not change",
        Change::Unknown => "their first value was not kept",
    };
    let remedy = match (incident.enforced, overlap.kept) {
        (false, _) => "not prevented",
        (true, true) => "replayed",
        (true, false) => "refused",
    };
    log::line(format_args!(
        "{who}{syscall} read {} bytes twice, at offset {} of the second fetch; {change} ({remedy}).",
        overlap.len,
        overlap.addr.0.wrapping_sub(second.addr.0),
    ));
    let cause = match overlap.change {
        Change::ReadBack => "read-back: the call wrote them, so the second fetch needs a mark",
        Change::Changed if incident.outputs_known => "race: the call did not write them",
        _ => return,
    };
    log::line(format_args!("This is a {cause}."));
}

pub(super) fn print_stack(which: &str, frames: impl Iterator<Item = Frame>) {
    let mut frames = frames.peekable();
    log::line(format_args!(""));
    log::line(format_args!("{which} fetch:"));
    if frames.peek().is_none() {
        log::line(format_args!(" (not recorded)"));
    }
    frames.for_each(|frame| log::line(format_args!(" {frame}")));
}
