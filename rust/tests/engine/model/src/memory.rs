// SPDX-License-Identifier: GPL-2.0

//! Memory that keeps books, and fails on request.

use std::alloc::{alloc, dealloc, Layout};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;

use firstfetch_engine::{Buffer, Dest, Memory, Need, Page, RegionKind};

/// What unwritten memory holds. User memory never does.
pub const POISON: u8 = 0xee;

thread_local! {
    /// Every bounds check is taken to have been mispredicted, so its mask is zero.
    pub static MISPREDICTED: Cell<bool> = const { Cell::new(false) };
    /// The arguments of each mask, while a test collects them.
    pub static MASKED: RefCell<Option<Vec<(usize, usize)>>> = const { RefCell::new(None) };
}

pub struct Books {
    /// Bit `n` makes allocation `n`, modulo 64, fail.
    pub failures: u64,
    /// Allocations that are needed less than this fail.
    pub least_need: Need,
    /// No page can be pinned.
    pub refuses_pins: bool,
    pub atomic: bool,
    pub reentrant: bool,
    /// Every buffer of data must have been wiped by the time it is freed.
    pub secret: bool,
    /// The need of each allocation that was asked for.
    pub asked: Vec<Need>,
    /// The greatest need that went unmet since this was last taken.
    pub denied: Option<Need>,
    pub buffers: Vec<(NonNull<u8>, Buffer)>,
    /// The token of each reference on a page.
    pub pins: Vec<usize>,
}

impl Default for Books {
    fn default() -> Self {
        Self {
            failures: 0,
            least_need: Need::Casual,
            refuses_pins: false,
            atomic: false,
            reentrant: false,
            secret: false,
            asked: Vec::new(),
            denied: None,
            buffers: Vec::new(),
            pins: Vec::new(),
        }
    }
}

impl Books {
    pub fn bytes(&self, wanted: impl Fn(&Buffer) -> bool) -> usize {
        let buffers = self.buffers.iter().map(|(_, buffer)| buffer);
        buffers
            .filter(|buffer| wanted(buffer))
            .map(|buffer| buffer.size)
            .sum()
    }

    pub fn is_wiped(&self) -> bool {
        self.buffers
            .iter()
            .all(|&(start, buffer)| is_wiped(start, buffer))
    }
}

fn is_wiped(start: NonNull<u8>, buffer: Buffer) -> bool {
    // SAFETY: The buffer is live, and one of data holds only initialised bytes.
    let bytes = || unsafe { std::slice::from_raw_parts(start.as_ptr(), buffer.size) };
    buffer.kind != RegionKind::Data || bytes().iter().all(|&byte| byte == 0 || byte == POISON)
}

fn layout(buffer: Buffer) -> Layout {
    Layout::from_size_align(buffer.size, align_of::<u64>()).unwrap()
}

#[derive(Clone, Default)]
pub struct TestMemory(pub Rc<RefCell<Books>>);

// SAFETY: Buffers come from the global allocator, and the tests keep every page that is pinned.
unsafe impl Memory for TestMemory {
    fn alloc(&mut self, buffer: Buffer, need: Need) -> Option<NonNull<u8>> {
        let mut books = self.0.borrow_mut();
        let unlucky = books.failures >> (books.asked.len() % 64) & 1 != 0;
        books.asked.push(need);
        if unlucky || need < books.least_need {
            books.denied = books.denied.max(Some(need));
            return None;
        }
        // SAFETY: No buffer is empty, and this one is new.
        let start = unsafe {
            let start = NonNull::new(alloc(layout(buffer)))?;
            start.write_bytes(POISON, buffer.size);
            start
        };
        books.buffers.push((start, buffer));
        Some(start)
    }

    unsafe fn free(&mut self, buffer: Buffer, start: NonNull<u8>) {
        let mut books = self.0.borrow_mut();
        let at = books
            .buffers
            .iter()
            .rposition(|&held| held == (start, buffer));
        books
            .buffers
            .swap_remove(at.expect("freed what was not allocated"));
        assert!(!books.secret || is_wiped(start, buffer) || std::thread::panicking());
        // SAFETY: It is one of ours, of this size.
        unsafe {
            start.write_bytes(POISON, buffer.size);
            dealloc(start.as_ptr(), layout(buffer));
        }
    }

    fn pin(&mut self, dest: &Dest<'_>) -> Option<Page> {
        let start = dest.stable_start().unwrap();
        let mut books = self.0.borrow_mut();
        (!books.refuses_pins).then(|| {
            books.pins.push(start.as_ptr() as usize);
            Page(start)
        })
    }

    unsafe fn unpin(&mut self, page: Page) {
        let pins = &mut self.0.borrow_mut().pins;
        let at = pins.iter().position(|&pin| pin == page.0.as_ptr() as usize);
        pins.swap_remove(at.expect("unpin without a pin"));
    }

    fn is_atomic(&self) -> bool {
        self.0.borrow().atomic
    }

    fn is_reentrant(&self) -> bool {
        self.0.borrow().reentrant
    }

    fn mask_below(index: usize, size: usize) -> usize {
        MASKED.with_borrow_mut(|masks| masks.iter_mut().for_each(|it| it.push((index, size))));
        usize::from(index < size && !MISPREDICTED.get()).wrapping_neg()
    }
}
