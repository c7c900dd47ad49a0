// SPDX-License-Identifier: GPL-2.0

//! Moving the log's records into the index, which all but the quick step works on.

use super::batch::Message;
use super::cursor::Reader;
use super::host::{Host, Memory, Origin, Refusal};
use super::index::Index;
use super::log::{Kind, Log, Mode, Part, Record};
use super::range::{Hold, NewRange, Range};
use super::store::{Store, Use};

/// Adds to `ranges` what they lack of the records, and empties `log`.
///
/// It only fills gaps. So after a failure the records stay, and it can be tried again.
///
/// # Safety
///
/// The records keep their invariants, and their bytes and pins last as long as the ranges.
#[inline(never)]
pub(super) unsafe fn spill(
    log: &mut Log,
    store: &mut Store<impl Memory>,
    ranges: &Index<Range>,
    (message, has_extents): (Message, &mut bool),
    host: &mut impl Host,
) -> Result<(), Refusal> {
    let mut is_over_budget = false;
    let mut make_room = || {
        store.make_room(Use::Copy).or_else(|_| {
            // It is time for digests, but these bytes have been delivered already.
            is_over_budget = true;
            store.make_room(Use::Required)
        })
    };
    let spilled = log.records().try_for_each(|record| {
        let Record {
            start,
            end,
            mut bytes,
            kind,
        } = record;
        let reader = Reader {
            // The quick step takes no origin.
            origin: Origin::default(),
            purpose: kind.purpose(),
            message,
        };
        let whole = [Part { start, end }];
        let (hold, parts) = match kind {
            Kind::Argument | Kind::Payload | Kind::Overwritten => (Hold::Copy, whole.as_slice()),
            Kind::Pin => (Hold::Pin, whole.as_slice()),
            Kind::Extent => (Hold::Extent, whole.as_slice()),
            // SAFETY: The record is in the log, which is borrowed.
            Kind::Parts => (Hold::Extent, unsafe { record.parts() }),
        };
        *has_extents |= hold != Hold::Copy;
        for &Part { mut start, end } in parts {
            while start < end {
                let mut range = ranges.seek(start);
                let mut len = start.distance_to(end.min(range.end()));
                if start >= range.end() {
                    len = start.distance_to(end.min(range.next().start));
                    let new = NewRange::held(start, reader, hold, bytes);
                    // SAFETY: By its invariant, the record is an extent or has the first value at
                    // `bytes`.
                    unsafe {
                        if kind == Kind::Overwritten || !range.continues_into(&new) {
                            range = ranges.add_empty(host, (range, make_room()?), new);
                        }
                        range.extend(len);
                    }
                    if kind == Kind::Overwritten {
                        range.mark_written();
                    }
                }
                (start, bytes) = (start.plus(len), bytes.wrapping_add(len));
            }
        }
        Ok(())
    });
    if is_over_budget {
        log.turn(Mode::Closed);
    }
    spilled.map(|()| log.clear())
}
