// SPDX-License-Identifier: GPL-2.0

//! Carrying what a call wrote from the leader's memory to a follower's.
//!
//! Only the bytes that the kernel wrote are carried. The rest of a buffer is each variant's own,
//! and must go on differing if it does.

use std::borrow::Cow;
use std::slice;

use nix::sys::uio::RemoteIoVec;
use syscalls::x86_64::Sysno;

use crate::calls::{Records, Written, EPOLL_EVENT};
use crate::halt::Result;
use crate::memory::{span, Memory};
use crate::request::Event;
use crate::tokens::Tokens;
use crate::tracee::{is_error, RESTARTS, RESTART_BY_BLOCK};
use crate::words::word;

#[derive(Clone)]
pub enum Spans {
    One(RemoteIoVec),
    /// With the address of its count.
    Counted(RemoteIoVec, u64),
    Many(Vec<RemoteIoVec>),
}

/// A place that a call may write to.
#[derive(Clone)]
pub struct Output {
    pub spans: Spans,
    pub written: Written,
}

impl Output {
    /// What the leader's call wrote here.
    pub fn collect(&self, leader: Memory, result: i64) -> Result<Vec<u8>> {
        let all_if = |condition| if condition { usize::MAX } else { 0 };
        let len = match self.written {
            Written::Always => usize::MAX,
            Written::Never => 0,
            Written::IfInterrupted => all_if(RESTARTS.contains(&result)),
            _ if is_error(result) => 0,
            Written::OnSuccess | Written::Signal => usize::MAX,
            Written::IfAbove(count) => all_if(result > count.into()),
            Written::PerResult(size) => result as usize * usize::from(size),
            Written::Events => result as usize * EPOLL_EVENT,
            Written::PerCount(size) => self.count(leader)? * usize::from(size),
        };
        Ok(self
            .first(len, |spans| leader.read(spans))?
            .unwrap_or_default())
    }

    fn count(&self, leader: Memory) -> Result<usize> {
        let Spans::Counted(_, at) = self.spans else {
            return Ok(0);
        };
        Ok(leader
            .read(&[span(at, 4)])?
            .map_or(0, |it| word(&it) as usize))
    }

    /// Writes the leader's bytes to a follower, and says whether it could. `records` is what they
    /// are, if the call alone does not tell.
    pub fn apply(
        &self,
        follower: Memory,
        bytes: &[u8],
        records: Option<Records>,
        tokens: &Tokens,
    ) -> Result<bool> {
        let mut bytes = Cow::from(bytes);
        let records = match self.written {
            Written::Events => Some(Records::Events),
            Written::Signal => Some(Records::Signal),
            _ => records,
        };
        if let Some(records) = records {
            tokens.translate(records, bytes.to_mut());
        }
        Ok(bytes.is_empty() || self.first(bytes.len(), |spans| follower.write(spans, &bytes))?)
    }

    /// Gives `work` the spans of the first `len` bytes.
    fn first<T>(&self, mut len: usize, work: impl FnOnce(&[RemoteIoVec]) -> T) -> T {
        let mut cut = |span: &RemoteIoVec| {
            let part = span.len.min(len);
            len -= part;
            RemoteIoVec { len: part, ..*span }
        };
        match &self.spans {
            Spans::One(span) | Spans::Counted(span, _) => work(slice::from_ref(&cut(span))),
            Spans::Many(spans) => work(&spans.iter().map(cut).collect::<Vec<_>>()),
        }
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
