// SPDX-License-Identifier: GPL-2.0

//! Lists of pairs of function names, as in the title of a report.

use core::fmt::{self, Display, Formatter};
use core::iter;

use super::error::{Expected, Invalid};
use super::words;

/// A list of `FIRST/SECOND` or `FIRST / SECOND`. It displays as `a/b,c/d`, without repeats.
///
/// # Invariants
///
/// The text holds nothing but pairs and separators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NamePairs<'a>(&'a str);

impl<'a> NamePairs<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Invalid<'a>> {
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

    fn iter(self) -> impl Iterator<Item = (&'a str, &'a str)> {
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

/// The pair that `text` starts with, and what follows it.
fn first_pair(text: &str) -> Option<((&str, &str), &str)> {
    let (first, rest) = first_name(text.trim_start_matches(words::is_separator))?;
    let rest = rest.trim_start_matches(words::is_blank);
    let rest = rest.strip_prefix(|c| c == '/')?;
    let (second, rest) = first_name(rest.trim_start_matches(words::is_blank))?;
    (rest.is_empty() || rest.starts_with(words::is_separator)).then_some(((first, second), rest))
}

fn first_name(text: &str) -> Option<(&str, &str)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    Some(words::split_before(text, |c| !in_name(c))).filter(|(name, _)| !name.is_empty())
}
