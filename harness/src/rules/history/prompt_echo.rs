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
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for prompt in ledger.prompts().filter(|prompt| !prompt.is_retry) {
        let Some(row) = prompt.turn.user.marker.filter(|it| ledger.rows.is_said_once(*it)) else {
            continue;
        };
        ruling.exercised([prompt.used.index]);
        let asked =
            prompt.request.messages.iter().filter(|it| it.role() == Role::User && it.mentions(row));
        let adds_it =
            |it: &&Assembly<'_>| !it.is_untouched && it.shown().count(row) > it.given().count(row);
        if [prompt.opening, prompt.used].iter().any(adds_it)
            && let copies @ 2.. = asked.count()
        {
            let message = format!("the user's current message is in the request {copies} times");
            ruling.flag(prompt.used.index, "prompt", message);
        }
    }
}
