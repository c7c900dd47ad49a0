// SPDX-License-Identifier: GPL-2.0

//! Notice of other modules' code, just before it is freed.

use core::fmt::{self, Display, Formatter};

use kernel::bindings;
use kernel::error::{to_result, Result};

use crate::sys::c;
use crate::sys::process::stack::Frame;

/// Code that is about to be freed: a module's, or that of its initialisation.
///
/// # Invariants
///
/// `module` stays for as long as the value lives.
pub(crate) struct Leaving {
    module: *const bindings::module,
    init_only: bool,
}

impl Leaving {
    pub(crate) fn holds(&self, frame: Frame) -> bool {
        // SAFETY: The module is live, and the address is only compared.
        unsafe { c::ff_module_holds(self.module, self.init_only, frame.0) }
    }

    /// Zeroes if the module has none.
    pub(crate) fn build_id(&self) -> BuildId {
        let mut id = BuildId([0; c::FF_BUILD_ID_SIZE as usize]);
        // SAFETY: The module is live, and the array has the size that is written.
        unsafe { c::ff_module_build_id(self.module, id.0.as_mut_ptr()) };
        id
    }
}

/// Tells one build of a module from another. It displays in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct BuildId([u8; c::FF_BUILD_ID_SIZE as usize]);

impl Display for BuildId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub(crate) trait Watcher {
    /// May sleep. The symbols of `code` can still be looked up.
    fn leaving(code: &Leaving);
}

/// Keeps a [`Watcher`] informed. Dropping it waits for the last call.
pub(crate) struct Watch(());

impl Watch {
    /// There is one watcher at a time.
    pub(crate) fn start<W: Watcher>() -> Result<Self> {
        /// # Safety
        ///
        /// `module` stays until this returns.
        unsafe extern "C" fn leaving<W: Watcher>(module: *const bindings::module, init_only: bool) {
            // INVARIANT: The value does not outlive this call.
            W::leaving(&Leaving { module, init_only });
        }
        // SAFETY: The notifier is called by the task that will free the module, before it does.
        to_result(unsafe { c::ff_modules_watch(Some(leaving::<W>)) })?;
        Ok(Self(()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: `start` has registered the notifier.
        unsafe { c::ff_modules_watch(None) };
    }
}
