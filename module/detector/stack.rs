// SPDX-License-Identifier: GPL-2.0

//! Stack traces, from the code that really asked for a fetch upwards.

use core::fmt::{self, Display, Formatter};
use core::sync::atomic::{AtomicU64, Ordering};
use core::{ptr, slice};

use kernel::str::CStr;
use kernel::{bindings, c_str};

use crate::engine::Origin;
use crate::glue;
use crate::text::Escaped;

/// Functions that only read on their caller's behalf, without leading
/// underscores. A trailing `*` stands for any ending.
const ACCESSORS: &[&str] = &[
    "check_zeroed_user",
    "copy_compat_iovec_from_user",
    "copy_from_iter*",
    "copy_from_sockptr*",
    "copy_from_user*",
    "copy_iovec_from_user",
    "copy_page_from_iter*",
    "copy_struct_from_user",
    "copy_user_flushcache",
    "csum_and_copy_from_*",
    "firstfetch_check_zeroed",
    "firstfetch_copy*",
    "firstfetch_read*",
    "firstfetch_strn*",
    "firstfetch_word",
    "import_iovec",
    "inline_copy_from_user",
    "iovec_from_user",
    "memdup_user*",
    "rust_helper_copy_from_user",
    "strncpy_from_user",
    "strndup_user",
    "strnlen_user",
    "vmemdup_user",
];

/// How many frames to skip, below the handle of a recent stack. Looking up
/// symbols is slow, and most double fetches come from the same few places.
// SAFETY: Zero is a valid atomic, and no valid handle.
static SKIPS: [AtomicU64; 256] = unsafe { core::mem::zeroed() };

/// A return address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Site(pub(super) usize);

/// A symbol, cut to a length that names in practice stay within.
pub(super) struct Symbol([u8; 128]);

impl Site {
    fn symbol(self, format: &CStr) -> Symbol {
        let mut text = [0; 128];
        // SAFETY: Both formats take one pointer, and do not follow it.
        unsafe {
            bindings::snprintf(
                text.as_mut_ptr().cast(),
                text.len(),
                format.as_char_ptr(),
                self.0,
            )
        };
        Symbol(text)
    }

    /// The function that it is in.
    pub(super) fn function(self) -> Symbol {
        self.symbol(c_str!("%ps"))
    }

    fn is_accessor(self) -> bool {
        // SAFETY: No precondition.
        if unsafe { glue::ff_is_own_code(self.0) } {
            return true;
        }
        let function = self.function();
        // Compilers name their clones of `f` `f.isra.0` and the like.
        let mut name = function
            .name()
            .split(|&byte| byte == b'.')
            .next()
            .unwrap_or_default();
        while let [b'_', rest @ ..] = name {
            name = rest;
        }
        ACCESSORS.iter().any(|pattern| match pattern.as_bytes() {
            [prefix @ .., b'*'] => name.starts_with(prefix),
            whole => name == whole,
        })
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(&self.symbol(c_str!("%pS")).0).fmt(f)
    }
}

impl Symbol {
    /// Without the module that it is in.
    pub(super) fn name(&self) -> &[u8] {
        self.0
            .split(|&byte| byte == 0 || byte == b' ')
            .next()
            .unwrap_or_default()
    }
}

/// The frames above the accessors. Empty if the depot had no room for them.
pub(super) struct Stack(&'static [usize]);

impl Stack {
    pub(super) fn of(origin: Origin) -> Self {
        let mut frames = ptr::null();
        // SAFETY: An origin is 0 or a depot handle, and the depot keeps its frames for good.
        let frames = unsafe {
            match glue::stack_depot_fetch(origin.0, &mut frames) {
                0 => return Self(&[]),
                len => slice::from_raw_parts(frames, len as usize),
            }
        };
        let key = u64::from(origin.0) << 32;
        let slot = SKIPS.get((origin.0.wrapping_mul(0x9e37_79b9) >> 24) as usize);
        let known = slot.map(|slot| slot.load(Ordering::Relaxed) ^ key);
        let skip = known.filter(|&skip| skip >> 32 == 0).unwrap_or_else(|| {
            let skip = frames
                .iter()
                .take_while(|&&frame| Site(frame).is_accessor())
                .count() as u64;
            if let Some(slot) = slot {
                slot.store(key | skip, Ordering::Relaxed);
            }
            skip
        });
        Self(frames.get(skip as usize..).unwrap_or_default())
    }

    pub(super) fn site(&self) -> Site {
        self.frames().next().unwrap_or(Site(0))
    }

    pub(super) fn frames(&self) -> impl Iterator<Item = Site> + '_ {
        self.0.iter().map(|&frame| Site(frame))
    }
}
