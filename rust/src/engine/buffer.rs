// SPDX-License-Identifier: GPL-2.0

//! Reading user memory into a buffer of the engine's own.

use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use super::addr::UserAddr;
use super::dest::Dest;
use super::host::Host;

/// Private room to read into. Only initialised bytes are ever stored there.
pub(super) struct ReadBuffer<'a>(Dest<'a>);

impl<'a> ReadBuffer<'a> {
    pub(super) fn new(room: &'a mut [u8]) -> Self {
        Self(room.into())
    }

    pub(super) fn uninit(room: &'a mut [MaybeUninit<u8>]) -> Self {
        // SAFETY: The slice is borrowed for as long as the destination lives.
        Self(unsafe { Dest::new(room.as_mut_ptr().cast(), room.len(), false) })
    }

    pub(super) fn room(&self) -> usize {
        self.0.room()
    }

    /// Copies `sample`, or else reads user memory at `addr`. Returns the bytes that arrived.
    pub(super) fn fill(
        mut self,
        host: &mut impl Host,
        addr: UserAddr,
        sample: Option<&[u8]>,
    ) -> &'a mut [u8] {
        let (start, room) = (self.0.start(), self.0.room());
        let len = match sample {
            Some(sample) => {
                self.0.write(sample);
                sample.len().min(room)
            }
            None => host.read(addr, self.0),
        };
        let start = start.unwrap_or(NonNull::dangling()).as_ptr();
        // SAFETY: The room is a slice that is borrowed for `'a`, and either source has initialised
        // its first `len` bytes.
        unsafe { slice::from_raw_parts_mut(start, len) }
    }
}
