//! Groups the `commitTurn` calls that have the same `advancementKey`.

use std::collections::HashMap;

use super::{Ledger, TracedCall, calls, session_of};
use crate::contract::{Marker, Message, Method};
use crate::trace::Event;

pub struct Commit<'a> {
    pub session: &'a str,
    pub messages: &'a [Message],
    /// The first call, then its retries.
    pub calls: Vec<TracedCall<'a>>,
}

impl<'a> Commit<'a> {
    pub(super) fn all(events: &'a [Event]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        let mut by_key = HashMap::new();
        for placed in calls(events).filter(|placed| placed.call.method == Method::CommitTurn) {
            let params = &placed.call.params;
            let position =
                *by_key.entry(params.value["advancementKey"].as_str()).or_insert(all.len());
            if position == all.len() {
                let session = session_of(placed.event);
                all.push(Self { session, messages: params.messages(), calls: Vec::new() });
            }
            all[position].calls.push(placed);
        }
        all
    }

    /// Returns the calls that returned this status.
    pub fn answered(&self, status: &str) -> impl Iterator<Item = &TracedCall<'a>> {
        self.calls.iter().filter(move |placed| {
            placed.call.returned().is_some_and(|result| result.value["status"] == status)
        })
    }

    pub fn is_retried(&self) -> bool {
        self.calls.len() > 1
    }

    pub fn holds(&self, marker: Marker) -> bool {
        self.messages.iter().any(|message| message.mentions(marker))
    }
}

impl Ledger<'_> {
    /// Says whether each of these rows belongs to a commit that was retried before an event.
    pub fn were_retried(&self, rows: &[Marker], before: usize) -> bool {
        let is_retried =
            |it: &&Commit<'_>| it.calls.get(1).is_some_and(|retry| retry.index < before);
        rows.iter().all(|row| self.commits.iter().filter(is_retried).any(|it| it.holds(*row)))
    }
}
