// SPDX-License-Identifier: GPL-2.0

//! What has been captured of a call so far, and the steps that add to it.

use nix::sys::uio::RemoteIoVec;
use nix::unistd::Pid;

use super::reader::{Reader, Step};
use crate::calls::Written;
use crate::memory::span;
use crate::outputs::{Output, Spans};
use crate::request::{Piece, Value};
use crate::tokens::Token;

pub struct Capture<'a> {
    pub reader: Reader<'a>,
    /// The ID that all variants see as their own.
    pub pid: Pid,
    pub args: [u64; 6],
    /// The argument that is being fetched.
    pub index: usize,
    pub values: Vec<Piece>,
    pub outputs: Vec<Output>,
    pub mask_while_waiting: Option<u64>,
    pub token: Option<Token>,
}

impl Capture<'_> {
    pub fn push(&mut self, value: Value) {
        self.values.push((self.index, value));
    }

    pub fn number(&mut self, number: u64) {
        self.push(Value::Number(number));
    }

    /// Of a pointer, only this is the same in all variants.
    pub fn is_set(&mut self, pointer: u64) -> bool {
        self.number((pointer != 0).into());
        pointer != 0
    }

    pub fn input(&mut self, at: u64, len: usize) -> Step {
        let bytes = self.reader.bytes(at, len)?;
        self.push(Value::Bytes(bytes));
        Ok(())
    }

    /// The call leaves at `count_at` how many items of `size` bytes it has stored in `room`.
    pub fn counted_output(&mut self, room: RemoteIoVec, count_at: u64, size: u8) {
        self.outputs.push(Output {
            spans: Spans::Counted(room, count_at),
            written: Written::PerCount(size),
        });
    }

    pub fn output(&mut self, at: u64, len: usize, written: Written) {
        self.outputs.push(Output {
            spans: Spans::One(span(at, len)),
            written,
        });
    }
}
