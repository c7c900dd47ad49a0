// SPDX-License-Identifier: GPL-2.0

//! What an operation holds, for the profile and for tests.

#![forbid(unsafe_code)]

use core::mem::size_of;

use super::cache::Cache;
use super::index::Node;
use super::range::{Hold, Range};

/// A view of what the current operation has fetched.
pub struct Summary<'a, M>(pub(super) &'a Cache<M>);

impl<'a, M> Summary<'a, M> {
    /// The length of each range in address order, and then the bytes that each digest covers.
    pub fn lengths(&self) -> impl Iterator<Item = usize> + Clone + 'a {
        (self.0.ranges.iter().map(|range| range.len()))
            .chain(self.0.state.digests.lengths())
            .filter(|&len| len != 0)
    }

    /// The memory that is really in use: ranges, copies, digests and pinned pages.
    pub fn bytes_used(&self) -> usize {
        let ranges = &self.0.ranges;
        (ranges.iter().filter(|range| range.hold() == Hold::Copy))
            .fold(self.0.pins.bytes(), |sum, range| {
                sum.saturating_add(range.len())
            })
            .saturating_add(ranges.len().saturating_mul(size_of::<Node<Range>>()))
            .saturating_add(self.0.state.digests.bytes_used())
    }

    /// How many fetches were [double](super::Outcome::doubled).
    ///
    /// It leaves out those that were served by a [search](super::Session::search).
    pub fn double_fetches(&self) -> u64 {
        self.0.state.double_fetches.into()
    }

    /// Whether the ranges are disjoint and sorted, and the trees balanced.
    #[cfg(not(MODULE))]
    pub fn is_sound(&self) -> bool {
        let ranges = &self.0.ranges;
        (ranges.iter()).all(|range| range.start <= range.end() && range.end() <= range.next().start)
            && ranges.is_sound()
            && self.0.state.digests.is_sound()
    }
}
