// SPDX-License-Identifier: GPL-2.0

//! Numbers in bytes that came from a variant's memory.

/// The number in up to eight bytes.
pub fn word(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> + '_ {
    bytes.chunks_exact(8).map(word)
}
