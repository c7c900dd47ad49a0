// SPDX-License-Identifier: GPL-2.0

//! Sets of offsets within one page.

use core::iter;
use core::ops::Range;

use super::super::addr::PAGE_SIZE;
use super::super::host::{Memory, Refusal};
use super::super::region::Owned;
use super::super::store::{Store, Use};

const BITS: usize = u64::BITS as usize;

/// A bit for each offset.
pub(super) struct Bitmap([u64; PAGE_SIZE / BITS]);

impl Bitmap {
    pub(super) const EMPTY: Self = Self([0; PAGE_SIZE / BITS]);

    pub(super) fn add(&mut self, span: Range<usize>) {
        let mut at = span.start;
        while let Some(word) = self.0.get_mut(at / BITS).filter(|_| at < span.end) {
            let count = BITS.wrapping_sub(at % BITS).min(span.end.wrapping_sub(at));
            let ones = u64::MAX.wrapping_shr(BITS.wrapping_sub(count) as u32);
            *word |= ones.wrapping_shl((at % BITS) as u32);
            at = at.wrapping_add(count);
        }
    }

    /// Whether it has the start of `span`, and how far into `span` that stays so.
    pub(super) fn run(&self, span: Range<usize>) -> (bool, usize) {
        let word_at = |at: usize| self.0.get(at / BITS).copied().unwrap_or(0);
        let from = |word: u64, at: usize| word.wrapping_shr((at % BITS) as u32);
        let has = from(word_at(span.start), span.start) & 1 != 0;
        let mut at = span.start;
        while at < span.end {
            let others = from(if has { !word_at(at) } else { word_at(at) }, at);
            if others != 0 {
                at = at.wrapping_add(others.trailing_zeros() as usize);
                break;
            }
            at = (at | (BITS - 1)).wrapping_add(1);
        }
        (has, at.min(span.end))
    }
}

fn widen(span: &Range<u16>) -> Range<usize> {
    span.start.into()..span.end.into()
}

/// The bytes of a page that its digest covers.
///
/// Spans that are not empty neither overlap nor touch.
pub(super) enum Coverage {
    /// Most pages are read from one end or the other, and take no more memory than this.
    Spans([Range<u16>; 3]),
    Scattered(Owned<Bitmap>),
}

impl Coverage {
    pub(super) const EMPTY: Self = Self::Spans([0..0, 0..0, 0..0]);

    /// Adds `new`, of which it has nothing yet, or stays as it is.
    pub(super) fn add(
        &mut self,
        store: &mut Store<impl Memory>,
        new: Range<usize>,
    ) -> Result<(), Refusal> {
        let spans = match self {
            Self::Spans(spans) => spans,
            Self::Scattered(bitmap) => {
                bitmap.add(new);
                return Ok(());
            }
        };
        let mut joined = new.start as u16..new.end as u16;
        for span in spans.iter_mut().filter(|span| span.start != span.end) {
            if span.end == joined.start || span.start == joined.end {
                joined.start = joined.start.min(span.start);
                joined.end = joined.end.max(span.end);
                *span = 0..0;
            }
        }
        if let Some(free) = spans.iter_mut().find(|span| span.start == span.end) {
            *free = joined;
            return Ok(());
        }
        let mut bitmap = store.make_room(Use::Required)?.write(Bitmap::EMPTY);
        for span in spans.iter().chain([&joined]) {
            bitmap.add(widen(span));
        }
        *self = Self::Scattered(bitmap);
        Ok(())
    }

    /// The memory that it takes outside its node.
    pub(super) fn bytes_used(&self) -> usize {
        match self {
            Self::Spans(_) => 0,
            Self::Scattered(_) => core::mem::size_of::<Bitmap>(),
        }
    }

    /// The runs of offsets that it has.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let mut at = 0;
        iter::from_fn(move || {
            while at < PAGE_SIZE {
                let (start, (has, end)) = (at, self.run(at..PAGE_SIZE));
                at = end;
                if has {
                    return Some(start..end);
                }
            }
            None
        })
    }

    /// As [`Bitmap::run`].
    pub(super) fn run(&self, span: Range<usize>) -> (bool, usize) {
        let spans = match self {
            Self::Spans(spans) => spans,
            Self::Scattered(bitmap) => return bitmap.run(span),
        };
        let next = (spans.iter().map(widen))
            .filter(|held| span.start < held.end)
            .min_by_key(|held| held.start);
        match next {
            Some(held) if held.start <= span.start => (true, held.end.min(span.end)),
            Some(held) => (false, held.start.min(span.end)),
            None => (false, span.end),
        }
    }
}
