// SPDX-License-Identifier: GPL-2.0

//! The instruction that calls a function.

/// If `code` starts with a direct call: how far its target is from there.
#[cfg(target_arch = "x86_64")]
pub fn distance(code: &[u8]) -> Option<i64> {
    let [0xe8, distance @ ..] = *code.first_chunk::<5>()? else {
        return None;
    };
    Some(i64::from(i32::from_le_bytes(distance)) + 5)
}

/// If `code` starts with a direct call: how far its target is from there.
#[cfg(target_arch = "aarch64")]
pub fn distance(code: &[u8]) -> Option<i64> {
    const BL: u32 = 0b10_0101;
    let word = u32::from_le_bytes(*code.first_chunk()?);
    // The other 26 bits are a signed number of instructions.
    (word >> 26 == BL).then(|| i64::from((word << 6) as i32 >> 4))
}
