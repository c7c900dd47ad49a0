// SPDX-License-Identifier: GPL-2.0

//! Turns call sites into files and lines, with `addr2line`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{ensure, Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::Serialize;

use crate::debuginfo::{self, Elf};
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
    let mut locations = BTreeMap::new();
    for (section, calls) in debuginfo::with_elf(file, |elf| calls_by_section(elf, sites))? {
        let output = Command::new("addr2line")
            .args(["--addresses", "--inlines", "--section", &section, "--exe"])
            .arg(file)
            .args(calls.iter().map(|(_, offset)| format!("{offset:#x}")))
            .output()
            .context("cannot run addr2line; install binutils")?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "addr2line: {}", errors.trim());

        let answers = parse_answers(&String::from_utf8_lossy(&output.stdout));
        for ((site, _), location) in calls.into_iter().zip(answers) {
            locations.extend(location.map(|location| (site, location)));
        }
    }
    Ok(locations)
}

/// Where each site's call instruction is. A module's sections all start at zero, so an address
/// means nothing without its section.
fn calls_by_section(
    elf: &Elf<'_>,
    sites: &BTreeSet<&Site>,
) -> Result<BTreeMap<String, Vec<(Site, u64)>>> {
    let mut functions: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for symbol in elf.symbols().filter(|s| s.kind() == SymbolKind::Text) {
        functions.entry(symbol.name()?).or_default().push(symbol);
    }

    let mut calls: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for &site in sites {
        let (Some(offset @ 1..), Some(size)) = (site.offset, site.size) else {
            continue;
        };
        // Static functions share names. The kernel's size includes alignment, hence the range.
        let namesakes = functions.get(site.function.as_str()).map_or(&[][..], |v| v);
        let mut fitting = namesakes.iter().filter(|symbol| {
            namesakes.len() == 1 || (symbol.size()..symbol.size() + 16).contains(&size)
        });
        let (Some(symbol), None) = (fitting.next(), fitting.next()) else {
            continue;
        };
        let Some(index) = symbol.section_index() else {
            continue;
        };
        let section = elf.section_by_index(index)?;
        // A site is a return address, which may already belong to the next line.
        let call = symbol
            .address()
            .wrapping_sub(section.address())
            .wrapping_add(offset - 1);
        calls
            .entry(section.name()?.into())
            .or_default()
            .push((site.clone(), call));
    }
    Ok(calls)
}

/// Reads `addr2line`'s output: each address, then its inlined frames from the innermost out.
fn parse_answers(output: &str) -> Vec<Option<Location>> {
    let mut answers = Vec::new();
    for line in output.lines() {
        if line.starts_with("0x") && !line.contains(':') {
            answers.push(None);
        } else if let Some(answer @ None) = answers.last_mut() {
            *answer = parse_frame(line);
        }
    }
    answers
}

fn parse_frame(text: &str) -> Option<Location> {
    let (file, line) = text.split(" (discriminator").next()?.rsplit_once(':')?;
    let line = line.parse().ok().filter(|&line| line != 0)?;
    let is_accessor = ACCESSOR_HEADERS
        .iter()
        .any(|header| Path::new(file).ends_with(header));
    (!is_accessor).then(|| Location {
        file: file.into(),
        line,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_frame_outside_the_accessors_is_the_answer() {
        let answers = parse_answers(
            "0x10\ninclude/linux/uaccess.h:9\nfs/a.c:12 (discriminator 3)\nfs/a.c:80\n\
             0x20\n??:0\n0x30\nfs/b.c:?\n0x40\nfs/b.c:7\n",
        );
        let at = |file: &str, line| {
            Some(Location {
                file: file.into(),
                line,
            })
        };
        assert_eq!(answers, [at("fs/a.c", 12), None, None, at("fs/b.c", 7)]);
    }
}
