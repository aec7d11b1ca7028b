use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/prompt-echo",
    level: Level::Warning,
    title: "the current turn reaches the model more than once",
    harm: "The model reads the question two or three times, and may answer it or run its tools \
        twice.",
    help: "Use `prompt` only as a query, and return nothing of the current turn that `messages` \
        does not hold.",
    reason: "The host appends the current turn to what `assemble` returns. A transcript read \
        during the tool loop already shows it.",
    wrong: r#"return { messages: [...messages, { role: "user", content: prompt }], estimatedTokens };"#,
    right: "return { messages, estimatedTokens, systemPromptAddition: recall(prompt) };",
    not_flagged: &[
        "The prompt quoted in a labelled block.",
        "A retry, whose history may hold the current turn.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in case.assemblies.iter().filter(|assembly| !assembly.is_retry) {
        let (Some(marker), Some(request)) = (assembly.turn.user.marker, assembly.request) else {
            continue;
        };
        ruling.exercised([assembly.index]);
        let adds_it = |it: &&Assembly<'_>| {
            !it.is_untouched && it.shown().count(marker) > it.given().count(marker)
        };
        if case.is_said_once(marker) && [case.opening_of(assembly), assembly].iter().any(adds_it) {
            let copies = request
                .messages
                .iter()
                .filter(|message| message.role() == Role::User && message.mentions(marker))
                .count();
            if copies > 1 {
                ruling.flag(
                    assembly.index,
                    "prompt",
                    format!("the user's current message is in the request {copies} times"),
                );
            }
        }
    }
}
