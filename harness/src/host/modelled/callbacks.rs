//! What the host answers when the plugin calls it.

use std::rc::{Rc, Weak};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::flow::describe;
use super::gateway::Gateway;
use super::recorder::{RunningCall, Scope};
use super::session::Session;
use super::{llm, readers};
use crate::backend::Sender;
use crate::contract::{Trigger, js};
use crate::engine::Callbacks;
use crate::scenario::FaultKind;
use crate::trace::{CallId, Callback, CallbackName, Incident, Kind, Strike};

/// Handles the plugin's callbacks. The driver keeps the handler after the scenario ends, so the
/// handler must not keep the gateway alive.
pub struct CallbackHandler(pub Weak<Gateway>);

impl CallbackHandler {
    pub fn record(&self, sender: Sender, kind: Kind) {
        let Some(gateway) = self.0.upgrade() else { return };
        match &kind {
            Kind::Incident(Incident::Struck(strike)) => gateway.plugin.note_strike(strike),
            Kind::Incident(Incident::Exited { .. }) if gateway.plugin.faults.has_killed() => return,
            _ => {}
        }
        gateway.env.recorder.record_from(sender, kind);
    }
}

#[async_trait(?Send)]
impl Callbacks for CallbackHandler {
    async fn answer(
        &self,
        caused_by: Option<CallId>,
        name: CallbackName,
        params: Value,
    ) -> Result<Value, String> {
        let gateway = self.0.upgrade().ok_or("the gateway is stopping")?;
        let event = |answer| Kind::Callback(Callback { name, params: params.clone(), answer });
        let unanswered = event(Err("the scenario ended before the answer".into()));
        let place = gateway.env.recorder.record_effect(caused_by, unanswered);
        let fails =
            gateway.plugin.faults.armed().is_some_and(|fault| fault.is == FaultKind::HostError);
        let answer = if fails && name != CallbackName::Complete {
            let strike =
                Strike::new(FaultKind::HostError, json!(name).as_str().unwrap_or_default());
            self.incident(caused_by, Incident::Struck(strike));
            let reason = "the host's session store is busy";
            let refusal = json!({ "ok": false, "compacted": false, "reason": reason });
            (name == CallbackName::Delegate).then_some(refusal).ok_or(reason.into())
        } else {
            gateway.serve(caused_by, name, &params).await
        };
        gateway.env.recorder.fill(place, event(answer.clone()));
        answer
    }

    fn log(&self, caused_by: Option<CallId>, line: String) {
        self.record(Sender::Known(caused_by), Kind::Log(line));
    }

    fn incident(&self, caused_by: Option<CallId>, incident: Incident) {
        self.record(Sender::Known(caused_by), Kind::Incident(incident));
    }

    fn seed(&self) -> Option<String> {
        let gateway = self.0.upgrade().filter(|it| it.env.process.setup.is_repeatable())?;
        Some(format!("{:032x}", gateway.random.bits()))
    }

    async fn gate(&self) {
        let shared = self.0.upgrade().and_then(|it| it.env.process.turnstile.borrow().clone());
        if let Some((turnstile, process)) = shared {
            turnstile.pass(process).await;
        }
    }
}

impl Gateway {
    async fn serve(
        &self,
        caused_by: Option<CallId>,
        name: CallbackName,
        params: &Value,
    ) -> Result<Value, String> {
        let call = self.env.recorder.underway(caused_by);
        let scope = call.as_ref().map(|call| &call.scope);
        let fence_of = |session: &Rc<Session>| {
            scope.filter(|scope| Rc::ptr_eq(&scope.session, session))?.fence
        };
        match name {
            CallbackName::Complete => llm::complete(&self.env, caused_by, scope, params).await,
            CallbackName::Delegate => self.delegate(caused_by, call.as_ref(), params).await,
            CallbackName::Rewrite => {
                let session =
                    scope.map(|it| it.session.clone()).or(self.instances.last_maintained());
                let session = session.ok_or("no session is being maintained")?;
                self.sessions.rewrite(&session, params)
            }
            CallbackName::Read => Ok(match self.sessions.stored(params)? {
                Some(session) => readers::whole(&session.transcript.borrow(), fence_of(&session)),
                None => json!([]),
            }),
            CallbackName::Delta => match self.sessions.stored(params)? {
                Some(session) => {
                    readers::page(&session.transcript.borrow(), fence_of(&session), params)
                }
                None => Ok(json!({ "kind": "missing" })),
            },
        }
    }

    async fn delegate(
        &self,
        caused_by: Option<CallId>,
        call: Option<&RunningCall>,
        params: &Value,
    ) -> Result<Value, String> {
        let conflicts = |name: &&str| {
            let (own, targets) = (params[name].as_str(), params["sessionTarget"][name].as_str());
            own.zip(targets).is_some_and(|(own, targets)| own != targets)
        };
        if let Some(name) = ["agentId", "sessionId", "sessionKey"].into_iter().find(conflicts) {
            return Err(format!("{name} differs from that of sessionTarget"));
        }
        let Some(session) = self.sessions.with_id(&params["sessionId"]) else {
            return Ok(
                json!({ "ok": false, "compacted": false, "reason": "there is no such session" }),
            );
        };
        // OpenClaw 2026.3 calls this parameter `legacyParams`.
        if !["runtimeContext", "legacyParams"].into_iter().any(|name| js::is_object(&params[name]))
        {
            let reason = "no model can be chosen without the runtimeContext";
            return Ok(json!({ "ok": false, "compacted": false, "reason": reason }));
        }
        let scope =
            call.map_or_else(|| Scope::of(session.clone()), |call| call.scope.about(&session));
        let scope = Scope { caused_by, ..scope };
        let trigger = call.and_then(|call| call.scope.trigger).unwrap_or(Trigger::Budget);
        let aborted = async {
            match call {
                Some(call) => call.aborted().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = aborted => Ok(json!({ "ok": false, "compacted": false, "reason": "compaction timed out" })),
            answer = self.compactor.compact_built_in(&scope, trigger) => answer.map_err(describe),
        }
    }
}
