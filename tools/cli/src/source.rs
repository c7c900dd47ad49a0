// SPDX-License-Identifier: GPL-2.0

//! Turns addresses in a kernel or a module into files, lines and functions.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use addr2line::gimli::{EndianSlice, LittleEndian};
use addr2line::Context;
use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use serde::Serialize;

use crate::debuginfo::{self, Elf};
use crate::dwarf;
use crate::site::{self, Site};

/// Every C file of a kernel or a module includes this, which shows where the kernel's source was.
const LANDMARK: &str = "include/asm-generic/int-ll64.h";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// The function that has this line, which may have been inlined into another.
    pub function: Option<String>,
}

/// One of the functions that an address is in, and whether that is the kernel's inline code.
pub struct Frame {
    pub location: Location,
    pub is_borrowed: bool,
}

/// The debug information of one file.
pub struct Lines<'a, 'elf> {
    pub elf: &'a Elf<'elf>,
    context: Context<EndianSlice<'a, LittleEndian>>,
}

pub fn with_lines<T>(file: &Path, inspect: impl FnOnce(&Lines<'_, '_>) -> Result<T>) -> Result<T> {
    debuginfo::with_elf(file, |elf| {
        let sections = dwarf::load(elf)?;
        let dwarf = sections.borrow(|data| EndianSlice::new(data, LittleEndian));
        let context = Context::from_dwarf(dwarf)?;
        inspect(&Lines { elf, context })
    })
}

impl Lines<'_, '_> {
    /// The locations of those `sites` that the file covers.
    pub fn locate<'s>(
        &self,
        sites: impl IntoIterator<Item = &'s Site>,
    ) -> Result<BTreeMap<Site, Location>> {
        let mut locations = BTreeMap::new();
        for (site, call) in calls(self.elf, sites)? {
            let frames = self.frames(call)?;
            let own = frames.iter().find(|it| !it.is_borrowed).or(frames.last());
            locations.extend(own.map(|frame| (site, frame.location.clone())));
        }
        Ok(locations)
    }

    /// The innermost comes first.
    pub fn frames(&self, address: u64) -> Result<Vec<Frame>> {
        let (mut frames, kernel) = (Vec::new(), self.kernel_source(address)?);
        let mut inlined = self.context.find_frames(address).skip_all_loads()?;
        while let Some(frame) = inlined.next()? {
            let Some((file, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
                continue;
            };
            let name = frame
                .function
                .as_ref()
                .map(|it| it.raw_name())
                .transpose()?;
            let (function, file) = (name.map(|it| site::readable(&it)), tidy(file));
            frames.push(Frame {
                is_borrowed: kernel.as_ref().is_some_and(|it| is_header(&file, it))
                    || is_rust_library(&file),
                location: Location {
                    file: file.to_string_lossy().into(),
                    line: line.unwrap_or(0),
                    function,
                },
            });
        }
        Ok(frames)
    }

    /// The first address of each run of instructions that comes from the kernel's `header`.
    pub fn addresses_from(&self, header: &str) -> Result<Vec<u64>> {
        let rows = self.context.find_location_range(0, u64::MAX)?;
        let rows = rows.filter(|(_, _, at)| at.file.is_some_and(|file| file.ends_with(header)));
        Ok(rows.map(|(address, _, _)| address).collect())
    }

    /// The top of the kernel's source, as the C file that has `address` was compiled against it.
    fn kernel_source(&self, address: u64) -> Result<Option<PathBuf>> {
        let Some(unit) = self.context.find_dwarf_and_unit(address).skip_all_loads() else {
            return Ok(None);
        };
        let Some(header) = unit.line_program.as_ref().map(|it| it.header()) else {
            return Ok(None);
        };
        for file in header.file_names() {
            let mut path = PathBuf::new();
            path.extend(unit.comp_dir.map(|it| it.to_string_lossy().into_owned()));
            for part in file.directory(header).into_iter().chain([file.path_name()]) {
                path.push(&*unit.attr_string(part)?.to_string_lossy());
            }
            if let Some(top) = path.to_string_lossy().strip_suffix(LANDMARK) {
                return Ok(Some(tidy(top)));
            }
        }
        Ok(None)
    }
}

fn is_header(file: &Path, kernel: &Path) -> bool {
    let parts = file.strip_prefix(kernel).map(|it| it.iter().take(3));
    parts.is_ok_and(|mut parts| match parts.next() {
        Some(top) if top == "arch" => parts.nth(1).is_some_and(|it| it == "include"),
        top => top.is_some_and(|it| it == "include"),
    })
}

fn is_rust_library(file: &Path) -> bool {
    let ends = ["rust/kernel", "rust/bindings", "library/core"];
    (file.ancestors()).any(|directory| ends.iter().any(|end| directory.ends_with(end)))
}

/// Without `.` and `..`, so that one file has one name.
fn tidy(path: &str) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            _ => tidied.push(part),
        }
    }
    tidied
}

/// An address within each site's call instruction.
fn calls<'s>(elf: &Elf<'_>, sites: impl IntoIterator<Item = &'s Site>) -> Result<Vec<(Site, u64)>> {
    let mut functions: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for symbol in elf.symbols().filter(|s| s.kind() == SymbolKind::Text) {
        functions.entry(symbol.name()?).or_default().push(symbol);
    }

    let mut calls = Vec::new();
    for site in sites {
        let (Some(offset @ 1..), Some(size)) = (site.offset, site.size) else {
            continue;
        };
        // Static functions share names. The kernel's size includes alignment, hence the range.
        let namesakes = functions.get(site.symbol()).map_or(&[][..], |v| v);
        let mut fitting = namesakes.iter().filter(|symbol| {
            namesakes.len() == 1 || (symbol.size()..symbol.size() + 16).contains(&size)
        });
        if let (Some(symbol), None) = (fitting.next(), fitting.next()) {
            // A site is a return address, which may already belong to the next line.
            let call = dwarf::address(elf, symbol).wrapping_add(offset - 1);
            calls.push((site.clone(), call));
        }
    }
    Ok(calls)
}
