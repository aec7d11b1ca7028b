//! What a real gateway cannot be made to do.

use crate::contract::{Api, Instance, Method, Operation, Release, Runtime};
use crate::scenario::script::{Action, Script, ScriptedTurn, TurnKind};
use crate::scenario::{
    ContextMode, DEFAULT_PROVIDER, EndReason, Failure, Interruption, Model, Scenario, Step,
    SummariserMode, Via,
};
use crate::trace::{Event, Kind};

/// A real turn takes about a second, so a longer scenario would hold up the run for minutes.
const MAX_TURNS: usize = 100;

pub const OTHER_RUNTIME: &str =
    "the engine needs the Codex runtime, which a real host cannot be made to use";

/// Returns the reason why a real host cannot play the scenario, if there is one.
pub fn obstacle(scenario: &Scenario, script: &Script, release: Release) -> Option<String> {
    let spawns =
        |turns: &[usize]| turns.iter().filter(|id| script.turns[**id].spawn.is_some()).count();
    let has_act = |test: &dyn Fn(&Action) -> bool| script.acts.iter().any(|act| test(&act.action));
    let too_long = format!("play more than {MAX_TURNS} turns in one scenario");
    let obstacles = [
        (
            scenario.runtime.is_some_and(|runtime| runtime != Runtime::Embedded),
            "use another runtime than the embedded one",
        ),
        (
            !has_served_provider(&script.model),
            "use another provider than the usual one of its `api`",
        ),
        (
            !is_plain_id(&script.model.id),
            "use a model whose id has other characters than a-z, 0-9, `.` and `-`",
        ),
        (
            has_act(&|action| {
                matches!(action, Action::Other(Step::Summariser(SummariserMode::Unavailable)))
            }),
            "lose its model's key",
        ),
        (
            has_act(&|action| matches!(action, Action::Other(Step::Redeliver(_)))),
            "deliver a history again",
        ),
        (scenario.steps.contains(&Step::Reload), "restart within its process"),
        (
            has_act(&|action| {
                matches!(
                    action,
                    Action::Other(
                        Step::Wait(_)
                            | Step::Summariser(SummariserMode::Awkward | SummariserMode::CutOff)
                    )
                )
            }) || scenario.hurried,
            "follow a virtual clock, or write an awkward or unfinished summary",
        ),
        (
            has_act(&|action| matches!(action, Action::Other(Step::Compact(it)) if it.unseen)),
            "compact without the engine",
        ),
        (scenario.faults().next().is_some(), "suffer a fault at a chosen write"),
        (scenario.memory, "use the scripted memory plugin"),
        (scenario.pruning, "prune requests to the scripted model"),
        (script.turns.len() > MAX_TURNS, &too_long),
        (
            has_act(&|action| matches!(action, Action::Other(Step::Call(_)))),
            "make a call with edited parameters",
        ),
        (
            has_act(&|action| matches!(action, Action::Turns(turns) if spawns(turns) > 1)),
            "tell apart subagents that start together",
        ),
    ];
    let of_scenario = obstacles.into_iter().find_map(|(applies, what)| applies.then_some(what));
    let what =
        of_scenario.or_else(|| script.turns.iter().find_map(|turn| of_turn(turn, release)))?;
    Some(format!("a real host cannot be made to {what}"))
}

/// Says whether the engine requires something that the Codex runtime has and the embedded one
/// lacks.
pub fn wants_another_runtime(events: &[Event]) -> bool {
    let instances = events.iter().filter_map(|event| match &event.kind {
        Kind::Call(call) if call.method == Method::Factory => {
            Instance::read(&call.returned()?.value)
        }
        _ => None,
    });
    let mut requirements = instances.map(|instance| instance.requirement(Operation::AgentRun));
    requirements.any(|needs| !needs.is_met_on(Runtime::Embedded) && needs.is_met_on(Runtime::Codex))
}

fn has_served_provider(model: &Model) -> bool {
    let is_scripted = model.api() == Api::OpenaiChat && model.provider == DEFAULT_PROVIDER;
    is_scripted || model.provider == Model::usual(model.named_api).provider
}

fn is_plain_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'))
}

fn of_turn(turn: &ScriptedTurn, release: Release) -> Option<&'static str> {
    let (spec, spawn) = (&turn.spec, turn.spec.spawn.clone().unwrap_or_default());
    let is_first_release = release == Release::V2026_3;
    let is_aborted =
        spec.fail == Some(Failure::Abort) || spec.interruption() == Some(Interruption::Abort);
    let is_blank = turn.user.text.trim().is_empty() && turn.kind == TurnKind::User;
    let obstacles = [
        (is_blank, "take a message without text"),
        (
            spec.injected || spec.old_format,
            "load another plugin, or store a message in an old format",
        ),
        (spec.sender.is_some(), "take a message from a group chat"),
        (turn.rounds.iter().any(|it| it.has_progress), "show progress while a tool runs"),
        (spec.reasoning_item, "sign one turn in another API's form"),
        (
            spec.unseen && spec.interruption() == Some(Interruption::Kill),
            "recover a turn without the engine",
        ),
        (spawn.fails, "fail a subagent's launch"),
        (spawn.ends != EndReason::Completed, "end a subagent in any way but completion"),
        (is_first_release && spawn.context == ContextMode::Fork, "fork a subagent in this release"),
        (is_first_release && spec.via == Via::Heartbeat, "wake a chosen session in this release"),
        (
            is_first_release && is_aborted && spec.via != Via::Chat,
            "stop an `agent` request in this release",
        ),
        (
            spec.via == Via::Heartbeat && (spec.image || is_aborted),
            "attach an image to a heartbeat, or stop one",
        ),
    ];
    obstacles.into_iter().find_map(|(applies, what)| applies.then_some(what))
}
