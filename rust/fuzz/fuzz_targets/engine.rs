// SPDX-License-Identifier: GPL-2.0

//! Holds the engine to its model, with scripts that coverage guides.

#![no_main]

use firstfetch_engine::{Rules, MIN_BUFFER_SIZE, PAGE_SIZE};
use firstfetch_model::caller::{Shape, MAX_STABLE};
use firstfetch_model::script::{Attempt, Script, Step, BULK_SIZE, INTENTS, NEEDS, SPACE, WIDTHS};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;

fn shape(input: &mut Unstructured<'_>) -> Result<Shape> {
    Ok(match input.int_in_range(0..=7)? {
        0 => Shape::Stable(input.int_in_range(0..=PAGE_SIZE - 1)?),
        1 => Shape::Word(*input.choose(&WIDTHS)?),
        2 => Shape::String,
        3 => Shape::Length,
        4 => Shape::Zeroes,
        _ => Shape::Copy,
    })
}

fn attempt(input: &mut Unstructured<'_>) -> Result<Attempt> {
    let longest = *input.choose(&[8, 16, 64, 300, MAX_STABLE])?;
    Ok(Attempt {
        addr: (input.arbitrary::<Option<u16>>()?).map(|addr| usize::from(addr) % SPACE),
        len: input.int_in_range(0..=longest)?,
        shape: shape(input)?,
        intent: *input.choose(&INTENTS)?,
        origin: input.int_in_range(0..=1)?,
        atomic: input.arbitrary()?,
        routes: input.arbitrary()?,
    })
}

fn step(input: &mut Unstructured<'_>) -> Result<Step> {
    let span = |input: &mut Unstructured<'_>| {
        Ok((
            input.int_in_range(0..=SPACE)?,
            input.int_in_range(0..=PAGE_SIZE)?,
        ))
    };
    Ok(match input.int_in_range(0..=31)? {
        0 => Step::End {
            told: input.arbitrary()?,
        },
        1 => Step::Unstage,
        2 => Step::Reserve,
        3 => Step::Audit,
        4 => span(input).map(|(start, len)| Step::Unmap(start, len))?,
        5..=6 => span(input).map(|(start, len)| Step::Write(start, len))?,
        7..=8 => span(input).map(|(start, len)| Step::Output(start, len))?,
        _ => Step::Read(attempt(input)?),
    })
}

fn script(input: &mut Unstructured<'_>) -> Result<Script> {
    let mut script = Script {
        rules: Rules {
            enforce: input.arbitrary()?,
            tree_threshold: input.int_in_range(0..=32)?,
            max_bytes: input.int_in_range(4..=128)? << 10,
            pin_limit: input.int_in_range(0..=4)? * PAGE_SIZE,
            bulk_size: BULK_SIZE,
            monitored: input.arbitrary()?,
            hears_writes: true,
        },
        buffer_size: input.int_in_range(1..=2)? * MIN_BUFFER_SIZE,
        racing: input.arbitrary()?,
        secret: input.arbitrary()?,
        failures: input.arbitrary()?,
        least_need: *input.choose(&NEEDS)?,
        steps: Vec::new(),
    };
    while !input.is_empty() {
        script.steps.push(step(input)?);
    }
    Ok(script)
}

fuzz_target!(|bytes: &[u8]| {
    if let Ok(script) = script(&mut Unstructured::new(bytes)) {
        firstfetch_model::run(&script);
    }
});
