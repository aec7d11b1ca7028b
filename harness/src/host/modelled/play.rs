//! Plays one scenario on a new gateway, and collects its trace.

use std::rc::Rc;

use super::callbacks::CallbackHandler;
use super::environment::Environment;
use super::gateway::Gateway;
use super::shared::SharedHost;
use crate::engine::DriverError;
use crate::scenario::Scenario;
use crate::trace::{End, Incident, Kind, Trace};

impl Gateway {
    pub async fn play(process: Rc<SharedHost>, scenario: &Scenario) -> Result<Trace, DriverError> {
        // Under load, the clock can differ by a millisecond between two runs. Starting on a whole
        // second keeps that from changing the later scenarios.
        let clock = process.backend.clock();
        clock.catch_up(clock.now().next_multiple_of(1_000));
        let env = Rc::new(Environment::new(process.clone(), scenario));
        let gateway = Rc::new(Self::new(env.clone(), scenario));
        let handler = Rc::new(CallbackHandler(Rc::downgrade(&gateway)));
        let listener = handler.clone();
        let sink = Rc::new(move |sender, kind| listener.record(sender, kind));
        process.backend.attach(&env.script, sink);
        if process.is_damaged.get()
            && let Err(End::Incomplete(why)) = process.empty_state().await
        {
            return Err(DriverError::Internal(why));
        }
        if process.driver.is_running() {
            process.driver.attach(handler.clone());
        } else {
            process.loaded.replace(process.driver.start(handler.clone()).await?);
        }

        let memory_before = process.driver.memory();
        let has_faults = scenario.faults().next().is_some();
        let bytes_before = has_faults.then(|| process.scratch.bytes_in_use());
        let end = gateway.play_acts(&handler).await.err().unwrap_or(End::Complete);
        let memory = memory_before.zip(process.driver.memory());
        let is_counted = end == End::Complete && has_faults;
        let stored = if is_counted { gateway.plugin.count_stored().await } else { Vec::new() };
        let (slot, events) = (env.slot(), env.recorder.take());
        let unsupplied = events.iter().find_map(|event| match &event.kind {
            Kind::Incident(Incident::Unsupplied { name }) => Some(name),
            _ => None,
        });
        let obstacle = unsupplied
            .map(|name| format!("the plugin uses {name}, which ctxcheck does not supply"))
            .or_else(|| process.scratch.lack_of_space());
        let behind_bypass = gateway.instances.is_behind_bypass();
        drop(gateway);
        Ok(Trace {
            host: process.id,
            abilities: process.profile.abilities(env.runtime()),
            runtime: env.runtime(),
            loaded: process.loaded.borrow().clone(),
            slot,
            behind_bypass,
            memory,
            end: obstacle.map_or(end, End::Incomplete),
            control: None,
            twin: None,
            stored,
            stored_bytes: bytes_before
                .and_then(|it| process.scratch.bytes_in_use().checked_sub(it)),
            stored_without_faults: Vec::new(),
            events,
            // An unanswered callback may still hold a reference to the gateway.
            script: Rc::try_unwrap(env)
                .map_or_else(|shared| shared.script.clone(), |own| own.script),
        })
    }
}
