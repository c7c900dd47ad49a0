// SPDX-License-Identifier: GPL-2.0

//! The knobs as text: sysfs files and module parameters.

use core::ffi::c_int;
use core::fmt::{self, Write};
use core::ops::RangeInclusive;
use core::slice;

use kernel::ffi::c_char;
use kernel::prelude::*;

use crate::detector;
use crate::engine::PAGE_SIZE;
use crate::settings::{self, Settings, MIN_BUFFER_SIZE};
use crate::syntax::{self, Choice, Chosen, SyscallSet};
use crate::text::{self, Cursor, Escaped};

/// The most that sysfs shows of a file.
const MAX_TEXT: usize = PAGE_SIZE - 1;

fn within(value: Option<usize>, range: RangeInclusive<usize>) -> Option<usize> {
    value.filter(|value| range.contains(value))
}

/// Returns `None` if the knob cannot have this value.
fn set(settings: &mut Settings, name: &[u8], text: &[u8]) -> Option<()> {
    let size = syntax::size(text);
    match name {
        b"mode" => settings.mode = Choice::parse(text)?,
        b"tree_threshold" => settings.tree_threshold = within(syntax::number(text), 0..=4096)?,
        b"buffer_size" => {
            settings.buffer_size =
                within(size, MIN_BUFFER_SIZE..=64 << 10).filter(|size| size.is_power_of_two())?;
        }
        b"zero_copy" => settings.zero_copy = syntax::flag(text)?,
        b"pin_threshold" => settings.pin_threshold = within(size, 1..=1 << 30)?,
        b"pin_limit" => settings.pin_limit = within(size, 0..=1 << 30)?,
        b"max_bytes" => settings.max_bytes = within(size, 256 << 10..=4 << 30)?,
        b"exempt_syscalls" => {
            settings.exempt_syscalls =
                SyscallSet::parse(text).filter(|set| text::width(set) < MAX_TEXT)?;
        }
        b"report" => settings.report = Choice::parse(text)?,
        b"suppress" => detector::suppress(text)?,
        b"profile" => settings.profile = Choice::parse(text)?,
        b"tracers" => settings.tracers = Choice::parse(text)?,
        b"lock" => settings.lock = syntax::flag(text)?,
        _ => return None,
    }
    Some(())
}

fn show(settings: &Settings, name: &[u8], out: &mut impl Write) -> fmt::Result {
    match name {
        b"mode" => writeln!(out, "{}", Chosen(settings.mode)),
        b"tree_threshold" => writeln!(out, "{}", settings.tree_threshold),
        b"buffer_size" => writeln!(out, "{}", settings.buffer_size),
        b"zero_copy" => writeln!(out, "{}", u8::from(settings.zero_copy)),
        b"pin_threshold" => writeln!(out, "{}", settings.pin_threshold),
        b"pin_limit" => writeln!(out, "{}", settings.pin_limit),
        b"max_bytes" => writeln!(out, "{}", settings.max_bytes),
        b"exempt_syscalls" => writeln!(out, "{}", settings.exempt_syscalls),
        b"report" => writeln!(out, "{}", Chosen(settings.report)),
        b"suppress" => detector::with_suppressed(|pairs| writeln!(out, "{pairs}")),
        b"profile" => writeln!(out, "{}", Chosen(settings.profile)),
        b"tracers" => writeln!(out, "{}", Chosen(settings.tracers)),
        b"lock" => writeln!(out, "{}", u8::from(settings.lock)),
        _ => Err(fmt::Error),
    }
}

/// `CStr::as_bytes` would do, but it can panic.
///
/// # Safety
///
/// `text` is a C string that outlives the result.
unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: By the caller's promise.
    unsafe { slice::from_raw_parts(text.cast(), kernel::bindings::strlen(text)) }
}

fn store(name: &[u8], text: &[u8]) -> Result {
    settings::change(|settings| {
        set(settings, name, text).ok_or(EINVAL)?;
        if settings.tracers && cfg!(not(CONFIG_FIRSTFETCH_INSPECT)) {
            pr_notice!("tracers=on needs a kernel with CONFIG_FIRSTFETCH_INSPECT\n");
            return Err(EINVAL);
        }
        Ok(())
    })
}

/// # Safety
///
/// `name` and `text` are C strings.
#[no_mangle]
unsafe extern "C" fn firstfetch_set_parameter(name: *const c_char, text: *const c_char) -> c_int {
    // SAFETY: By the caller's promise.
    let (name, text) = unsafe { (bytes_of(name), bytes_of(text)) };
    let Err(error) = store(name, text) else {
        return 0;
    };
    if error == EINVAL {
        pr_err!("invalid value for parameter {}\n", Escaped(name));
    }
    error.to_errno()
}

/// # Safety
///
/// `name` is a C string, and `text` has `len` bytes.
#[no_mangle]
unsafe extern "C" fn firstfetch_store_knob(
    name: *const c_char,
    text: *const u8,
    len: usize,
) -> c_int {
    // SAFETY: By the caller's promise.
    let (name, text) = unsafe { (bytes_of(name), slice::from_raw_parts(text, len)) };
    // sysfs cuts a longer write to a page, and half a list must not take effect.
    let result = if len > MAX_TEXT {
        Err(EINVAL)
    } else {
        store(name, text)
    };
    result.map_or_else(Error::to_errno, |()| 0)
}

/// # Safety
///
/// `name` is a C string, and `page` a zeroed page.
#[no_mangle]
unsafe extern "C" fn firstfetch_show_knob(name: *const c_char, page: *mut u8) -> isize {
    // SAFETY: By the caller's promise.
    let (name, page) = unsafe { (bytes_of(name), slice::from_raw_parts_mut(page, MAX_TEXT)) };
    let mut out = Cursor::new(page);
    match settings::read(|settings| show(settings, name, &mut out)) {
        Ok(()) => out.len() as isize,
        Err(fmt::Error) => EINVAL.to_errno() as isize,
    }
}
