//! Runs a step with a fault armed, and then disarms the fault and recovers from it.

use std::rc::Rc;

use super::callbacks::CallbackHandler;
use super::flow::Flow;
use super::gateway::Gateway;
use super::shared::SharedHost;
use super::turnstile::Turnstile;
use crate::backend::Clock;
use crate::engine::{ArmedFault, Stop};
use crate::scenario::script::Act;
use crate::scenario::{Fault, FaultKind, Scenario, Step, Turn};
use crate::trace::{End, Incident, Kind, Strike};

impl Gateway {
    /// Returns an error with the reason if this fault cannot be injected into this plugin.
    pub fn check_fault(&self, fault: &Fault) -> Flow {
        let has_services = !self.env.process.setup.config.services.is_empty();
        let is_in_bridge = !fault.is.needs_service() && fault.is != FaultKind::HostError;
        Err(End::Unsupported(String::from(if fault.is.needs_service() && !has_services {
            "the configuration declares no service"
        } else if is_in_bridge && self.env.process.setup.target.root().is_none() {
            "writes are watched only in a Node plugin"
        } else if fault.empties_state() && has_services {
            "the state folder cannot be emptied while a declared service uses it"
        } else {
            return Ok(());
        })))
    }

    pub async fn act_under_fault(
        &self,
        fault: Fault,
        act: &Act,
        handler: &Rc<CallbackHandler>,
    ) -> Flow {
        let (driver, earlier) = (&self.env.process.driver, self.plugin.faults.strike_count());
        let is_first_act = self.env.recorder.is_step_empty();
        let is_fresh =
            fault.empties_state() && is_first_act && !self.plugin.faults.is_exhausted(fault);
        if is_fresh {
            self.env.process.empty_state().await?;
        }
        self.plugin.faults.arm(Some(fault));
        if !self.plugin.faults.is_exhausted(fault) {
            let Fault { is: kind, method, at, .. } = fault;
            driver.arm(Some(ArmedFault {
                kind,
                method,
                at,
                done: self.plugin.faults.struck_places(fault),
            }));
        }
        let work = async {
            if is_fresh {
                self.start(handler).await?;
            }
            self.act(act, handler).await
        };
        let ended = match fault.is {
            FaultKind::SecondProcess if is_fresh => self.beside_second_process(fault, work).await,
            _ => work.await,
        };
        driver.arm(None);
        self.plugin.faults.arm(None);

        let has_struck = self.plugin.faults.strike_count() > earlier;
        if !has_struck && fault.first_start && fault.is != FaultKind::None {
            self.plugin.faults.exhaust(fault);
        }
        if has_struck && fault.is.ends_process() {
            self.restart(Stop::Kill, handler).await
        } else if has_struck && self.instances.quarantine.is_active() && ended.is_ok() {
            self.restart(Stop::Clean, handler).await
        } else {
            ended
        }
    }

    /// Runs `work` while a second process uses the same state folder. The second process is not
    /// judged, because swapping the two is the same fault in another order.
    async fn beside_second_process(&self, fault: Fault, work: impl Future<Output = Flow>) -> Flow {
        let own = &self.env.process;
        let broke = |error: crate::engine::DriverError| End::Incomplete(error.to_string());
        let clock = Clock::starting_at(own.backend.clock().now());
        let other =
            SharedHost::new(&own.setup, own.id, own.scratch.clone(), clock).await.map_err(broke)?;
        let first = fault.at.map(|at| (at as usize + 1) % 2);
        let turnstile = Rc::new(Turnstile::new(first, self.env.script.seed));
        own.turnstile.replace(Some((turnstile.clone(), 0)));
        other.turnstile.replace(Some((turnstile.clone(), 1)));
        other.driver.arm(Some(ArmedFault {
            kind: fault.is,
            method: None,
            at: None,
            done: Vec::new(),
        }));
        let strike = Strike::new(fault.is, "");
        self.plugin.note_strike(&strike);
        self.env.recorder.record(None, Kind::Incident(Incident::Struck(strike)));

        let turns = Step::Turn(Turn { times: Some(2), ..Turn::default() });
        let seed = Some(own.unused_seed(self.random.number() as u32));
        let scenario = Scenario { seed, ..Scenario::new("", vec![turns]) };
        let (ended, played) = tokio::join!(
            biased;
            async { (work.await, turnstile.leave(0)).0 },
            async {
                let played = Box::pin(Gateway::play(other.clone(), &scenario)).await;
                other.driver.stop(Stop::Kill).await;
                turnstile.leave(1);
                played
            },
        );
        own.turnstile.take();
        played.map_err(broke).and(ended)
    }
}
