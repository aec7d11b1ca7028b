use crate::rules::prelude::*;
use crate::trace::{Incident, Kind, Notice};

pub static RULE: Rule = Rule {
    id: "lifecycle/leftovers",
    level: Level::Warning,
    title: "timers or child processes outlive the plugin",
    harm: "They pile up in a gateway that runs for weeks, and keep a command-line run from \
        ending.",
    help: "Stop in `dispose` what the factory started, and in a service's `stop` what `register` \
        started.",
    reason: "The factory runs for every turn, so anything that one instance leaks is leaked \
        thousands of times.",
    wrong: "const timer = setInterval(flush, 1000);
return { ...methods };",
    right: "const timer = setInterval(flush, 1000);
return { ...methods, async dispose() { clearInterval(timer); } };",
    not_flagged: &[
        "A timer that fires once within ten minutes, such as the timeout in a `Promise.race`.",
        "If there are fewer timers than turns, this is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

/// Each registration of the plugin may leave one timer, so fewer turns cannot show a leak per turn.
const MIN_PILE: usize = 4;

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view
        .events
        .iter()
        .any(|event| matches!(event.kind, Kind::Notice(Notice::Restarted { killed: false })))
    {
        ruling.exercised_if_watched(view);
    }
    for (index, incident) in view.incidents().filter(|(index, _)| *index < view.events.len()) {
        let Incident::Leftovers { timers, children } = *incident else { continue };
        if children > 0 {
            ruling.flag(index, "children", format!("child processes still running after the gateway had stopped the plugin: {children}")).timed();
        }
        if timers > 0 {
            let turns = view
                .ledger
                .assemblies
                .iter()
                .filter(|assembly| assembly.opens_attempt && assembly.index < index)
                .count();
            let piles_up = turns >= MIN_PILE && timers as usize >= turns;
            ruling
                .flag(
                    index,
                    "timers",
                    format!(
                        "timers still running after the gateway had stopped the plugin: {timers}"
                    ),
                )
                .at_level(if piles_up { Level::Warning } else { Level::Advice })
                .timed();
        }
    }
}
