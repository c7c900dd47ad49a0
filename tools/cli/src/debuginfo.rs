// SPDX-License-Identifier: GPL-2.0

//! Finds the files that hold debug information for the running kernel and its modules.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{ensure, Context, Result};
use object::elf::{FileHeader64, ELF_NOTE_GNU, NT_GNU_BUILD_ID};
use object::read::elf::{ElfFile64, Note, NoteIterator};
use object::{Endianness, NativeEndian, Object, ReadCache};

use crate::system::{explain, System};
use crate::text;

pub type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

/// Runs `inspect` on an ELF file, reading only the parts it asks for.
pub fn with_elf<T>(path: &Path, inspect: impl FnOnce(&Elf<'_>) -> Result<T>) -> Result<T> {
    let cache = ReadCache::new(File::open(path).map_err(|error| explain(error, path))?);
    Elf::parse(&cache)
        .context("not an uncompressed 64-bit ELF file")
        .and_then(|elf| inspect(&elf))
        .with_context(|| path.display().to_string())
}

pub struct DebugInfo<'a> {
    system: &'a System,
    /// The files that the user named, each with its module, or `None` for the kernel.
    given: Vec<(Option<String>, PathBuf)>,
    /// Each directory in which code was built, followed by the one to show in its place.
    source_map: &'a [PathBuf],
}

impl<'a> DebugInfo<'a> {
    /// Fails if one of the files cannot describe the running code.
    pub fn new(
        system: &'a System,
        vmlinux: Option<&Path>,
        modules: &[PathBuf],
        source_map: &'a [PathBuf],
    ) -> Result<Self> {
        let kernel = vmlinux.map(|path| (None, path.into()));
        let modules = modules
            .iter()
            .map(|path| (Some(module_name(path)), path.clone()));
        let given = kernel.into_iter().chain(modules).collect();

        let this = Self {
            system,
            given,
            source_map,
        };
        for (module, path) in &this.given {
            this.check(module.as_deref(), None, path)?;
        }
        Ok(this)
    }

    /// The file for `module`, or for the kernel itself: of the running build, or an `unloaded` one.
    pub fn find(&self, module: Option<&str>, unloaded: Option<&str>) -> Option<PathBuf> {
        let given = (self.given.iter()).filter(|(name, _)| name.as_deref() == module);
        let standard = self.standard_places(module).unwrap_or_default();
        (given.map(|(_, path)| path.clone()))
            .chain(standard.into_iter().map(|path| self.system.path(path)))
            .find(|path| self.check(module, unloaded, path).is_ok())
    }

    /// The ID of the build of `module` that is of interest: the running one, or else its file's.
    pub fn build(&self, module: &str) -> Option<String> {
        running_build(self.system, Some(module)).or_else(|| {
            let id = |elf: &Elf<'_>| Ok(elf.build_id()?.map(text::hex));
            with_elf(&self.find(Some(module), None)?, id).ok()?
        })
    }

    /// Applies `--source-map` to the name of a source file.
    pub fn rename(&self, file: &mut String) {
        let moved = self.source_map.chunks_exact(2).find_map(|map| {
            let rest = Path::new(file).strip_prefix(&map[0]).ok()?;
            Some(map[1].strip_prefix(".").unwrap_or(&map[1]).join(rest))
        });
        if let Some(moved) = moved {
            *file = moved.to_string_lossy().into();
        }
    }

    fn standard_places(&self, module: Option<&str>) -> Option<Vec<String>> {
        let release = fs::read_to_string(self.system.path("proc/sys/kernel/osrelease")).ok()?;
        let release = release.trim();
        let installed = format!("lib/modules/{release}");

        let Some(module) = module else {
            return Some(vec![
                format!("usr/lib/debug/boot/vmlinux-{release}"),
                format!("usr/lib/debug/{installed}/vmlinux"),
                format!("{installed}/build/vmlinux"),
                format!("boot/vmlinux-{release}"),
            ]);
        };
        let index = fs::read_to_string(self.system.path(&installed).join("modules.dep")).ok()?;
        let (stem, _compression) = index
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0))
            .find(|file| module_name(Path::new(file)) == module)?
            .rsplit_once(".ko")?;
        Some(vec![
            format!("usr/lib/debug/{installed}/{stem}.ko"),
            format!("usr/lib/debug/{installed}/{stem}.ko.debug"),
            format!("{installed}/{stem}.ko"),
        ])
    }

    /// Another build's file would give lines that look right and are wrong.
    fn check(&self, module: Option<&str>, unloaded: Option<&str>, path: &Path) -> Result<()> {
        let wanted = (unloaded.map(String::from)).or_else(|| running_build(self.system, module));
        with_elf(path, |elf| {
            ensure!(
                elf.has_debug_symbols(),
                "no debug information; build it with -g"
            );
            if let (Some(wanted), Some(id @ [_, ..])) = (wanted, elf.build_id()?) {
                ensure!(text::hex(id) == wanted, "not the build that is running");
            }
            Ok(())
        })
    }
}

/// The build ID of a module that is loaded, or of the kernel, in hexadecimal.
pub fn running_build(system: &System, module: Option<&str>) -> Option<String> {
    let notes = fs::read(system.path(match module {
        Some(module) => format!("sys/module/{module}/notes/.note.gnu.build-id"),
        None => "sys/kernel/notes".into(),
    }));
    let notes = notes.ok()?;
    let mut notes = NoteIterator::<FileHeader64<_>>::new(NativeEndian, 4, &notes).ok()?;
    let is_id = |note: &Note<'_, FileHeader64<_>>| {
        note.name() == ELF_NOTE_GNU && note.n_type(NativeEndian) == NT_GNU_BUILD_ID
    };
    let id = std::iter::from_fn(|| notes.next().ok()?).find(is_id)?;
    Some(text::hex(id.desc()))
}

/// The name that the kernel gives the module in `path`.
pub fn module_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    file.split('.').next().unwrap_or_default().replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_names() {
        for path in ["a/snd-pcm.ko", "snd_pcm.ko.xz", "/b.c/snd-pcm.ko.debug"] {
            assert_eq!(module_name(Path::new(path)), "snd_pcm");
        }
    }
}
