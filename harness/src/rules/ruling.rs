//! Where one rule writes down what it saw in one trace.

use super::{Rule, RuleStatus, Status, Violation};

/// A rule starts as not exercised, so that forgetting to look never passes.
pub(super) struct Ruling {
    status: RuleStatus,
    violations: Vec<Violation>,
}

impl Ruling {
    pub fn new(rule: &'static Rule) -> Self {
        let status = RuleStatus { rule, status: Status::NotExercised, note: None };
        Self { status, violations: Vec::new() }
    }

    /// The trace holds something that could have shown the fault.
    pub fn exercised(&mut self) {
        self.status.status = Status::Passed;
        self.status.note = None;
    }

    /// Says what it would take to exercise the rule.
    pub fn needs(&mut self, note: &str) {
        if self.status.status == Status::NotExercised {
            self.status.note = Some(note.into());
        }
    }

    pub fn not_applicable(&mut self, why: &str) {
        self.status.status = Status::NotApplicable;
        self.status.note = Some(why.into());
    }

    /// Records a breach at the rule's level. `event` is `None` for a fault in loading.
    pub fn flag(
        &mut self,
        event: impl Into<Option<usize>>,
        cause: &str,
        message: impl Into<String>,
    ) -> &mut Violation {
        self.violations.push_mut(Violation {
            rule: self.status.rule,
            level: self.status.rule.level,
            cause: cause.into(),
            message: message.into(),
            help: None,
            event: event.into(),
            frames: Vec::new(),
        })
    }

    /// The status, and for each cause the first of its worst breaches.
    pub fn finish(mut self) -> (RuleStatus, Vec<Violation>) {
        if !self.violations.is_empty() {
            self.status = RuleStatus { status: Status::Failed, note: None, ..self.status };
        }
        self.violations.sort_by(|a, b| (&a.cause, a.level).cmp(&(&b.cause, b.level)));
        self.violations.dedup_by(|later, first| later.cause == first.cause);
        (self.status, self.violations)
    }
}
