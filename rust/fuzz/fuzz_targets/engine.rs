// SPDX-License-Identifier: GPL-2.0

//! Holds the engine to its model, with scripts that coverage guides.

#![no_main]

use firstfetch_engine::{Rules, Want, MIN_BUFFER_SIZE, MIN_HEAD_SIZE, PAGE_SIZE};
use firstfetch_model::caller::{Shape, MAX_STABLE};
use firstfetch_model::script::{
    Attempt, Move, Script, Step, Transfer, BULK_SIZE, INTENTS, MOVES, NEEDS, SPACE, WIDTHS,
};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;

fn stable(input: &mut Unstructured<'_>) -> Result<Shape> {
    Ok(match input.arbitrary()? {
        true => Shape::Stable(input.int_in_range(0..=PAGE_SIZE - 1)?),
        false => Shape::StableAfter,
    })
}

fn shape(input: &mut Unstructured<'_>) -> Result<Shape> {
    Ok(match input.int_in_range(0..=7)? {
        0 => stable(input)?,
        1 => Shape::Word(*input.choose(&WIDTHS)?),
        2 => Shape::String,
        3 => Shape::Length,
        4 => Shape::Zeroes,
        _ => Shape::Copy,
    })
}

/// How many bytes a quick step reads before it gives up.
fn patience(input: &mut Unstructured<'_>) -> Result<usize> {
    Ok(match input.arbitrary::<u8>()? {
        byte @ 224.. => usize::from(byte - 224),
        _ => usize::MAX,
    })
}

/// A few runs of parts, each at a fixed distance.
fn transfer(input: &mut Unstructured<'_>) -> Result<Transfer> {
    let mut parts = Vec::new();
    for _ in 0..input.int_in_range(0..=5)? {
        let (first, len) = (input.int_in_range(0..=SPACE)?, input.int_in_range(0..=40)?);
        let (count, stride) = (
            *input.choose(&[1, 1, 2, 5, 130])?,
            input.int_in_range(-48..=48)?,
        );
        parts.extend((0..count).map(|at| (first.saturating_add_signed(at * stride), len)));
    }
    Ok(Transfer {
        parts,
        chunk: *input.choose(&[PAGE_SIZE, 300, 25])?,
        shape: match input.arbitrary()? {
            true => stable(input)?,
            false => Shape::Copy,
        },
        patience: patience(input)?,
    })
}

/// Mostly none, which leaves the order to the model's copy of the module.
fn moves(input: &mut Unstructured<'_>) -> Result<Vec<Move>> {
    let count = *input.choose(&[0, 0, 0, 0, 0, 1, 2, 4])?;
    (0..count).map(|_| input.choose(&MOVES).copied()).collect()
}

fn attempt(input: &mut Unstructured<'_>) -> Result<Attempt> {
    let longest = *input.choose(&[8, 16, 64, 300, MAX_STABLE])?;
    Ok(Attempt {
        addr: (input.arbitrary::<Option<u16>>()?).map(|addr| usize::from(addr) % SPACE),
        len: input.int_in_range(0..=longest)?,
        shape: shape(input)?,
        intent: *input.choose(&INTENTS)?,
        origin: *input.choose(&[0, 0, 0, 1])?,
        atomic: input.arbitrary()?,
        quick: input.ratio(3, 4)?,
        moves: moves(input)?,
        patience: patience(input)?,
    })
}

fn step(input: &mut Unstructured<'_>) -> Result<Step> {
    let span = |input: &mut Unstructured<'_>| {
        Ok((
            input.int_in_range(0..=SPACE)?,
            input.int_in_range(0..=PAGE_SIZE)?,
        ))
    };
    Ok(match input.int_in_range(0..=35)? {
        0 => Step::End {
            told: input.arbitrary()?,
        },
        1 => Step::Unstage,
        2 => Step::Reserve,
        3 => Step::Audit,
        4 => span(input).map(|(start, len)| Step::Unmap(start, len))?,
        5..=6 => span(input).map(|(start, len)| Step::Write(start, len))?,
        7..=8 => span(input).map(|(start, len)| Step::Output(start, len))?,
        9..=10 => Step::Gather(transfer(input)?),
        11 => Step::Search(input.int_in_range(0..=SPACE)?),
        12 => Step::MakeRoom(match input.arbitrary::<Option<u16>>()? {
            Some(len) => Want::Bytes(len.into()),
            None => Want::Parts,
        }),
        13 if input.ratio(1, 4)? => Step::CloseLog,
        _ => Step::Read(attempt(input)?),
    })
}

fn script(input: &mut Unstructured<'_>) -> Result<Script> {
    let mut script = Script {
        rules: Rules {
            enforce: input.arbitrary()?,
            quick: input.ratio(7, 8)?,
            buffer_size: input.int_in_range(1..=2)? * MIN_BUFFER_SIZE,
            tree_threshold: input.int_in_range(0..=32)?,
            max_bytes: input.int_in_range(8..=128)? << 10,
            pin_limit: input.choose(&[0, 1, 2, 4, 40])? * PAGE_SIZE,
            bulk_size: BULK_SIZE,
            monitored: input.arbitrary()?,
            hears_writes: true,
        },
        stale: input.arbitrary()?,
        head_size: input.int_in_range(1..=2)? * MIN_HEAD_SIZE,
        refuses_pins: input.ratio(1, 8)?,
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
