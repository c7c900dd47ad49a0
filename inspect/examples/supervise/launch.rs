// SPDX-License-Identifier: GPL-2.0

//! Starting the command under the filter, and waiting for it.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::{env, io};

use firstfetch_inspect::Listener;
use libc::{c_int, c_ulong, sock_filter};

use crate::report;

// Exit statuses, as env(1) has them.
pub const SUPERVISOR_FAILED: u8 = 125;
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;

/// A command whose file has been found, so that its one execve can be given a rule.
pub struct Program {
    path: PathBuf,
    name: OsString,
    args: Vec<OsString>,
}

impl Program {
    pub fn find(command: &[OsString]) -> Option<Self> {
        let (name, args) = command.split_first()?;
        let path = if name.as_encoded_bytes().contains(&b'/') {
            name.into()
        } else {
            env::split_paths(&env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()))
                .map(|directory| directory.join(name))
                .find(|path| is_executable(path))?
        };
        Some(Self {
            path: path::absolute(path).ok()?,
            name: name.clone(),
            args: args.to_vec(),
        })
    }

    pub fn path(&self) -> &OsStr {
        self.path.as_os_str()
    }

    /// Returns the listener to serve, and a thread that ends with the command's exit status.
    ///
    /// The filter goes on that thread and the command inherits it. The listener is thus born in
    /// this process, and need not be passed back through calls that the filter would stop.
    pub fn start(self, filter: Vec<sock_filter>) -> io::Result<(Listener, JoinHandle<u8>)> {
        // The command has our user ID. Keep it out of our /proc/PID/mem.
        prctl(libc::PR_SET_DUMPABLE, 0)?;

        let (sender, receiver) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let listener = Listener::install(&filter);
            let installed = listener.is_ok();
            if sender.send(listener).is_ok() && installed {
                self.run()
            } else {
                SUPERVISOR_FAILED
            }
        })?;
        Ok((receiver.recv().map_err(io::Error::other)??, thread))
    }

    fn run(&self) -> u8 {
        match self.spawn().and_then(wait) {
            Ok(status) => exit_code(status),
            Err(error) => {
                report(format_args!("cannot run {:?}: {error}", self.path));
                match error.kind() {
                    io::ErrorKind::NotFound => NOT_FOUND,
                    _ => CANNOT_RUN,
                }
            }
        }
    }

    fn spawn(&self) -> io::Result<Child> {
        let mut command = Command::new(&self.path);
        command.arg0(&self.name).args(&self.args);
        // SAFETY: The closure only makes system calls, which is safe after a fork.
        unsafe {
            command.pre_exec(|| {
                // Fetching the path of the coming execve takes ptrace access to this child.
                prctl(libc::PR_SET_DUMPABLE, 1)?;
                prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong)
            });
        }
        command.spawn()
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn prctl(option: c_int, value: c_ulong) -> io::Result<()> {
    // SAFETY: The options that this file uses take one integer.
    match unsafe { libc::prctl(option, value) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The terminal signals the command too, which may need its supervisor in order to clean up.
fn wait(mut child: Child) -> io::Result<ExitStatus> {
    let saved = [libc::SIGINT, libc::SIGQUIT].map(|signal| {
        // SAFETY: Ignoring a signal runs no code.
        (signal, unsafe { libc::signal(signal, libc::SIG_IGN) })
    });
    let status = child.wait();
    for (signal, action) in saved {
        // SAFETY: This program sets no handler for these, so `action` is SIG_DFL or SIG_IGN.
        unsafe { libc::signal(signal, action) };
    }
    status
}

fn exit_code(status: ExitStatus) -> u8 {
    if status.signal() == Some(libc::SIGSYS) {
        report("the command died of SIGSYS; 32-bit and x32 system calls are not allowed");
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(SUPERVISOR_FAILED, |code| code as u8)
}
