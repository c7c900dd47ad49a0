// SPDX-License-Identifier: GPL-2.0

//! A fetch that the log could not simply append: finding the gap that it fits in, or that it
//! repeats bytes which have not changed.
//!
//! Either way it gets what user memory holds now, so this changes no result and needs no rules.

use core::slice;

use super::addr::UserAddr;
use super::bounds;
use super::cache::Cache;
use super::dest::Dest;
use super::host::{Memory, Missed, Purpose, Source};
use super::log::{Kind, Mode, Record};
use super::range::Hold;

/// What a [search](super::Session::search) has found at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Searched {
    /// This many bytes from there have not been fetched, and can be appended if there is room.
    Free(usize),
    /// A copy of the byte is held, so a [repeat](super::Session::repeat) will find it.
    Held,
    /// A fetch of it is for [`Session::fetch`](super::Session::fetch).
    Declined,
}

/// The start of a fetch, which has been served because it found held bytes unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeated {
    /// How many bytes.
    pub len: usize,
    /// As [`Outcome::doubled`](super::Outcome::doubled).
    pub doubled: bool,
}

impl<M: Memory> Cache<M> {
    #[inline(always)]
    pub(super) fn repeat(
        &self,
        source: &mut impl Source,
        mut dest: Dest<'_>,
        purpose: Purpose,
    ) -> Result<Repeated, Missed> {
        let addr = source.addr();
        let record = self.log.hit(addr).ok_or(Missed::Crowded)?;
        if !record.kind.is_copy() || self.log.is(Mode::Closed) {
            return Err(Missed::Declined);
        }
        let len = dest.room().min(addr.distance_to(record.end));
        let part = bounds::mask::<M>(record.len(), record.start.distance_to(addr), len);
        // SAFETY: By the invariant of a record, in whose span these bytes lie.
        let held = unsafe {
            slice::from_raw_parts(
                record.bytes.add(part.start),
                part.end.wrapping_sub(part.start),
            )
        };
        let doubled = len != 0 && purpose.doubles(record.kind.purpose());
        match source.confirm(held, dest.first(held.len())) {
            true => Ok(Repeated { len, doubled }),
            false => Err(Missed::Declined),
        }
    }

    pub(super) fn search(&mut self, addr: UserAddr) -> Searched {
        if !(self.log.is(Mode::Short) || self.log.is(Mode::Long)) || addr == UserAddr::MAX {
            return Searched::Declined;
        }
        let mut gap = UserAddr::MIN..UserAddr::MAX;
        if self.log.is_spilled {
            let range = self.ranges.seek(addr);
            gap = range.end()..range.next().start;
            if addr < gap.start {
                let held = range.first_value().filter(|_| range.hold() == Hold::Copy);
                // INVARIANT: The range's bytes are the first value of its span, and stay.
                let record = held.map(|held| Record {
                    start: range.start,
                    end: range.end(),
                    bytes: held.as_ptr().cast_mut(),
                    kind: Kind::copy(range.reader().purpose),
                });
                let pushed = record.and_then(|record| self.log.push_hit(record));
                return pushed.map_or(Searched::Declined, |()| Searched::Held);
            }
        }
        match self.log.narrow(addr, gap, |_| true) {
            Ok(gap) => {
                if !self.log.is_brief() {
                    self.log.add_gap(gap.clone());
                }
                Searched::Free(addr.distance_to(gap.end))
            }
            Err(record) if record.kind.is_copy() => Searched::Held,
            Err(_) => Searched::Declined,
        }
    }
}
