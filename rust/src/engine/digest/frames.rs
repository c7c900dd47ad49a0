// SPDX-License-Identifier: GPL-2.0

//! Copies of the few digested pages that were used last.
//!
//! Most bytes that are read twice are read twice in a row. A frame replays those exactly, and
//! spares them a digest of the whole page. It is also where a page is read to be verified.

use core::mem::{size_of, MaybeUninit};
use core::ops::Range;
use core::ptr::NonNull;
use core::slice;

use super::super::addr::{UserAddr, PAGE_SIZE};
use super::super::host::{Memory, Refusal, RegionKind};
use super::super::store::{Store, Use};
use super::coverage::Bitmap;

/// Enough for a message header, its largest array of `iovec`s, its address and its control data.
const MAX_FRAMES: usize = 8;

/// Room for one page.
///
/// # Invariants
///
/// `bytes` is a page of initialised memory, borrowed from the store, that only this frame uses.
pub(super) struct Frame {
    page: UserAddr,
    bytes: NonNull<u8>,
    /// The offsets at which `bytes` has the first value.
    pub(super) known: Bitmap,
}

impl Frame {
    pub(super) fn bytes(&mut self, span: Range<usize>) -> &mut [u8] {
        // SAFETY: By the invariant.
        let page = unsafe { slice::from_raw_parts_mut(self.bytes.as_ptr(), PAGE_SIZE) };
        page.get_mut(span).unwrap_or_default()
    }

    /// The same, to read into.
    ///
    /// # Safety
    ///
    /// Only initialised bytes are written there.
    pub(super) unsafe fn room(&mut self, span: Range<usize>) -> &mut [MaybeUninit<u8>] {
        let bytes = self.bytes(span);
        // SAFETY: The two types are laid out alike, and the bytes stay initialised.
        unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len()) }
    }
}

/// The frames, from the one used last to the one unused for longest.
///
/// # Invariants
///
/// Each is in the metadata region, and is reached through this list alone. No `None` comes
/// before a frame.
#[derive(Default)]
pub(super) struct Frames([Option<NonNull<Frame>>; MAX_FRAMES]);

impl Frames {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self.0, [None, ..])
    }

    pub(super) fn bytes_used(&self) -> usize {
        (self.0.iter().flatten().count()).saturating_mul(size_of::<(Frame, [u8; PAGE_SIZE])>())
    }

    /// The frame of `page`. If it has none, that is a new one or the one unused for longest.
    /// Only the first frame is asked for as `what`: the others are a comfort.
    pub(super) fn get(
        &mut self,
        store: &mut Store<impl Memory>,
        page: UserAddr,
        what: Use,
    ) -> Result<&mut Frame, Refusal> {
        // SAFETY: By the invariant the frames are live, and `self` is borrowed.
        let is_for_page = |frame: &NonNull<Frame>| unsafe { frame.as_ref() }.page == page;
        let found = self.0.iter().flatten().copied().find(is_for_page);
        let mut chosen = match (found, self.0.iter().flatten().last().copied()) {
            (Some(frame), _) => frame,
            (None, None) => Self::make(store, what)?,
            (None, Some(oldest)) if self.0.contains(&None) => {
                Self::make(store, Use::Comfort).unwrap_or(oldest)
            }
            (None, Some(oldest)) => oldest,
        };
        let mut displaced = Some(chosen);
        for place in &mut self.0 {
            displaced = core::mem::replace(place, displaced);
            if displaced.is_none() || displaced == Some(chosen) {
                break;
            }
        }
        // SAFETY: By the invariant it is live, and `self` stays borrowed along with it.
        let frame = unsafe { chosen.as_mut() };
        if frame.page != page {
            (frame.page, frame.known) = (page, Bitmap::EMPTY);
        }
        Ok(frame)
    }

    fn make(store: &mut Store<impl Memory>, what: Use) -> Result<NonNull<Frame>, Refusal> {
        store.provide::<Frame>(what)?;
        let bytes = store.borrow(RegionKind::Data, PAGE_SIZE, what)?;
        let Some(room) = store.take() else {
            // SAFETY: It has just been borrowed, and was never used.
            unsafe { store.give_back(RegionKind::Data, PAGE_SIZE, bytes, false) };
            return Err(Refusal::NoMemory);
        };
        // SAFETY: The page has just been borrowed.
        unsafe { bytes.as_ptr().write_bytes(0, PAGE_SIZE) };
        Ok(room.write(Frame {
            // No page starts here.
            page: UserAddr::MAX,
            bytes,
            known: Bitmap::EMPTY,
        }))
    }

    /// # Safety
    ///
    /// The frames came from `store`.
    pub(super) unsafe fn release(&mut self, store: &mut Store<impl Memory>, secret: bool) {
        for frame in self.0.iter_mut().map_while(Option::take) {
            // SAFETY: `make` borrowed this page, and its frame has just left the list.
            unsafe { store.give_back(RegionKind::Data, PAGE_SIZE, frame.as_ref().bytes, secret) };
        }
    }
}
