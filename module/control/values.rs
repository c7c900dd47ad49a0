// SPDX-License-Identifier: GPL-2.0

//! The value of every knob.

use core::fmt::Write;

use crate::arch::SYSCALL_NAMES;
use crate::settings::calls::SyscallSet;
use crate::settings::kind::{Value, MAX_VALUE};
use crate::settings::table::Knob;
use crate::sys::fs::sysfs;
use crate::sys::report::text::Text;

const _: () = assert!(MAX_VALUE < sysfs::MAX_TEXT);

type Buffer = Text<[u8; MAX_VALUE]>;

fn as_str(buffer: &Buffer) -> &str {
    core::str::from_utf8(buffer.as_bytes()).unwrap_or_default()
}

/// Each knob's value, as text in its standard spelling. Knobs change seldom, so it is cheap to
/// parse that again, and a new kind of knob needs no storage of its own.
pub(super) struct Values {
    now: [Buffer; Knob::COUNT],
    /// The value that was replaced last. It is too large for the stack.
    replaced: Buffer,
}

impl Values {
    pub(super) const EMPTY: Self = Self {
        now: [const { Text::new([0; MAX_VALUE]) }; Knob::COUNT],
        replaced: Text::new([0; MAX_VALUE]),
    };

    pub(super) fn set(&mut self, knob: Knob, value: &Value<'_>) {
        if let Some(text) = self.now.get_mut(knob as usize) {
            text.clear();
            // The parser makes no value longer than `MAX_VALUE`.
            let _ = write!(text, "{value}");
        }
    }

    /// [Sets](Self::set) a value, and returns the text of the old one and of the new.
    pub(super) fn replace(&mut self, knob: Knob, value: &Value<'_>) -> (&str, &str) {
        self.replaced.clear();
        // It came from a buffer of the same size.
        let _ = (self.replaced).write_str(self.now.get(knob as usize).map_or("", as_str));
        self.set(knob, value);
        (as_str(&self.replaced), self.text(knob))
    }

    pub(super) fn text(&self, knob: Knob) -> &str {
        self.now.get(knob as usize).map_or("", as_str)
    }

    /// The values as they are.
    pub(super) fn view(&self) -> View<'_> {
        View {
            values: self,
            change: None,
        }
    }

    /// The values as they would be, after `set`.
    pub(super) fn with<'a>(&'a self, knob: Knob, value: &'a Value<'a>) -> View<'a> {
        View {
            values: self,
            change: Some((knob, value)),
        }
    }
}

/// A way to read the knobs.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a Values,
    change: Option<(Knob, &'a Value<'a>)>,
}

impl<'a> View<'a> {
    /// `None` only for a knob that has never been set.
    #[inline(never)]
    pub(super) fn get(self, knob: Knob) -> Option<Value<'a>> {
        match self.change {
            Some((changed, value)) if changed == knob => Some(*value),
            _ => knob
                .entry()
                .kind
                .parse(self.values.text(knob).as_bytes(), &SYSCALL_NAMES)
                .ok(),
        }
    }

    #[inline(never)]
    pub(super) fn word(self, knob: Knob) -> &'static str {
        match self.get(knob) {
            Some(Value::Word(word)) => word,
            _ => "",
        }
    }

    #[inline(never)]
    pub(super) fn number(self, knob: Knob) -> usize {
        match self.get(knob) {
            Some(Value::Number(number)) => number as usize,
            _ => 0,
        }
    }

    pub(super) fn is_on(self, knob: Knob) -> bool {
        self.word(knob) == "on" || self.number(knob) == 1
    }

    #[inline(never)]
    pub(super) fn has_cgroups(self, knob: Knob) -> bool {
        matches!(self.get(knob), Some(Value::Cgroups(paths)) if !paths.is_empty())
    }

    pub(super) fn syscalls(self, knob: Knob) -> SyscallSet {
        match self.get(knob) {
            Some(Value::Syscalls(calls)) => calls,
            _ => SyscallSet::EMPTY,
        }
    }
}
