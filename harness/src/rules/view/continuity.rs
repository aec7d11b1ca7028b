//! Compares a session's context before and after an event that should not change it.

use std::collections::BTreeSet;

use super::TraceView;
use crate::ledger::Assembly;
use crate::scenario::Via;
use crate::scenario::script::TurnKind;
use crate::trace::Kind;

/// With fewer texts than this, a small sliding window could explain any loss.
const MIN_TEXTS: usize = 6;

impl<'a> TraceView<'a> {
    /// Returns, for each session, the assemblies of the last turn before an event and the first
    /// turn after it. Skips a session if something else could explain a difference between the two.
    pub fn across(&self, index: usize) -> impl Iterator<Item = (&Assembly<'a>, &Assembly<'a>)> {
        let is_plain = |it: &&Assembly<'a>| {
            it.opens_attempt && it.turn.kind == TurnKind::User && it.turn.spec.via != Via::Heartbeat
        };
        let (earlier, later) = self
            .ledger
            .assemblies
            .split_at(self.ledger.assemblies.partition_point(|it| it.index < index));
        let sessions: BTreeSet<&str> = later.iter().map(|assembly| assembly.session).collect();
        sessions.into_iter().filter_map(move |session| {
            let before = earlier.iter().filter(is_plain).rfind(|it| it.session == session)?;
            let after = later.iter().filter(is_plain).find(|it| it.session == session)?;
            let asks_model = self.events[before.index..after.index]
                .iter()
                .any(|event| matches!(event.kind, Kind::Completion(_)));
            let is_alike = before.turn.epoch == after.turn.epoch
                && !asks_model
                && !self.ledger.compacted_between(session, before.index, after.index);
            is_alike.then_some((before, after))
        })
    }

    /// Says whether the later context has lost all the dialogue of the earlier one, although little
    /// was said in between.
    pub fn forgets_everything(&self, before: &Assembly<'_>, after: &Assembly<'_>) -> bool {
        let held = &before.shown().spoken;
        let said_since = after.input.len().saturating_sub(before.input.len());
        held.len() >= MIN_TEXTS
            && said_since < before.output.len()
            && held
                .iter()
                .all(|marker| after.given().mentions(*marker) && !after.shown().mentions(*marker))
    }
}
