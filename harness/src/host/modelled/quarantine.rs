//! The quarantine that stops the use of an engine.

use std::cell::Cell;

use super::profile::FailurePolicy;

/// After an engine throws, some hosts use the legacy engine in its place until they restart.
pub struct Quarantine {
    policy: FailurePolicy,
    is_active: Cell<bool>,
}

impl Quarantine {
    /// Creates an inactive quarantine. No host quarantines the legacy engine, whatever its policy.
    pub fn new(policy: FailurePolicy, is_legacy: bool) -> Self {
        let policy = if is_legacy { FailurePolicy::NeverQuarantines } else { policy };
        Self { policy, is_active: Cell::default() }
    }

    /// Says whether the host uses a quarantine for this kind of work.
    pub fn applies(&self, is_for_turn: bool) -> bool {
        match self.policy {
            FailurePolicy::Quarantines => true,
            FailurePolicy::QuarantinesOutsideTurns => !is_for_turn,
            FailurePolicy::NeverQuarantines => false,
        }
    }

    pub fn is_active(&self) -> bool {
        self.is_active.get()
    }

    /// Says whether the quarantine currently blocks this kind of work.
    pub fn blocks(&self, is_for_turn: bool) -> bool {
        self.is_active() && self.applies(is_for_turn)
    }

    /// Starts the quarantine. Returns false if it was already active.
    pub fn begin(&self) -> bool {
        !self.is_active.replace(true)
    }

    pub fn lift(&self) {
        self.is_active.set(false);
    }
}
