// SPDX-License-Identifier: GPL-2.0

//! The files of pairs in debugfs.

use super::departed::{self, Row};
use super::pairs::{self, Tally};
use crate::sys::fs::debugfs::Lines;

/// The `pairs` file.
pub(crate) fn show_pairs(out: &Lines) {
    show(out, |tally| (tally.count, tally.changed));
    if let lost @ 1.. = pairs::lose(0) {
        out.line(format_args!("# lost {lost}"));
    }
}

/// The `read_backs` file: the same table, of read-backs alone.
pub(crate) fn show_read_backs(out: &Lines) {
    show(out, |tally| (tally.read_backs, tally.read_backs));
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
