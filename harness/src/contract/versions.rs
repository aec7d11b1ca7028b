//! The published versions of OpenClaw, and the release that stands for each.

use std::cmp::Reverse;

use super::Release;

/// Returns the numbers of a version, by which versions are ordered. A prerelease has those of its
/// release.
pub fn version_numbers(version: &str) -> [u64; 3] {
    let mut numbers = version.split(['.', '-']).map(|part| part.parse().unwrap_or_default());
    [(); 3].map(|()| numbers.next().unwrap_or_default())
}

impl Release {
    pub fn newest() -> Self {
        Self::ALL[Self::ALL.len() - 1]
    }

    pub fn version(self) -> &'static str {
        &self.host().file().version
    }

    /// Returns the release that stands for a version, or `None` if the version is older than
    /// context engines.
    pub fn standing_for(version: &str) -> Option<Self> {
        let is_reached = |listed: &str| version_numbers(listed) <= version_numbers(version);
        Self::ALL.into_iter().rfind(|release| release.listed().any(is_reached))
    }

    /// Returns the versions that this release stands for: its own, and then the others, newest
    /// first.
    pub fn versions(self) -> impl Iterator<Item = &'static str> {
        let is_ours = move |version: &&str| Self::standing_for(version) == Some(self);
        let mut others: Vec<_> = Self::ALL.into_iter().flat_map(Self::listed).collect();
        others.sort_by_cached_key(|version| Reverse(version_numbers(version)));
        [self.version()].into_iter().chain(others.into_iter().filter(is_ours))
    }

    fn listed(self) -> impl Iterator<Item = &'static str> {
        self.host().file().stands_for.iter().map(String::as_str)
    }
}
