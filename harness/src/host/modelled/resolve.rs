//! Chooses the engine for each piece of work, and creates its instances.

use std::rc::Rc;

use super::flow::Flow;
use super::instances::Instances;
use super::lease::Lease;
use super::params::known_params;
use super::plugin::CallMode;
use super::profile::FailurePolicy;
use super::recorder::Scope;
use crate::contract::{Instance, LEGACY, Method, Operation, Payload, Runtime};
use crate::trace::Notice;

/// The engine that the host has chosen for an operation.
pub enum Resolved {
    Engine(Lease),
    Legacy,
    /// There is no engine, so the work fails.
    Nothing,
}

impl Instances {
    /// Chooses the engine for a turn or another operation. The plugin's engine gets a new instance.
    pub async fn resolve(self: &Rc<Self>, scope: &Scope, is_for_turn: bool) -> Flow<Resolved> {
        let slot = self.env.slot();
        let is_registered = self.env.loaded().engines.contains(&slot);
        if !self.env.is_enabled.get()
            || slot == LEGACY && !is_registered
            || self.quarantine.blocks(is_for_turn)
        {
            return Ok(Resolved::Legacy);
        }
        if is_registered {
            let params =
                known_params(self.env.profile, Method::Factory, self.env.factory_params(scope));
            match self.make_instance(scope, params, is_for_turn, CallMode::Plain).await? {
                Some(lease)
                    if self.env.profile.validates_engines
                        && !lease.instance.missing_members().is_empty() =>
                {
                    lease.dispose(scope).await?;
                }
                Some(lease) => return Ok(Resolved::Engine(lease)),
                None => {}
            }
        }
        if self.env.profile.failure == FailurePolicy::NeverQuarantines {
            return Ok(Resolved::Nothing);
        }
        if !self.note_failure(scope, Method::Factory, is_for_turn) {
            self.env.recorder.notice(scope, Notice::Degraded);
        }
        Ok(Resolved::Legacy)
    }

    /// Calls the factory. Returns `None` if the factory does not return an object.
    pub async fn make_instance(
        self: &Rc<Self>,
        scope: &Scope,
        params: Payload,
        is_for_turn: bool,
        mode: CallMode<'_>,
    ) -> Flow<Option<Lease>> {
        let id = self.env.process.next_id();
        let heard = self.plugin.invoke(scope, Some(id), Method::Factory, params, mode).await?;
        let instance = heard.result.and_then(|result| Instance::read(&result.value));
        if let (Some(instance), None) = (&instance, self.env.runtime.get()) {
            let required = instance.requirement(Operation::AgentRun);
            let fit = Runtime::ALL.into_iter().find(|runtime| required.is_met_on(*runtime));
            self.env.runtime.set(
                fit.filter(|_| self.env.profile.has_other_runtimes).or(Some(Runtime::Embedded)),
            );
        }
        Ok(instance.map(|instance| Lease::new(self.clone(), id, instance, is_for_turn)))
    }
}
