//! The findings that an entry of a baseline matches.

use regex::Regex;

use super::{BaselineEntry, Found, Results};
use crate::config::{Level, Secrets};
use crate::rules::Status;

impl BaselineEntry {
    pub fn key(&self) -> (&str, &str) {
        (&self.rule, &self.cause)
    }

    /// Returns the entry's level, if the finding is worse than that.
    pub(super) fn level_exceeded_by(&self, found: &Found) -> Option<Level> {
        self.level.filter(|level| found.level < *level)
    }

    /// Says whether the entry has the finding's rule and cause, with or without its secrets.
    pub(super) fn names(&self, found: &Found) -> bool {
        self.rule == found.rule && (self.cause == found.cause || self.cause == found.raw_cause)
    }

    /// Says whether the entry names the finding, or may have been written for it.
    pub(super) fn resembles(&self, found: &Found) -> bool {
        self.names(found) || self.names_in_version_1(found) || self.may_be_renamed(found)
    }

    fn may_be_renamed(&self, found: &Found) -> bool {
        self.names_but_for_a_word(found) || self.names_with_another_diagnosis(found)
    }

    fn names_in_version_1(&self, found: &Found) -> bool {
        self.rule == found.rule
            && self.seen_in.is_none()
            && found.version_1_cause.as_ref() == Some(&self.cause)
    }

    /// Says whether the causes differ only in words that the entry has redacted. A setting made
    /// those words secrets when the entry was written, and that setting may be gone.
    fn names_but_for_a_word(&self, found: &Found) -> bool {
        let is_partly_redacted =
            self.cause.contains(Secrets::REDACTED) && self.cause != Secrets::REDACTED;
        self.rule == found.rule && is_partly_redacted && {
            let parts = Vec::from_iter(self.cause.split(Secrets::REDACTED).map(regex::escape));
            let pattern = Regex::new(&format!("^{}$", parts.join(r"[\w#-]+")));
            pattern.is_ok_and(|pattern| pattern.is_match(&found.raw_cause))
        }
    }

    /// Says whether this entry applies to the finding, at whatever level. An inexact cause may match
    /// several bugs, so it applies only to those that the entry's own scenario shows.
    pub(super) fn covers(&self, found: &Found, results: &Results) -> bool {
        let is_taken = || results.findings.iter().any(|other| self.names(other));
        let is_inexact_match =
            || self.names_in_version_1(found) || self.may_be_renamed(found) && !is_taken();
        found.can_be_baselined
            && (self.names(found) || is_inexact_match() && self.may_still_show(found, results))
    }

    /// Says whether the entry's scenario showed the finding in this run, or did not exercise the
    /// rule.
    pub(super) fn may_still_show(&self, found: &Found, results: &Results) -> bool {
        found.seen_in.contains(&(self.host, self.scenario.clone()))
            || self.status(results) == Status::NotExercised
    }

    /// Returns this run's status of the entry's rule, for the entry's scenario and host.
    pub(super) fn status(&self, results: &Results) -> Status {
        let runs = results.scenarios.iter();
        let runs = runs.filter(|run| run.name == self.scenario && run.host == self.host);
        let statuses = runs.flat_map(|run| &run.statuses).filter(|(rule, _)| *rule == self.rule);
        statuses.map(|(_, status)| *status).max().unwrap_or(Status::NotExercised)
    }
}
