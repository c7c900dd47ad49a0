// SPDX-License-Identifier: GPL-2.0

//! What has been captured of a call so far, and the steps that add to it.

use super::reader::{Reader, Step};
use crate::calls::Written;
use crate::outputs::Output;
use crate::request::Value;
use crate::tracee::span;

pub struct Capture<'a> {
    pub reader: Reader<'a>,
    pub args: [u64; 6],
    /// The argument that is being fetched.
    pub index: usize,
    pub values: Vec<(usize, Value)>,
    pub outputs: Vec<Output>,
    pub mask_while_waiting: Option<u64>,
    pub token: Option<u64>,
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

    pub fn output(&mut self, at: u64, len: usize, written: Written) {
        self.outputs.push(Output {
            spans: vec![span(at, len)],
            written,
        });
    }
}
