// SPDX-License-Identifier: GPL-2.0

//! A host whose user memory changes under every read, and whose allocations
//! fail on request.

use std::alloc::{alloc, dealloc, Layout};
use std::collections::HashMap;
use std::ops::Range;
use std::ptr::NonNull;

use firstfetch_engine::{Event, Host, Memory, RegionKind, UserAddr, PAGE_SIZE};

/// What unwritten memory holds. User memory never does.
pub const POISON: u8 = 0xee;

#[derive(Default)]
pub struct TestHost {
    /// User memory is a function of the address and of this.
    pub epoch: u8,
    /// Also move to the next epoch after each read.
    pub racing: bool,
    pub hole: Range<usize>,
    /// Bit `n` makes allocation `n`, modulo 64, fail.
    pub failures: u64,
    pub allocations: u32,
    pub failed: bool,
    pub buffers: HashMap<usize, (RegionKind, usize)>,
    pub pins: Vec<usize>,
    pub events: Vec<Event>,
    /// What the reads since this was last cleared have seen.
    pub seen: HashMap<usize, u8>,
}

pub fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, PAGE_SIZE).unwrap()
}

impl TestHost {
    /// Has long strings, short ones and runs of zeros, which move with the epoch.
    pub fn byte(&self, addr: usize) -> u8 {
        let epoch = usize::from(self.epoch);
        let mixed = ((addr % 100_003) * 31 + epoch * 17) % 101;
        match (addr / 700 + epoch / 4) % 4 {
            0 => 0,
            1 => mixed as u8 + 1,
            _ => (mixed % 23) as u8,
        }
    }

    pub fn bytes_in(&self, kind: RegionKind) -> usize {
        self.buffers
            .values()
            .filter(|buffer| buffer.0 == kind)
            .map(|buffer| buffer.1)
            .sum()
    }
}

// SAFETY: Buffers come from the global allocator, and the tests keep every page.
unsafe impl Memory for TestHost {
    fn alloc(&mut self, region: RegionKind, size: usize) -> Option<NonNull<u8>> {
        let fail = self.failures >> (self.allocations % 64) & 1 != 0;
        self.allocations += 1;
        self.failed |= fail;
        if fail {
            return None;
        }
        // SAFETY: No buffer is empty.
        let buffer = NonNull::new(unsafe { alloc(layout(size)) })?;
        self.buffers
            .insert(buffer.as_ptr() as usize, (region, size));
        Some(buffer)
    }

    unsafe fn free(&mut self, region: RegionKind, buffer: NonNull<u8>, size: usize) {
        assert_eq!(
            self.buffers.remove(&(buffer.as_ptr() as usize)),
            Some((region, size))
        );
        // SAFETY: It is one of ours, of this size.
        unsafe {
            buffer.as_ptr().write_bytes(POISON, size);
            dealloc(buffer.as_ptr(), layout(size));
        }
    }

    unsafe fn pin(&mut self, byte: *const u8) {
        self.pins.push(byte as usize / PAGE_SIZE);
    }

    unsafe fn unpin(&mut self, byte: *const u8) {
        let pin = self
            .pins
            .iter()
            .position(|&page| page == byte as usize / PAGE_SIZE);
        self.pins.swap_remove(pin.expect("unpin without a pin"));
    }
}

// SAFETY: It writes the bytes that it counts.
unsafe impl Host for TestHost {
    unsafe fn read(&mut self, dst: *mut u8, src: UserAddr, len: usize) -> usize {
        let len = (0..len)
            .take_while(|at| !self.hole.contains(&(src.0 + at)))
            .count();
        for at in 0..len {
            let byte = self.byte(src.0 + at);
            self.seen.insert(src.0 + at, byte);
            // SAFETY: `dst` has room.
            unsafe { dst.add(at).write(byte) };
        }
        self.epoch = self.epoch.wrapping_add(self.racing.into());
        len
    }

    fn notify(&mut self, event: Event) {
        self.events.push(event);
    }
}
