// SPDX-License-Identifier: GPL-2.0

//! Turns call sites into files and lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use addr2line::gimli::{EndianSlice, LittleEndian, Reader};
use addr2line::Context;
use anyhow::Result;
use object::{Object, ObjectSymbol, SymbolKind};
use serde::Serialize;

use crate::debuginfo::{self, Elf};
use crate::dwarf;
use crate::site::Site;

/// Headers whose inline functions fetch on behalf of the code that is of interest.
const ACCESSOR_HEADERS: [&str; 7] = [
    "checksum.h",
    "firstfetch.h",
    "sockptr.h",
    "uaccess.h",
    "uaccess_64.h",
    "uio.h",
    "bpfptr.h",
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

/// The locations of those `sites` that the debug information in `file` covers.
pub fn locate(file: &Path, sites: &BTreeSet<&Site>) -> Result<BTreeMap<Site, Location>> {
    debuginfo::with_elf(file, |elf| {
        let sections = dwarf::load(elf)?;
        let lines =
            Context::from_dwarf(sections.borrow(|data| EndianSlice::new(data, LittleEndian)))?;
        let mut locations = BTreeMap::new();
        for (site, call) in calls(elf, sites)? {
            locations.extend(caller_at(&lines, call)?.map(|location| (site, location)));
        }
        Ok(locations)
    })
}

/// An address within each site's call instruction.
fn calls(elf: &Elf<'_>, sites: &BTreeSet<&Site>) -> Result<Vec<(Site, u64)>> {
    let mut functions: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for symbol in elf.symbols().filter(|s| s.kind() == SymbolKind::Text) {
        functions.entry(symbol.name()?).or_default().push(symbol);
    }

    let mut calls = Vec::new();
    for &site in sites {
        let (Some(offset @ 1..), Some(size)) = (site.offset, site.size) else {
            continue;
        };
        // Static functions share names. The kernel's size includes alignment, hence the range.
        let namesakes = functions.get(site.function.as_str()).map_or(&[][..], |v| v);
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

/// The innermost of the frames inlined at `address` that is outside the accessors.
fn caller_at(lines: &Context<impl Reader>, address: u64) -> Result<Option<Location>> {
    let mut frames = lines.find_frames(address).skip_all_loads()?;
    while let Some(frame) = frames.next()? {
        let Some((file, line)) = frame.location.and_then(|at| at.file.zip(at.line)) else {
            continue;
        };
        if !ACCESSOR_HEADERS
            .iter()
            .any(|header| Path::new(file).ends_with(header))
        {
            let file = file.into();
            return Ok(Some(Location { file, line }));
        }
    }
    Ok(None)
}
