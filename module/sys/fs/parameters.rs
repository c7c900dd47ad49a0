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

/// What the loader was given for one parameter.
///
/// # Invariants
///
/// `text` is null or a C string from `kstrdup`. The loader changes it only before the module's
/// `init` and after its `exit`, because a [`Declaration`] has no file in sysfs.
pub(crate) struct Parameter {
    given: AtomicBool,
    text: AtomicPtr<u8>,
}

/// How a parameter was given.
pub(crate) enum Given<'a> {
    /// As `name`.
    Bare,
    /// As `name=text`.
    Text(&'a [u8]),
}

impl Parameter {
    pub(crate) const fn new() -> Self {
        Self {
            given: AtomicBool::new(false),
            text: AtomicPtr::new(ptr::null_mut()),
        }
    }

    pub(crate) fn given(&self) -> Option<Given<'_>> {
        let text = self.text.load(Relaxed);
        if text.is_null() {
            return self.given.load(Relaxed).then_some(Given::Bare);
        }
        // SAFETY: By the invariant this is a C string, which stays until the module has exited.
        let text = unsafe { slice::from_raw_parts(text, bindings::strlen(text)) };
        Some(Given::Text(text))
    }
}

/// Tells the loader of a [`Parameter`]. See [`declare`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Declaration(bindings::kernel_param);

// SAFETY: It is never written, and points only to statics that can be shared.
unsafe impl Sync for Declaration {}

static OPERATIONS: bindings::kernel_param_ops = bindings::kernel_param_ops {
    flags: bindings::KERNEL_PARAM_OPS_FL_NOARG,
    set: Some(set),
    get: None,
    free: Some(free),
};

impl Declaration {
    pub(crate) const fn new(name: &'static CStr, parameter: &'static Parameter) -> Self {
        Self(bindings::kernel_param {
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
}

/// # Safety
///
/// `text` is null or a C string, `declaration` is a [`Declaration`], and `init` has not begun.
unsafe extern "C" fn set(text: *const u8, declaration: *const bindings::kernel_param) -> c_int {
    // SAFETY: `Declaration::new` put a `&'static Parameter` in this member.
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
    // SAFETY: `Declaration::new` made this pointer from a `&'static Parameter`.
    let parameter = unsafe { &*parameter.cast::<Parameter>() };
    // SAFETY: The text is null or from `kstrdup`, and nothing is left to read it.
    unsafe { bindings::kfree(parameter.text.swap(ptr::null_mut(), Relaxed).cast()) };
}

/// Declares a [`Parameter`] for each of `$names`, in a new static array called `$array`.
///
/// `$modinfo` is text for `modinfo`, in which each `key=value` ends with a NUL.
macro_rules! declare {
    ($array:ident, $names:expr, $modinfo:expr) => {
        static $array: [$crate::sys::fs::parameters::Parameter; $names.len()] =
            [const { $crate::sys::fs::parameters::Parameter::new() }; $names.len()];

        // Both sections hold just what the loader expects of them.
        #[allow(unsafe_code)]
        // The compiler works these out, so they cannot fail in the kernel.
        #[allow(clippy::arithmetic_side_effects, clippy::indexing_slicing)]
        const _: () = {
            use $crate::sys::fs::parameters::Declaration;

            #[link_section = "__param"]
            #[used(compiler)]
            static DECLARATIONS: [Declaration; $names.len()] = {
                let mut all = [Declaration::new($names[0], &$array[0]); $names.len()];
                let mut index = 1;
                while index < all.len() {
                    all[index] = Declaration::new($names[index], &$array[index]);
                    index += 1;
                }
                all
            };

            #[link_section = ".modinfo"]
            #[used(compiler)]
            static DESCRIPTIONS: [u8; $modinfo.len()] = match $modinfo.as_bytes().first_chunk() {
                Some(text) => *text,
                None => unreachable!(),
            };
        };
    };
}
pub(crate) use declare;
