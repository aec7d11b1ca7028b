//! A scenario made concrete for one execution: every turn spelt out, every text marked.
//!
//! Both hosts play a script, and the rules read it as the truth about what was said.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::filler::{embed, fill};
use super::{
    CallSpec, DEFAULT_SESSION, DEFAULT_WINDOW, Expect, Filler, Interruption, Model, ReplyEnd,
    Round, Scenario, Size, Spawn, Step, Sweep, Text, ToolResult, Turn, Via,
};
use crate::contract::{Edge, Marker, fact};

/// A one-pixel PNG, in base64.
pub const IMAGE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The tool of a call that names none.
pub const READ_TOOL: &str = "read";
pub const SPAWN_TOOL: &str = "sessions_spawn";

/// What another plugin puts before the user's words in a turn with `injected`.
pub const INJECTED: &str =
    "<relevant-memories>\n- The user once asked about qzinjected.\n</relevant-memories>";
/// A word that stands only in [`INJECTED`].
pub const INJECTED_WORD: &str = "qzinjected";
/// A word that stands only in the metadata that some hosts put before a group chat's message.
pub const ENVELOPE_WORD: &str = "qzenvelope";

/// The usage that a sweep's turns report. It is too low to trigger a budget compaction in any
/// window.
const SWEEP_USAGE: u32 = 1_000;

/// The largest tool result that a probe searches for. An engine may keep a larger one in a file
/// that its search does not cover.
const MAX_PROBED_RESULT_BYTES: usize = 4_000;

/// The largest message that contains a fact. An engine is allowed to truncate a larger one.
const MAX_TOKENS_WITH_FACT: u32 = 1_000;

