// SPDX-License-Identifier: GPL-2.0

//! Finding out whether fetches work, before anything depends on them.

use std::sync::mpsc::{self, Receiver};
use std::{io, mem, thread};

use libc::{sock_filter, BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

use crate::listener::Listener;

/// A number that is reserved and does nothing, so that nobody has reason to exempt it.
#[cfg(target_arch = "x86_64")]
const SYSCALL: libc::c_long = libc::SYS_tuxcall;
#[cfg(not(target_arch = "x86_64"))]
const SYSCALL: libc::c_long = libc::SYS_nfsservctl;

const fn instruction(code: u32, k: u32, skip_if_false: u8) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    }
}

const NUMBER: u32 = mem::offset_of!(libc::seccomp_data, nr) as u32;
const FILTER: [sock_filter; 4] = [
    instruction(BPF_LD | BPF_W | BPF_ABS, NUMBER, 0),
    instruction(BPF_JMP | BPF_JEQ, SYSCALL as u32, 1),
    instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
    instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
];

/// Checks that fetches work at present, by making one from a thread that has ended when this returns.
///
/// # Errors
///
/// [`io::ErrorKind::Unsupported`], wrapping the [`FetchError`](crate::FetchError), if the fetch
/// fails. Otherwise those of [`Listener::install`] and of starting a thread.
pub fn probe() -> io::Result<()> {
    let (sender, receiver) = mpsc::channel();
    let target = thread::Builder::new().spawn(move || {
        let listener = Listener::install(&FILTER);
        let installed = listener.is_ok();
        if sender.send(listener).is_ok() && installed {
            // SAFETY: The call is not implemented, and takes no arguments.
            unsafe { libc::syscall(SYSCALL) };
        }
    })?;
    let outcome = fetch_once(&receiver);
    // A thread that lingered would take the signals that the caller goes on to block and wait for.
    let _ = target.join();
    outcome
}

fn fetch_once(listeners: &Receiver<io::Result<Listener>>) -> io::Result<()> {
    static BYTE: u8 = 0;

    let listener = listeners.recv().map_err(io::Error::other)??;
    let call = listener
        .receive()?
        .ok_or_else(|| io::Error::other("another seccomp filter overrides notifications"))?;
    call.fetch(&raw const BYTE as u64, &mut [0])
        .map_err(|error| io::Error::new(io::ErrorKind::Unsupported, error))
}
