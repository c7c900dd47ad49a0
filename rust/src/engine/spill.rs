// SPDX-License-Identifier: GPL-2.0

//! Moving the log's records into the index, which all but the quick step works on.

use core::mem::take;

use super::addr::UserAddr;
use super::cache::State;
use super::cursor::Reader;
use super::host::{Host, Memory, Origin, Refusal};
use super::index::Index;
use super::log::{Log, Part, Record};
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
    state: &mut State,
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
    let spilled = log.records_mut().iter_mut().try_for_each(|logged| {
        let record @ Record { start, end, .. } = *logged;
        let (owns_pin, mut bytes) = (&mut logged.kind.owns_pin, record.bytes);
        let reader = Reader {
            // The quick step takes no origin.
            origin: Origin::default(),
            purpose: record.kind.purpose,
            message: state.message,
        };
        let whole = [Part { start, end }];
        let is_gathered = record.kind.is_gathered;
        for &Part { mut start, end } in if is_gathered { record.parts() } else { &whole } {
            while start < end {
                let mut range = ranges.seek(start);
                let mut len = start.distance_to(end.min(range.end()));
                if start >= range.end() {
                    len = start.distance_to(end.min(range.next().start));
                    let new = NewRange::held(start, reader, record.kind.hold, bytes);
                    // SAFETY: By its invariant, the record is an extent or has the first value at
                    // `bytes`. It gives up any reference that the new range takes.
                    unsafe {
                        if *owns_pin || !range.continues_into(&new) {
                            let place = (range, make_room()?);
                            range = ranges.add_empty(host, place, new, take(owns_pin));
                        }
                        range.extend(len);
                    }
                }
                (start, bytes) = (start.plus(len), bytes.wrapping_add(len));
            }
        }
        // A record that has added no range hands its reference to an empty one, at any address.
        if *owns_pin {
            let after = ranges.seek(UserAddr::MIN);
            let new = NewRange::held(after.end(), reader, Hold::Extent, record.bytes);
            // SAFETY: The record gives up its reference, which is on the page around its bytes.
            unsafe { ranges.add_empty(host, (after, make_room()?), new, take(owns_pin)) };
        }
        state.has_extents |= record.kind.hold != Hold::Copy;
        Ok(())
    });
    if is_over_budget {
        log.close();
    }
    spilled.map(|()| log.clear())
}
