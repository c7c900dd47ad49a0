// SPDX-License-Identifier: GPL-2.0

//! Loads the DWARF of a kernel or of a module, which has yet to be relocated.

use std::borrow::Cow;

use addr2line::gimli::DwarfSections;
use anyhow::{Context, Result};
use object::read::elf::ElfSymbol64;
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadRef, RelocationKind,
    RelocationTarget, SectionIndex, SectionKind,
};

use crate::debuginfo::Elf;

/// The address by which the loaded DWARF knows `symbol`. A module's sections all start at zero,
/// so each one of code is given a range to itself.
pub fn address<'a>(
    elf: &Elf<'a>,
    symbol: &ElfSymbol64<'a, '_, Endianness, impl ReadRef<'a>>,
) -> u64 {
    let is_code = |index| {
        elf.section_by_index(index)
            .is_ok_and(|section| section.kind() == SectionKind::Text)
    };
    match symbol.section_index() {
        Some(index) if elf.kind() == ObjectKind::Relocatable && is_code(index) => {
            code_address(index, symbol.address())
        }
        _ => symbol.address(),
    }
}

/// The same for a place in one of a module's sections of code.
pub fn code_address(section: SectionIndex, offset: u64) -> u64 {
    ((section.0 as u64) << 32).wrapping_add(offset)
}

pub fn load<'a>(elf: &Elf<'a>) -> Result<DwarfSections<Cow<'a, [u8]>>> {
    DwarfSections::load(|id| section(elf, id.name()).context(id.name()))
}

fn section<'a>(elf: &Elf<'a>, name: &str) -> Result<Cow<'a, [u8]>> {
    let Some(section) = elf.section_by_name(name) else {
        return Ok(Cow::default());
    };
    let mut data = section.uncompressed_data()?;
    // A relocatable kernel keeps its relocations, but they have been applied.
    if elf.kind() != ObjectKind::Relocatable {
        return Ok(data);
    }
    for (offset, relocation) in section.relocations() {
        let (RelocationKind::Absolute, RelocationTarget::Symbol(index)) =
            (relocation.kind(), relocation.target())
        else {
            continue;
        };
        let target = address(elf, &elf.symbol_by_index(index)?);
        let value = target
            .wrapping_add_signed(relocation.addend())
            .to_le_bytes();
        let size = usize::from(relocation.size() / 8);
        let (place, value) = (data.to_mut().get_mut(usize::try_from(offset)?..))
            .and_then(|rest| rest.get_mut(..size).zip(value.get(..size)))
            .context("a relocation lies outside its section")?;
        place.copy_from_slice(value);
    }
    Ok(data)
}
