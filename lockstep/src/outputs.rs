// SPDX-License-Identifier: GPL-2.0

//! Carrying what a call wrote from the leader's memory to a follower's.
//!
//! Only the bytes that the kernel wrote are carried. The rest of a buffer is each variant's own,
//! and must go on differing if it does.

use std::borrow::Cow;
use std::collections::HashMap;

use nix::sys::uio::RemoteIoVec;
use syscalls::x86_64::Sysno;

use crate::calls::{Written, EPOLL_EVENT};
use crate::halt::Result;
use crate::request::Event;
use crate::tracee::{is_error, span, Tracee, RESTARTS, RESTART_BY_BLOCK};
use crate::words::word;

/// Where the token lies in a `struct epoll_event`.
pub const TOKEN_OFFSET: usize = 4;

/// A place that a call may write to.
#[derive(Clone)]
pub struct Output {
    pub spans: Vec<RemoteIoVec>,
    pub written: Written,
}

impl Output {
    /// What the leader's call wrote here.
    pub fn collect(&self, leader: &Tracee, result: i64) -> Result<Vec<u8>> {
        let all_if = |condition| if condition { usize::MAX } else { 0 };
        let len = match self.written {
            Written::Always => usize::MAX,
            Written::IfInterrupted => all_if(RESTARTS.contains(&result)),
            _ if is_error(result) => 0,
            Written::OnSuccess => usize::MAX,
            Written::IfAbove(count) => all_if(result > count),
            Written::PerResult(size) => result as usize * size,
            Written::Events => result as usize * EPOLL_EVENT,
            Written::LengthAt(at) => leader
                .read(&[span(at, 4)])?
                .map_or(0, |bytes| word(&bytes) as usize),
        };
        if len == 0 {
            return Ok(Vec::new());
        }
        Ok(leader.read(&self.first(len))?.unwrap_or_default())
    }

    /// Writes the leader's bytes to a follower, and says whether it could.
    pub fn apply(&self, follower: &Tracee, bytes: &[u8], tokens: &Tokens) -> Result<bool> {
        let mut bytes = Cow::from(bytes);
        if self.written == Written::Events {
            for event in bytes.to_mut().chunks_exact_mut(EPOLL_EVENT) {
                let token = &mut event[TOKEN_OFFSET..];
                token.copy_from_slice(&tokens.own(word(token)).to_ne_bytes());
            }
        }
        Ok(bytes.is_empty() || follower.write(&self.first(bytes.len()), &bytes)?)
    }

    fn first(&self, mut len: usize) -> Vec<RemoteIoVec> {
        let cut = |span: &RemoteIoVec| {
            let part = span.len.min(len);
            len -= part;
            (part > 0).then_some(RemoteIoVec { len: part, ..*span })
        };
        self.spans.iter().filter_map(cut).collect()
    }
}

/// What a follower has registered with epoll, by what the leader did. Such a token is often a
/// pointer, so each variant must get its own back.
#[derive(Clone, Default)]
pub struct Tokens(HashMap<u64, u64>);

impl Tokens {
    pub fn pair(&mut self, leaders: u64, own: u64) {
        if leaders == own {
            self.0.remove(&leaders);
        } else {
            self.0.insert(leaders, own);
        }
    }

    fn own(&self, leaders: u64) -> u64 {
        self.0.get(&leaders).copied().unwrap_or(leaders)
    }
}

/// The outputs of a call that will go on as `restart_syscall`, which has no arguments to find them by.
#[derive(Default)]
pub struct Interrupted(Vec<Output>);

impl Interrupted {
    pub fn carry_over(&mut self, event: Event, result: i64, outputs: &mut Vec<Output>) {
        if event == Event::Call(Sysno::restart_syscall) {
            outputs.clone_from(&self.0);
        } else if result == RESTART_BY_BLOCK {
            self.0.clone_from(outputs);
        }
    }
}
