//! The versions of OpenClaw that a plugin admits, and the one that each host plays for it.

use serde_json::Value;

use super::installed::Installed;
use super::{Plugin, range};
use crate::contract::{HostId, Release, version_numbers};

impl Plugin {
    /// Returns the ranges of host versions that the package declares.
    fn ranges(&self) -> impl Iterator<Item = &str> {
        let openclaw = &self.package["openclaw"];
        let ranges = [
            &openclaw["compat"]["pluginApi"],
            &self.package["peerDependencies"]["openclaw"],
            &openclaw["install"]["minHostVersion"],
        ];
        // A known version that stands alone is ignored: it may only be the one that the author tried.
        let ranges = ranges.into_iter().filter_map(Value::as_str);
        ranges.filter(|it| it.contains(['<', '>', '^', '~']) || self.is_newer_than_profiles(it))
    }

    /// Says whether a version satisfies every declared range that can be read.
    pub fn admits(&self, version: &str) -> bool {
        let satisfies = |range: &str| {
            range::satisfies_plugin_api(range, version, true)
                .filter(|_| range == self.package["openclaw"]["compat"]["pluginApi"])
                .or_else(|| range::satisfies(range, version))
        };
        self.ranges().all(|range| satisfies(range) != Some(false))
    }

    pub fn is_newer_than_profiles(&self, version: &str) -> bool {
        self.newest.versions().all(|known| version_numbers(known) < version_numbers(version))
    }

    /// Returns the release whose profile stands for a version.
    pub fn release_for(&self, version: &str) -> Option<Release> {
        Release::standing_for(version).map(|release| release.min(self.newest))
    }

    /// Returns the version that a release reports to the plugin: one that it admits, if possible.
    pub fn played_version(&self, release: Release) -> String {
        self.admitted_version(release).unwrap_or_else(|| release.version().into())
    }

    /// Returns a version that the release stands for and the plugin admits. An installed version
    /// takes the recorded one's place unless it is older, since users have the later one too.
    fn admitted_version(&self, release: Release) -> Option<String> {
        let installed = self.installed.as_ref().map(Installed::version).filter(|version| {
            self.release_for(version) == Some(release)
                && version_numbers(version) >= version_numbers(release.version())
        });
        let mut known =
            installed.into_iter().chain(release.versions().map(|version| version as &str));
        let admitted = known.find(|version| self.admits(version)).map(String::from);
        admitted.or_else(|| self.least_newer_version().filter(|_| release == self.newest))
    }

    /// Returns the least admitted version that is newer than every profile. It is at or just above
    /// one of the ranges' bounds.
    fn least_newer_version(&self) -> Option<String> {
        let bounds = self.ranges().flat_map(|range| range.split([' ', '|']));
        let bounds =
            bounds.map(|it| version_numbers(it.trim_start_matches(['<', '>', '=', '^', '~', 'v'])));
        let candidates = bounds.flat_map(|[year, month, number]| {
            let [next_year, next_month, next] =
                [year, month, number].map(|it| it.saturating_add(1));
            [
                [year, month.max(1), number.max(1)],
                [year, month, next],
                [year, next_month, 1],
                [next_year, 1, 1],
            ]
        });
        let versions = candidates.map(|[year, month, number]| format!("{year}.{month}.{number}"));
        let newer = versions.filter(|it| self.is_newer_than_profiles(it) && self.admits(it));
        newer.min_by_key(|version| version_numbers(version))
    }

    /// Returns the shipped hosts that stand for an admitted version, newest first.
    pub fn admitted_hosts(&self) -> impl Iterator<Item = HostId> {
        HostId::shipped().filter(|host| {
            host.release() <= self.newest && self.admitted_version(host.release()).is_some()
        })
    }

    /// Returns the newest admitted host, the others whose recorded version is in a declared range, and
    /// the contract if it is that of the first.
    pub fn default_hosts(&self) -> Vec<HostId> {
        let first = self.admitted_hosts().next().map_or(self.newest, HostId::release);
        // A recording from before the range may lack a part of the SDK that the plugin needs.
        let is_declared =
            |release: Release| self.ranges().next().is_some() && self.admits(release.version());
        let is_chosen = |release: Release| {
            release == first
                || release < first && is_declared(release) && !release.host().is_covered_by_others()
        };
        HostId::ALL.into_iter().filter(|host| is_chosen(host.release())).collect()
    }
}
