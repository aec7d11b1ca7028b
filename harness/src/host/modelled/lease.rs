//! Creates an instance of the engine, calls it, and disposes of it.

use super::flow::Flow;
use super::gateway::Gateway;
use super::instance::{Lease, Resolved};
use super::invoke::{CallMode, CallOutcome};
use super::profile::FailurePolicy;
use super::recorder::Scope;
use crate::contract::{HOST_PARAMS, Instance, LEGACY, Method, Operation, Payload, Runtime};
use crate::trace::Notice;

impl Gateway {
    /// Chooses the engine for a turn or another operation. The plugin's engine gets a new instance.
    pub async fn resolve(&self, scope: &Scope, is_for_turn: bool) -> Flow<Resolved> {
        let slot = self.slot();
        let is_registered = self.loaded().engines.contains(&slot);
        if !self.is_enabled.get()
            || slot == LEGACY && !is_registered
            || self.quarantine.blocks(is_for_turn)
        {
            return Ok(Resolved::Legacy);
        }
        if is_registered {
            let params = self.project(Method::Factory, None, self.factory_params(scope));
            match self.make_instance(scope, params, is_for_turn, CallMode::Plain).await? {
                Some(lease)
                    if self.profile.validates_engines
                        && !lease.instance.missing_members().is_empty() =>
                {
                    self.dispose(scope, &lease).await?;
                }
                Some(lease) => return Ok(Resolved::Engine(lease)),
                None => {}
            }
        }
        if self.profile.failure == FailurePolicy::NeverQuarantines {
            return Ok(Resolved::Nothing);
        }
        if !self.quarantine(scope, Method::Factory, is_for_turn) {
            self.recorder.notice(scope, Notice::Degraded);
        }
        Ok(Resolved::Legacy)
    }

    /// Calls the factory. Returns `None` if the factory does not return an object.
    pub async fn make_instance(
        &self,
        scope: &Scope,
        params: Payload,
        is_for_turn: bool,
        mode: CallMode<'_>,
    ) -> Flow<Option<Lease>> {
        let id = self.process.next_id();
        let heard = self.invoke(scope, Some(id), Method::Factory, params, mode).await?;
        let instance = heard.result.and_then(|result| Instance::read(&result.value));
        if let (Some(instance), None) = (&instance, self.runtime.get()) {
            let required = instance.requirement(Operation::AgentRun);
            let fit = Runtime::ALL.into_iter().find(|runtime| required.is_met_on(*runtime));
            self.runtime
                .set(fit.filter(|_| self.profile.has_other_runtimes).or(Some(Runtime::Embedded)));
        }
        Ok(instance.map(|instance| Lease::new(id, instance, is_for_turn)))
    }

    pub async fn dispose(&self, scope: &Scope, lease: &Lease) -> Flow {
        if lease.instance.has(Method::Dispose) && lease.mark_disposed() {
            self.invoke(
                scope,
                Some(lease.id),
                Method::Dispose,
                Payload::undefined(),
                CallMode::Plain,
            )
            .await?;
        }
        self.process.driver.release(lease.id);
        Ok(())
    }

    /// Says whether the host would call this method of this instance now.
    pub fn can_call(&self, lease: &Lease, method: Method) -> bool {
        let exists = method == Method::Rollback || lease.instance.has(method);
        exists && self.profile.calls(method) && !self.quarantine.blocks(lease.is_for_turn)
    }

    /// Calls a method if the instance has it, and passes only the parameters that it should get.
    pub async fn call(
        &self,
        scope: &Scope,
        lease: &Lease,
        method: Method,
        params: Payload,
    ) -> Flow<CallOutcome> {
        self.call_in(CallMode::Plain, scope, lease, method, params).await
    }

    pub async fn call_in(
        &self,
        mode: CallMode<'_>,
        scope: &Scope,
        lease: &Lease,
        method: Method,
        mut params: Payload,
    ) -> Flow<CallOutcome> {
        if !self.can_call(lease, method) {
            return Ok(CallOutcome::default());
        }
        let is_raw = matches!(mode, CallMode::Raw);
        if !is_raw {
            params = self.project(method, Some(lease), params);
        }
        let heard = self.invoke(scope, Some(lease.id), method, params, mode).await?;
        if heard.threw && !is_raw {
            self.quarantine(scope, method, lease.is_for_turn);
        }
        Ok(heard)
    }

    /// Removes the parameters that this host lacks, and those that the engine does not accept.
    pub fn project(&self, method: Method, lease: Option<&Lease>, mut params: Payload) -> Payload {
        let known = self.profile.params_of(method);
        let Some(fields) = params.value.as_object_mut().filter(|_| !known.is_empty()) else {
            return Payload::undefined();
        };
        if let Some(old_name) = known.iter().find(|name| name.starts_with("legacy")) {
            let context = fields.shift_remove("runtimeContext").unwrap_or_default();
            fields.insert((*old_name).into(), context);
        }
        let lease = lease.filter(|_| self.profile.honours_accepted_params);
        let accepted = lease.and_then(|lease| lease.instance.accepted_params());
        let is_withheld = |name: &str| {
            let is_optional =
                HOST_PARAMS.contains(&name) && (method, name) != (Method::Compact, "abortSignal");
            is_optional && accepted.as_ref().is_some_and(|accepted| !accepted.contains(&name))
        };
        fields.retain(|name, _| known.contains(&name.as_str()) && !is_withheld(name));
        params
    }

    /// Quarantines the engine if this host does so for such a failure, and says whether it does.
    fn quarantine(&self, scope: &Scope, operation: Method, is_for_turn: bool) -> bool {
        let applies = self.quarantine.applies(is_for_turn);
        if applies && self.quarantine.begin() {
            self.recorder.notice(scope, Notice::Quarantined { operation });
        }
        applies
    }
}
