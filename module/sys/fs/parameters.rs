// SPDX-License-Identifier: GPL-2.0

//! Module parameters, which Linux 6.12 offers only to C.
//!
//! The loader hands over each `name=value` before the module's `init` runs. A [`Parameter`] only
//! keeps the text, so that the last value of a name counts and the earlier ones are never judged:
//! `modprobe firstfetch mode=detect` then overrides even a bad line in modprobe.d.

use core::ffi::{c_int, c_void, CStr};
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use core::{ptr, slice};

use kernel::bindings;
use kernel::error::code::ENOMEM;

use crate::settings::table::Knob;

/// What the loader was given for one parameter.
///
/// # Invariants
///
/// `text` is null or a C string from `kstrdup`. The loader changes it only before the module's
/// `init` and after its `exit`, because a [`Declaration`] has no file in sysfs.
struct Parameter {
    given: AtomicBool,
    text: AtomicPtr<u8>,
}

/// How a parameter was given.
pub(crate) enum Given {
    /// As `name`.
    Bare,
    /// As `name=text`.
    Text(&'static [u8]),
}

static PARAMETERS: [Parameter; Knob::COUNT] = [const {
    Parameter {
        given: AtomicBool::new(false),
        text: AtomicPtr::new(ptr::null_mut()),
    }
}; Knob::COUNT];

/// What the loader was given for `knob`, if anything.
pub(crate) fn given(knob: Knob) -> Option<Given> {
    let parameter = PARAMETERS.get(knob as usize)?;
    let text = parameter.text.load(Relaxed);
    if text.is_null() {
        return parameter.given.load(Relaxed).then_some(Given::Bare);
    }
    // SAFETY: By the invariant this is a C string, which stays until the module has exited.
    let text = unsafe { slice::from_raw_parts(text, bindings::strlen(text)) };
    Some(Given::Text(text))
}

/// Tells the loader of a [`Parameter`].
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Declaration(bindings::kernel_param);

// SAFETY: It is never written, and points only to statics that can be shared.
unsafe impl Sync for Declaration {}

static OPERATIONS: bindings::kernel_param_ops = bindings::kernel_param_ops {
    flags: bindings::KERNEL_PARAM_OPS_FL_NOARG,
    set: Some(set),
    get: None,
    free: Some(free),
};

const fn declare(name: &'static CStr, parameter: &'static Parameter) -> Declaration {
    Declaration(bindings::kernel_param {
        name: name.as_ptr().cast(),
        mod_: ptr::addr_of_mut!(bindings::__this_module),
        ops: &OPERATIONS,
        // A file under /sys/module would be a way around the `lock` knob.
        perm: 0,
        level: -1,
        flags: 0,
        __bindgen_anon_1: bindings::kernel_param__bindgen_ty_1 {
            arg: ptr::from_ref(parameter).cast_mut().cast(),
        },
    })
}

/// # Safety
///
/// `text` is null or a C string, `declaration` is a [`Declaration`], and `init` has not begun.
unsafe extern "C" fn set(text: *const u8, declaration: *const bindings::kernel_param) -> c_int {
    // SAFETY: `declare` put a `&'static Parameter` in this member.
    let parameter = unsafe { &*(*declaration).__bindgen_anon_1.arg.cast::<Parameter>() };
    // SAFETY: `kstrdup` takes a C string, or null, which it returns. The loader may sleep.
    let copy = unsafe { bindings::kstrdup(text, bindings::GFP_KERNEL) };
    if copy.is_null() && !text.is_null() {
        return ENOMEM.to_errno();
    }
    parameter.given.store(true, Relaxed);
    // SAFETY: The old text is null or from `kstrdup`, and nothing has read it before `init`.
    unsafe { bindings::kfree(parameter.text.swap(copy, Relaxed).cast()) };
    0
}

/// # Safety
///
/// `parameter` is the [`Parameter`] of a [`Declaration`], and no other code of the module runs.
unsafe extern "C" fn free(parameter: *mut c_void) {
    // SAFETY: `declare` made this pointer from a `&'static Parameter`.
    let parameter = unsafe { &*parameter.cast::<Parameter>() };
    // SAFETY: The text is null or from `kstrdup`, and nothing is left to read it.
    unsafe { bindings::kfree(parameter.text.swap(ptr::null_mut(), Relaxed).cast()) };
}

// Both sections hold just what the loader expects of them.
#[link_section = "__param"]
#[used(compiler)]
// The compiler works these out, so they cannot fail in the kernel.
#[allow(clippy::arithmetic_side_effects, clippy::indexing_slicing)]
static DECLARATIONS: [Declaration; Knob::COUNT] = {
    let mut all = [declare(Knob::C_NAMES[0], &PARAMETERS[0]); Knob::COUNT];
    let mut index = 1;
    while index < all.len() {
        all[index] = declare(Knob::C_NAMES[index], &PARAMETERS[index]);
        index += 1;
    }
    all
};

/// Text for `modinfo`, in which each `key=value` ends with a NUL.
#[link_section = ".modinfo"]
#[used(compiler)]
static DESCRIPTIONS: [u8; Knob::MODINFO.len()] = match Knob::MODINFO.as_bytes().first_chunk() {
    Some(text) => *text,
    None => unreachable!(),
};
