// SPDX-License-Identifier: GPL-2.0

//! Finds the lines at which a module's file reads user memory.

use std::collections::BTreeSet;

use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind};
use wildmatch::WildMatch;

use crate::debuginfo::Elf;
use crate::dwarf;
use crate::source::{Lines, Location};

/// An address within each call of a function that reads user memory.
pub fn calls(elf: &Elf<'_>) -> Result<Vec<u64>> {
    let rows = include_str!("readers.txt").lines();
    let rows = rows.filter(|row| !row.is_empty() && !row.starts_with('#'));
    let patterns: Vec<_> = rows.map(WildMatch::new).collect();
    let reads = |name| patterns.iter().any(|pattern| pattern.matches(name));
    let readers: Vec<_> = (elf.symbols())
        .filter(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(reads))
        .map(|symbol| RelocationTarget::Symbol(symbol.index()))
        .collect();

    let mut calls = Vec::new();
    for code in elf.sections().filter(|it| it.kind() == SectionKind::Text) {
        let wanted = (code.relocations()).filter(|(_, it)| readers.contains(&it.target()));
        calls.extend(wanted.map(|(offset, _)| dwarf::code_address(code.index(), offset)));
    }
    Ok(calls)
}

/// The module's own lines that make those `calls`.
///
/// A read that is marked as fresh is never watched, so no test could reach it. It is left out.
pub fn of(lines: &Lines<'_, '_>, calls: &[u64]) -> Result<BTreeSet<Location>> {
    let own_line = |address, within: Option<&str>| -> Result<_> {
        let frames = lines.frames(address)?;
        let innermost = frames
            .first()
            .and_then(|it| it.location.function.as_deref());
        let is_wanted = within.is_none() || within == innermost;
        let own = frames.into_iter().find(|it| is_wanted && !it.is_borrowed);
        Ok(own.map(|frame| frame.location))
    };
    let mut places = BTreeSet::new();
    for &call in calls {
        places.extend(own_line(call, None)?);
    }
    for address in lines.addresses_from("linux/firstfetch.h")? {
        if let Some(marked) = own_line(address, Some("firstfetch_pause"))? {
            places.remove(&marked);
        }
    }
    Ok(places)
}
