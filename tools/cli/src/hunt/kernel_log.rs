// SPDX-License-Identifier: GPL-2.0

//! What the kernel logs while a workload runs.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, Result};

use crate::system::{explain, System};

/// How the kernel's checkers and crash handlers begin a report.
const COMPLAINTS: [&str; 8] = [
    "BUG: ",
    "WARNING: ",
    "UBSAN: ",
    "Oops: ",
    "general protection fault",
    "kernel BUG at ",
    "usercopy: Kernel memory ",
    "INFO: task ",
];

/// What was logged during one run.
#[derive(Default)]
pub struct Logged {
    /// The most bytes that a provoked double fetch had in common.
    pub overlap: u64,
    /// The first line of each report.
    pub complaints: Vec<String>,
}

impl Logged {
    /// Takes in a record of /dev/kmsg: `PRIORITY,...;TEXT`.
    fn add(&mut self, record: &str) -> Option<()> {
        let (fields, text) = record.trim_end().split_once(';')?;
        // A higher number has a facility, which means that a program wrote it.
        fields
            .split(',')
            .next()?
            .parse::<u32>()
            .ok()
            .filter(|&it| it < 8)?;
        if let Some(provoked) = text.strip_prefix("firstfetch: provoking ") {
            let bytes = provoked.strip_suffix(" bytes")?.rsplit(' ').next()?;
            self.overlap = self.overlap.max(bytes.parse().ok()?);
        } else if COMPLAINTS.iter().any(|start| text.starts_with(start))
            && !text.starts_with("BUG: firstfetch: ")
        {
            self.complaints.push(text.into());
        }
        Some(())
    }
}

pub struct KernelLog(BufReader<File>);

impl KernelLog {
    /// Starts at the end.
    pub fn open(system: &System) -> Result<Self> {
        let path = system.path("dev/kmsg");
        let file = (OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))
            .open(&path)
            .and_then(|mut file| file.seek(SeekFrom::End(0)).map(|_| file));
        let file = file.map_err(|error| explain(error, &path))?;
        Ok(Self(BufReader::new(file)))
    }

    /// Adds what has been logged since the last call.
    pub fn drain(&mut self, logged: &mut Logged) -> Result<()> {
        loop {
            let mut record = Vec::new();
            match self.0.read_until(b'\n', &mut record) {
                Ok(0) => return Ok(()),
                Ok(_) => logged.add(&String::from_utf8_lossy(&record)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => {
                    return Err(error).context(
                        "the kernel's log overflowed, so a report may be lost; raise log_buf_len",
                    )
                }
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kernels_own_reports_count() {
        let mut logged = Logged::default();
        for record in [
            "3,1,1,-;firstfetch: provoking a+0x1/0x2 [m] / b+0x1/0x2 with seed 3, in 12 bytes\n",
            "3,2,1,-;BUG: firstfetch: double-fetch in a / b\n",
            "12,3,1,-;BUG: written by a program\n",
            "6,4,1,-;task \"BUG: x\" did something\n",
            " SUBSYSTEM=pci\n",
            "3,5,1,-,caller=T1;BUG: KASAN: slab-out-of-bounds in b+0x1/0x2\n",
        ] {
            logged.add(record);
        }
        assert_eq!(logged.overlap, 12);
        assert_eq!(
            logged.complaints,
            ["BUG: KASAN: slab-out-of-bounds in b+0x1/0x2"]
        );
    }
}
