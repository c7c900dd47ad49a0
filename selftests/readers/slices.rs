// SPDX-License-Identifier: GPL-2.0

//! The part of the test driver that reads through Rust's `UserSlice`.

use kernel::uaccess::{UserPtr, UserSlice};

/// Reads two bytes as a number, and again as bytes.
#[no_mangle]
pub extern "C" fn readers_in_rust(from: UserPtr) -> bool {
    read_twice(from)
}

#[inline(never)]
fn read_twice(from: UserPtr) -> bool {
    let number = UserSlice::new(from, 2).reader().read::<u16>();
    let bytes = UserSlice::new(from, 2).reader().read_slice(&mut [0; 2]);
    number.is_ok() && bytes.is_ok()
}
