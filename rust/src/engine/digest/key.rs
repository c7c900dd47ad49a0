// SPDX-License-Identifier: GPL-2.0

//! The keyed hash that stands in for the bytes of a page.
//!
//! A digest is the sum, modulo 2^128, of each 64-bit word of the page times the word of the key
//! at the same offset. Bytes that were not fetched count as zero, so the digests of separate bytes
//! add up in any order. If two pages differ in some word, then whatever the rest of the key is,
//! at most one value of that key word gives both one digest. So a change goes unnoticed with a
//! chance of at most 2^-64, as long as neither the key nor a digest is ever shown.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::super::addr::PAGE_SIZE;

const WORD: usize = 8;

/// The secret that digests depend on.
pub struct Key([AtomicU64; PAGE_SIZE / WORD]);

/// The digest of some bytes of one page. A `u128` would need more alignment than a node has.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest([u8; 16]);

impl Digest {
    pub(super) fn plus(self, other: Self) -> Self {
        let sum = u128::from_ne_bytes(self.0).wrapping_add(u128::from_ne_bytes(other.0));
        Self(sum.to_ne_bytes())
    }

    /// Compares all bits at once, since the timing of a partial match would leak the key.
    pub(super) fn matches(self, other: Self) -> bool {
        u128::from_ne_bytes(self.0) ^ u128::from_ne_bytes(other.0) == 0
    }
}

impl Key {
    /// A key of zeros, for a static. It is of no use until it is [drawn](Self::draw).
    pub const fn blank() -> Self {
        Self([const { AtomicU64::new(0) }; PAGE_SIZE / WORD])
    }

    /// Takes the key from `random`, before any session uses it.
    pub fn draw(&self, mut random: impl FnMut() -> u64) {
        self.0.iter().for_each(|word| word.store(random(), Relaxed));
    }

    /// The digest of `bytes`, which lie at `offset` in their page.
    pub(super) fn digest(&self, offset: usize, bytes: &[u8]) -> Digest {
        let mut keys = self.0.get(offset / WORD..).unwrap_or_default().iter();
        let term =
            |key: &AtomicU64, word: u64| u128::from(key.load(Relaxed)).wrapping_mul(word.into());
        let mut sum = 0u128;

        let skipped = offset % WORD;
        let unaligned = bytes.len().min(skipped.wrapping_neg() % WORD);
        if let (Some(head @ [_, ..]), Some(key)) = (bytes.get(..unaligned), keys.as_slice().first())
        {
            sum = term(
                key,
                part_of_word(head).wrapping_shl(skipped.wrapping_mul(8) as u32),
            );
            keys.next();
        }
        let mut words = bytes
            .get(unaligned..)
            .unwrap_or_default()
            .chunks_exact(WORD);
        for (word, key) in words.by_ref().zip(keys.by_ref()) {
            let word = word.try_into().map_or(0, u64::from_le_bytes);
            sum = sum.wrapping_add(term(key, word));
        }
        if let Some(key) = keys.next() {
            sum = sum.wrapping_add(term(key, part_of_word(words.remainder())));
        }
        Digest(sum.to_ne_bytes())
    }
}

/// The little-endian value of fewer bytes than a word has.
fn part_of_word(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |word, &byte| word.wrapping_shl(8) | u64::from(byte))
}
