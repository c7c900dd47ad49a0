// SPDX-License-Identifier: GPL-2.0

//! The files of pairs in debugfs.

use core::ffi::CStr;

use super::departed::{self, Row};
use super::pairs::{self, Tally};
use crate::sys::fs::debugfs::{self, Lines};

/// The `pairs` file.
pub(crate) struct Pairs;

impl debugfs::Table for Pairs {
    const NAME: &'static CStr = c"pairs";

    fn show(out: &Lines) {
        show(out, |tally| (tally.count, tally.changed));
        if let lost @ 1.. = pairs::lose(0) {
            out.line(format_args!("# lost {lost}"));
        }
    }
}

/// The `read_backs` file: the same table, of read-backs alone.
pub(crate) struct ReadBacks;

impl debugfs::Table for ReadBacks {
    const NAME: &'static CStr = c"read_backs";

    fn show(out: &Lines) {
        show(out, |tally| (tally.read_backs, tally.read_backs));
    }
}

/// The `clear` file, which empties both.
pub(crate) struct Clear;

impl debugfs::Action for Clear {
    const NAME: &'static CStr = c"clear";

    fn act() {
        departed::clear();
    }
}

fn show(out: &Lines, counts: impl Fn(&Tally) -> (u64, u64)) {
    out.line(format_args!(
        "# count\tchanged\tsuppressed\tsyscall\tfirst\tsecond"
    ));
    departed::with_each_row(|Row { sites, tally }| {
        let ((count @ 1.., changed), [first, second]) = (counts(tally), sites) else {
            return;
        };
        let suppressed = (second.symbol())
            .is_some_and(|second| pairs::is_suppressed(first.symbol().as_ref(), &second));
        out.line(format_args!(
            "{count}\t{changed}\t{}\t{}\t{first}\t{second}",
            u8::from(suppressed),
            tally.caller
        ));
    });
}
