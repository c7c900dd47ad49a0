// SPDX-License-Identifier: GPL-2.0

//! What the operation has written to user memory, kept for tracers. It is never replayed.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::Range as Span;
use core::ptr::{self, NonNull};
use core::slice;

use super::addr::UserAddr;
use super::bounds;
use super::host::{Memory, Refusal, RegionKind};
use super::index::{Index, Node, NodeRef};
use super::store::{Store, Use};

/// How much of an operation's output is kept for tracers, and how much of its bulk payload.
pub const SAMPLE_SIZE: usize = 64 << 10;

/// A call writes lengths and flags after its data, so writes up to this size have more room.
const FIELD_SIZE: usize = 256;
const FIELDS_RESERVE: usize = 16 << 10;

const TREE_THRESHOLD: usize = 8;

/// The operation has written from its node's start to `end`.
///
/// # Invariants
///
/// `bytes` is null, or points to that many initialised bytes in the data region, which are used
/// through this alone.
struct Written {
    end: Cell<UserAddr>,
    bytes: Cell<*mut u8>,
}

impl Written {
    fn new(end: UserAddr, bytes: *mut u8) -> Self {
        Self {
            end: Cell::new(end),
            bytes: Cell::new(bytes),
        }
    }
}

/// What is known of the bytes from some address on.
#[derive(Clone, Copy)]
pub(super) enum Output<'a> {
    /// The operation has not written the next so many.
    None(usize),
    /// It wrote these last.
    Kept(&'a [u8]),
    /// It wrote the next so many.
    Unknown(usize),
}

/// The outputs of one operation, as disjoint spans.
///
/// # Invariants
///
/// The index is in the metadata region, and is reached through this alone. It is not used once
/// the regions have been rewound.
pub(super) struct Results {
    spans: Option<NonNull<Index<Written>>>,
    kept: u32,
    /// Bytes that are held have been written over, and there was no memory to remember it.
    pub(super) is_incomplete: bool,
}

impl Results {
    pub(super) const NONE: Self = Self {
        spans: None,
        kept: 0,
        is_incomplete: false,
    };

    fn spans(&mut self) -> Option<&mut Index<Written>> {
        // SAFETY: By the invariant it is live, and `self` is borrowed exclusively.
        self.spans.as_mut().map(|spans| unsafe { spans.as_mut() })
    }

    /// The span that has `addr`, or else how far it is to the next.
    fn find(&mut self, addr: UserAddr) -> Result<NodeRef<Written>, usize> {
        let spans = self.spans().filter(|_| addr < UserAddr::MAX);
        let span = spans.ok_or(usize::MAX)?.seek(addr);
        match addr < span.value.end.get() {
            true => Ok(span),
            false => Err(addr.distance_to(span.next().start)),
        }
    }

    /// The bytes of `span` from `addr`, which is in it, if they are kept.
    fn rest<M: Memory>(&mut self, span: NodeRef<Written>, addr: UserAddr) -> Option<&mut [u8]> {
        let start = NonNull::new(span.value.bytes.get())?.as_ptr();
        let end = span.value.end.get();
        let len = span.start.distance_to(end);
        let rest = bounds::within::<M>(len, span.start.distance_to(addr), addr.distance_to(end))?;
        // SAFETY: By the invariant of `Written`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(start, len) }.get_mut(rest)
    }

    pub(super) fn at<M: Memory>(&mut self, addr: UserAddr) -> Output<'_> {
        match self.find(addr) {
            Ok(span) => match self.rest::<M>(span, addr) {
                Some(bytes) => Output::Kept(bytes),
                None => Output::Unknown(addr.distance_to(span.value.end.get())),
            },
            Err(len) => Output::None(len),
        }
    }

    /// Records the start of the write `new`, and returns how many bytes that was. `fill` supplies
    /// them, if they are known. An error is for bytes that are in no span, and stay so.
    pub(super) fn add<M: Memory>(
        &mut self,
        store: Option<&mut Store<M>>,
        new: Span<UserAddr>,
        fill: Option<impl FnOnce(&mut [u8])>,
    ) -> Result<usize, usize> {
        let len = new.start.distance_to(new.end);
        match self.find(new.start) {
            Ok(span) => {
                let len = len.min(new.start.distance_to(span.value.end.get()));
                let room = (self.rest::<M>(span, new.start)).and_then(|rest| rest.get_mut(..len));
                match room.zip(fill) {
                    Some((room, fill)) => fill(room),
                    None => span.value.bytes.set(ptr::null_mut()),
                }
                Ok(len)
            }
            Err(gap) => store
                .and_then(|store| self.insert(store, new.start, len.min(gap), fill).ok())
                .ok_or(len.min(gap)),
        }
    }

    /// Makes a span of some or all of the `len` bytes at `start`, which are in none.
    fn insert(
        &mut self,
        store: &mut Store<impl Memory>,
        start: UserAddr,
        len: usize,
        fill: Option<impl FnOnce(&mut [u8])>,
    ) -> Result<usize, Refusal> {
        if self.spans.is_none() {
            let sentinels = [store.make_room(Use::Copy)?, store.make_room(Use::Copy)?];
            let sentinel = |at| Written::new(at, ptr::null_mut());
            let spans = Index::new(sentinels, sentinel, TREE_THRESHOLD);
            // INVARIANT: The room is in the metadata region.
            self.spans = Some(store.make_room(Use::Copy)?.write(spans));
        }
        let kept = fill.and_then(|fill| self.keep(store, len, fill));
        let (bytes, len) = kept.unwrap_or((ptr::null_mut(), len));
        let (spans, end) = (self.spans().ok_or(Refusal::NoMemory)?, start.plus(len));
        let before = spans.seek(start);
        let follows_on = match before.value.bytes.get() {
            earlier if earlier.is_null() => bytes.is_null(),
            earlier => earlier.wrapping_add(before.start.distance_to(start)) == bytes,
        };
        // INVARIANT: `keep` has initialised the new bytes, and taken them from the region.
        if before.value.end.get() == start && follows_on {
            before.value.end.set(end);
        } else {
            let room = store.make_room::<Node<Written>>(Use::Copy)?;
            spans.insert(before, room, start, Written::new(end, bytes));
        }
        Ok(len)
    }

    /// Has `fill` put up to `len` bytes into the data region, if any more are to be kept.
    fn keep(
        &mut self,
        store: &mut Store<impl Memory>,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Option<(*mut u8, usize)> {
        let most = match len {
            ..=FIELD_SIZE => SAMPLE_SIZE + FIELDS_RESERVE,
            _ => SAMPLE_SIZE,
        };
        let len = len.min(most.saturating_sub(self.kept as usize));
        if len == 0 || store.data.room() == 0 && store.grow(RegionKind::Data, Use::Copy).is_err() {
            return None;
        }
        let room = store.data.unused(len);
        room.fill(MaybeUninit::new(0));
        let len = room.len();
        let start = store.data.take(len)?.as_ptr();
        // SAFETY: The region has handed out these bytes, which have just been initialised.
        fill(unsafe { slice::from_raw_parts_mut(start, len) });
        self.kept = self.kept.saturating_add(len as u32);
        Some((start, len))
    }
}
