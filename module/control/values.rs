// SPDX-License-Identifier: GPL-2.0

//! The value of every knob.

use core::mem;

use crate::arch::SYSCALL_NAMES;
use crate::settings::calls::SyscallSet;
use crate::settings::kind::{Value, MAX_VALUE};
use crate::settings::table::Knob;
use crate::sys::fs::sysfs;
use crate::sys::report::text::Text;

const _: () = assert!(MAX_VALUE < sysfs::MAX_TEXT);

type Buffer = Text<[u8; MAX_VALUE]>;

/// Each knob's value, as text in its standard spelling. Knobs change seldom, so it is cheap to
/// parse that again, and a new kind of knob needs no storage of its own.
pub(super) struct Values {
    now: [Buffer; Knob::COUNT],
    /// The value that was replaced last. It is too large for the stack.
    pub(super) replaced: Buffer,
}

impl Values {
    pub(super) const EMPTY: Self = Self {
        now: [Buffer::EMPTY; Knob::COUNT],
        replaced: Buffer::EMPTY,
    };

    /// Gives `knob` a value. The parser makes none that is longer than [`MAX_VALUE`].
    pub(super) fn set(&mut self, knob: Knob, value: &Value<'_>) {
        self.replaced.set(value);
        self.swap(knob);
    }

    /// Exchanges the value of `knob` with the one that was replaced last, which undoes a `set`.
    pub(super) fn swap(&mut self, knob: Knob) {
        if let Some(text) = self.now.get_mut(knob as usize) {
            mem::swap(text, &mut self.replaced);
        }
    }

    pub(super) fn text(&self, knob: Knob) -> &str {
        self.now.get(knob as usize).map_or("", Buffer::as_str)
    }

    /// `None` only for a knob that has never been set.
    #[inline(never)]
    pub(super) fn get(&self, knob: Knob) -> Option<Value<'_>> {
        let text = self.text(knob).as_bytes();
        knob.entry().kind.parse(text, &SYSCALL_NAMES).ok()
    }

    #[inline(never)]
    pub(super) fn number(&self, knob: Knob) -> usize {
        match self.get(knob) {
            Some(Value::Number(number)) => number as usize,
            _ => 0,
        }
    }

    pub(super) fn is_on(&self, knob: Knob) -> bool {
        self.text(knob) == "on" || self.number(knob) == 1
    }

    pub(super) fn syscalls(&self, knob: Knob) -> SyscallSet {
        match self.get(knob) {
            Some(Value::Syscalls(calls)) => calls,
            _ => SyscallSet::EMPTY,
        }
    }
}
