// SPDX-License-Identifier: GPL-2.0

//! Holds the engine to its model, with scripts that coverage guides.

#![no_main]

#[path = "../../tests/model/mod.rs"]
mod model;

use firstfetch_engine::{Limits, Purpose, Staging, Until, PAGE_SIZE};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;
use model::{Read, Script, Step, MAX_LEN};

const SPACE: usize = 4 * PAGE_SIZE;

fn read(input: &mut Unstructured<'_>) -> Result<Read> {
    let longest = *input.choose(&[8, 16, 64, 300, MAX_LEN - 1])?;
    Ok(Read {
        addr: input
            .arbitrary::<Option<u16>>()?
            .map(|addr| usize::from(addr) % SPACE),
        len: input.int_in_range(0..=longest)?,
        until: *input.choose(&[Until::End, Until::Zero, Until::NonZero])?,
        purpose: *input.choose(&[Purpose::Argument, Purpose::Payload, Purpose::Monitor])?,
        staging: *input.choose(&[Staging::Private, Staging::Direct, Staging::Stable])?,
        origin: input.int_in_range(0..=1)?,
        offset: input
            .arbitrary::<Option<u16>>()?
            .map(|offset| usize::from(offset) % PAGE_SIZE),
        try_claim: input.arbitrary()?,
    })
}

fn step(input: &mut Unstructured<'_>) -> Result<Step> {
    Ok(match input.int_in_range(0..=31)? {
        0 => Step::End,
        1 => Step::Unstage,
        2 => Step::Reserve,
        3 => Step::Unmap(
            input.int_in_range(0..=SPACE)?,
            input.int_in_range(0..=PAGE_SIZE)?,
        ),
        4..=6 => Step::Write,
        _ => Step::Read(read(input)?),
    })
}

fn script(input: &mut Unstructured<'_>) -> Result<Script> {
    let mut script = Script {
        limits: Limits {
            tree_threshold: input.int_in_range(0..=32)?,
            max_bytes: input.int_in_range(4..=64)? << 10,
            pin_limit: input.int_in_range(0..=4)? * PAGE_SIZE,
        },
        data_head: input.arbitrary()?,
        enforce: input.arbitrary()?,
        racing: input.arbitrary()?,
        failures: input.arbitrary()?,
        steps: Vec::new(),
    };
    while !input.is_empty() {
        script.steps.push(step(input)?);
    }
    Ok(script)
}

fuzz_target!(|bytes: &[u8]| {
    if let Ok(script) = script(&mut Unstructured::new(bytes)) {
        model::run(&script);
    }
});
