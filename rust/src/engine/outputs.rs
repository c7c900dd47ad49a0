// SPDX-License-Identifier: GPL-2.0

//! Which held bytes the operation has written since it fetched them.
//!
//! This only explains a change. It has no part in what is replayed. If there is no memory for it,
//! the whole of a range counts as written.

use core::cell::Cell;
use core::ops::Range as Span;
use core::ptr::NonNull;

use super::addr::UserAddr;
use super::host::{Memory, Refusal};
use super::index::{Index, Node};
use super::store::{Store, Use};

const TREE_THRESHOLD: usize = 8;

/// Where the span that starts at its node ends.
type End = Cell<UserAddr>;

/// A set of addresses, as disjoint spans.
///
/// # Invariants
///
/// The index is in the metadata region, and is reached through this alone. It is not used once
/// that region has been rewound.
pub(super) struct Outputs(Option<NonNull<Index<End>>>);

impl Outputs {
    pub(super) const NONE: Self = Self(None);

    fn spans(&mut self) -> Option<&mut Index<End>> {
        // SAFETY: By the invariant it is live, and `self` is borrowed exclusively.
        self.0.as_mut().map(|spans| unsafe { spans.as_mut() })
    }

    pub(super) fn has(&mut self, addr: UserAddr) -> bool {
        (self.spans()).is_some_and(|spans| addr < spans.seek(addr).value.get())
    }

    pub(super) fn add(
        &mut self,
        store: &mut Store<impl Memory>,
        mut new: Span<UserAddr>,
    ) -> Result<(), Refusal> {
        if self.0.is_none() {
            let sentinels = [store.make_room(Use::Copy)?, store.make_room(Use::Copy)?];
            let spans = Index::new(sentinels, Cell::new, TREE_THRESHOLD);
            // INVARIANT: The room is in the metadata region.
            self.0 = Some(store.make_room(Use::Copy)?.write(spans));
        }
        let spans = self.spans().ok_or(Refusal::NoMemory)?;
        while new.start < new.end {
            let before = spans.seek(new.start);
            let end = new.end.min(before.next().start);
            if new.start <= before.value.get() {
                before.value.set(end.max(before.value.get()));
            } else {
                let room = store.make_room::<Node<End>>(Use::Copy)?;
                spans.insert(before, room, new.start, Cell::new(end));
            }
            new.start = end;
        }
        Ok(())
    }
}
