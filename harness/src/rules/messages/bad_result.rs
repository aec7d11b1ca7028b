use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/bad-result",
    level: Level::Error,
    title: "`assemble` returns no list of messages",
    harm: "The host drops the result and uses its own history, so the engine does nothing. Older \
        hosts fail the turn.",
    help: "Return `{ messages, estimatedTokens }` on every path, with `systemPromptAddition` a \
        string or absent.",
    reason: "The host takes `messages` only if it is an array, and an addition only if it is a \
        string.",
    wrong: "async assemble({ messages }) { return trim(messages); }",
    right: "async assemble({ messages }) {
  const kept = trim(messages);
  return { messages: kept, estimatedTokens: count(kept) };
}",
    not_flagged: &["Further fields.", "An addition that is `null`, `undefined` or empty."],
    effect: Effect::ContextDiscarded,
    required: true,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for (placed, result) in ledger.results_of(Method::Assemble) {
        ruling.exercised([placed.index]);
        let addition = &result.value["systemPromptAddition"];
        if result.messages.is_none() && js::find(&result.value, "unreadable").is_none() {
            let answer = match result.value.get("messages") {
                Some(messages) => format!("{} as its messages", js::describe(messages)),
                None if js::is_object(&result.value) => "an object with no messages".into(),
                None => js::describe(&result.value),
            };
            ruling.flag(placed.index, "no-messages", format!("assemble returned {answer}"));
        } else if js::is_truthy(addition) && js::text(addition).is_none() {
            let message = format!(
                "systemPromptAddition is {}, so the host ignores it",
                js::describe(addition)
            );
            ruling.flag(placed.index, "addition", message).at_level(Level::Warning);
        }
    }
}
