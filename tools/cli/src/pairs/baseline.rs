// SPDX-License-Identifier: GPL-2.0

//! Files of pairs that someone has accepted.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

use super::matching::{self, Known};
use super::Pair;
use crate::system::explain;
use crate::{atomic, text};

const FORMAT: u32 = 1;

/// Several times what a full table makes.
const MAX_SIZE: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    pairs: Vec<Known>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
            .map_err(|error| explain(error, path))?;
        Self::parse(&bytes).with_context(|| path.display().to_string())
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
            format == FORMAT,
            "it has format {format}, and this firstfetch reads only format {FORMAT}"
        );
        serde_json::from_str(text).context(ADVICE)
    }

    /// The pairs are in a fixed order, so that two baselines make a short diff.
    pub fn save(path: &Path, pairs: &[Pair]) -> Result<()> {
        let pairs: BTreeSet<_> = pairs.iter().map(Known::of).collect();
        let (format, pairs) = (FORMAT, pairs.into_iter().collect());
        let json = serde_json::to_string_pretty(&Self { format, pairs })?;
        atomic::write(path, (text::ascii_json(&json) + "\n").as_bytes())
    }

    pub fn mark(&self, pairs: &mut [Pair]) {
        let entries = matching::assign(pairs, &self.pairs);
        for (pair, entry) in pairs.iter_mut().zip(entries) {
            pair.in_baseline = entry.is_some();
        }
    }
}
