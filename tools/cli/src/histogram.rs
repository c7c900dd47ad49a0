// SPDX-License-Identifier: GPL-2.0

//! Histograms with power-of-two buckets.

use std::fmt;
use std::ops::AddAssign;

use firstfetch_settings::words::Size;
use serde::{Serialize, Serializer};

use crate::text::{Align, Table};

const BAR_WIDTH: u128 = 40;

/// Bucket `k` counts the values that are `k` bits long.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram(Vec<u64>);

#[derive(Serialize)]
struct Bucket {
    min: u64,
    max: u64,
    count: u64,
}

impl Histogram {
    /// Parses comma-separated counts.
    pub fn parse(text: &str) -> Option<Self> {
        let counts = text.split_terminator(',').map(|count| count.parse().ok());
        let counts: Vec<_> = counts.collect::<Option<_>>()?;
        (counts.len() <= u64::BITS as usize + 1).then_some(Self(counts))
    }

    /// The buckets from the first that is not empty.
    fn buckets(&self) -> impl Iterator<Item = Bucket> + '_ {
        let buckets = self.0.iter().zip(0..).map(|(&count, bits)| {
            let max = u64::MAX.checked_shr(u64::BITS - bits).unwrap_or(0);
            let min = max - max / 2;
            Bucket { min, max, count }
        });
        buckets.skip_while(|bucket| bucket.count == 0)
    }
}

impl AddAssign<&Self> for Histogram {
    fn add_assign(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (sum, count) in self.0.iter_mut().zip(&other.0) {
            *sum = sum.saturating_add(*count);
        }
    }
}

impl Serialize for Histogram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.buckets())
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tallest = self.0.iter().copied().max().unwrap_or(0);
        let total: f64 = self.0.iter().map(|&count| count as f64).sum();

        let mut table = Table::new([Align::Right, Align::Right, Align::Right, Align::Left]);
        for Bucket { min, max, count } in self.buckets() {
            let range = match min {
                0 | 1 => min.to_string(),
                2..1024 => format!("{min}-{max}"),
                _ => format!("{}-{}", Size(min), Size(max.saturating_add(1))),
            };
            let share = format!("{:.1}%", 100.0 * count as f64 / total);
            // Rounded up, so that a bucket with anything in it shows.
            let bar = (u128::from(count) * BAR_WIDTH).div_ceil(tallest.into());
            table.row([
                &format!("{range:>11}"),
                &count,
                &share,
                &"#".repeat(bar as usize),
            ]);
        }
        table.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bucket_bounds() {
        let histogram = Histogram(vec![1; 65]);
        let bounds: Vec<_> = histogram.buckets().map(|b| (b.min, b.max)).collect();
        assert_eq!(bounds[..4], [(0, 0), (1, 1), (2, 3), (4, 7)]);
        assert_eq!(bounds[64], (1 << 63, u64::MAX));
    }

    #[test]
    fn bars() {
        let text = Histogram::parse("0,999,0,1").unwrap().to_string();
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        let tallest = format!("1  999  99.9%  {}", "#".repeat(40));
        assert_eq!(lines, [&tallest, "2-3    0   0.0%", "4-7    1   0.1%  #"]);
    }

    #[test]
    fn empty_and_malformed() {
        for empty in ["", "0,0"] {
            assert_eq!(Histogram::parse(empty).unwrap().to_string(), "");
        }
        assert_eq!(Histogram::parse("1,x"), None);
        assert_eq!(Histogram::parse(&"1,".repeat(66)), None);
    }
}