/// An index into [`Script::turns`].
pub type TurnId = usize;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Script {
    /// The seed of all random values in this execution.
    pub seed: u32,
    /// Unique to this execution. It is in every marker, and hosts put it in every session key.
    pub nonce: u32,
    pub model: Model,
    /// Whether the scenario asks for a twin.
    pub has_twin: bool,
    pub acts: Vec<Act>,
    /// Every turn in the order written, with a subagent's turns after their parent's.
    pub turns: Vec<ScriptedTurn>,
    /// What each marker stands for, by its index.
    pub blocks: Vec<Block>,
    /// The turns that ask about an earlier one. Only a comparison has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<super::Question>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Act {
    /// The index of the step that this comes from.
    pub step: usize,
    /// The model's context window.
    pub window: u32,
    pub action: Action,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a script is made once and never moved")]
pub enum Action {
    /// Turns that run at the same time; mostly just one.
    Turns(Vec<TurnId>),
    /// Any step but `turn`, `together`, `sweep` and `window`.
    Other(Step),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedTurn {
    pub step: usize,
    pub session: String,
    /// How many resets the session has had.
    pub epoch: u32,
    pub kind: TurnKind,
    /// The turn as written, for its options.
    pub spec: Turn,
    pub user: MarkedText,
    pub rounds: Vec<ScriptedRound>,
    pub spawn: Option<ScriptedSpawn>,
    /// The reasoning of a first try at the reply that holds nothing else.
    pub lone_reasoning: Option<MarkedText>,
    pub reasoning: Option<MarkedText>,
    pub reply: MarkedText,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnKind {
    User,
    /// A subagent's run. The host wraps `user`, its task, in words of its own.
    Child {
        parent: TurnId,
    },
    /// The parent's reply to the news that its subagent ended. The host writes the prompt.
    Announcement {
        child: TurnId,
    },
    /// The turn that the host starts after it was killed during a tool call. The host writes the
    /// prompt.
    Recovery,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedRound {
    pub reasoning: Option<MarkedText>,
    pub says: Option<MarkedText>,
    pub calls: Vec<ScriptedCall>,
    pub has_progress: bool,
    pub steer: Option<MarkedText>,
    pub interruption: Option<Interruption>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedCall {
    pub id: String,
    pub name: String,
    pub input: MarkedText,
    pub with: BTreeMap<String, String>,
    pub result: MarkedText,
    pub ends: ToolResult,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedSpawn {
    pub spec: Spawn,
    /// The id of the `sessions_spawn` call.
    pub call_id: String,
    pub child: TurnId,
    pub announcement: TurnId,
}

/// A text, and its marker unless it is bare.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MarkedText {
    pub text: String,
    pub marker: Option<Marker>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Block {
    pub part: Part,
    /// The literal words before the first marker.
    pub words: String,
    /// The turns that hold it: more than one if it is labelled.
    pub turns: Vec<TurnId>,
    /// Whether the text states its marker's [`fact`].
    pub has_fact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    User,
    Reasoning,
    /// What the model says beside its tool calls.
    Remark,
    Arguments,
    Result,
    Reply,
}

impl Act {
    pub fn empties_state(&self) -> bool {
        matches!(&self.action, Action::Other(Step::Fault(fault)) if fault.empties_state())
    }
}

impl Action {
    /// Returns the session that this resets, if it is a reset.
    pub fn reset_session(&self) -> Option<&str> {
        match self {
            Self::Other(Step::Reset(reset)) => Some(session_name(reset.session.as_ref())),
            _ => None,
        }
    }
}

impl ScriptedTurn {
    /// Identifies the turn's conversation: its session between two resets.
    pub fn conversation(&self) -> (&str, u32) {
        (&self.session, self.epoch)
    }

    /// Returns the markers that a recall probe searches for. A lossless engine must also find a
    /// tool result and the end of the reply.
    pub fn probes(&self, is_lossless: bool) -> Vec<(Marker, Edge)> {
        let mut texts = vec![
            (&self.user, Edge::Start),
            (&self.reply, if is_lossless { Edge::End } else { Edge::Start }),
        ];
        let first_call = self.rounds.iter().flat_map(|round| &round.calls).next();
        let result = first_call
            .map(|call| &call.result)
            .filter(|it| it.text.len() <= MAX_PROBED_RESULT_BYTES);
        texts.extend(result.filter(|_| is_lossless).map(|result| (result, Edge::Start)));
        texts.into_iter().filter_map(|(said, edge)| Some((said.marker?, edge))).collect()
    }

    /// Returns the turn's texts, step by step. The texts of one tool round share a step.
    pub fn steps(&self) -> impl Iterator<Item = Vec<&MarkedText>> {
        let rounds = self.rounds.iter().flat_map(|round| {
            let calls = round.calls.iter().flat_map(|call| [&call.input, &call.result]);
            let own = calls.chain(&round.reasoning).chain(&round.says).collect();
            std::iter::once(own).chain(round.steer.iter().map(|steer| vec![steer]))
        });
        let reply = self.lone_reasoning.iter().chain(&self.reasoning).chain([&self.reply]);
        [vec![&self.user]].into_iter().chain(rounds).chain([reply.collect()])
    }
}

impl ScriptedCall {
    pub fn arguments(&self) -> Value {
        let mut arguments = json!({ "path": "notes.txt" });
        self.with.iter().for_each(|(name, text)| arguments[name] = text.as_str().into());
        arguments["query"] = self.input.text.as_str().into();
        arguments
    }
}

impl Script {
    /// Uses a random seed.
    pub fn new(scenario: &Scenario) -> Self {
        Self::with_seed(scenario, uuid::Uuid::new_v4().as_fields().0)
    }

    pub fn with_seed(scenario: &Scenario, seed: u32) -> Self {
        let mut writer = Writer {
            script: Self {
                seed,
                nonce: seed % Marker::NONCES,
                model: Model::of(scenario),
                has_twin: scenario.twin,
                ..Self::default()
            },
            window: scenario.window.unwrap_or(DEFAULT_WINDOW),
            ..Writer::default()
        };
        for (index, step) in scenario.steps.iter().enumerate() {
            writer.step = index;
            writer.write(step);
        }
        writer.script
    }

    /// Returns each `expect` step, with its index.
    pub fn expectations(&self) -> impl Iterator<Item = (usize, &Expect)> {
        self.acts.iter().filter_map(|act| match &act.action {
            Action::Other(Step::Expect(expect)) => Some((act.step, expect)),
            _ => None,
        })
    }

    /// Returns the phrases that some prompt must contain, each once.
    pub fn expected_phrases(&self) -> Vec<String> {
        let phrases = self.expectations().flat_map(|(_, expect)| expect.required());
        BTreeSet::from_iter(phrases).into_iter().cloned().collect()
    }

    /// Returns a marker that no text holds.
    pub fn unused_marker(&self) -> Marker {
        Marker { nonce: self.nonce, index: self.blocks.len() as u32 }
    }

    /// Returns the text block that a marker stands for, or `None` if the marker is from another
    /// execution.
    pub fn block(&self, marker: Marker) -> Option<&Block> {
        self.blocks.get(marker.index as usize).filter(|_| marker.nonce == self.nonce)
    }
}

pub fn session_name(session: Option<&String>) -> &str {
    session.map_or(DEFAULT_SESSION, String::as_str)
}

#[derive(Default)]
struct Writer {
    script: Script,
    step: usize,
    window: u32,
    calls: usize,
    epochs: HashMap<String, u32>,
    labelled: HashMap<String, MarkedText>,
}

impl Writer {
    fn write(&mut self, step: &Step) {
        match step {
            Step::Turn(turn) => (0..turn.times.unwrap_or(1)).for_each(|_| self.play(&[turn])),
            Step::Together(turns) => self.play(&turns.iter().collect::<Vec<_>>()),
            Step::Window(window) => self.window = *window,
            Step::Sweep(sweep) => self.sweep(sweep),
            other => self.act(Action::Other(other.clone())),
        }
    }

    fn act(&mut self, action: Action) {
        if let Some(session) = action.reset_session() {
            *self.epochs.entry(session.into()).or_default() += 1;
        }
        self.script.acts.push(Act { step: self.step, window: self.window, action });
    }

    fn play(&mut self, turns: &[&Turn]) {
        let ids = turns.iter().map(|turn| self.turn(turn, TurnKind::User)).collect();
        self.act(Action::Turns(ids));
        let killed = turns.iter().filter(|turn| turn.interruption() == Some(Interruption::Kill));
        self.recover(&Vec::from_iter(killed.copied()));
    }

    /// Kills the gateway while these turns wait for a tool, and gives each its recovery turn.
    fn recover(&mut self, killed: &[&Turn]) {
        if killed.iter().any(|turn| !turn.unseen) {
            self.act(Action::Other(Step::Crash));
        }
        let ids = killed.iter().map(|turn| {
            let Turn { session, reply, reasoning, usage, commit, unseen, .. } = (*turn).clone();
            let user = Text::Size(Size::Empty);
            let spec =
                Turn { session, user, reply, reasoning, usage, commit, unseen, ..Turn::default() };
            self.turn(&spec, TurnKind::Recovery)
        });
        let ids = Vec::from_iter(ids);
        if !ids.is_empty() {
            self.act(Action::Turns(ids));
        }
    }

    fn sweep(&mut self, sweep: &Sweep) {
        let before = self.window;
        let turn =
            Turn { session: sweep.session.clone(), usage: Some(SWEEP_USAGE), ..Turn::default() };
        let (from, to, gaps) = (i64::from(sweep.from), i64::from(sweep.to), sweep.turns.max(2) - 1);
        for index in 0..sweep.turns {
            self.window = (from + (to - from) * i64::from(index) / i64::from(gaps)) as u32;
            self.play(&[&turn]);
        }
        self.window = before;
    }

    fn turn(&mut self, spec: &Turn, kind: TurnKind) -> TurnId {
        let id = self.script.turns.len();
        let session = session_name(spec.session.as_ref()).to_owned();
        let user = self.marked_text(&spec.user, Part::User);
        let mut rounds = Vec::new();
        for round in &spec.tools {
            for left in (0..round.times.unwrap_or(1)).rev() {
                let interruption = round.interrupted.filter(|_| left == 0);
                rounds.push(ScriptedRound { interruption, ..self.round(round, spec.reasoning) });
            }
        }
        let mut spec = spec.clone();
        if spec.is_steered() && spec.via == Via::Agent {
            spec.via = Via::Chat;
        }
        if spec.interruption().is_some() {
            (spec.reply, spec.reasoning) = (Text::Size(Size::Empty), false);
        }
        let spec = &spec;
        let turn = ScriptedTurn {
            step: self.step,
            epoch: self.epochs.get(&session).copied().unwrap_or_default(),
            session,
            kind,
            spec: spec.clone(),
            user,
            rounds,
            spawn: None,
            lone_reasoning: self.reason(spec.ends == ReplyEnd::ReasoningOnly),
            reasoning: self.reason(spec.reasoning),
            reply: self.marked_text(&spec.reply, Part::Reply),
        };
        self.script.turns.push(turn);
        self.script.turns[id].spawn = spec.spawn.as_ref().map(|spawn| self.spawn(spawn, spec, id));
        id
    }

    fn spawn(&mut self, spec: &Spawn, parent_spec: &Turn, parent: TurnId) -> ScriptedSpawn {
        let child = Turn {
            session: Some(format!("subagent-{parent}")),
            user: spec.task.clone(),
            reply: spec.reply.clone(),
            usage: parent_spec.usage,
            ..Turn::default()
        };
        let announcement = Turn {
            session: parent_spec.session.clone(),
            user: Text::Size(Size::Empty),
            usage: parent_spec.usage,
            ..Turn::default()
        };
        let child = self.turn(&child, TurnKind::Child { parent });
        ScriptedSpawn {
            spec: spec.clone(),
            call_id: self.call_id(SPAWN_TOOL, None),
            child,
            announcement: self.turn(&announcement, TurnKind::Announcement { child }),
        }
    }

    fn round(&mut self, spec: &Round, reasons: bool) -> ScriptedRound {
        let reasoning = self.reason(reasons);
        let says = spec.says.as_ref().map(|says| self.marked_text(says, Part::Remark));
        let Round { name, arguments, result, ends, .. } = spec.clone();
        let first = CallSpec { name, arguments, result, ends };
        let calls = std::iter::repeat_n(&first, spec.parallel.unwrap_or(1) as usize);
        let calls = calls.chain(&spec.more_calls).zip(1..).map(|(call, position)| {
            let name = call.name.as_deref().unwrap_or(READ_TOOL);
            ScriptedCall {
                id: self.call_id(name, spec.reuse_ids.then_some(position)),
                name: name.into(),
                input: self.marked_text(&call.arguments, Part::Arguments),
                with: spec.with.clone(),
                result: match call.ends {
                    ToolResult::Empty => MarkedText::default(),
                    _ => self.marked_text(&call.result, Part::Result),
                },
                ends: call.ends,
            }
        });
        let calls = calls.collect();
        let steer = spec.steer.as_ref().map(|steer| self.marked_text(steer, Part::User));
        ScriptedRound {
            reasoning,
            says,
            calls,
            has_progress: spec.progress,
            steer,
            interruption: None,
        }
    }

    /// Returns a new id, or the one that a provider reuses for this position in a message.
    fn call_id(&mut self, tool: &str, position: Option<usize>) -> String {
        let stem = position.map(|position| position.to_string()).unwrap_or_else(|| {
            self.calls += 1;
            format!("{}x{}", self.script.nonce + Marker::NONCES, self.calls)
        });
        self.script.model.api().call_id(tool, &stem)
    }

    fn reason(&mut self, reasons: bool) -> Option<MarkedText> {
        reasons.then(|| self.marked_text(&Text::default(), Part::Reasoning))
    }

    /// Returns the text for one part of the current turn, and records its marker.
    fn marked_text(&mut self, text: &Text, part: Part) -> MarkedText {
        let spec = text.spec();
        let turn = self.script.turns.len();
        if spec.bare {
            return MarkedText { text: spec.words, marker: None };
        }
        if let Some(said) = spec.label.as_ref().and_then(|label| self.labelled.get(label)) {
            if let Some(marker) = said.marker {
                self.script.blocks[marker.index as usize].turns.push(turn);
            }
            return said.clone();
        }
        let marker = Marker { nonce: self.script.nonce, index: self.script.blocks.len() as u32 };
        let filler = fill(spec.of, spec.tokens, marker.index);
        let filler = filler.trim_end();
        let can_state_fact = matches!(part, Part::User | Part::Reply)
            && matches!(spec.of, Filler::Ascii | Filler::Cjk)
            && spec.tokens <= MAX_TOKENS_WITH_FACT;
        let with_fact =
            can_state_fact.then(|| embed(filler, &fact::sentence(marker), marker.index)).flatten();
        let (words, has_fact) = (spec.words.clone(), with_fact.is_some());
        self.script.blocks.push(Block { part, words, turns: vec![turn], has_fact });
        let (start, end) = (marker.word(Edge::Start), marker.word(Edge::End));
        let pieces = [spec.words.as_str(), &start, with_fact.as_deref().unwrap_or(filler), &end];
        let text =
            pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ");
        let said = MarkedText { text, marker: Some(marker) };
        self.labelled.extend(spec.label.map(|label| (label, said.clone())));
        said
    }
}
