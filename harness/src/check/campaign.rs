//! The statistics of a fuzzing campaign, for its report.

use std::fmt;
use std::iter::Sum;

use schemars::JsonSchema;
use serde::Serialize;

/// What a fuzzing campaign did.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct CampaignFigures {
    pub seed: u64,
    /// Whether coverage of the engine's code guided the search. If not, cases were purely random.
    pub guided: bool,
    /// How many cases were played.
    pub cases: u64,
    pub cases_per_second: f64,
    /// How many turns of those cases ended in a reply.
    pub turns: usize,
    /// How many cases the corpus holds now.
    pub corpus: usize,
    /// The coverage of each engine file that was loaded. Empty if the search was unguided.
    pub coverage: Vec<FileCoverage>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FileCoverage {
    /// Relative to the plugin's folder.
    pub path: String,
    /// The lines on which a statement starts.
    pub lines: Share,
    pub branches: Share,
}

/// How many lines or branches ran, out of a total.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Share {
    pub reached: usize,
    pub total: usize,
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |sum, share| Self {
            reached: sum.reached + share.reached,
            total: sum.total + share.total,
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.reached * 100).checked_div(self.total) {
            Some(percent) => f.pad(&format!("{percent}% ({}/{})", self.reached, self.total)),
            None => f.pad("-"),
        }
    }
}
