// SPDX-License-Identifier: GPL-2.0

//! A module's options, as the kernel splits them: see `next_arg()` and `parse_args()` there.

use firstfetch_settings::table::Knob;

use crate::arch::SYSCALL_NAMES;
use crate::value;

/// A `name` or `name=value`.
pub struct Word<'a> {
    /// Where it begins in the options.
    pub start: usize,
    /// With its quotes.
    pub raw: &'a [u8],
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// The kernel's white space is that of Latin-1, which has a no-break space.
fn is_space(byte: u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ' | 0xa0)
}

pub fn words(options: &[u8]) -> Vec<Word<'_>> {
    let (mut words, mut start) = (Vec::new(), 0);
    while let Some(spaces) = options[start..].iter().position(|&byte| !is_space(byte)) {
        start += spaces;
        let mut in_quotes = false;
        let length = options[start..].iter().take_while(|&&byte| {
            in_quotes ^= byte == b'"';
            in_quotes || !is_space(byte)
        });
        let raw = &options[start..][..length.count()];
        words.push(Word::new(start, raw));
        start += raw.len();
    }
    words
}

/// What is inside the quotes, if `text` opens with one. Closing it is optional.
fn unquote(text: &[u8]) -> &[u8] {
    let inner = text.strip_prefix(b"\"");
    inner.map_or(text, |inner| inner.strip_suffix(b"\"").unwrap_or(inner))
}

impl<'a> Word<'a> {
    fn new(start: usize, raw: &'a [u8]) -> Self {
        let text = unquote(raw);
        // An `=` in the first place is part of the name.
        let (name, value) = match (1..text.len()).find(|&at| text[at] == b'=') {
            Some(at) => (&text[..at], Some(unquote(&text[at + 1..]))),
            None => (text, None),
        };
        Self {
            start,
            raw,
            name,
            value,
        }
    }

    /// Letter case matters here, unlike in `firstfetch set`.
    pub fn knob(&self) -> Option<Knob> {
        let name = String::from_utf8_lossy(self.name).replace('-', "_");
        Knob::ALL.into_iter().find(|knob| knob.name() == name)
    }

    /// Whether it is one of the parameters that the kernel gives every module.
    pub fn is_generic(&self) -> bool {
        matches!(self.name, b"async_probe" | b"dyndbg")
    }

    /// Whether a person would take it for the start of a comment. The kernel knows of none.
    pub fn opens_comment(&self) -> bool {
        self.raw.starts_with(b"#")
    }

    /// The value that the module would give `knob`, in the standard spelling.
    pub fn parse(&self, knob: Knob) -> anyhow::Result<String> {
        let kind = knob.entry().kind;
        let parsed = match self.value {
            None => kind.bare(),
            // The module drops the half of a no-break space that the split has left.
            Some([text @ .., 0xc2] | text) => kind.parse(text, &SYSCALL_NAMES),
        };
        Ok(parsed.map_err(value::explain)?.to_string())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_double_quotes_hold_a_word_together() {
        let options = b" a=\"b c\"\r\"d=e f\" g='h i' =j=k l\xa0m= n=o\"p q\" r=\"s t";
        let show = |word: &super::Word<'_>| {
            let value = word.value.map(String::from_utf8_lossy);
            let name = String::from_utf8_lossy(word.name);
            format!("{name}:{}", value.as_deref().unwrap_or("-"))
        };
        let words: Vec<_> = super::words(options).iter().map(show).collect();
        let expected = "a:b c|d:e f|g:'h|i':-|=j:k|l:-|m:|n:o\"p q\"|r:s t";
        assert_eq!(words.join("|"), expected);
    }
}
