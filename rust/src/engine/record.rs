// SPDX-License-Identifier: GPL-2.0

//! The part of a fetch that lies between ranges: choosing how to hold it.

#![forbid(unsafe_code)]

use super::cache::Operation;
use super::cursor::{Cursor, Step, Stop};
use super::digest::Lookup;
use super::host::{Host, Memory, Refusal};
use super::index::Node;
use super::range::{NewRange, Range};
use super::store::Use;
use super::writes::SAMPLE_SIZE;

/// What must be remembered of bytes that were not fetched before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    /// A copy, or else a digest.
    Bytes,
    /// A copy, since a monitor is shown them.
    Shown,
    /// A pin or an extent. If the fetch is not `large`, a digest may be smaller than those.
    Bulk { large: bool },
}

impl<M: Memory> Operation<'_, M> {
    /// Serves and remembers some or all of the next `len` bytes, which follow the range `after`.
    pub(super) fn record(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: &Node<Range>,
        len: usize,
        keep: Keep,
    ) -> Step {
        let digests = &mut self.state.digests;
        let (found, len) = digests.look_up(cursor.addr, len);
        let step = match (found, keep) {
            (Lookup::Covered, _) => {
                digests.verify(self.store, cursor, len, self.rules.hears_writes)
            }
            (_, Keep::Shown) => {
                (self.ranges).add_copy((self.store, Use::Shown), cursor, after, len)
            }
            (Lookup::NoDigest, _) => self.record_range(cursor, after, len, keep),
            (Lookup::Uncovered, _) => digests.add(self.store, cursor, len),
        };
        match step {
            // There was no memory, and nothing has been delivered.
            Err(Stop::Refused(why)) if !cursor.enforce => {
                cursor.waive(why);
                cursor.pass_through(len)
            }
            _ => step,
        }
    }

    /// Holds bytes as a range while that is cheap. Once an operation has had to turn to digests
    /// it stays with them, or small ranges would take the memory that was granted for digests.
    fn record_range(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: &Node<Range>,
        len: usize,
        keep: Keep,
    ) -> Step {
        let is_cheap = !self.state.digests.in_use();
        if self.rules.monitored && is_cheap && matches!(keep, Keep::Bulk { .. }) {
            if let Some(step) = self.record_sample(cursor, after, len) {
                return step;
            }
        }
        let is_large = keep == Keep::Bulk { large: true };
        let extent = NewRange::extent(cursor.addr, cursor.reader);
        let step = match keep {
            Keep::Bulk { .. } if is_large || is_cheap || after.continues_into(&extent) => {
                // This is set for a pin too, since a pin can become an extent.
                self.state.has_extents = true;
                let what = if is_large { Use::Required } else { Use::Copy };
                let pins = (&mut *self.pins, self.rules.pin_limit);
                (self.ranges).add_bulk((self.store, what), pins, cursor, after, len)
            }
            _ if is_cheap => (self.ranges).add_copy((self.store, Use::Copy), cursor, after, len),
            _ => Err(Refusal::OverBudget.into()),
        };
        match step {
            Err(Stop::Refused(_)) if !is_large => {
                self.state.digests.add_page(self.store, cursor, len)
            }
            _ => step,
        }
    }

    /// Copies bulk payload for tracers, if it is among the first and there is memory.
    #[cold]
    fn record_sample(
        &mut self,
        cursor: &mut Cursor<'_, impl Host>,
        after: &Node<Range>,
        len: usize,
    ) -> Option<Step> {
        let (start, sampled) = (cursor.addr, self.state.sampled as usize);
        let len = len.min(SAMPLE_SIZE.saturating_sub(sampled));
        let step = (len != 0)
            .then(|| (self.ranges).add_copy((self.store, Use::Copy), cursor, after, len))?;
        self.state.sampled = match step {
            Err(Stop::Refused(_)) => SAMPLE_SIZE,
            _ => sampled.saturating_add(start.distance_to(cursor.addr)),
        } as u32;
        (!matches!(step, Err(Stop::Refused(_)))).then_some(step)
    }
}
