// SPDX-License-Identifier: GPL-2.0

//! What a check has found, and where.

use std::fmt;

use serde::Serialize;

use crate::text::printable;

#[derive(Clone, PartialEq, Serialize)]
pub struct Place {
    file: String,
    line: Option<usize>,
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        let file = file.into();
        Self { file, line: None }
    }

    pub fn line(file: &str, line: usize) -> Self {
        let (file, line) = (file.into(), Some(line));
        Self { file, line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    place: Place,
    message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

#[derive(Default, Serialize)]
pub struct Findings {
    /// What would fail or surprise, and what could not be examined.
    pub problems: Vec<Finding>,
    /// What is worth knowing, and may well be intended.
    notes: Vec<Finding>,
}

impl Findings {
    pub fn problem(&mut self, place: &Place, message: impl Into<String>) {
        let (place, message) = (place.clone(), message.into());
        self.problems.push(Finding { place, message });
    }

    pub fn note(&mut self, place: &Place, message: impl Into<String>) {
        let (place, message) = (place.clone(), message.into());
        self.notes.push(Finding { place, message });
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (level, findings) in [("problem", &self.problems), ("note", &self.notes)] {
            for Finding { place, message } in findings {
                writeln!(f, "{}", printable(&format!("{place}: {level}: {message}")))?;
            }
        }
        Ok(())
    }
}

/// The user's bytes in quotes, cut short.
pub fn quoted(bytes: &[u8]) -> String {
    let start = bytes.get(..96).unwrap_or(bytes);
    let more = if start.len() < bytes.len() { "..." } else { "" };
    format!("\"{}\"{more}", String::from_utf8_lossy(start))
}
