// SPDX-License-Identifier: GPL-2.0

//! Who the current task is, for the log.

use core::fmt::{self, Display, Formatter};

use kernel::bindings::{pid_t, uid_t, TASK_COMM_LEN};

use crate::arch::SYSCALL_NAMES;
use crate::settings::syscalls::Caller;
use crate::sys::c;
use crate::sys::report::log::Escaped;

/// It displays escaped.
pub(crate) struct Name([u8; TASK_COMM_LEN as usize]);

impl Name {
    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(self.as_bytes()).fmt(f)
    }
}

/// The name that the task has given itself.
pub(crate) fn name() -> Name {
    let mut name = Name([0; TASK_COMM_LEN as usize]);
    // SAFETY: The array has the `TASK_COMM_LEN` bytes that are written.
    unsafe { c::ff_current_name(name.0.as_mut_ptr()) };
    name
}

/// As the initial pid namespace sees it.
pub(crate) fn pid() -> pid_t {
    kernel::current!().pid()
}

/// The real one, as the initial user namespace sees it.
pub(crate) fn uid() -> uid_t {
    // SAFETY: There is always a current task, and it is only read.
    unsafe { c::ff_current_uid() }
}

/// The request, if `caller`, which is the current task's call, is an ioctl.
pub(crate) fn ioctl(caller: Caller) -> Option<u32> {
    let is_ioctl = SYSCALL_NAMES.of(caller.0?) == Some("ioctl");
    // SAFETY: It only reads the registers that the current task entered the kernel with.
    is_ioctl.then(|| unsafe { c::ff_current_second_argument() } as u32)
}
