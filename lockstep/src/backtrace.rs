// SPDX-License-Identifier: GPL-2.0

//! Where a stopped variant is, as the files and functions of its innermost frames.

use std::fs;
use std::path::Path;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder};
use libc::user_regs_struct;
use object::{File, Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use crate::image;
use crate::memory::{span, Memory};
use crate::proc::{self, Mapping};
use crate::report::Frame;
use crate::words::word;

const MOST_UNWOUND: usize = 32;
const MOST_SHOWN: usize = 6;

/// Of the frames in the library that made the call, only the first and the last are of interest.
pub fn frames(memory: Memory, registers: &user_regs_struct) -> Vec<Frame> {
    let mut frames = unwind(memory, registers);
    let innermost = frames
        .iter()
        .take_while(|it| it.file == frames[0].file)
        .count();
    if innermost > 2 && innermost < frames.len() {
        frames.drain(1..innermost - 1);
    }
    frames.truncate(MOST_SHOWN);
    frames
}

fn unwind(memory: Memory, registers: &user_regs_struct) -> Vec<Frame> {
    let mappings = proc::mappings(memory.0).unwrap_or_default();
    let (mut unwinder, mut cache) = (UnwinderX86_64::new(), CacheX86_64::<_>::new());
    let mut state = UnwindRegsX86_64::new(registers.rip, registers.rsp, registers.rbp);
    let mut read = |at| match memory.read(&[span(at, 8)]) {
        Ok(Some(bytes)) => Ok(word(&bytes)),
        _ => Err(()),
    };
    let (mut frames, mut loaded) = (Vec::new(), Vec::<(&Mapping, Vec<u8>)>::new());
    let mut next = Some(FrameAddress::InstructionPointer(registers.rip));
    while let Some(address) = next.filter(|_| frames.len() < MOST_UNWOUND) {
        let at = address.address_for_lookup();
        let mapping = mappings.iter().find(|it| it.range.contains(&at));
        let mut frame = Frame {
            file: mapping.map(|it| it.name.clone()).unwrap_or_default(),
            function: None,
            address: 0,
        };
        if let Some(mapping) = mapping {
            let known = loaded.iter().position(|(it, _)| it.range == mapping.range);
            if known.is_none() {
                loaded.push((mapping, contents(memory, mapping).unwrap_or_default()));
            }
            let bytes = &loaded[known.unwrap_or(loaded.len() - 1)].1;
            if let Some((file, bias)) = parse(bytes, mapping) {
                frame.address = at.wrapping_sub(bias);
                frame.function = function(&file, frame.address);
                if known.is_none() {
                    unwinder.add_module(module(&file, mapping, bias));
                }
            }
        }
        frames.push(frame);
        let caller = unwinder.unwind_frame(address, &mut state, &mut cache, &mut read);
        next = caller
            .ok()
            .flatten()
            .and_then(FrameAddress::from_return_address);
    }
    frames
}

fn contents(memory: Memory, mapping: &Mapping) -> Option<Vec<u8>> {
    if mapping.name.contains(image::PRELOAD_NAME) {
        return Some(image::PRELOAD.to_vec());
    }
    let path = format!("/proc/{}/root{}", memory.0, mapping.name);
    Path::new(&path).is_file().then(|| fs::read(path).ok())?
}

/// Also returns what the loader has added to the file's addresses.
fn parse<'a>(bytes: &'a [u8], mapping: &Mapping) -> Option<(File<'a>, u64)> {
    let file = File::parse(bytes).ok()?;
    let end = mapping.offset + (mapping.range.end - mapping.range.start);
    let is_mapped = |(start, len): (u64, u64)| {
        (mapping.offset..end).contains(&start)
            || (start..start.saturating_add(len)).contains(&mapping.offset)
    };
    let segment = file.segments().find(|it| is_mapped(it.file_range()))?;
    let shift = segment.address().wrapping_sub(segment.file_range().0);
    let start = mapping.range.start.wrapping_sub(mapping.offset);
    Some((file, start.wrapping_sub(shift)))
}

/// Of several names, the shortest is the one that a programmer knows.
fn function(file: &File<'_>, address: u64) -> Option<String> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let holding = symbols.filter(|it| {
        it.kind() == SymbolKind::Text && address.wrapping_sub(it.address()) < it.size()
    });
    let names = holding.filter_map(|it| it.name().ok());
    names.min_by_key(|name| name.len()).map(str::to_owned)
}

fn module(file: &File<'_>, mapping: &Mapping, bias: u64) -> Module<Vec<u8>> {
    let section = |name| file.section_by_name(name);
    let range = |name| section(name).map(|it| it.address()..it.address().saturating_add(it.size()));
    let data = |name| Some(section(name)?.data().ok()?.to_vec());
    let sections = ExplicitModuleSectionInfo {
        text_svma: range(".text"),
        got_svma: range(".got"),
        eh_frame_svma: range(".eh_frame"),
        eh_frame: data(".eh_frame"),
        eh_frame_hdr_svma: range(".eh_frame_hdr"),
        eh_frame_hdr: data(".eh_frame_hdr"),
        ..Default::default()
    };
    Module::new(mapping.name.clone(), mapping.range.clone(), bias, sections)
}
