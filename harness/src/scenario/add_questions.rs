//! Turns some of a script's user messages into questions about facts that the user stated earlier.

use std::collections::HashMap;
use std::iter::repeat_n;

use super::keys::split_name;
use super::script::{Action, Script, ScriptedTurn, TurnId};
use super::{Question, QuestionKind, ReplyEnd, SeededRandom, Via};
use crate::contract::{Edge, Marker, fact};

/// At most one in this many short user messages becomes a question.
const MIN_SPACING: usize = 2;
/// The order in which the kinds are tried. Those that a session can ask only at times come twice.
const ROTATION: [QuestionKind; 6] = {
    use QuestionKind::{Corrected, LongAgo, OtherSession, Recent};
    [Recent, LongAgo, OtherSession, Corrected, LongAgo, OtherSession]
};
/// A longer message stays as it is, so that the questions hardly change a session's size.
const MAX_REPLACED_TOKENS: u64 = 200;
const RECENT_TURNS: usize = 5;

const PLACES: [&str; 12] = [
    "Lisbon", "Oslo", "Nairobi", "Denver", "Kyoto", "Quito", "Perth", "Dublin", "Zurich", "Hanoi",
    "Geneva", "Boston",
];
const PROJECTS: [&str; 12] = [
    "offsite",
    "audit",
    "launch",
    "workshop",
    "migration",
    "survey",
    "rollout",
    "hackathon",
    "merger",
    "retreat",
    "pilot",
    "conference",
];
const TOPICS: usize = PLACES.len() * PROJECTS.len();

/// How far a session has come since its last reset.
#[derive(Clone, Copy, Default)]
struct Position {
    epoch: u32,
    turns: usize,
    tokens: u64,
}

/// Picks the questions. The choice depends only on the scenario, so every engine gets the same.
struct Planner<'a> {
    script: &'a Script,
    random: SeededRandom,
    positions: HashMap<&'a str, Position>,
    /// The turns whose fact no question has used, each with its session's position after it.
    unused: Vec<(TurnId, Position)>,
    questions: Vec<Question>,
}

impl Script {
    pub fn add_questions(&mut self) {
        let planner = Planner {
            script: self,
            random: SeededRandom::new(0, "questions"),
            positions: HashMap::new(),
            unused: Vec::new(),
            questions: Vec::new(),
        };
        for question in planner.plan() {
            self.write_question(&question);
            self.questions.push(question);
        }
    }

    pub fn question_of(&self, turn: TurnId) -> Option<&Question> {
        self.questions.iter().find(|question| question.turn == turn)
    }

    /// Names the topic where the facts are stated, and puts the question in place of its message.
    fn write_question(&mut self, question: &Question) {
        let subject = format!("the {} for the {}", fact::subject(question.answer), question.topic);
        let mut restate = |marker: Marker, words: String| {
            let text = &mut self.turns[self.blocks[marker.index as usize].turns[0]].user.text;
            *text =
                text.replace(&fact::sentence(marker), &format!("{words} {}.", fact::value(marker)));
        };
        restate(question.outdated.unwrap_or(question.answer), format!("{subject} is"));
        if question.outdated.is_some() {
            restate(question.answer, format!("correction: {subject} is now"));
        }
        let user = &mut self.turns[question.turn].user;
        let marker = user.marker.expect("a question replaces a marked text");
        let block = &mut self.blocks[marker.index as usize];
        (block.words, block.has_fact) = (format!("What is {subject}?"), false);
        user.text =
            [block.words.clone(), marker.word(Edge::Start), marker.word(Edge::End)].join(" ");
    }

    /// Returns the fact in the user's message, if the turn is an ordinary one that the engine sees.
    fn users_fact(&self, turn: &ScriptedTurn) -> Option<Marker> {
        let block = self.block(turn.user.marker?)?;
        let spec = &turn.spec;
        let ends_well =
            spec.fail.is_none() && spec.interruption().is_none() && spec.ends == ReplyEnd::Stop;
        let is_ordinary = ends_well && spec.via != Via::Heartbeat && !spec.unseen;
        turn.user.marker.filter(|_| is_ordinary && block.has_fact && block.turns.len() == 1)
    }

    fn can_ask(&self, turn: &ScriptedTurn) -> bool {
        self.users_fact(turn).is_some()
            && turn.spec.user.spec().words.is_empty()
            && turn.spec.user.tokens() <= MAX_REPLACED_TOKENS
    }
}

