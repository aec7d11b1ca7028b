//! Expands a scenario's steps into a script.

use std::collections::HashMap;

use super::filler::{embed, fill};
use super::script::{
    Act, Action, Block, MarkedText, Part, READ_TOOL, SPAWN_TOOL, Script, ScriptedCall,
    ScriptedRound, ScriptedSpawn, ScriptedTurn, TurnId, TurnKind, session_name,
};
use super::{
    CallSpec, DEFAULT_WINDOW, Filler, Interruption, Model, ReplyEnd, Round, Scenario, Size, Spawn,
    Step, Sweep, Text, ToolResult, Turn, Via,
};
use crate::contract::{Edge, Marker, fact};

/// The usage that a sweep's turns report. It is too low to trigger a budget compaction in any
/// window.
const SWEEP_USAGE: u32 = 1_000;

/// The largest message that contains a fact. An engine is allowed to truncate a larger one.
const MAX_TOKENS_WITH_FACT: u32 = 1_000;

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
