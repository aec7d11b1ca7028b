use crate::contract::HOST_PARAMS;
use crate::rules::prelude::*;
use crate::rules::view::nearest;

pub static RULE: Rule = Rule {
    id: "params/misspelt-accepted",
    level: Level::Warning,
    title: "`acceptedHostParams` misspells a parameter",
    harm: "The host withholds the parameter that was meant, so the engine runs without it.",
    help: "List only sessionKey, prompt, runtimeSettings, sessionTarget, runtimeContext and \
        abortSignal.",
    reason: "The host sends an optional parameter only if the list names it exactly, and \
        ignores other names.",
    wrong: r#"acceptedHostParams: ["sessionkey"]"#,
    right: r#"acceptedHostParams: ["sessionKey"]"#,
    not_flagged: &[
        "Names of parameters that are always sent, such as `sessionId`.",
        "Names that resemble no parameter, which a later host may add.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

const ALWAYS_SENT: [&str; 2] = ["sessionId", "sessionFile"];

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    let Some(accepted) = engine.accepted_params() else {
        return ruling.not_applicable("the engine declares no acceptedHostParams");
    };
    ruling.exercised([]);
    for name in
        accepted.iter().filter(|name| !HOST_PARAMS.contains(name) && !ALWAYS_SENT.contains(name))
    {
        let meant = nearest(name, HOST_PARAMS).filter(|meant| !accepted.contains(meant));
        if let Some(meant) = meant.filter(|meant| strsim::damerau_levenshtein(name, meant) <= 2) {
            ruling
                .flag(
                    None,
                    meant,
                    format!("acceptedHostParams lists \"{name}\", so the host withholds {meant}"),
                )
                .with_help(format!("Write \"{meant}\"."));
        }
    }
}
