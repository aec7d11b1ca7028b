//! Stops the gateway and starts it again, in a new process or in the same one.

use std::rc::Rc;

use super::callbacks::CallbackHandler;
use super::flow::Flow;
use super::gateway::Gateway;
use super::recorder::Scope;
use crate::engine::Stop;
use crate::trace::{End, Kind, Loaded, Notice};

impl Gateway {
    pub async fn restart(&self, how: Stop, handler: &Rc<CallbackHandler>) -> Flow {
        if how == Stop::Clean {
            self.announce_stop().await?;
        }
        self.env.process.driver.stop(how).await;
        self.note_restart(how);
        self.start(handler).await
    }

    /// Restarts within the process. An engine that is no Node plugin gets a new process.
    pub async fn reload(&self, handler: &Rc<CallbackHandler>) -> Flow {
        self.announce_stop().await?;
        // A later scenario must not inherit a plugin that this has broken.
        self.env.process.is_damaged.set(true);
        let Some(again) = self.env.process.driver.reload().await else {
            self.env.process.driver.stop(Stop::Clean).await;
            self.note_restart(Stop::Clean);
            return self.start(handler).await;
        };
        self.note_restart(Stop::Clean);
        let Loaded { engines, tools, hooks, refusal, dropped, .. } = again;
        let mut loaded = self.env.process.loaded.borrow().clone();
        let new = Vec::from_iter(dropped.into_iter().filter(|it| !loaded.dropped.contains(it)));
        loaded.dropped.extend(new);
        self.adopt(Loaded { engines, tools, hooks, refusal, ..loaded })
    }

    pub async fn start(&self, handler: &Rc<CallbackHandler>) -> Flow {
        let started = self.env.process.driver.start(handler.clone()).await;
        self.adopt(started.map_err(|error| End::Incomplete(error.to_string()))?)
    }

    /// Runs the hooks that come before a clean stop.
    async fn announce_stop(&self) -> Flow {
        self.env.process.driver.announce_stop().await;
        let has_ended = self.env.profile.ends_sessions_on_stop;
        for session in
            self.sessions.all().into_iter().filter(|it| has_ended && it.is_announced.get())
        {
            let event = || self.plugin.session_end_event(&session, "shutdown");
            self.plugin.hook(&Scope::of(session.clone()), "session_end", event).await?;
        }
        Ok(())
    }

    /// Forgets what the gateway holds only in memory, and records the restart.
    fn note_restart(&self, how: Stop) {
        self.instances.quarantine.lift();
        for session in self.sessions.all() {
            session.is_bootstrapped.set(false);
            session.current_input.take();
        }
        self.env
            .recorder
            .record(None, Kind::Notice(Notice::Restarted { killed: how == Stop::Kill }));
    }

    /// Goes on with what the plugin has registered. The scenario ends if the plugin was refused.
    fn adopt(&self, loaded: Loaded) -> Flow {
        let is_refused = loaded.refusal.is_some();
        self.env.process.loaded.replace(loaded);
        if is_refused { Err(End::Complete) } else { Ok(()) }
    }
}
