// SPDX-License-Identifier: GPL-2.0

//! The programs that make an initramfs, each of which has a tool to unpack one.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{bail, ensure, Context, Result};
use tempfile::TempDir;

use crate::system::{explain, System};

#[derive(Clone, Copy)]
pub enum Generator {
    InitramfsTools,
    Dracut,
}

/// An image's files, for as long as this lives.
pub struct Unpacked {
    root: PathBuf,
    _scratch: TempDir,
}

impl Unpacked {
    pub fn root(&self) -> &Path {
        &self.root
    }
}

impl Generator {
    pub fn of(system: &System) -> Result<Self> {
        let has = |file| system.path(file).exists();
        if has("usr/sbin/update-initramfs") && has("usr/bin/unmkinitramfs") {
            Ok(Self::InitramfsTools)
        } else if has("usr/bin/dracut") {
            Ok(Self::Dracut)
        } else {
            bail!("neither initramfs-tools nor dracut is installed")
        }
    }

    /// What makes the image of one kernel again, or of all.
    pub fn command(self, release: Option<&str>) -> String {
        match (self, release) {
            (Self::InitramfsTools, release) => {
                format!("update-initramfs -u -k {}", release.unwrap_or("all"))
            }
            (Self::Dracut, Some(release)) => format!("dracut --force --kver {release}"),
            (Self::Dracut, None) => "dracut --force --regenerate-all".into(),
        }
    }

    pub fn unpack(self, image: &Path) -> Result<Unpacked> {
        File::open(image).map_err(|error| explain(error, image))?;
        let (image, scratch) = (path::absolute(image)?, TempDir::new()?);
        let (tool, arguments) = match self {
            Self::InitramfsTools => ("unmkinitramfs", [&image, Path::new(".")]),
            Self::Dracut => ("lsinitrd", [Path::new("--unpack"), &image]),
        };
        let mut command = Command::new(tool);
        let done = command.args(arguments).current_dir(&scratch).output();
        let done = done.with_context(|| format!("cannot run {tool}"))?;
        let complaint = String::from_utf8_lossy(&done.stderr);
        ensure!(done.status.success(), "{tool} failed: {}", complaint.trim());

        // An image of several archives, as with microcode, is unpacked into a directory for each.
        let mut parts = vec![scratch.path().to_owned()];
        for entry in fs::read_dir(&scratch)? {
            parts.push(entry?.path());
        }
        let has_init = |part: &PathBuf| part.join("init").symlink_metadata().is_ok();
        Ok(Unpacked {
            root: (parts.into_iter().find(has_init)).context("it has no /init")?,
            _scratch: scratch,
        })
    }
}
