// SPDX-License-Identifier: GPL-2.0

//! The quick step: appending a fetch that overlaps nothing to the log.
//!
//! It never allocates, and it changes no result, so it needs no rules. Whatever it declines is for
//! [`Session::fetch`](super::Session::fetch).

use core::mem::size_of;
use core::ops::Range as Span;
use core::{ptr, slice};

use super::addr::UserAddr;
use super::cache::Cache;
use super::dest::Dest;
use super::host::{Memory, Purpose, Source};
use super::log::{Kind, Record};
use super::range::Hold;

/// Why a fetch has not been appended, or not all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missed {
    /// It lies among earlier fetches, so it takes a search to tell whether it overlaps any.
    Crowded,
    /// This many bytes were delivered and recorded, and then a read or a store faulted.
    Fault(usize),
    /// It is for [`Session::fetch`](super::Session::fetch).
    Declined,
}

/// Payload that has been recorded, and that the caller is now to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    /// How many bytes.
    pub len: usize,
    /// They start an extent. They neither add to one, nor are pinned.
    pub is_new_extent: bool,
}

/// The `len` bytes at `addr`, unless they run past the last address.
#[inline]
pub(super) fn span_of(addr: UserAddr, len: usize) -> Result<Span<UserAddr>, Missed> {
    Ok(addr..addr.checked_plus(len).ok_or(Missed::Declined)?)
}

impl<M: Memory> Cache<M> {
    #[inline(always)]
    fn claim(&mut self, addr: UserAddr, len: usize) -> Result<Span<UserAddr>, Missed> {
        let span = span_of(addr, len)?;
        self.log.claim(&span).then_some(span).ok_or(Missed::Crowded)
    }

    /// Records that the first value of `span` is at the data region's cursor, and moves past it.
    /// Returns the record, and where that is.
    ///
    /// # Safety
    ///
    /// That value is there already. Or else, before the session is used in any other way, it is
    /// written there or the record is cut to what was.
    #[inline(always)]
    pub(super) unsafe fn keep_copy(
        &mut self,
        span: Span<UserAddr>,
        purpose: Purpose,
    ) -> Result<(&mut Record, *mut u8), Missed> {
        let bytes = self.store.data.take(span.start.distance_to(span.end));
        let bytes = bytes.ok_or(Missed::Declined)?.as_ptr();
        let appended = self.log.append(span, Kind::new(Hold::Copy, purpose), bytes);
        appended
            .map(|(record, _)| (record, bytes))
            .ok_or(Missed::Declined)
    }

    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
        purpose: Purpose,
    ) -> Result<(), Missed> {
        let len = dest.room();
        let span = self.claim(source.addr(), len)?;
        // SAFETY: The region hands out these bytes for this fetch alone. The source fills them,
        // or says how many, and the record is cut to those.
        let (record, room) = unsafe {
            let (record, bytes) = self.keep_copy(span, purpose)?;
            (record, slice::from_raw_parts_mut(bytes.cast(), len))
        };
        let done = source.copy(room, dest);
        if done != len {
            record.end = UserAddr(record.end.0.wrapping_sub(len.wrapping_sub(done)));
            return Err(Missed::Fault(done));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn word(&mut self, addr: UserAddr, value: u64, len: usize) -> Result<(), Missed> {
        let span = self.claim(addr, len)?;
        if len > size_of::<u64>() || self.store.data.room() < size_of::<u64>() {
            return Err(Missed::Declined);
        }
        // SAFETY: There is room for the whole word, which is written there at once.
        unsafe {
            let (_, room) = self.keep_copy(span, Purpose::Argument)?;
            room.cast::<[u8; 8]>().write(value.to_le_bytes());
        }
        Ok(())
    }

    /// A string's length is known only once it has been read, so it is read into the data region
    /// first, and delivered when that much has been claimed.
    #[inline(always)]
    pub(super) fn string(
        &mut self,
        source: &mut impl Source,
        dest: Dest<'_>,
    ) -> Result<usize, Missed> {
        // A little more than is wanted lets the source read whole words.
        let wanted = dest.room().saturating_add(const { size_of::<u64>() - 1 });
        let bytes = match self.keep_string(source, wanted, dest.room()) {
            // SAFETY: The record has these bytes, which nothing changes.
            Ok(bytes) => unsafe { &*bytes },
            Err(missed) => {
                self.store.data.note_touched(wanted);
                return Err(missed);
            }
        };
        match dest.start().is_none() || source.deliver(bytes, dest) {
            true => Ok(bytes.len()),
            false => Err(Missed::Declined),
        }
    }

    #[inline(always)]
    fn keep_string(
        &mut self,
        source: &mut impl Source,
        wanted: usize,
        most: usize,
    ) -> Result<*const [u8], Missed> {
        let len = source.read_string(self.store.data.unused(wanted))?;
        if len > most {
            return Err(Missed::Declined);
        }
        let span = self.claim(source.addr(), len)?;
        // SAFETY: The source has just read these bytes to the cursor.
        let (_, bytes) = unsafe { self.keep_copy(span, Purpose::Argument)? };
        Ok(ptr::slice_from_raw_parts(bytes, len))
    }

    /// # Safety
    ///
    /// As for [`Session::payload`](super::Session::payload).
    #[inline(always)]
    pub(super) unsafe fn payload(
        &mut self,
        addr: UserAddr,
        dest: &Dest<'_>,
        pin_limit: usize,
    ) -> Result<Recorded, Missed> {
        let span = self.claim(addr, dest.room())?;
        let pin = self.pins.can_hold::<M>(dest, pin_limit);
        // SAFETY: The caller fills the destination, or shortens the record.
        let (record, is_new) = unsafe { self.append_payload(span, dest, pin, false)? };
        Ok(Recorded {
            len: dest.room(),
            is_new_extent: is_new && record.kind.hold == Hold::Extent,
        })
    }

    /// Records `span` as an extent, or pins `dest` for it if `pin` is where that starts.
    ///
    /// # Safety
    ///
    /// As for [`Session::payload`](super::Session::payload). If the record `is_gathered`, the
    /// caller gives it its parts.
    #[inline(always)]
    pub(super) unsafe fn append_payload(
        &mut self,
        span: Span<UserAddr>,
        dest: &Dest<'_>,
        pin: Option<*mut u8>,
        is_gathered: bool,
    ) -> Result<(&mut Record, bool), Missed> {
        let mut kind = Kind {
            is_gathered,
            ..Kind::new(Hold::Extent, Purpose::Payload)
        };
        if pin.is_some() {
            if self.log.is_full() {
                return Err(Missed::Declined);
            }
            if let Some(owns_pin) = self.pins.hold(&mut self.store.memory, dest) {
                (kind.hold, kind.owns_pin) = (Hold::Pin, owns_pin);
            }
        }
        (self.log.append(span, kind, pin.unwrap_or(ptr::null_mut()))).ok_or(Missed::Declined)
    }

    /// Gives up the last `left` bytes of the last record.
    pub(super) fn shorten(&mut self, left: usize) {
        match self.log.last_mut() {
            Some(last) if last.kind.is_gathered => last.shorten_parts(left),
            Some(last) => last.end = last.start.plus(last.len().saturating_sub(left)),
            None => {}
        }
    }
}
