// SPDX-License-Identifier: GPL-2.0

//! Finding the command, and passing on how it ended.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus};

use crate::report::report;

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

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.name).args(&self.args);
        command
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn exit_code(status: ExitStatus) -> u8 {
    if status.signal() == Some(libc::SIGSYS) {
        report("the command died of SIGSYS; 32-bit and x32 system calls are not allowed");
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(SUPERVISOR_FAILED, |code| code as u8)
}
