// SPDX-License-Identifier: GPL-2.0

//! Lists of pairs of functions, as in the title of a report, or of call sites, as in its stacks.

use core::fmt::{self, Display, Formatter};
use core::iter;

use super::error::{Expected, Invalid};
use super::words;

/// A list of `FIRST/SECOND` or `FIRST / SECOND`. It displays as `a/b,c+0x1/d+0x2`, without repeats.
///
/// # Invariants
///
/// The text holds nothing but pairs and separators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamePairs<'a>(&'a str);

impl<'a> NamePairs<'a> {
    #[cfg(provoke)]
    pub const NONE: Self = Self("");

    pub fn parse(text: &'a str) -> Result<Self, Invalid<'a>> {
        let list = words::bare_list(text);
        let mut rest = list;
        while let Some((_, after)) = first_pair(rest) {
            rest = after;
        }
        match words::trim(rest) {
            // INVARIANT: The pairs have used it all up.
            "" => Ok(Self(list)),
            rest => Err(Invalid {
                item: Some(("bad pair", words::split_before(rest, |c| c == ',').0)),
                expected: Expected::Pair,
            }),
        }
    }

    #[cfg(provoke)]
    pub fn is_empty(self) -> bool {
        self.iter().next().is_none()
    }

    fn iter(self) -> impl Iterator<Item = (Side<'a>, Side<'a>)> {
        let pairs = iter::successors(first_pair(self.0), |&(_, rest)| first_pair(rest));
        pairs.map(|(pair, _)| pair)
    }
}

impl Display for NamePairs<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, pair) in self.iter().enumerate() {
            if !self.iter().take(index).any(|earlier| earlier == pair) {
                write!(
                    f,
                    "{}{}/{}",
                    if index == 0 { "" } else { "," },
                    pair.0,
                    pair.1
                )?;
            }
        }
        Ok(())
    }
}

/// A function, or with an offset one call site in it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Side<'a> {
    function: &'a str,
    offset: Option<u64>,
}

impl Display for Side<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.function)?;
        self.offset.map_or(Ok(()), |at| write!(f, "+{at:#x}"))
    }
}

/// The pair that `text` starts with, and what follows it.
fn first_pair(text: &str) -> Option<((Side<'_>, Side<'_>), &str)> {
    let (first, rest) = first_side(text.trim_start_matches(words::is_separator))?;
    let rest = rest.trim_start_matches(words::is_blank);
    let rest = rest.strip_prefix(|c| c == '/')?;
    let (second, rest) = first_side(rest.trim_start_matches(words::is_blank))?;
    (rest.is_empty() || rest.starts_with(words::is_separator)).then_some(((first, second), rest))
}

/// Takes `function`, or a site as the kernel prints it: `function+0x1/0x20 [module]`. The size
/// and the module may be there or not, and mean nothing.
fn first_side(text: &str) -> Option<(Side<'_>, &str)> {
    let (function, rest) = first_name(text)?;
    let Some(rest) = rest.strip_prefix(|c| c == '+') else {
        let offset = None;
        return Some((Side { function, offset }, rest));
    };
    let (offset, rest) = first_hex(rest)?;
    let size = rest.strip_prefix(|c| c == '/').and_then(first_hex);
    let rest = size.map_or(rest, |(_, rest)| rest);
    let module = (rest.trim_start_matches(words::is_blank))
        .strip_prefix(|c| c == '[')
        .and_then(first_name)
        .and_then(|(_, rest)| rest.strip_prefix(|c| c == ']'));
    let offset = Some(offset);
    Some((Side { function, offset }, module.unwrap_or(rest)))
}

/// Without its `0x`, an offset could be meant as decimal or not.
fn first_hex(text: &str) -> Option<(u64, &str)> {
    let (word, rest) = first_name(text)?;
    let is_hex = words::without_prefix(word, "0x").len() < word.len();
    Some((words::number(word).filter(|_| is_hex)?, rest))
}

fn first_name(text: &str) -> Option<(&str, &str)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    Some(words::split_before(text, |c| !in_name(c))).filter(|(name, _)| !name.is_empty())
}
