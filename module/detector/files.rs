// SPDX-License-Identifier: GPL-2.0

//! The tables of call sites, as debugfs shows them.

use super::departed::{self, Row};
use super::seen::{self, Seen};
use super::table::Tally;
use crate::sys::fs::debugfs::Lines;

/// The `pairs` file.
pub(crate) fn show_pairs(out: &Lines) {
    show(out, |tally| (tally.count, tally.changed));
    show_lost(out, Seen::Pairs);
}

/// The `read_backs` file: the same table, of read-backs alone.
pub(crate) fn show_read_backs(out: &Lines) {
    show(out, |tally| (tally.read_backs, tally.read_backs));
}

/// The `requests` file.
pub(crate) fn show_requests(out: &Lines) {
    out.line(format_args!("# count\trequest\tfirst\tsecond"));
    departed::with_each_row(Seen::Requests, |row| {
        let (count, request, [first, second]) = (row.tally.count, row.request, &row.sites);
        out.line(format_args!("{count}\t{request:#x}\t{first}\t{second}"));
    });
    show_lost(out, Seen::Requests);
}

/// The `reads` file.
pub(crate) fn show_reads(out: &Lines) {
    out.line(format_args!("# count\tsite"));
    departed::with_each_row(Seen::Reads, |row| {
        let [site, _] = &row.sites;
        out.line(format_args!("{}\t{site}", row.tally.count));
    });
    show_lost(out, Seen::Reads);
}

/// The `mapped` file.
#[cfg(mapped)]
pub(crate) fn show_mapped(out: &Lines) {
    out.line(format_args!(
        "# count\tfield\tfirst_access\tsecond_access\tfirst\tsecond"
    ));
    departed::with_each_row(Seen::Pairs, |row| {
        let Some(field) = row.field else { return };
        let (count, [first, second], [how, how_again]) =
            (row.tally.count, &row.sites, field.accesses);
        out.line(format_args!(
            "{count}\t{field}\t{how}\t{how_again}\t{first}\t{second}"
        ));
    });
}

fn show_lost(out: &Lines, seen: Seen) {
    if let lost @ 1.. = seen.with(|table| table.lose(0)) {
        out.line(format_args!("# lost {lost}"));
    }
}

fn show(out: &Lines, counts: impl Fn(&Tally) -> (u64, u64)) {
    out.line(format_args!(
        "# count\tchanged\tsuppressed\tsyscall\tfirst\tsecond"
    ));
    departed::with_each_row(Seen::Pairs, |Row { sites, tally, .. }| {
        let ((count @ 1.., changed), [first, second]) = (counts(tally), sites) else {
            return;
        };
        let suppressed = (second.symbol())
            .is_some_and(|second| seen::is_suppressed(first.symbol().as_ref(), &second));
        out.line(format_args!(
            "{count}\t{changed}\t{}\t{}\t{first}\t{second}",
            u8::from(suppressed),
            tally.caller
        ));
    });
}
