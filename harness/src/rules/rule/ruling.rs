//! Collects what one rule saw in one trace, and applies the excuses to it.

use super::{Excused, Judgement, Note, Rule, RuleStatus, Status, Violation};
use crate::contract::Method;
use crate::ledger::Ledger;
use crate::rules::excuses::{Excuse, ExcuseKind};
use crate::rules::view::TraceView;

/// Collects one rule's results. A rule starts as not exercised, so one that checks nothing never
/// passes.
pub(in crate::rules) struct Ruling {
    rule: &'static Rule,
    /// For each check that was made, the events that it depends on.
    checks: Vec<Vec<usize>>,
    violations: Vec<Violation>,
    is_applicable: bool,
    note: Option<Note>,
}

impl Ruling {
    pub fn new(rule: &'static Rule) -> Self {
        Self { rule, checks: Vec::new(), violations: Vec::new(), is_applicable: true, note: None }
    }

    /// Records one check in which these events together could have shown the fault. A check of the
    /// whole trace passes no events.
    pub fn exercised(&mut self, events: impl IntoIterator<Item = usize>) {
        self.checks.push(events.into_iter().collect());
    }

    /// Records one check for each event, since each could have shown the fault by itself.
    pub fn exercised_at(&mut self, events: impl IntoIterator<Item = usize>) {
        self.checks.extend(events.into_iter().map(|event| vec![event]));
    }

    /// Sets a note that says what is needed to exercise the rule.
    pub fn needs(&mut self, note: &str) {
        self.note = Some(Note::Specific(note.into()));
    }

    /// Works like [`Self::needs`], but a more specific note from another scenario takes priority.
    pub fn needs_by_default(&mut self, note: &str) {
        self.note = Some(Note::Default(note.into()));
    }

    /// Sets the note of a rule that judges what an engine does with a model.
    pub fn needs_model(&mut self, ledger: &Ledger<'_>) {
        if ledger.asks_model() {
            self.needs("the engine asked a model, but not at a point that could show the fault");
        } else {
            self.needs_by_default(
                "the engine asked no model for a text; if it has a client of its own, point that at `{model.url}`",
            );
        }
    }

    /// Records one check for each request that was built from a history.
    pub fn exercised_by_requests(&mut self, ledger: &Ledger<'_>) {
        let prompts = ledger.prompts().filter(|it| !it.opening.input.is_empty());
        self.exercised_at(prompts.map(|it| it.used.index));
    }

    /// Marks a rule as exercised if a Node plugin's engine was used. This is for rules about what
    /// only the bridge can observe: files, sockets, timers and unhandled errors.
    pub fn exercised_if_watched(&mut self, view: &TraceView<'_>) {
        if view.trace.loaded.kinds.is_none() {
            self.needs("this is watched only in a Node plugin");
        } else if view.trace.used_engine() {
            self.exercised([]);
        }
    }

    /// Notes why a rule about commits cannot be checked, if the engine receives no commits.
    pub fn needs_commits(&mut self, view: &TraceView<'_>) {
        if !view.trace.abilities.commits_turns {
            self.not_applicable("these hosts have no durable turns");
        } else if view.ledger.engine.as_ref().is_some_and(|engine| !engine.has(Method::CommitTurn))
        {
            self.needs("the engine has no `commitTurn`");
        }
    }

    pub fn not_applicable(&mut self, why: &str) {
        self.is_applicable = false;
        self.needs(why);
    }

    /// Records a violation at the rule's level. `event` is `None` for a fault in loading.
    pub fn flag(
        &mut self,
        event: impl Into<Option<usize>>,
        cause: &str,
        message: impl Into<String>,
    ) -> &mut Violation {
        let event = event.into();
        self.violations.push_mut(Violation {
            rule: self.rule,
            level: self.rule.level,
            cause: cause.into(),
            message: message.into(),
            help: None,
            event,
            rests_on: Vec::from_iter(event),
            faulty_message: None,
            frames: Vec::new(),
            is_timed: false,
        })
    }

    /// Adds the rule's status, its excused checks and its violations to the judgement. For each
    /// cause, it keeps only the first violation of the most severe level.
    pub fn finish(mut self, view: &TraceView<'_>, judgement: &mut Judgement) {
        let rule = self.rule;
        let mut excused = Vec::new();
        let mut is_excused = |events: &[usize], hides_violation: bool| {
            // A check that passed while a backend was failing proves nothing, whatever the rule.
            let applies = |excuse: &&Excuse| {
                rule.excuses.contains(&excuse.kind())
                    || excuse.kind() == ExcuseKind::Kill
                    || !hides_violation && excuse.kind() == ExcuseKind::FailedBackend
            };
            let found = events.iter().flat_map(|event| view.excuses_at(*event)).find(applies);
            let entry =
                found.map(|excuse| Excused { rule, excuse: excuse.clone(), hides_violation });
            excused.extend(entry.filter(|entry| !excused.contains(entry)));
            found.is_some()
        };
        self.violations.retain(|it| !is_excused(&it.rests_on, true));
        self.checks.retain(|events| !is_excused(events, false));

        let is_in_doubt = excused.iter().any(Excused::is_inconclusive);
        let (status, note) = match excused.first() {
            _ if !self.violations.is_empty() => (Status::Failed, None),
            _ if !self.checks.is_empty() && !is_in_doubt => (Status::Passed, None),
            _ if !self.is_applicable => (Status::NotApplicable, self.note),
            Some(first) => (Status::NotExercised, Some(Note::of(&first.excuse))),
            None => (Status::NotExercised, self.note),
        };
        self.violations.sort_by(|a, b| (&a.cause, a.level).cmp(&(&b.cause, b.level)));
        self.violations.dedup_by(|later, first| later.cause == first.cause);
        judgement.statuses.push(RuleStatus { rule, status, note });
        judgement.violations.extend(self.violations);
        judgement.excused.extend(excused);
    }
}
