//! One instance of the engine while the host holds it.

use std::cell::Cell;
use std::rc::Rc;

use async_trait::async_trait;

use super::environment::Environment;
use super::flow::Flow;
use super::instances::Instances;
use super::params::known_params;
use super::plugin::{CallMode, CallOutcome, Dispose};
use super::profile::Requirements;
use super::recorder::Scope;
use crate::contract::{HOST_PARAMS, Instance, Method, Operation, Payload};
use crate::trace::InstanceId;

/// An instance that the host has created for one turn, or for one other operation.
pub struct Lease {
    pub env: Rc<Environment>,
    pub instances: Rc<Instances>,
    pub instance: Instance,
    id: InstanceId,
    is_for_turn: bool,
    is_disposed: Cell<bool>,
}

impl Lease {
    pub fn new(
        instances: Rc<Instances>,
        id: InstanceId,
        instance: Instance,
        is_for_turn: bool,
    ) -> Self {
        let env = instances.plugin.env.clone();
        Self { env, instances, instance, id, is_for_turn, is_disposed: Cell::default() }
    }

    pub async fn dispose(&self, scope: &Scope) -> Flow {
        if self.instance.has(Method::Dispose) && !self.is_disposed.replace(true) {
            self.instances
                .plugin
                .invoke(
                    scope,
                    Some(self.id),
                    Method::Dispose,
                    Payload::undefined(),
                    CallMode::Plain,
                )
                .await?;
        }
        self.env.process.driver.release(self.id);
        Ok(())
    }

    /// Says whether the host would call this method of this instance now.
    pub fn can_call(&self, method: Method) -> bool {
        let exists = method == Method::Rollback || self.instance.has(method);
        exists
            && self.env.profile.calls(method)
            && !self.instances.quarantine.blocks(self.is_for_turn)
    }

    /// Calls a method if the instance has it, and passes only the parameters that it should get.
    pub async fn call(&self, scope: &Scope, method: Method, params: Payload) -> Flow<CallOutcome> {
        self.call_in(CallMode::Plain, scope, method, params).await
    }

    pub async fn call_in(
        &self,
        mode: CallMode<'_>,
        scope: &Scope,
        method: Method,
        mut params: Payload,
    ) -> Flow<CallOutcome> {
        if !self.can_call(method) {
            return Ok(CallOutcome::default());
        }
        let is_raw = matches!(mode, CallMode::Raw);
        if !is_raw {
            params = self.accepted(method, params);
        }
        let heard =
            self.instances.plugin.invoke(scope, Some(self.id), method, params, mode).await?;
        if heard.threw && !is_raw {
            self.instances.note_failure(scope, method, self.is_for_turn);
        }
        Ok(heard)
    }

    /// Removes the parameters that this host lacks, and those that the engine does not accept.
    pub fn accepted(&self, method: Method, params: Payload) -> Payload {
        let mut params = known_params(self.env.profile, method, params);
        let accepted =
            self.instance.accepted_params().filter(|_| self.env.profile.honours_accepted_params);
        if let Some((accepted, fields)) = accepted.zip(params.value.as_object_mut()) {
            let is_optional = |name: &str| {
                HOST_PARAMS.contains(&name) && (method, name) != (Method::Compact, "abortSignal")
            };
            fields.retain(|name, _| !is_optional(name) || accepted.contains(&name.as_str()));
        }
        params
    }

    /// Says whether an unmet requirement stops an operation other than a turn.
    pub fn is_refused_for(&self, operation: Operation) -> bool {
        self.env.profile.requirements == Requirements::FailEveryOperation
            && !self.instance.requirement(operation).is_met_on(self.env.runtime())
    }
}

#[async_trait(?Send)]
impl Dispose for Lease {
    async fn dispose(&self, scope: &Scope) -> Flow {
        Lease::dispose(self, scope).await
    }
}
