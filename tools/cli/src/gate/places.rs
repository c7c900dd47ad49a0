// SPDX-License-Identifier: GPL-2.0

//! Finds the lines at which a module's file reads user memory.

use std::collections::BTreeSet;

use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind};
use wildmatch::WildMatch;

use super::call;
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

/// The calls of the function that has `address`, from its own section. They need no relocation.
fn callers(elf: &Elf<'_>, address: u64) -> Result<Vec<u64>> {
    let mut functions = elf.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let function = functions.find(|it| address.wrapping_sub(dwarf::address(elf, it)) < it.size());
    let Some((start, section)) = function.and_then(|it| Some((it.address(), it.section_index()?)))
    else {
        return Ok(Vec::new());
    };
    let code = elf.section_by_index(section)?.data()?;
    let leads_there = |&at: &usize| call::distance(&code[at..]) == Some(start as i64 - at as i64);
    let calls = (0..code.len()).filter(leads_there);
    Ok(Vec::from_iter(
        calls.map(|at| dwarf::code_address(section, at as u64)),
    ))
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
    let (mut open, mut seen) = (calls.to_vec(), BTreeSet::new());
    while let Some(call) = open.pop() {
        match own_line(call, None)? {
            Some(place) => drop(places.insert(place)),
            // It is in the module's copy of one of the kernel's inline functions.
            None if seen.insert(call) => open.extend(callers(lines.elf, call)?),
            None => {}
        }
    }
    for address in lines.addresses_from("linux/firstfetch.h")? {
        if let Some(marked) = own_line(address, Some("firstfetch_pause"))? {
            places.remove(&marked);
        }
    }
    Ok(places)
}
