//! A scenario's twin: the same conversation, without the differences that must not matter.

use super::script::session_name;
use super::{Scenario, Step, Turn, Wait};

impl Scenario {
    /// Returns the session that the twin keeps, which is that of the last turn.
    pub fn main_session(&self) -> &str {
        let last = self.steps.iter().flat_map(Step::turns).last();
        session_name(last.and_then(|turn| turn.session.as_ref()))
    }

    /// Returns the twin. It has the same steps and texts, so its markers have the same numbers.
    pub fn twin(&self) -> Self {
        let main = self.main_session();
        let undisturb = |turn: &mut Turn| {
            (turn.commit, turn.old_format) = (None, false);
            turn.unseen |= session_name(turn.session.as_ref()) != main;
        };
        let mut twin = Self { twin: false, ..self.clone() };
        for step in &mut twin.steps {
            match step {
                Step::Turn(turn) => undisturb(turn),
                Step::Together(turns) => turns.iter_mut().for_each(undisturb),
                step if step.restarts() => *step = Step::Wait(Wait::default()),
                _ => {}
            }
        }
        twin
    }
}
