// SPDX-License-Identifier: GPL-2.0

//! The kernels in /boot, as a package or a kernel's own `make install` leaves them.
//!
//! | Installed by | Image | Beside it |
//! |---|---|---|
//! | a package, or Debian's `installkernel` | `vmlinuz-RELEASE` | `config-RELEASE`, `System.map-RELEASE` |
//! | arm64's `install.sh` | `vmlinux-RELEASE` or `vmlinuz-RELEASE` | `System.map-RELEASE` |
//! | x86's `install.sh` | `vmlinuz` | `System.map` |
//!
//! Each script adds `.old` to the files that it would overwrite. `installkernel` also keeps
//! `vmlinuz` up to date where that exists, as a link or as a copy.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::system::{explain, HOOK_SYMBOL};

/// A symbol that only a kernel with `CONFIG_FIRSTFETCH_INSPECT` has.
const INSPECT_SYMBOL: &[u8] = b"firstfetch_serve_monitors";

/// Signatures, and what package managers leave beside an image.
const NO_KERNELS: [&str; 5] = [".sig", ".hmac", ".dpkg-", ".rpmsave", ".rpmnew"];

pub struct Kernel {
    /// The image's name in /boot.
    pub name: String,
    /// As in `uname -r`, unless neither the image nor its name tells.
    pub release: Option<String>,
    /// Whether a later build has taken its place.
    pub is_old: bool,
    /// What follows `vmlinuz` in `name`, and so what follows `config` in its configuration's name.
    suffix: String,
}

/// What a kernel was built with.
pub struct Features {
    pub hooks: bool,
    pub inspect: bool,
}

/// The kernels in the order of their names. A link to one of them does not count again.
pub fn kernels(boot: &Path) -> Result<Vec<Kernel>> {
    let entries = match fs::read_dir(boot) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| explain(error, boot))?,
    };
    let mut images: Vec<(bool, PathBuf)> = Vec::new();
    for entry in entries {
        let path = entry?.path();
        images.push((path.is_symlink(), path));
    }
    images.sort();

    let (mut kernels, mut seen) = (Vec::new(), Vec::new());
    for (_, image) in images {
        let file = image.canonicalize().ok().filter(|file| file.is_file());
        if let Some(file) = file.filter(|file| !seen.contains(file)) {
            if let Some(kernel) = Kernel::at(&image) {
                kernels.push(kernel);
                seen.push(file);
            }
        }
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

impl Kernel {
    fn at(image: &Path) -> Option<Self> {
        let name = image.file_name()?.to_string_lossy().into_owned();
        let suffix = (name.strip_prefix("vmlinuz")).or(name.strip_prefix("vmlinux"))?;
        let is_other = |mark: &&str| match mark.ends_with('-') {
            true => suffix.contains(mark),
            false => suffix.ends_with(mark),
        };
        if NO_KERNELS.iter().any(is_other) {
            return None;
        }
        let stem = suffix.strip_suffix(".old");
        let named = match stem.unwrap_or(suffix) {
            "" => None,
            rest => Some(rest.strip_prefix('-')?.to_owned()),
        };
        Some(Self {
            release: release_in(image).ok().flatten().or(named),
            is_old: stem.is_some(),
            suffix: suffix.into(),
            name,
        })
    }

    /// By its configuration or else its symbols. `None` if /boot has neither.
    pub fn features(&self, boot: &Path) -> Result<Option<Features>> {
        let suffix = &self.suffix;
        if let Some(config) = read_if_there(&boot.join(format!("config{suffix}")))? {
            let has = |option| config.lines().any(|line| line == option);
            let inspect = has("CONFIG_FIRSTFETCH_INSPECT=y");
            let hooks = inspect || has("CONFIG_FIRSTFETCH=y");
            return Ok(Some(Features { hooks, inspect }));
        }

        let mut maps = vec![format!("System.map{suffix}")];
        maps.extend((suffix == ".old").then(|| "System.old".into()));
        for name in maps {
            let map = read_if_there(&boot.join(name))?.unwrap_or_default();
            let symbols = map.lines().filter_map(|line| line.split(' ').nth(2));
            let has = |wanted: &[u8]| symbols.clone().any(|symbol| symbol.as_bytes() == wanted);
            // Debian's packages have a line of prose in place of the symbols.
            if has(b"_text") {
                let (hooks, inspect) = (has(HOOK_SYMBOL), has(INSPECT_SYMBOL));
                return Ok(Some(Features { hooks, inspect }));
            }
        }
        Ok(None)
    }

    /// The names in /boot that its initramfs may have.
    pub fn initramfs_names(&self) -> Vec<String> {
        let by_release = self.release.iter().map(|release| format!("-{release}"));
        (by_release.chain([self.suffix.clone()]))
            .flat_map(|end| [format!("initrd.img{end}"), format!("initramfs{end}.img")])
            .collect()
    }
}

/// The release that an x86 image has in its header: see Documentation/arch/x86/boot.rst in Linux.
fn release_in(image: &Path) -> io::Result<Option<String>> {
    const HEADER: u64 = 0x200;

    let (file, mut header, mut text) = (File::open(image)?, [0; 16], [0; 65]);
    file.read_exact_at(&mut header, HEADER)?;
    let [_, _, b'H', b'd', b'r', b'S', .., low, high] = header else {
        return Ok(None);
    };
    let offset = u64::from(u16::from_le_bytes([low, high]));
    file.read_exact_at(&mut text, HEADER + offset)?;
    let release = text.split(|byte| !byte.is_ascii_graphic()).next();
    let is_sound = |release: &&[u8]| {
        release.first().is_some_and(u8::is_ascii_digit) && !release.contains(&b'/')
    };
    Ok((release.filter(is_sound)).map(|release| String::from_utf8_lossy(release).into_owned()))
}

pub fn read_if_there(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(explain(error, path)),
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
    }
}
