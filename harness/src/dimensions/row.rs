//! Turns one row of the covering array into a scenario.

use super::{DIMENSIONS, Effect, Value};
use crate::scenario::{
    Compact, Filler, Probe, ReplyEnd, Scenario, ServiceChange, ServiceState, Step, SummariserMode,
    Text, TextSpec, Turn, Via, Wait,
};

/// The size of the user's message and of the reply. A session then outgrows a small window.
const TEXT_TOKENS: u32 = 600;

/// The values of one session.
pub struct Row(pub Vec<&'static Value>);

impl Row {
    /// Returns the first values of each dimension, which are the most ordinary.
    pub fn ordinary() -> Self {
        Self(DIMENSIONS.iter().flat_map(|it| &it.values[..it.per_session]).collect())
    }

    pub fn is_costly(&self) -> bool {
        self.0.iter().any(|value| value.is_costly)
    }

    /// Returns the same values, but for those that `keep` rejects.
    pub fn keeping(&self, keep: impl Fn(&Value) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|value| keep(value)).collect())
    }

    /// Returns the session. It has an episode for each trigger, with a share of the other values.
    pub fn scenario(&self, name: String) -> Scenario {
        let mut scenario = Scenario::new(name, Vec::new());
        scenario.about = Vec::from_iter(self.0.iter().map(|it| it.name)).join(", ") + ".";
        let (mut shaped, mut texts, mut between) = (Vec::new(), Vec::new(), Vec::new());
        let (mut triggers, mut answers, mut ending) = (Vec::new(), Vec::new(), Vec::new());
        for value in &self.0 {
            match value.effect {
                Effect::Setting(change) => change(&mut scenario),
                Effect::Shape(change) => change(shaped.push_mut(ordinary_turn())),
                Effect::Text(words, of) => texts.push((words(), of)),
                Effect::Event(steps) => between.push(steps(Turn::default())),
                Effect::Service(is) => between.push(is.during(Turn::default())),
                Effect::Trigger(steps) => triggers.push(steps(Turn::default())),
                Effect::Model(mode) => answers.push(mode),
                Effect::Ending(steps) => ending.extend(steps(Turn::default())),
            }
        }
        // The turns that reach the engine whole show most of what it does with a text.
        let mut carriers: Vec<_> = shaped.iter_mut().collect();
        carriers.sort_by_key(|turn| !is_committed_whole(turn));
        carriers
            .into_iter()
            .zip(texts)
            .for_each(|(turn, (words, of))| prefix_texts(turn, &words, of));

        let (steps, episodes) = (&mut scenario.steps, triggers.len());
        for (episode, trigger) in triggers.into_iter().enumerate() {
            steps.extend(shaped.iter().skip(episode).step_by(episodes).cloned().map(Step::Turn));
            steps.extend(between.iter().skip(episode).step_by(episodes).flatten().cloned());
            let checked = [trigger, vec![Step::Turn(Turn::default())]].concat();
            steps.extend(answers.get(episode).copied().unwrap_or_default().during(checked));
        }
        // An engine gets the time and the occasion to make good what the failures cost it.
        steps.push(Step::Wait(Wait { hours: 1, ..Wait::default() }));
        steps.extend([Step::Compact(Compact::default()), Step::Turn(Turn::default())]);
        steps.extend(ending);
        steps.extend([Step::Turn(Turn::default()), Step::Recall(Probe::default())]);
        scenario
    }
}

fn is_committed_whole(turn: &Turn) -> bool {
    (turn.unseen, turn.fail, turn.ends) == (false, None, ReplyEnd::Stop)
        && turn.via != Via::Heartbeat
        && !turn.is_steered()
        && turn.interruption().is_none()
}

pub fn ordinary_turn() -> Turn {
    Turn { user: Text::of_size(TEXT_TOKENS), reply: Text::of_size(TEXT_TOKENS), ..Turn::default() }
}

/// Puts words at the start of a turn's question, tool results and reply, and sets their filler.
pub fn prefix_texts(turn: &mut Turn, words: &str, of: Filler) {
    let results = turn.tools.iter_mut().map(|round| &mut round.result);
    for text in results.chain([&mut turn.user, &mut turn.reply]) {
        *text = Text::Spec(TextSpec { words: words.into(), of, label: None, ..text.spec() });
    }
}

impl SummariserMode {
    /// Returns the steps, with the model in this mode for as long as they last.
    pub fn during(self, steps: Vec<Step>) -> Vec<Step> {
        match self {
            Self::Good => steps,
            mode => {
                [vec![Step::Summariser(mode)], steps, vec![Step::Summariser(Self::Good)]].concat()
            }
        }
    }
}

impl ServiceState {
    /// Returns the steps of one turn, during which every service is in this state.
    pub fn during(self, turn: Turn) -> Vec<Step> {
        let change = |is| Step::Service(ServiceChange { name: None, is });
        vec![change(self), Step::Turn(turn), change(Self::Up)]
    }
}
