// SPDX-License-Identifier: GPL-2.0

//! The lines of a file, as modprobe reads them.

/// A line, with those that backslashes join to it.
pub struct Line<'a> {
    pub number: usize,
    /// As it stands in the file, with its line feeds.
    pub raw: &'a [u8],
    /// As modprobe sees it.
    pub text: Vec<u8>,
}

pub enum Directive<'a> {
    /// The text that goes to the kernel for firstfetch.
    Options(Vec<u8>),
    /// `blacklist firstfetch`.
    Blacklist,
    /// `install firstfetch COMMAND`.
    Install,
    /// Options for the module of this name.
    OptionsOf(&'a [u8]),
    /// A comment, an empty line, or another directive.
    Other,
    /// What modprobe calls a bad line, and skips.
    Bad,
}

pub fn lines(file: &[u8]) -> Vec<Line<'_>> {
    let (mut lines, mut rest, mut number) = (Vec::new(), file, 1);
    while !rest.is_empty() {
        let (mut text, mut bytes) = (Vec::new(), rest.iter());
        while let Some(&byte) = bytes.next() {
            match byte {
                b'\n' => break,
                // A backslash vanishes, and takes a line feed with it. That holds in comments too.
                b'\\' => text.extend(bytes.next().filter(|&&next| next != b'\n')),
                _ => text.push(byte),
            }
        }
        if let Some(nul) = text.iter().position(|&byte| byte == 0) {
            text.truncate(nul);
        }
        let raw;
        (raw, rest) = rest.split_at(rest.len() - bytes.len());
        lines.push(Line { number, raw, text });
        number += raw.iter().filter(|&&byte| byte == b'\n').count();
    }
    lines
}

impl Line<'_> {
    pub fn directive(&self) -> Directive<'_> {
        if self.text.starts_with(b"#") {
            return Directive::Other;
        }
        let (command, rest) = first_word(&self.text);
        let (module, rest) = first_word(rest);
        match (command, module, rest) {
            (b"options" | b"install", _, b"") => Directive::Bad,
            (b"options", b"firstfetch", _) => {
                let untab = |&byte| if byte == b'\t' { b' ' } else { byte };
                Directive::Options(rest.iter().map(untab).collect())
            }
            (b"options", ..) => Directive::OptionsOf(module),
            (b"blacklist", b"firstfetch", _) => Directive::Blacklist,
            (b"install", b"firstfetch", _) => Directive::Install,
            (b"" | b"alias" | b"blacklist" | b"install" | b"remove", ..) => Directive::Other,
            (b"softdep" | b"weakdep", ..) => Directive::Other,
            _ => Directive::Bad,
        }
    }
}

/// The first word, and what follows the one blank after it. A carriage return is no blank.
fn first_word(text: &[u8]) -> (&[u8], &[u8]) {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let text = &text[text.iter().take_while(|byte| is_blank(byte)).count()..];
    let mut parts = text.splitn(2, is_blank);
    (parts.next().unwrap_or(b""), parts.next().unwrap_or(b""))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those that `modprobe --showconfig` prints for this file.
    #[test]
    fn options_are_those_that_modprobe_finds() {
        let file = b"options firstfetch mode=a\r\n  # options firstfetch x\n\
            options firstfetch \\\r\n b\noptions firstfetch\tc=\"a\tb\" d\\e\n\
            options first* g\noptions firstfetch \n# \\\noptions firstfetch h\n\
            \toptions  firstfetch i\\\nj\0k\n";
        let options = |line: &Line<'_>| match line.directive() {
            Directive::Options(text) => Some((line.number, String::from_utf8(text).unwrap())),
            _ => None,
        };
        let found: Vec<_> = lines(file).iter().filter_map(options).collect();
        let expected = [(1, "mode=a\r"), (3, "\r"), (5, "c=\"a b\" de"), (10, "ij")];
        assert_eq!(found, expected.map(|(line, text)| (line, text.into())));
    }
}
