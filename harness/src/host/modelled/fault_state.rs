//! Which fault is armed during a scenario, and where faults have struck so far.

use std::cell::{Cell, RefCell};

use crate::scenario::Fault;

#[derive(Default)]
pub struct FaultState {
    armed: Cell<Option<Fault>>,
    /// Each fault that has struck, with the place where it did.
    strikes: RefCell<Vec<(Fault, String)>>,
    exhausted: RefCell<Vec<Fault>>,
    spares_next_call: Cell<bool>,
}

impl FaultState {
    pub fn armed(&self) -> Option<Fault> {
        self.armed.get()
    }

    pub fn arm(&self, fault: Option<Fault>) {
        self.armed.set(fault);
    }

    /// Records that the armed fault has struck at this place.
    pub fn record_strike(&self, place: &str) {
        self.strikes.borrow_mut().extend(self.armed().map(|fault| (fault, place.into())));
    }

    pub fn strike_count(&self) -> usize {
        self.strikes.borrow().len()
    }

    pub fn struck_places(&self, fault: Fault) -> Vec<String> {
        let strikes = self.strikes.borrow();
        strikes.iter().filter(|(by, _)| *by == fault).map(|(_, place)| place.clone()).collect()
    }

    /// Says whether the armed fault has killed the plugin's process.
    pub fn has_killed(&self) -> bool {
        self.armed().is_some_and(|fault| {
            fault.is.ends_process() && self.strikes.borrow().last().is_some_and(|it| it.0 == fault)
        })
    }

    /// Records that the fault has no more writes left to strike.
    pub fn exhaust(&self, fault: Fault) {
        self.exhausted.borrow_mut().push(fault);
    }

    pub fn is_exhausted(&self, fault: Fault) -> bool {
        self.exhausted.borrow().contains(&fault)
    }

    pub fn exempt_next_call(&self) {
        self.spares_next_call.set(true);
    }

    /// Says whether this call is exempt from the fault, and clears the exemption.
    pub fn take_exemption(&self) -> bool {
        self.spares_next_call.take()
    }
}
