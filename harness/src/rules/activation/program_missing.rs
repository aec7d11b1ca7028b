use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "activation/program-missing",
    level: Level::Advice,
    title: "the engine wants a program that is not installed",
    harm: "What the engine does with that program was not checked.",
    help: "Install the program where ctxcheck runs, and put it on the `PATH`.",
    reason: "An engine whose backend is a command-line tool usually carries on without it, and \
        then does little that can be judged.",
    wrong: r#"execFile("/opt/mine/bin/memory", ["search", prompt], done);"#,
    right: r#"execFile(api.pluginConfig.command ?? "memory", ["search", prompt], done);"#,
    not_flagged: &["A program that starts and fails, or that is started through a shell."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.exercised_if_watched(view);
    for (index, incident) in view.incidents() {
        if let Incident::ProgramMissing { program } = incident {
            let message = format!("the engine tried to start \"{program}\", which was not found");
            ruling.flag(index, program, message);
        }
    }
}
