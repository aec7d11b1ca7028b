use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "compaction/request-too-large",
    level: Level::Error,
    title: "the request for a summary is larger than the model's window",
    harm: "The provider refuses it, so the sessions that most need a summary never get one.",
    help: "Summarise a long history in pieces, each well within `tokenBudget`.",
    reason: "A history can be larger than the window: `assemble` trimmed it, the engine was \
             installed late, or the user changed to a smaller model. `llm.complete` uses the \
             session's model. The size is a low estimate.",
    wrong: "const summary = await complete(quote(older));",
    right: "for (const piece of split(older, tokenBudget / 2)) summary = await complete(summary + quote(piece));",
    not_flagged: &[
        "A call that tries again with a smaller request, and gets its answer.",
        "A request to `{model.url}` that is within `model.window`.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_model(&view.ledger);
    let mut completions = view.completions().filter(|(_, completion)| !completion.by_host);
    while let Some((index, completion)) = completions.next() {
        ruling.exercised([index]);
        let Some((size, window)) = completion.refused else { continue };
        let call = view.events[index].caused_by;
        let has_recovered = completions.clone().any(|(later, completion)| {
            view.events[later].caused_by == call && completion.has_worked()
        });
        if !has_recovered {
            let message = format!(
                "the engine asked a model with a window of {window} tokens to read at least {size}"
            );
            ruling.flag(index, "refused", message);
        }
    }
}
