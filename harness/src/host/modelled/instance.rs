//! An instance of the engine while the host holds it, and the quarantine that stops its use.

use std::cell::Cell;

use super::profile::FailurePolicy;
use crate::contract::Instance;
use crate::trace::InstanceId;

/// An instance that the host has created for one turn, or for one other operation.
pub struct Lease {
    pub id: InstanceId,
    pub instance: Instance,
    pub is_for_turn: bool,
    is_disposed: Cell<bool>,
}

/// The engine that the host has chosen for an operation.
pub enum Resolved {
    Engine(Lease),
    Legacy,
    /// There is no engine, so the work fails.
    Nothing,
}

/// After an engine throws, some hosts use the legacy engine in its place until they restart.
pub struct Quarantine {
    policy: FailurePolicy,
    is_active: Cell<bool>,
}

impl Lease {
    pub fn new(id: InstanceId, instance: Instance, is_for_turn: bool) -> Self {
        Self { id, instance, is_for_turn, is_disposed: Cell::default() }
    }

    /// Marks the instance as disposed. Returns false if it already was.
    pub fn mark_disposed(&self) -> bool {
        !self.is_disposed.replace(true)
    }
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
