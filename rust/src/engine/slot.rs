// SPDX-License-Identifier: GPL-2.0

//! Room for the first value of bytes that the caller reads by itself.

use core::marker::PhantomData;
use core::mem::size_of;
use core::ptr;

use super::addr::UserAddr;
use super::host::Purpose;

/// The size of a value that is read into a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
#[allow(missing_docs)]
pub enum Width {
    One = 1,
    Two = 2,
    Four = 4,
    Eight = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Copy,
    /// A slot for fewer bytes is better than none.
    String,
    /// At most eight bytes, with room for eight.
    Word,
}

/// A fetch that its caller hopes overlaps nothing, and would like a [`Slot`] for.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    pub(super) addr: UserAddr,
    pub(super) len: usize,
    /// The bytes that filling the slot may write. At least `len`.
    pub(super) writable: usize,
    shape: Shape,
    pub(super) purpose: Purpose,
}

impl Miss {
    /// A copy of `len` bytes.
    #[inline(always)]
    pub fn copy(addr: UserAddr, len: usize, purpose: Purpose) -> Self {
        Self {
            addr,
            len,
            writable: len,
            shape: Shape::Copy,
            purpose,
        }
    }

    /// A string of at most `len` bytes. Its slot may be for fewer.
    #[inline(always)]
    pub fn string(addr: UserAddr, len: usize) -> Self {
        Self {
            shape: Shape::String,
            ..Self::copy(addr, len, Purpose::Argument)
        }
    }

    /// A value for [`Slot::fill_word`].
    #[inline(always)]
    pub fn word(addr: UserAddr, width: Width) -> Self {
        Self {
            addr,
            len: width as usize,
            writable: size_of::<u64>(),
            shape: Shape::Word,
            purpose: Purpose::Argument,
        }
    }

    /// This miss within `gap` unread addresses and `room` bytes, if it can make do with them.
    #[inline(always)]
    pub(super) fn within(self, gap: usize, room: usize) -> Option<Self> {
        if self.shape == Shape::String {
            let len = self.len.min(gap).min(room);
            (len != 0).then_some(Self::string(self.addr, len))
        } else {
            (self.len <= gap && self.writable <= room).then_some(self)
        }
    }
}

/// Room for the first value of some bytes. It holds none until it is filled.
///
/// The caller reads each byte once, and gives the slot exactly what it delivers.
///
/// # Invariants
///
/// `miss.writable` bytes can be written at `bytes`. `end` is the end of the note or range that
/// the bytes are for, and is at `miss.addr`.
pub struct Slot<'a> {
    miss: Miss,
    bytes: *mut u8,
    end: *mut UserAddr,
    session: PhantomData<&'a mut UserAddr>,
}

impl Slot<'_> {
    /// # Safety
    ///
    /// The invariants hold for as long as the slot lives.
    #[inline(always)]
    pub(super) unsafe fn new(miss: Miss, bytes: *mut u8, end: *mut UserAddr) -> Self {
        Self {
            miss,
            bytes,
            end,
            session: PhantomData,
        }
    }

    /// The most bytes that it takes.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.miss.len
    }

    /// Keeps `bytes`, or as many of them as it takes.
    pub fn fill(self, bytes: &[u8]) {
        let possible = self.miss.addr.distance_to(UserAddr::MAX);
        let len = bytes.len().min(self.miss.len).min(possible);
        // SAFETY: There is room for `len` bytes, and the end moves past just those.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), self.bytes, len);
            self.end.write(self.miss.addr.plus(len));
        }
    }

    /// Keeps the low bytes of `value`.
    #[inline(always)]
    pub fn fill_word(self, value: u64) {
        let bytes = value.to_le_bytes();
        if self.miss.shape != Shape::Word {
            return self.fill(&bytes);
        }
        // SAFETY: There is room for the whole word, and the end moves past no more than that.
        unsafe {
            self.bytes.cast::<[u8; 8]>().write(bytes);
            self.end.write(self.miss.addr.plus(self.miss.len));
        }
    }

    /// Returns where the bytes go and where their end is kept, for C to fill them in.
    ///
    /// Until the session is next used, up to [`room`](Self::room) bytes may be written at the
    /// first. The second may be moved up past those that are the first value of their address.
    #[inline(always)]
    pub fn into_raw(self) -> (*mut u8, *mut UserAddr) {
        (self.bytes, self.end)
    }
}
