// SPDX-License-Identifier: GPL-2.0

//! Keeps the results of provoking in a file, so that a hunt can go on after a crash.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::Serialize;

use crate::{atomic, system};

/// A result for each pair. Without a file it forgets them all.
pub struct Journal<'a, T> {
    file: Option<&'a Path>,
    results: BTreeMap<String, T>,
}

impl<'a, T: Clone + Serialize + DeserializeOwned> Journal<'a, T> {
    pub fn open(file: Option<&'a Path>) -> Result<Self> {
        let results = match file.filter(|file| file.exists()) {
            Some(file) => serde_json::from_str(&system::read(file)?)
                .with_context(|| format!("{} is not the journal of a hunt", file.display()))?,
            None => BTreeMap::new(),
        };
        Ok(Self { file, results })
    }

    /// A later hunt must not take these results for its own.
    pub fn discard(self) -> Result<()> {
        match self.file.filter(|file| file.exists()) {
            Some(file) => fs::remove_file(file).map_err(|error| system::explain(error, file)),
            None => Ok(()),
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = &String> {
        self.results.keys()
    }

    pub fn get(&self, pair: &str) -> Option<T> {
        self.results.get(pair).cloned()
    }

    /// `None` takes the pair out. The change is on the disk when this returns.
    pub fn set(&mut self, pair: &str, result: Option<&T>) -> Result<()> {
        let Some(file) = self.file else {
            return Ok(());
        };
        match result {
            Some(result) => self.results.insert(pair.into(), result.clone()),
            None => self.results.remove(pair),
        };
        atomic::write(file, &serde_json::to_vec(&self.results)?)
    }
}
