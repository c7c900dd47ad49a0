// SPDX-License-Identifier: GPL-2.0

//! A program that has just been loaded: what must be the same in all variants, and what must not.

use std::fs::File;
use std::io::{self, Seek, Write};

use nix::sys::memfd::{memfd_create, MFdFlags};
use nix::sys::ptrace;

use crate::halt::Result;
use crate::memory::{span, PAGE};
use crate::proc;
use crate::tracee::Tracee;
use crate::words::words;

/// No such file exists. The monitor answers the loader's `openat` with [`preload_library`].
pub const PRELOAD_PATH: &str = "/proc/lockstep/preload.so";
/// What `/proc/PID/maps` calls the library.
pub const PRELOAD_NAME: &str = "lockstep-preload";
pub const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
/// An entry of our own in the auxiliary vector, which tells `preload/heap.c` its variant.
const AT_VARIANT: u64 = 0x4c53;
const RANDOM_BYTES: usize = 16;
const CODE_SEGMENT_64: u64 = 0x33;

pub fn preload_library() -> io::Result<File> {
    let mut file = File::from(memfd_create(PRELOAD_NAME, MFdFlags::MFD_CLOEXEC)?);
    file.write_all(PRELOAD)?;
    file.rewind()?;
    Ok(file)
}

/// What each variant's new image takes from the leader's.
pub struct Seed {
    random: Vec<u8>,
    /// The variable that loads our library, unless the program has no loader that would.
    preload: Option<Vec<u8>>,
}

impl Seed {
    pub fn of(leader: &Tracee) -> Result<Self> {
        let random = Stack::read(leader)?.random()?;
        let random = leader
            .memory
            .read(&[span(random, RANDOM_BYTES)])?
            .ok_or_else(bad_stack)?;
        let mappings = proc::mappings(leader.pid)?;
        let has_glibc = mappings
            .iter()
            .any(|it| it.name.contains("/ld-linux-x86-64.so"));
        let theirs = proc::variable(leader.pid, "LD_PRELOAD")?.unwrap_or_default();
        let variable = [
            b"LD_PRELOAD=",
            PRELOAD_PATH.as_bytes(),
            b":",
            &theirs,
            b"\0",
        ]
        .concat();
        Ok(Self {
            random,
            preload: has_glibc.then_some(variable),
        })
    }

    /// Whether the program gets our library.
    pub fn preloads(&self) -> bool {
        self.preload.is_some()
    }
}

/// The words that a new program finds at its stack pointer.
struct Stack {
    start: u64,
    /// `argc`, the arguments with their terminator, and the environment without its own.
    vectors: Vec<u64>,
    auxiliary: Vec<[u64; 2]>,
}

fn bad_stack() -> io::Error {
    io::Error::other("cannot use the stack of a new program")
}

impl Stack {
    fn read(tracee: &Tracee) -> Result<Self> {
        let registers = tracee.registers()?;
        if registers.cs != CODE_SEGMENT_64 {
            let program = proc::program(tracee.pid)?;
            return Err(io::Error::other(format!(
                "{program:?} is a 32-bit program, which is not supported"
            ))
            .into());
        }
        let (mut at, mut page) = (registers.rsp, Vec::new().into_iter());
        let mut next = || -> Result<u64> {
            if page.len() == 0 {
                let len = PAGE - at as usize % PAGE;
                let bytes = tracee
                    .memory
                    .read(&[span(at, len)])?
                    .ok_or_else(bad_stack)?;
                page = words(&bytes).collect::<Vec<_>>().into_iter();
                at += len as u64;
            }
            Ok(page.next().ok_or_else(bad_stack)?)
        };
        let mut vectors = vec![next()?];
        for _ in 0..=vectors[0] {
            vectors.push(next()?);
        }
        while let variable @ 1.. = next()? {
            vectors.push(variable);
        }
        let mut auxiliary = Vec::new();
        while let key @ 1.. = next()? {
            auxiliary.push([key, next()?]);
        }
        Ok(Self {
            start: registers.rsp,
            vectors,
            auxiliary,
        })
    }

    fn random(&self) -> io::Result<u64> {
        let entry = self
            .auxiliary
            .iter()
            .find(|[key, _]| *key == libc::AT_RANDOM);
        entry.map(|[_, address]| *address).ok_or_else(bad_stack)
    }

    fn len(&self) -> u64 {
        8 * (self.vectors.len() + 1 + 2 * (self.auxiliary.len() + 1)) as u64
    }

    fn bytes(&self) -> Vec<u8> {
        let words = [
            &self.vectors[..],
            &[0],
            self.auxiliary.as_flattened(),
            &[0, 0],
        ]
        .concat();
        words.iter().flat_map(|word| word.to_ne_bytes()).collect()
    }
}

/// At the stop that follows an exec, rebuilds the stack a little lower: without the vDSO, whose clocks
/// would pass the monitor by, with the leader's random bytes, and with our library to preload.
pub fn prepare(tracee: &Tracee, seed: &Seed, variant: usize) -> Result<()> {
    let mut stack = Stack::read(tracee)?;
    let variable = seed.preload.as_deref().unwrap_or_default();
    let variable_at = stack.start + stack.len() - variable.len() as u64;
    stack
        .auxiliary
        .retain(|[key, _]| *key != libc::AT_SYSINFO_EHDR);
    stack.auxiliary.push([AT_VARIANT, variant as u64]);
    if seed.preloads() {
        // The loader goes by the last definition.
        stack.vectors.push(variable_at);
    }
    let start = (variable_at - stack.len()) & !15;
    // Only a write by ptrace makes the stack grow.
    ptrace::write(tracee.pid, start as ptrace::AddressType, 0)?;
    for (at, bytes) in [
        (start, &stack.bytes()[..]),
        (variable_at, variable),
        (stack.random()?, &seed.random),
    ] {
        if !tracee.memory.write(&[span(at, bytes.len())], bytes)? {
            return Err(bad_stack().into());
        }
    }
    tracee.change_registers(|registers| registers.rsp = start)
}
