// SPDX-License-Identifier: GPL-2.0

//! A line in the log and an audit record, whenever someone changes what is protected.
//!
//! Neither has a rate limit: only root gets here, and a flood must not hide a change.

use core::fmt::{self, Display, Formatter};

use crate::settings::table::Knob;
use crate::sys::process::current;
use crate::sys::report::audit;
use crate::sys::report::log::{pr_notice, Escaped};

const RECORDED: [Knob; 4] = [
    Knob::Mode,
    Knob::ExemptSyscalls,
    Knob::ExemptCgroups,
    Knob::Lock,
];

/// Tells that `knob` goes from `old` to `new`. Both are in the standard spelling, which has no
/// spaces.
pub(super) fn changed(knob: Knob, old: &str, new: &str) {
    if old != new && RECORDED.contains(&knob) {
        let name = knob.name();
        let [short_old, short_new] = [old, new].map(|text| Shown(text, LOGGED));
        pr_notice!("{name} {short_old} -> {short_new}, by {Author}\n");
        let [old, new] = [old, new].map(|text| Shown(text, usize::MAX));
        audit::record(format_args!("op=set knob={name} old={old} new={new}"));
    }
}

pub(super) fn unloaded(mode: &str) {
    pr_notice!("unloaded in mode {mode}, by {Author}\n");
    audit::record(format_args!("op=unload old={mode}"));
}

/// Two values of this length, and their author, fit in a line of the log.
const LOGGED: usize = 256;

/// A value, cut to a length.
struct Shown<'a>(&'a str, usize);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.get(..self.1) {
            Some(start) if start != self.0 => write!(f, "{}...", Escaped(start.as_bytes())),
            _ if self.0.is_empty() => f.write_str("(none)"),
            _ => Escaped(self.0.as_bytes()).fmt(f),
        }
    }
}

struct Author;

impl Display for Author {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (uid, pid, name) = (current::uid(), current::pid(), current::name());
        write!(f, "uid {uid}, pid {pid} \"{name}\"")
    }
}
