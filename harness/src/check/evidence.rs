//! The minimum that a run must have checked before it can pass.

use std::sync::LazyLock;

use super::{Finding, Outcome, Report, Shortfall};
use crate::contract::Method;
use crate::rules::{Effect, Note, RuleStatus, Status};
use crate::scenario::{self, Scenario};
use crate::trace::{Answer, Kind, Notice};

/// A family of rules that every engine must have been checked against.
struct CoreFamily {
    /// The name of the family, and of its built-in suite.
    name: &'static str,
    method: Method,
    /// The rule that any result of `method` exercises. If this rule is not applicable, neither is
    /// the family.
    basic_rule: &'static str,
}

const CORE_FAMILIES: [CoreFamily; 3] = [
    CoreFamily { name: "budget", method: Method::Assemble, basic_rule: "budget/estimate-missing" },
    CoreFamily { name: "commit", method: Method::CommitTurn, basic_rule: "commit/bad-status" },
    CoreFamily { name: "compaction", method: Method::Compact, basic_rule: "compaction/bad-result" },
];

static BUILT_IN: LazyLock<Vec<Scenario>> = LazyLock::new(scenario::builtin);

impl Report {
    /// Returns every reason why the run is incomplete.
    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let mut shortfalls = self.shortfalls_of_the_whole();
        for scenario in &self.scenarios {
            match &scenario.outcome {
                Outcome::Incomplete(it) if !shortfalls.contains(it) => shortfalls.push(it.clone()),
                _ => {}
            }
        }
        shortfalls
    }

    /// Returns the shortfalls that concern the whole run and not one scenario.
    pub fn shortfalls_of_the_whole(&self) -> Vec<Shortfall> {
        let mut shortfalls = Vec::from_iter(self.interrupted.then(Shortfall::interrupted));
        shortfalls.extend(self.failed_backends.iter().chain(&self.doubt).cloned());
        // In these cases, the reason why rules were not exercised is already reported.
        let broke_off =
            self.scenarios.iter().any(|it| matches!(it.outcome, Outcome::Incomplete(_)));
        if !shortfalls.is_empty() || broke_off || self.is_spare_shard {
            return shortfalls;
        }
        if !self.scenarios.iter().any(|scenario| scenario.has_run()) {
            let step = "choose scenarios and a host that use the engine";
            return vec![Shortfall::new("no scenario ran to its end", step)];
        }
        if !self.rules.iter().any(is_exercised) {
            let step = "choose scenarios that can show the chosen rules' faults";
            return vec![Shortfall::new("no rule was exercised", step)];
        }
        CORE_FAMILIES.iter().filter_map(|family| self.unexercised(family)).collect()
    }

    /// Adds a note to each rule that a baselined finding kept from being exercised. The note names
    /// that finding.
    pub(super) fn note_blocked_rules(&mut self) {
        for family in &CORE_FAMILIES {
            let mut blockers = self.findings.iter().filter(|it| it.baselined);
            let Some(blocker) = blockers.find(|it| it.blocks(family.method)) else { continue };
            let note =
                format!("the baselined {} ({}) is in the way", blocker.rule.id, blocker.cause);
            let rules = self.rules.iter_mut().filter(|it| it.rule.family() == family.name);
            for rule in rules.filter(|it| it.status == Status::NotExercised) {
                rule.note = Some(Note::Excused(note.clone()));
            }
        }
    }

    fn unexercised(&self, family: &CoreFamily) -> Option<Shortfall> {
        let rules = || self.rules.iter().filter(|it| it.rule.family() == family.name);
        let basic = rules().find(|it| it.rule.id == family.basic_rule)?;
        if rules().any(is_exercised) || basic.status == Status::NotApplicable {
            return None;
        }
        let mut suite = BUILT_IN.iter().filter(|it| it.suite() == Some(family.name));
        let is_planned = suite.all(|member| self.scenarios.iter().any(|it| it.name == member.name));
        let is_accepted = self.findings.iter().any(|it| it.baselined && it.blocks(family.method));
        let why = basic.note.as_ref().map(Note::text).map(|note| format!(": {note}"));
        (is_planned && !is_accepted).then(|| {
            Shortfall::new(
                format!("no `{}` rule was exercised{}", family.name, why.unwrap_or_default()),
                format!("see that the host calls `{}`, and that it answers", family.method),
            )
        })
    }
}

fn is_exercised(rule: &RuleStatus) -> bool {
    matches!(rule.status, Status::Passed | Status::Failed)
}

impl Finding {
    /// Says whether this finding keeps a method from returning a result, because that method throws
    /// or because the host stops using the engine.
    fn blocks(&self, method: Method) -> bool {
        if self.rule.effect == Effect::Bypassed {
            return method == Method::CommitTurn;
        }
        let Some(call) = self.call().filter(|call| matches!(call.answer, Answer::Threw(_))) else {
            return false;
        };
        let quarantine = Notice::Quarantined { operation: call.method };
        let mut events = self.trace.events.iter();
        call.method == method
            || events.any(|event| matches!(&event.kind, Kind::Notice(it) if *it == quarantine))
    }
}
