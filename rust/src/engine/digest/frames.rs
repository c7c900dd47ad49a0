// SPDX-License-Identifier: GPL-2.0

//! Copies of the few digested pages that were used last.
//!
//! Most bytes that are read twice are read twice in a row. A frame replays those exactly, without
//! hashing the whole page again. It is also where a page is read to be verified.

use core::mem::size_of;
use core::ops::Range;

use super::super::addr::UserAddr;
use super::super::host::{Memory, Refusal};
use super::super::region::Owned;
use super::super::store::{PageBytes, Store, Use};
use super::coverage::Bitmap;

/// Enough for a message header, its largest array of `iovec`s, its address and its control data.
const MAX_FRAMES: usize = 8;

/// Room for one page.
pub(super) struct Frame {
    page: UserAddr,
    bytes: Owned<PageBytes>,
    /// The offsets at which `bytes` has the first value.
    pub(super) known: Bitmap,
}

impl Frame {
    pub(super) fn bytes(&mut self, span: Range<usize>) -> &mut [u8] {
        self.bytes.get_mut(span).unwrap_or_default()
    }
}

/// The frames, from the one used last to the one unused for longest. No `None` comes before one.
#[derive(Default)]
pub(super) struct Frames([Option<Owned<Frame>>; MAX_FRAMES]);

impl Frames {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self.0, [None, ..])
    }

    pub(super) fn bytes_used(&self) -> usize {
        (self.0.iter().flatten().count()).saturating_mul(size_of::<(Frame, PageBytes)>())
    }

    /// Returns the frame of `page`, after giving it a new one or the least recently used if need
    /// be. Only the first frame is allocated as `what`, and the others are optional.
    pub(super) fn get(
        &mut self,
        store: &mut Store<impl Memory>,
        page: UserAddr,
        what: Use,
    ) -> Result<&mut Frame, Refusal> {
        let is_usable = |it: &Option<Owned<Frame>>| it.iter().all(|it| it.page == page);
        let mut at = self.0.iter().position(is_usable).unwrap_or(MAX_FRAMES - 1);
        if let Some(free @ None) = self.0.get_mut(at) {
            match Self::make(store, if at == 0 { what } else { Use::Optional }) {
                Ok(frame) => *free = Some(frame),
                Err(why) => at = at.checked_sub(1).ok_or(why)?,
            }
        }
        let mut chosen = self.0.get_mut(at).and_then(Option::take);
        for place in self.0.iter_mut().take(at.wrapping_add(1)) {
            core::mem::swap(place, &mut chosen);
        }
        let [first, ..] = &mut self.0;
        let frame = first.as_deref_mut().ok_or(Refusal::NoMemory)?;
        if frame.page != page {
            (frame.page, frame.known) = (page, Bitmap::EMPTY);
        }
        Ok(frame)
    }

    fn make(store: &mut Store<impl Memory>, what: Use) -> Result<Owned<Frame>, Refusal> {
        let (room, bytes) = store.borrow_page(what)?;
        Ok(room.write(Frame {
            // No page starts here.
            page: UserAddr::MAX,
            bytes,
            known: Bitmap::EMPTY,
        }))
    }
}
