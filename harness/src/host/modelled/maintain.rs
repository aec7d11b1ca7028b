//! `bootstrap` and `maintain`.

use serde_json::{Value, json};

use super::flow::Flow;
use super::lease::Lease;
use super::params::with;
use super::profile::Bootstrap;
use super::recorder::Scope;
use crate::contract::{Method, Payload, js};

/// The event after which the host calls `maintain`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MaintainTrigger {
    Bootstrap,
    Compaction,
    Commit,
    AfterTurn,
}

impl Lease {
    /// Runs before each attempt. Calls `bootstrap` and then `maintain` if this attempt needs them.
    pub async fn bootstrap(&self, scope: &Scope) -> Flow {
        let is_due = match self.env.profile.bootstrap {
            Bootstrap::EveryAttempt { .. } => scope.session.has_transcript.get(),
            Bootstrap::Once => !scope.session.is_bootstrapped.replace(true),
        };
        if !is_due {
            return Ok(());
        }
        let params = Payload::new(self.env.session_params(scope, None));
        if self.call(scope, Method::Bootstrap, params).await?.threw {
            return Ok(());
        }
        self.maintain(scope, MaintainTrigger::Bootstrap).await
    }

    pub async fn maintain(&self, scope: &Scope, occasion: MaintainTrigger) -> Flow {
        if self.can_call(Method::Maintain) {
            self.instances.note_maintenance(&scope.session);
            self.call(scope, Method::Maintain, self.maintain_params(scope, occasion)).await?;
        }
        Ok(())
    }

    pub fn maintain_params(&self, scope: &Scope, occasion: MaintainTrigger) -> Payload {
        let session = &scope.session;
        let mut params = match occasion {
            MaintainTrigger::Bootstrap => self.env.session_params(scope, None),
            MaintainTrigger::Compaction | MaintainTrigger::AfterTurn => {
                self.env.session_params(scope, Some(self.env.window.get().into()))
            }
            MaintainTrigger::Commit => self.params_after_commit(scope),
        };
        let is_deferred = matches!(occasion, MaintainTrigger::Commit | MaintainTrigger::AfterTurn)
            && self.instance.maintains_in_background();
        if is_deferred || occasion == MaintainTrigger::Compaction {
            params["abortSignal"] = js::abort_signal();
        }
        let context = &mut params["runtimeContext"];
        context["rewriteTranscriptEntries"] = js::function("transcript.rewrite");
        if is_deferred {
            context["allowDeferredCompactionExecution"] = true.into();
        }
        if occasion == MaintainTrigger::AfterTurn && session.usage.reported() > 0 {
            context["currentTokenCount"] = session.usage.reported().into();
            context["promptCache"] = self.env.prompt_cache(session.usage.reported());
        }
        Payload::new(params)
    }

    /// Returns the parameters of a `maintain` after a commit. They come from the queued commit,
    /// which holds little information about the run.
    fn params_after_commit(&self, scope: &Scope) -> Value {
        let session = &scope.session;
        let mut context =
            with(self.env.commit_context(), json!({ "sessionTarget": session.durable_target() }));
        self.env.add_llm(&mut context);
        json!({
            "sessionId": session.id(),
            "sessionKey": session.key,
            "sessionTarget": session.durable_target(),
            "sessionFile": session.file(),
            "runtimeSettings": js::undefined(),
            "runtimeContext": context,
        })
    }
}
