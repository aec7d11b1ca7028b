//! The queue that holds each commit until an engine acknowledges it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::feed::Batch;
use super::flow::Flow;
use super::lease::Lease;
use super::profile::Protocol;
use super::recorder::Scope;
use super::resolve::Resolved;
use super::session::Session;
use crate::contract::{Method, Payload};
use crate::scenario::CommitFault;
use crate::trace::Notice;

const MAX_COMMITS_PER_DRAIN: usize = 16;

/// The commits of all sessions, oldest first. The host stores them, so they survive a restart.
#[derive(Default)]
pub struct CommitQueue(RefCell<Vec<Rc<Queued>>>);

struct Queued {
    session: Rc<Session>,
    params: Payload,
    /// The scenario's fault for this commit. It applies to the first attempt only.
    fault: Cell<Option<CommitFault>>,
}

impl CommitQueue {
    pub fn push(&self, session: &Rc<Session>, params: Payload, fault: Option<CommitFault>) {
        let queued = Queued { session: session.clone(), params, fault: fault.into() };
        self.0.borrow_mut().push(Rc::new(queued));
    }

    /// Sends the session's queued commits before a turn. Says whether its queue is now empty.
    pub async fn recover(&self, scope: &Scope, lease: &Lease) -> Flow<bool> {
        self.drain(scope, lease, [scope.session.clone()].into()).await?;
        Ok(self.oldest(&scope.session).is_none())
    }

    /// Sends the queued commits of all the agent's sessions after a turn. Returns the sessions that
    /// had a commit acknowledged.
    pub async fn advance(&self, scope: &Scope, lease: &Lease) -> Flow<Vec<Rc<Session>>> {
        self.drain(scope, lease, self.sessions_of(&scope.session.agent).into()).await
    }

    /// Sends queued commits, one from each session in rotation. A session stops at its first
    /// failure.
    async fn drain(
        &self,
        scope: &Scope,
        lease: &Lease,
        mut waiting: VecDeque<Rc<Session>>,
    ) -> Flow<Vec<Rc<Session>>> {
        let (mut advanced, mut presented) = (Vec::new(), 0);
        while let Some(session) = waiting.pop_front().filter(|_| presented < MAX_COMMITS_PER_DRAIN)
        {
            let Some(queued) = self.oldest(&session) else { continue };
            let scope = scope.about(&session);
            presented += 1;
            if queued.send_commit(&scope, lease).await? {
                self.remove(&queued);
                add_once(&mut advanced, &session);
                waiting.push_back(session);
            } else {
                lease.env.recorder.notice(&scope, Notice::CommitQueued);
            }
        }
        Ok(advanced)
    }

    fn oldest(&self, session: &Rc<Session>) -> Option<Rc<Queued>> {
        self.0.borrow().iter().find(|queued| Rc::ptr_eq(&queued.session, session)).cloned()
    }

    fn remove(&self, queued: &Rc<Queued>) {
        self.0.borrow_mut().retain(|other| !Rc::ptr_eq(other, queued));
    }

    /// Returns the agent's sessions that have a commit in the queue, longest waiting first.
    fn sessions_of(&self, agent: &str) -> Vec<Rc<Session>> {
        let mut sessions = Vec::new();
        for queued in self.0.borrow().iter().filter(|queued| queued.session.agent == agent) {
            add_once(&mut sessions, &queued.session);
        }
        sessions
    }
}

impl Queued {
    /// Sends one commit to the engine. Says whether the host received an acknowledgement.
    async fn send_commit(&self, scope: &Scope, lease: &Lease) -> Flow<bool> {
        if !lease.instance.has(Method::CommitTurn) {
            return self.stand_in_for_commit(scope, lease).await;
        }
        let send = async |lease: &Lease| -> Flow<bool> {
            let heard = lease.call(scope, Method::CommitTurn, self.params.clone()).await?;
            Ok(heard.result.is_some_and(|result| {
                matches!(result.value["status"].as_str(), Some("committed" | "duplicate"))
            }))
        };
        match self.fault.take() {
            None => send(lease).await,
            Some(CommitFault::LoseAck) => send(lease).await.map(|_| false),
            Some(CommitFault::Twice) => Ok(send(lease).await? | send(lease).await?),
            Some(CommitFault::Overlap) => {
                let Resolved::Engine(other) = lease.instances.resolve(scope, true).await? else {
                    return send(lease).await;
                };
                let (first, second) = tokio::join!(send(lease), send(&other));
                let is_acknowledged = first? | second?;
                other.dispose(scope).await.map(|()| is_acknowledged)
            }
        }
    }

    /// Imitates the simplest `commitTurn` for an engine that was written before durable turns:
    /// passes the turn once to `afterTurn` or ingest, after its history, as older hosts do.
    async fn stand_in_for_commit(&self, scope: &Scope, lease: &Lease) -> Flow<bool> {
        if lease.env.profile.protocol == Protocol::Documented {
            // In this protocol the host has already passed the turn to the engine.
            return Ok(true);
        }
        let params = &self.params;
        let admitted = params.value["admission"]["activeMessagePosition"].as_u64().unwrap_or(0);
        let mut messages = scope.session.transcript.borrow().history_before(admitted as usize);
        let (known, is_heartbeat) = (messages.len(), params.value["isHeartbeat"] == true);
        messages.extend(params.messages().iter().filter(|it| !it.is_display_only()).cloned());
        lease.feed(scope, Batch { messages, known, is_heartbeat }).await
    }
}

fn add_once(sessions: &mut Vec<Rc<Session>>, session: &Rc<Session>) {
    if !sessions.iter().any(|other| Rc::ptr_eq(other, session)) {
        sessions.push(session.clone());
    }
}
