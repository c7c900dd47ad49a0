// SPDX-License-Identifier: GPL-2.0

//! Files of pairs that someone has accepted.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{ensure, Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::matching::{self, Known};
use super::Pair;
use crate::system::explain;
use crate::{atomic, output, text};

/// Format 1 lacks the inlined functions, the requests and the reasons, all of which may be absent.
const FORMAT: u32 = 2;

/// Several times what a full table makes.
const MAX_SIZE: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    pairs: Vec<Known>,
}

fn contents(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
        .map_err(|error| explain(error, path))?;
    Ok(bytes)
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&contents(path)?).with_context(|| path.display().to_string())
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        const ADVICE: &str = "not a baseline from 'firstfetch report --save'";

        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }

        ensure!(bytes.len() as u64 <= MAX_SIZE, "a baseline has at most 4M");
        let text = std::str::from_utf8(bytes).context("a baseline must be saved as UTF-8")?;
        let text = text.trim_start_matches('\u{feff}');
        let Header { format } = serde_json::from_str(text).context(ADVICE)?;
        ensure!(
            (1..=FORMAT).contains(&format),
            "it has format {format}, and this firstfetch reads only formats 1 to {FORMAT}"
        );
        serde_json::from_str(text).context(ADVICE)
    }

    /// One of `pairs`, with the reasons of the one at `path`. They are in a fixed order, so that
    /// two baselines make a short diff.
    pub fn replacing(path: &Path, pairs: &[Pair]) -> Result<Self> {
        let mut known: Vec<_> = pairs.iter().map(Known::of).collect();
        if let Some(old) = Self::with_reasons(path)? {
            old.pass_on_reasons(pairs, &mut known);
        }
        let (format, pairs) = (FORMAT, BTreeSet::from_iter(known).into_iter().collect());
        Ok(Self { format, pairs })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)?;
        atomic::write(path, (text::ascii_json(&json) + "\n").as_bytes())
    }

    /// The file that a new baseline would replace, if someone may have written reasons into it.
    pub fn with_reasons(path: &Path) -> Result<Option<Self>> {
        let has_reasons = path.is_file()
            && contents(path)?
                .replace(b"\0", b"")
                .contains_str("\"reason\"");
        let old = has_reasons.then(|| Self::read(path)).transpose();
        old.context("not replacing a baseline whose reasons would be lost")
    }

    /// `new` has an entry for each of the `pairs`.
    fn pass_on_reasons(mut self, pairs: &[Pair], new: &mut [Known]) {
        let mut entries = matching::assign(pairs, &self.pairs);
        // A reason is about the code, and so outlives a change of requests.
        for (index, old) in self.pairs.iter_mut().enumerate() {
            old.requests.take_if(|_| !entries.contains(&Some(index)));
        }
        entries = matching::assign(pairs, &self.pairs);
        for (index, old) in self.pairs.iter().enumerate() {
            let Some(reason) = old.reason() else { continue };
            if !entries.contains(&Some(index)) {
                let (first, second) = (&old.first.function, &old.second.function);
                output::note(&format!(
                    "{first} / {second} was not seen, and leaves the baseline; its reason was: {reason}"
                ));
            }
            let heirs = new
                .iter_mut()
                .zip(&entries)
                .filter(|(_, &it)| it == Some(index));
            heirs.for_each(|(heir, _)| heir.reason = Some(reason.into()));
        }
    }

    pub fn mark(&self, pairs: &mut [Pair]) {
        let entries = matching::assign(pairs, &self.pairs);
        for (pair, entry) in pairs.iter_mut().zip(entries) {
            pair.in_baseline = entry.is_some();
            pair.reason = entry.and_then(|index| self.pairs[index].reason().map(Into::into));
        }
    }
}
