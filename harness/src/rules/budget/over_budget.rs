use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "budget/over-budget",
    level: Level::Error,
    title: "the assembled context is over the budget",
    harm: "The reply has less room than the host reserved for it, or the provider refuses the \
        request and the user waits for a compaction.",
    help: "Drop or summarise older turns until the messages and the addition fit \
        `tokenBudget`. Count CJK, tool arguments and tool results.",
    reason: "The host sends what `assemble` returns, whole. The size is a low estimate: the \
        lesser of the host's own and a real tokenizer's, with 2% of slack.",
    wrong: "return { messages: messages.slice(-50), estimatedTokens };",
    right: "const room = tokenBudget - count(addition);
return { messages: newestTurnsWithin(messages, room), estimatedTokens, systemPromptAddition: addition };",
    not_flagged: &[
        "An engine that keeps every turn and delegates compaction, as legacy does.",
        "A budget under 1,000 tokens, or one of which the newest question and the newest reply or \
         tool round alone take more than half.",
        "An engine that passes messages through while the scenario keeps its model or service down.",
        "Where the host's own compaction would recover, this is a warning.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[Outage],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let Some(engine) = &view.ledger.engine else { return };
    let delegates =
        !engine.owns_compaction() || view.compactions.iter().any(|compaction| compaction.delegated);
    let stands_alone = !delegates && !view.compactions.is_empty();
    for assembly in &view.ledger.assemblies {
        let Some(budget) = assembly.feasible_budget() else { continue };
        let input = tokens::weighed(assembly.input, "");
        if input + tokens::of_text(assembly.addition()) <= budget && assembly.is_untouched {
            continue;
        }
        let keeps_all = assembly.output.len() >= assembly.input.len() || only_filters(assembly);
        let leaves_it_to_compaction = input > budget && keeps_all && !stands_alone;
        if input > budget && (delegates || !leaves_it_to_compaction) {
            ruling.exercised([assembly.index]);
        }
        let Some(size) = (!leaves_it_to_compaction).then(|| assembly.excess()).flatten() else {
            continue;
        };
        let (cause, message) = if input <= budget {
            (
                "pushed-over",
                format!(
                    "what assemble added took a history of {input} tokens to at least {size}, for a budget of {budget}"
                ),
            )
        } else if tokens::weighed(assembly.output, "") <= budget {
            (
                "pushed-over",
                format!(
                    "the messages fit the budget of {budget} tokens, but with systemPromptAddition they are at least {size}"
                ),
            )
        } else {
            (
                "too-large",
                format!(
                    "assemble returned at least {size} tokens for a budget of {budget}{}",
                    own_count(assembly, budget)
                ),
            )
        };
        ruling.flag(assembly.index, cause, message).at_level(if stands_alone {
            Level::Error
        } else {
            Level::Warning
        });
    }
}

/// Says whether the engine keeps nearly every turn, and so does not try to trim the history.
fn only_filters(assembly: &Assembly<'_>) -> bool {
    let turns = |messages: &[Message]| messages.iter().filter(|it| it.role() == Role::User).count();
    turns(assembly.output) * 4 >= turns(assembly.input) * 3
        && assembly.oldest_question().is_some_and(|oldest| assembly.shown().count(oldest) > 0)
}

fn own_count(assembly: &Assembly<'_>, budget: u64) -> String {
    let estimate = assembly.result["estimatedTokens"]
        .as_u64()
        .filter(|estimate| (1..=budget).contains(estimate));
    estimate.map(|estimate| format!(", and counted them as {estimate}")).unwrap_or_default()
}
