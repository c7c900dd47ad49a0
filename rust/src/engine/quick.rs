// SPDX-License-Identifier: GPL-2.0

//! The quick step: appending a fetch that overlaps nothing to the log.
//!
//! It never allocates, and it changes no result, so it needs no rules. Whatever it declines is for
//! [`Session::fetch`](super::Session::fetch).

use core::mem::size_of;
use core::{ptr, slice};

use super::addr::UserAddr;
use super::cache::Cache;
use super::dest::Dest;
use super::host::{Memory, Missed, Purpose, Source};
use super::log::{Kind, Record};

/// Payload that has been recorded, and that the caller is now to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    /// How many bytes.
    pub len: usize,
    /// They start an extent. They neither add to one, nor are pinned.
    pub is_new_extent: bool,
}

impl<M: Memory> Cache<M> {
    /// Records that the first value of `len` bytes at `start` is at the data region's cursor, and
    /// moves past it, if the region has `room` bytes. Returns where that is.
    ///
    /// # Safety
    ///
    /// `len` is at most `room`. The value is there already. Or else, before the session is used in
    /// any other way, it is written there or the record is shortened to what was.
    #[inline(always)]
    unsafe fn keep_copy(
        &mut self,
        (start, len): (UserAddr, usize),
        room: usize,
        kind: Kind,
    ) -> Result<*mut u8, Missed> {
        let (end, bytes) = (start.plus(len), self.store.data.cursor());
        if room > self.store.data.room() {
            return Err(Missed::Crowded);
        }
        (self.log.append(Record {
            start,
            end,
            bytes,
            kind,
        }))
        .ok_or(Missed::Crowded)?;
        // SAFETY: The region has that much room.
        unsafe { self.store.data.skip(len) };
        Ok(bytes)
    }

    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
    ) -> Result<(), Missed> {
        let (len, kind) = (dest.room(), Kind::copy(purpose));
        // SAFETY: The region hands out these bytes for this fetch alone. The source fills them,
        // or says how many, and the record is cut to those.
        let room = unsafe {
            slice::from_raw_parts_mut(self.keep_copy((source.addr(), len), len, kind)?.cast(), len)
        };
        let done = source.copy(room, dest);
        if done != len {
            self.shorten_span(len.wrapping_sub(done));
            return Err(Missed::Fault(done));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn word(&mut self, addr: UserAddr, value: u64, len: usize) -> Result<(), Missed> {
        if len > size_of::<u64>() || addr.checked_plus(len).is_none() {
            return Err(Missed::Declined);
        }
        // SAFETY: There is room for the whole word, which is written there at once.
        unsafe {
            let room = self.keep_copy((addr, len), size_of::<u64>(), Kind::Argument)?;
            room.cast::<[u8; 8]>().write(value.to_le_bytes());
        }
        Ok(())
    }

    /// A string's length is known only once it has been read, so it is read into the data region
    /// first, and delivered when that much has been recorded.
    #[inline(always)]
    pub(super) fn string(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
    ) -> Result<usize, Missed> {
        let kept = match source.read_string(self.store.data.unused(usize::MAX), dest.room()) {
            // SAFETY: The source has just read these bytes to the cursor, so the region has them.
            Ok(len) if len <= dest.room() => unsafe {
                (self.keep_copy((source.addr(), len), 0, Kind::Argument))
                    .map(|bytes| slice::from_raw_parts(bytes, len))
            },
            Ok(_) => Err(Missed::Declined),
            Err(missed) => Err(missed),
        };
        let bytes = kept.inspect_err(|_| self.store.data.note_touched(usize::MAX))?;
        match dest.start().is_none() || source.deliver(bytes, dest) {
            true => Ok(bytes.len()),
            false => Err(Missed::Declined),
        }
    }

    /// # Safety
    ///
    /// As for [`Session::payload`](super::Session::payload).
    #[inline(always)]
    pub(super) unsafe fn payload(
        &mut self,
        start: UserAddr,
        dest: &Dest<'_>,
        pin_limit: usize,
    ) -> Result<Recorded, Missed> {
        let len = dest.room();
        let end = start.checked_plus(len).ok_or(Missed::Declined)?;
        let record = |kind, bytes| Record {
            start,
            end,
            bytes,
            kind,
        };
        let Some(bytes) = self.pins.can_hold::<M>(dest, pin_limit) else {
            let is_new = self.log.append(record(Kind::Extent, ptr::null_mut()));
            let is_new_extent = is_new.ok_or(Missed::Crowded)?;
            return Ok(Recorded { len, is_new_extent });
        };
        if self.pins.is_full() {
            return Err(Missed::Declined);
        }
        // INVARIANT: The caller fills the destination or shortens the record, and it is pinned next.
        (self.log.append(record(Kind::Pin, bytes))).ok_or(Missed::Crowded)?;
        let is_new_extent = !self.pins.hold(&mut self.store.memory, dest);
        if is_new_extent {
            self.log.drop_pins(move |pinned| pinned == bytes);
        }
        Ok(Recorded { len, is_new_extent })
    }

    /// Gives up the last `left` bytes of the last record.
    pub(super) fn shorten(&mut self, left: usize) {
        match self.log.last() {
            Some(last) if last.kind == Kind::Parts => self.shorten_parts(left),
            _ => self.shorten_span(left),
        }
    }

    /// The same, if that is not one of parts.
    #[inline(always)]
    fn shorten_span(&mut self, left: usize) {
        if let Some(last) = self.log.last() {
            (self.log).set_last(last.start..last.start.plus(last.len().saturating_sub(left)));
        }
    }
}
