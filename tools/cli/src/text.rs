// SPDX-License-Identifier: GPL-2.0

//! Escaping and layout.

use std::fmt::{self, Write};

/// Escapes what a terminal would act on or hide: control characters, line breaks, bidi marks.
pub fn printable(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '"' | '\'' | '\\' => escaped.push(c),
            _ => escaped.extend(c.escape_debug()),
        }
    }
    escaped
}

/// Rewrites JSON in ASCII, since JSON itself lets DEL, C1 controls and bidi marks through.
pub fn ascii_json(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        if c < '\x7f' {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Rows of `N` cells in aligned columns. Cells are escaped.
pub struct Table<const N: usize> {
    align: [Align; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(align: [Align; N]) -> Self {
        let rows = Vec::new();
        Self { align, rows }
    }

    pub fn row(&mut self, cells: [&dyn fmt::Display; N]) {
        self.rows.push(cells.map(|c| printable(&c.to_string())));
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let cells = self.rows.iter().map(|row| row[column].chars().count());
            cells.max().unwrap_or(0)
        });
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, align), width) in row.iter().zip(self.align).zip(widths) {
                match align {
                    Align::Left => write!(line, "{cell:<width$}  ")?,
                    Align::Right => write!(line, "{cell:>width$}  ")?,
                }
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use firstfetch_settings::words::Size;

    #[test]
    fn terminal_controls_are_escaped() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}"), r"a\u{1b}[2J\n\u{9b}");
        assert_eq!(printable("\u{202e}é \"x\""), "\\u{202e}é \"x\"");
    }

    #[test]
    fn ascii_json_keeps_the_value() {
        let value = "\x7f\u{9b}\u{202e}é🦀\x1b";
        let json = ascii_json(&serde_json::to_string(value).unwrap());
        assert!(json.bytes().all(|b| b.is_ascii_graphic()));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), value);
    }

    #[test]
    fn sizes_stay_exact() {
        let sizes = [0, 1023, 1024, 1536, 64 << 20, 4 << 30].map(|n| Size(n).to_string());
        assert_eq!(sizes, ["0", "1023", "1K", "1536", "64M", "4G"]);
    }

    #[test]
    fn columns_line_up() {
        let mut table = Table::new([Align::Right, Align::Left]);
        table.row([&1, &"one"]);
        table.row([&100, &"\n"]);
        assert_eq!(table.to_string(), "  1  one\n100  \\n\n");
    }
}
