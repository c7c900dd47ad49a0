// SPDX-License-Identifier: GPL-2.0

//! A hit: the part of a fetch that lies in a range.

use core::slice;

use super::addr::UserAddr;
use super::fetch::{Fetch, Outcome, Scratch, Status, SCRATCH_SIZE};
use super::host::{Change, DoubleFetch, Event, Host, Purpose};
use super::range::{Hold, Range};

impl Range {
    fn report(&self, host: &mut impl Host, addr: UserAddr, len: usize, change: Change) {
        host.notify(Event::DoubleFetch(DoubleFetch {
            addr,
            len,
            first: self.origin,
            first_purpose: self.kind.get().purpose,
            change,
        }));
    }

    /// Reports a double fetch of bytes whose first value was not kept.
    pub(super) fn report_lost(&self, host: &mut impl Host, addr: UserAddr, len: usize) {
        self.report(host, addr, len, Change::Unknown);
    }
}

impl Fetch {
    /// Nothing was decided on these bytes, and nothing will be.
    fn is_payload_again(self, range: &Range) -> bool {
        self.purpose == Purpose::Payload && range.kind.get().purpose == Purpose::Payload
    }

    /// Whether this fetch needs a first value that `range` did not keep.
    pub(super) fn needs_lost_bytes(self, range: &Range) -> bool {
        range.kind.get().hold == Hold::Extent && !self.is_payload_again(range)
    }

    /// Serves this fetch from `range`.
    ///
    /// # Safety
    ///
    /// It lies in `range`, and is as [`Cache::fetch`](super::Cache::fetch) needs it.
    pub(super) unsafe fn replay(self, host: &mut impl Host, range: &Range) -> Outcome {
        let (outcome, change) = if range.kind.get().hold != Hold::Extent {
            // SAFETY: By the caller's promise, and the range has its bytes.
            unsafe { self.overlay(host, range) }
        } else if self.enforce && self.needs_lost_bytes(range) {
            range.report_lost(host, self.addr, self.len);
            return Outcome::refused(Status::Lost);
        } else {
            // SAFETY: By the caller's promise.
            (unsafe { self.pass_through(host) }, Change::Unknown)
        };
        if outcome.len != 0 && !self.is_payload_again(range) {
            range.report(host, self.addr, outcome.len, change);
        }
        outcome
    }

    /// Reads into private space, compares, and delivers the first value.
    ///
    /// # Safety
    ///
    /// As for [`replay`](Self::replay), and `range` holds more than its extent.
    unsafe fn overlay(self, host: &mut impl Host, range: &Range) -> (Outcome, Change) {
        let mut scratch = Scratch::uninit();
        let fresh = scratch.as_mut_ptr().cast::<u8>();
        let mut change = Change::Unchanged;
        let outcome = self.in_steps(|rest| {
            let part = rest.first(SCRATCH_SIZE);
            let held = range.byte_at(part.addr);
            // SAFETY: The part fits the scratch space, and the range has all its
            // bytes. Only as many as were read are delivered and compared.
            unsafe {
                let len = host.read(fresh, part.addr, part.len);
                let outcome = part.deliver(if self.enforce { held } else { fresh }, len);
                let view = |bytes| slice::from_raw_parts::<u8>(bytes, outcome.len);
                if view(held) != view(fresh) {
                    change = Change::Changed;
                }
                outcome
            }
        });
        (outcome, change)
    }
}
