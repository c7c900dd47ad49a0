// SPDX-License-Identifier: GPL-2.0

//! What a pair of reads of a shared page is of.

use core::fmt::{self, Display, Formatter};

use crate::engine::Reader;
use crate::sys::hook::mapped;
use crate::sys::report::log::Escaped;

/// A longer name is cut short.
const MAX_NAME: usize = 80;

/// It displays as its name, or as `?` if the compiler had none.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    name: [u8; MAX_NAME],
    /// How each of the two reads is made.
    pub(crate) accesses: [&'static str; 2],
}

impl Field {
    /// That is slow.
    pub(super) fn of(readers: [Reader; 2]) -> Self {
        let [first, second] = readers.map(|reader| {
            let mut name = [0; MAX_NAME];
            let accesses = [mapped::describe(reader.place, &mut name); 2];
            Self { name, accesses }
        });
        let ([first_access, _], [_, second_access]) = (first.accesses, second.accesses);
        // A copy has at best the name of the structure around the field.
        let is_vague = first.name().is_empty() || first_access == "copy";
        Self {
            name: match is_vague && !second.name().is_empty() {
                true => second.name,
                false => first.name,
            },
            accesses: [first_access, second_access],
        }
    }

    fn name(&self) -> &[u8] {
        let mut parts = self.name.split(|&byte| byte == 0);
        parts.next().unwrap_or_default()
    }

    /// Whether both have a name, and it is the same.
    pub(crate) fn is(&self, other: &Self) -> bool {
        !self.name().is_empty() && self.name() == other.name()
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.name() {
            [] => f.write_str("?"),
            name => Escaped(name).fmt(f),
        }
    }
}
