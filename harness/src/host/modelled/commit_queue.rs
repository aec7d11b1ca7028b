//! The queue that holds each commit until an engine acknowledges it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::session::Session;
use crate::contract::Payload;
use crate::scenario::CommitFault;

/// The commits of all sessions, oldest first. The host stores them, so they survive a restart.
#[derive(Default)]
pub struct CommitQueue(RefCell<Vec<Rc<Queued>>>);

pub struct Queued {
    session: Rc<Session>,
    pub params: Payload,
    fault: Cell<Option<CommitFault>>,
}

impl CommitQueue {
    pub fn push(&self, session: &Rc<Session>, params: Payload, fault: Option<CommitFault>) {
        let queued = Queued { session: session.clone(), params, fault: fault.into() };
        self.0.borrow_mut().push(Rc::new(queued));
    }

    pub fn oldest(&self, session: &Rc<Session>) -> Option<Rc<Queued>> {
        self.0.borrow().iter().find(|queued| Rc::ptr_eq(&queued.session, session)).cloned()
    }

    pub fn remove(&self, queued: &Rc<Queued>) {
        self.0.borrow_mut().retain(|other| !Rc::ptr_eq(other, queued));
    }

    /// Returns the agent's sessions that have a commit in the queue, longest waiting first.
    pub fn sessions_of(&self, agent: &str) -> Vec<Rc<Session>> {
        let mut sessions = Vec::new();
        for queued in self.0.borrow().iter().filter(|queued| queued.session.agent == agent) {
            add_once(&mut sessions, &queued.session);
        }
        sessions
    }
}

impl Queued {
    /// Returns the scenario's fault for this commit. It applies to the first attempt only.
    pub fn take_fault(&self) -> Option<CommitFault> {
        self.fault.take()
    }
}

pub fn add_once(sessions: &mut Vec<Rc<Session>>, session: &Rc<Session>) {
    if !sessions.iter().any(|other| Rc::ptr_eq(other, session)) {
        sessions.push(session.clone());
    }
}
