use std::sync::LazyLock;

use regex::Regex;

use crate::rules::prelude::*;
use crate::rules::view::error_cause;
use crate::trace::{Answer, Kind, Thrown};

pub static RULE: Rule = Rule {
    id: "lifecycle/swallowed-error",
    level: Level::Warning,
    title: "the engine logs a programming error and goes on",
    harm: "The work that the error interrupted is never done, and only the gateway's log says so.",
    help: "Fix the code that throws. Catch only the errors that you expect.",
    reason: "The JavaScript runtime raises these errors when code misuses a value. The call's \
        parameters are exactly what a real host sends.",
    wrong: "try { await llm.compelte(request); } catch (error) { log.warn(`summary failed: ${error}`); }",
    right: "try { await llm.complete(request); } catch (error) { log.warn(`summary failed: ${error}`); }",
    not_flagged: &[
        "Network errors, parse errors, and errors that the engine creates itself.",
        "An error that the call then throws: see `lifecycle/throws`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Abort],
    check,
};

/// The messages of V8's own `TypeError` and `ReferenceError`.
static PROGRAMMING_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?-u)Cannot (?:read|set) propert(?:y|ies) of (?:undefined|null) \(\w+ '[ -&(-~]{0,60}'\)",
        r"|Cannot destructure property '[\w$]+'|Assignment to constant variable",
        r"|Cannot assign to read only property '[\w$]+'|Cannot access '[\w$]+' before initialization",
        r"|Cannot add property [\w$-]+, object is not extensible|Cannot delete property '[\w$-]+'",
        r"|[\w$.?()]+ is not (?:a function|a constructor|iterable)|ReferenceError: [\w$]+ is not defined",
    ))
    .expect("the pattern is valid")
});

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.exercised_if_watched(view);
    let words: Vec<&str> = view.script.blocks.iter().map(|block| block.words.as_str()).collect();
    for placed in view.valid_calls().filter(|it| !matches!(it.call.answer, Answer::Threw(_))) {
        for (index, event) in view.effects_of(placed.call) {
            let Kind::Log(line) = &event.kind else { continue };
            let Some(found) = PROGRAMMING_ERROR.find(line) else { continue };
            if words.iter().any(|said| said.contains(found.as_str())) {
                continue;
            }
            let error = Thrown {
                name: "logged".into(),
                message: found.as_str().into(),
                ..Thrown::default()
            };
            let message = format!(
                "{} caught an error and only logged it: {}",
                placed.call.method, error.message
            );
            ruling.flag(index, &error_cause(&error), message);
        }
    }
}
