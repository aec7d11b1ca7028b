//! How much of the engine's code a campaign has reached: by file, and as LCOV.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use crate::check::{FileCoverage, Share};
use crate::engine::probes::Counter;
use crate::engine::{Coverage, Probes};

/// How often each counter was hit, by its number.
#[derive(Debug, Default)]
pub struct Reach {
    counts: Vec<u64>,
    reached: usize,
}

impl Reach {
    pub fn add(&mut self, coverage: &Coverage) {
        for (counter, count) in &coverage.hits {
            let at = *counter as usize;
            self.counts.resize(self.counts.len().max(at + 1), 0);
            self.reached += usize::from(self.counts[at] == 0);
            self.counts[at] += u64::from(*count);
        }
    }

    pub fn branches(&self, probes: &Probes) -> Share {
        Share { reached: self.reached, total: probes.counters() }
    }

    /// Returns the coverage of each file. Paths are relative to `root`, the plugin's folder.
    pub fn by_file(&self, probes: &Probes, root: Option<&Path>) -> Vec<FileCoverage> {
        let file = |(path, counters): (String, Vec<Counter>)| FileCoverage {
            path,
            lines: share(self.lines(&counters).into_values()),
            branches: share(counters.iter().map(|counter| self.count(counter))),
        };
        files(probes, root).map(file).collect()
    }

    /// Returns the coverage as LCOV. Paths are those of [`Reach::by_file`], under `shown_root`.
    pub fn lcov(&self, probes: &Probes, root: Option<&Path>, shown_root: &Path) -> String {
        let mut text = String::new();
        for (path, counters) in files(probes, root) {
            self.write_record(&mut text, &shown_root.join(path), &counters)
                .expect("a string grows");
        }
        text
    }

    fn write_record(
        &self,
        text: &mut String,
        path: &Path,
        counters: &[Counter],
    ) -> std::fmt::Result {
        writeln!(text, "TN:\nSF:{}", path.display().to_string().replace(['\n', '\r'], " "))?;
        for (index, counter) in counters.iter().enumerate() {
            writeln!(text, "BRDA:{},0,{index},{}", counter.line, self.count(counter))?;
        }
        let branches = share(counters.iter().map(|counter| self.count(counter)));
        writeln!(text, "BRF:{}\nBRH:{}", branches.total, branches.reached)?;
        let lines = self.lines(counters);
        lines.iter().try_for_each(|(line, count)| writeln!(text, "DA:{line},{count}"))?;
        let lines = share(lines.into_values());
        writeln!(text, "LF:{}\nLH:{}\nend_of_record", lines.total, lines.reached)
    }

    /// Returns each line on which a statement starts, with the highest hit count among its
    /// statements.
    fn lines(&self, counters: &[Counter]) -> BTreeMap<u32, u64> {
        let mut lines = BTreeMap::new();
        for counter in counters {
            for line in &counter.statements {
                let count = lines.entry(*line).or_default();
                *count = self.count(counter).max(*count);
            }
        }
        lines
    }

    fn count(&self, counter: &Counter) -> u64 {
        self.counts.get(counter.id as usize).copied().unwrap_or_default()
    }
}

fn files(probes: &Probes, root: Option<&Path>) -> impl Iterator<Item = (String, Vec<Counter>)> {
    let root = root.and_then(|root| root.canonicalize().ok()).unwrap_or_default();
    let files = probes.files().into_iter().filter(|(_, counters)| !counters.is_empty());
    files.map(move |(path, counters)| {
        (path.strip_prefix(&root).unwrap_or(&path).display().to_string(), counters)
    })
}

fn share(counts: impl Iterator<Item = u64>) -> Share {
    counts.map(|count| Share { reached: usize::from(count > 0), total: 1 }).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lcov_gives_each_line_and_branch_its_count() {
        let probes = Probes::default();
        probes.instrument(Path::new("a.js"), "f();\nif (g)\n  h();\n");
        let mut reach = Reach::default();
        let coverage = Coverage { hits: vec![(0, 2)], ..Coverage::default() };
        reach.add(&coverage);
        reach.add(&coverage);
        assert_eq!(reach.branches(&probes), Share { reached: 1, total: 2 });
        assert_eq!(
            reach.lcov(&probes, None, Path::new("plugin")),
            "TN:\nSF:plugin/a.js\nBRDA:1,0,0,4\nBRDA:3,0,1,0\nBRF:2\nBRH:1\n\
             DA:1,4\nDA:2,4\nDA:3,0\nLF:3\nLH:2\nend_of_record\n"
        );
    }
}