impl Planner<'_> {
    fn plan(mut self) -> Vec<Question> {
        let script = self.script;
        let candidates = script.turns.iter().filter(|turn| script.can_ask(turn)).count();
        let spacing = candidates.div_ceil(TOPICS).max(MIN_SPACING);
        let slots = ROTATION.into_iter().cycle();
        let mut slots = slots.flat_map(|kind| repeat_n(None, spacing - 1).chain([Some(kind)]));
        for act in &script.acts {
            let Action::Turns(ids) = &act.action else { continue };
            // Turns that overlap cannot ask about each other.
            let mut stated = Vec::new();
            for id in ids {
                let turn = &script.turns[*id];
                let position = self.positions.entry(&turn.session).or_default();
                if position.epoch != turn.epoch {
                    *position = Position { epoch: turn.epoch, ..Position::default() };
                }
                let kind = script.can_ask(turn).then(|| slots.next()?).flatten();
                if let Some(question) = kind.and_then(|kind| self.ask(kind, *id, act.window)) {
                    self.questions.push(question);
                } else if script.users_fact(turn).is_some() {
                    stated.push(*id);
                }
                let position = self.positions.entry(&turn.session).or_default();
                position.turns += 1;
                position.tokens += turn.spec.tokens();
            }
            let position = |id: TurnId| self.positions[script.turns[id].session.as_str()];
            self.unused.extend(stated.into_iter().map(|id| (id, position(id))));
        }
        self.questions
    }

    /// Returns a question of this kind, and uses up its facts, if there are any.
    fn ask(&mut self, kind: QuestionKind, turn: TurnId, window: u32) -> Option<Question> {
        let fitting = self.eligible_turns(kind, turn, window);
        let draw = |from: usize, to: usize| {
            Some(from + self.random.number().checked_rem(to.checked_sub(from)? as u64)? as usize)
        };
        let is_corrected = kind == QuestionKind::Corrected;
        let stating = draw(is_corrected.into(), fitting.len())?;
        let outdated = draw(0, stating).filter(|_| is_corrected).map(|index| fitting[index]);
        self.unused.retain(|(id, _)| *id != fitting[stating] && Some(*id) != outdated);
        let fact = |id: TurnId| self.script.turns[id].user.marker;
        let (answer, outdated) = (fact(fitting[stating])?, outdated.and_then(fact));
        Some(Question { turn, kind, topic: topic(self.questions.len()), answer, outdated })
    }

    /// Returns the turns whose facts a question of this kind may ask for, oldest first.
    fn eligible_turns(&self, kind: QuestionKind, asker: TurnId, window: u32) -> Vec<TurnId> {
        let session = self.script.turns[asker].session.as_str();
        let fits = |(id, then): &&(TurnId, Position)| {
            let said_in = self.script.turns[*id].session.as_str();
            let now = self.positions[said_in];
            now.epoch == then.epoch
                && match kind {
                    QuestionKind::OtherSession => {
                        said_in != session && split_name(said_in).0 == split_name(session).0
                    }
                    _ if said_in != session => false,
                    QuestionKind::Recent => now.turns - then.turns < RECENT_TURNS,
                    QuestionKind::LongAgo => now.tokens - then.tokens >= u64::from(window),
                    QuestionKind::Corrected => true,
                }
        };
        self.unused.iter().filter(fits).map(|(id, _)| *id).collect()
    }
}

/// Returns a different pair of words for each number below [`TOPICS`].
fn topic(number: usize) -> String {
    let (round, place) = (number / PLACES.len(), number % PLACES.len());
    format!("{} {}", PLACES[place], PROJECTS[(place + round) % PROJECTS.len()])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::scenario::workloads;

    fn several_days(seed: u32) -> Script {
        let workload = workloads().into_iter().find(|it| it.name == "several-days").unwrap();
        let mut script = Script::with_seed(&workload, seed);
        script.add_questions();
        script
    }

    #[test]
    fn each_question_is_about_a_fact_of_its_kind() {
        let script = several_days(1);
        let stating = |fact| &script.turns[script.block(fact).unwrap().turns[0]];
        for question in &script.questions {
            let (asking, source) = (&script.turns[question.turn], stating(question.answer));
            let about = format!("for the {}", question.topic);
            assert!(asking.user.text.starts_with("What is") && asking.user.text.contains(&about));
            assert!(source.user.text.contains(&about) && source.step <= asking.step);
            assert_eq!(Vec::from_iter(fact::find_all(&source.user.text)), [question.answer]);
            let is_elsewhere = source.session != asking.session;
            assert_eq!(is_elsewhere, question.kind == QuestionKind::OtherSession);
            let is_corrected = question.outdated.is_some_and(|outdated| {
                outdated < question.answer && stating(outdated).user.text.contains(&about)
            });
            assert_eq!(is_corrected, question.kind == QuestionKind::Corrected);
        }
        let kinds = BTreeSet::from_iter(script.questions.iter().map(|it| it.kind));
        assert_eq!(kinds, QuestionKind::ALL.into());
    }

    #[test]
    fn the_questions_do_not_depend_on_the_seed_and_share_no_topic() {
        let asked = |seed| {
            Vec::from_iter(several_days(seed).questions.iter().map(|it| (it.turn, it.answer.index)))
        };
        assert_eq!(asked(1), asked(2));
        assert_eq!(BTreeSet::from_iter((0..TOPICS).map(topic)).len(), TOPICS);
    }
}
