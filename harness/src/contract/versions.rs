//! The published versions of OpenClaw, and the recorded release that stands for each.

use super::Release;

pub type Version = [u32; 3];

/// The first version that each release stands for, newest first. Context engines were added in
/// 2026.3.7, and the SDK's subpaths in 2026.3.22.
const FIRST_VERSIONS: [(Version, Release); 5] = [
    ([2026, 9, 3], Release::V2026_9),
    ([2026, 8, 0], Release::V2026_8),
    ([2026, 7, 0], Release::V2026_7),
    ([2026, 3, 22], Release::V2026_5),
    ([2026, 3, 7], Release::V2026_3),
];

/// By month of 2026, the last numbers of the versions that npm has, without prereleases.
const PUBLISHED: [(u32, &[u32]); 7] = [
    (3, &[7, 8, 11, 13, 22, 23, 24, 28, 31]),
    (4, &[1, 2, 5, 7, 8, 9, 10, 11, 12, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27, 29]),
    (5, &[2, 3, 4, 5, 6, 7, 12, 18, 19, 20, 22, 26, 27, 28]),
    (6, &[1, 5, 6, 8, 9, 10, 11, 33, 34, 35]),
    (7, &[1, 33, 34, 35]),
    (8, &[1, 2]),
    (9, &[1, 2, 3, 4, 5, 6]),
];

impl Release {
    /// Returns the recorded release that stands for a version, or `None` if the version is older
    /// than context engines.
    pub fn standing_for(version: &str) -> Option<Self> {
        let mut numbers = version.split(['.', '-']).map(|part| part.parse().unwrap_or_default());
        let version = [(); 3].map(|()| numbers.next().unwrap_or_default());
        FIRST_VERSIONS.into_iter().find(|(first, _)| version >= *first).map(|(_, it)| it)
    }

    /// Returns the versions that this release stands for: its own, and then the others, newest
    /// first.
    pub fn versions(self) -> impl Iterator<Item = String> {
        let published = PUBLISHED.into_iter().flat_map(|(month, numbers)| {
            numbers.iter().map(move |number| format!("2026.{month}.{number}"))
        });
        let others = published.rev().filter(move |it| Self::standing_for(it) == Some(self));
        [self.version().to_owned()].into_iter().chain(others)
    }
}
