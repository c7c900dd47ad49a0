// SPDX-License-Identifier: GPL-2.0

//! A guess at why two variants differ, to help an operator tell a false alarm from an attack.

use nix::unistd::Pid;

use crate::proc::{self, Mapping};
use crate::request::{Request, Value};
use crate::sys;
use crate::words::word;

/// What `preload/heap.c` fills a follower's gaps and freed blocks with, less the variant's number.
const FILLER: u8 = 0xa0;
/// Fewer such bytes in a row could be chance.
const FILLER_RUN: usize = 3;
/// The most digits that an address has, in any base that programs print.
const MOST_DIGITS: usize = 16;

#[derive(Clone, Copy)]
pub enum Cause {
    Address,
    Heap,
    MemoryLimit,
    Seed,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Heap => "heap",
            Self::MemoryLimit => "memory-limit",
            Self::Seed => "seed",
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Address => "each variant has passed an address of its own",
            Self::Heap => {
                "the bytes are from past a heap block or from a freed one, or were never set"
            }
            Self::MemoryLimit => {
                "memory is limited, and a follower needs more of it than the leader"
            }
            Self::Seed => {
                "the value depends on an address or on rdrand, as a random number that is seeded \
                 from one does"
            }
        }
    }
}

pub struct Side<'a> {
    pub pid: Pid,
    pub request: &'a Request,
}

/// For two requests that differ. `follower` is variant number `variant`.
pub fn guess(leader: &Side<'_>, follower: &Side<'_>, variant: usize) -> Option<Cause> {
    let by_value = leader.request.first_difference(follower.request);
    let by_value = by_value.filter(|_| leader.request.event == follower.request.event);
    let cause = by_value.and_then(|(leaders, followers)| {
        let (leaders, followers) = (bytes(&leaders?.1)?, bytes(&followers?.1)?);
        let at = leaders
            .iter()
            .zip(&followers)
            .take_while(|(a, b)| a == b)
            .count();
        let holds_address = |side: &Side<'_>, bytes| {
            has_address(bytes, at, &proc::mappings(side.pid).unwrap_or_default())
        };
        let is_filler = |run: &[u8]| run.iter().all(|&byte| byte == FILLER + variant as u8);
        let differing = &followers[at..];
        Some(
            if holds_address(leader, &leaders) && holds_address(follower, &followers) {
                Cause::Address
            } else if differing
                .windows(FILLER_RUN.min(differing.len()).max(1))
                .take(64)
                .any(is_filler)
            {
                Cause::Heap
            } else {
                Cause::Seed
            },
        )
    });
    let is_limited = [libc::RLIMIT_AS, libc::RLIMIT_DATA]
        .map(|resource| sys::limit(follower.pid, resource).map(|it| it.rlim_cur))
        .iter()
        .any(|limit| limit.is_ok_and(|it| it != libc::RLIM_INFINITY));
    match cause {
        None | Some(Cause::Seed) if is_limited => Some(Cause::MemoryLimit),
        cause => cause,
    }
}

fn bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Number(number) => Some(number.to_ne_bytes().to_vec()),
        Value::Bytes(bytes) => Some(bytes.clone()),
        Value::Invalid(_) | Value::TooLarge => None,
    }
}

/// Whether the byte at `at` is part of an address in one of `mappings`, as a word or as text.
fn has_address(bytes: &[u8], at: usize, mappings: &[Mapping]) -> bool {
    let is_mapped = |address: u64| mappings.iter().any(|it| it.range.contains(&address));
    (at.saturating_sub(MOST_DIGITS)..=at).any(|start| {
        let rest = &bytes[start.min(bytes.len())..];
        let as_word = rest.get(..8).filter(|_| at < start + 8).map(word);
        let as_text = [10, 16].map(|radix| {
            let digits = rest
                .iter()
                .map_while(|&byte| char::from(byte).to_digit(radix));
            let add = |sum: u64, digit| sum * u64::from(radix) + u64::from(digit);
            Some(digits.take(MOST_DIGITS - 1).fold(0, add))
        });
        as_text
            .into_iter()
            .chain([as_word])
            .flatten()
            .any(is_mapped)
    })
}
