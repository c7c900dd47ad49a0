// SPDX-License-Identifier: GPL-2.0

//! Functions that only read on their caller's behalf.
//!
//! The kernel's own sites are found by these names. A driver's are not, but a compiler may put a
//! copy of an inline accessor into the driver, and only its name gives that away.

use crate::sys::process::stack::Frame;

/// Without leading underscores. A trailing `*` stands for any ending.
const NAMES: &[&str] = &[
    "check_zeroed_user",
    "copy_compat_iovec_from_user",
    "copy_from_iter*",
    "copy_from_sockptr*",
    "copy_from_user*",
    "copy_iovec_from_user",
    "copy_page_from_iter*",
    "copy_safe_from_sockptr",
    "copy_struct_from_sockptr",
    "copy_struct_from_user",
    "copy_user_flushcache",
    "csum_and_copy_from_*",
    "fetch_iovec_pages",
    "firstfetch_*",
    "gather_from_iter",
    "import_iovec",
    "inline_copy_from_user",
    "iovec_from_user",
    "memcpy_from_msg",
    "memdup_array_user",
    "memdup_sockptr*",
    "memdup_user*",
    "rust_helper_copy_from_user",
    "strncpy_from_sockptr",
    "strncpy_from_user",
    "strndup_user",
    "strnlen_user",
    "vmemdup_array_user",
    "vmemdup_user",
];

/// Looks the frame's symbol up, which is slow.
pub(super) fn is_accessor(frame: Frame) -> bool {
    if frame.is_ours() {
        return true;
    }
    let function = frame.symbol();
    // Compilers name their clones of `f` `f.isra.0` and the like.
    let mut parts = function.name().split(|&byte| byte == b'.');
    let mut name = parts.next().unwrap_or_default();
    if let Some(path) = rust_path(name) {
        return path.starts_with(b"6kernel7uaccess");
    }
    while let [b'_', rest @ ..] = name {
        name = rest;
    }
    NAMES.iter().any(|pattern| match pattern.as_bytes() {
        [prefix @ .., b'*'] => name.starts_with(prefix),
        whole => name == whole,
    })
}

/// A Rust symbol from the name of its crate on. That follows the first `Cs`, a hash and a `_`.
fn rust_path(symbol: &[u8]) -> Option<&[u8]> {
    let mut rest = symbol.strip_prefix(b"_R")?;
    while !rest.starts_with(b"Cs") {
        rest = rest.split_first()?.1;
    }
    rest.splitn(2, |&byte| byte == b'_').nth(1)
}
