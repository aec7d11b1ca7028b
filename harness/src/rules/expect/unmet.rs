use crate::backend::SUMMARY_WORD;
use crate::rules::prelude::*;
use crate::scenario::Expect;
use crate::trace::{Kind, Notice, Request};

pub static RULE: Rule = Rule {
    id: "expect/unmet",
    level: Level::Error,
    title: "an `expect` step of the scenario does not hold",
    harm: "The model does not get what the scenario's author says that it must.",
    help: "Run the scenario with `--trace` to see what the engine returned. Then fix the engine, or \
           the expectation.",
    reason: "The scenario's author wrote the assertion. The scripted model keeps each \
             `prompt-contains` text that it is sent, so a summary does not lose it.",
    wrong: "return { messages: messages.slice(-2), estimatedTokens }; // expect: { prompt-contains: my name }",
    right: "return { messages: [summary, ...messages.slice(-2)], estimatedTokens };",
    not_flagged: &[],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.script.expectations().next().is_none() {
        return ruling.not_applicable("no scenario has an `expect` step");
    }
    // The other rules ignore the events after a `call` step, but assertions still apply to them.
    let events = &view.trace.events;
    for (step, expect) in view.script.expectations() {
        let Some(index) = events.iter().position(|event| {
            event.step == step && matches!(event.kind, Kind::Notice(Notice::Expectation))
        }) else {
            continue;
        };
        ruling.exercised([]);
        let last = events[..index].iter().rev().find_map(|event| match &event.kind {
            Kind::Request(request)
                if expect.session.is_none() || expect.session == event.session =>
            {
                Some((event.session.as_deref().unwrap_or_default(), request))
            }
            _ => None,
        });
        let failures = match last {
            Some((session, request)) => {
                failures(expect, request, view.ledger.compacted_between(session, 0, index))
            }
            None => vec![("no-request".into(), "the model has had no request to look at".into())],
        };
        for (cause, message) in failures {
            ruling.flag(index, &cause, message).resting_on([]);
        }
    }
}

/// Returns the cause and the message of each assertion that fails.
fn failures(expect: &Expect, request: &Request, was_compacted: bool) -> Vec<(String, String)> {
    let texts: Vec<String> = request.texts().collect();
    let holds = |phrase: &str| texts.iter().any(|text| text.contains(phrase));
    let mut failures = Vec::new();
    for phrase in expect.required().iter().filter(|it| !holds(it)) {
        failures
            .push((format!("prompt-contains: {phrase}"), format!("the prompt lacks {phrase:?}")));
    }
    for phrase in expect.forbidden().iter().filter(|it| holds(it)) {
        failures
            .push((format!("prompt-lacks: {phrase}"), format!("the prompt contains {phrase:?}")));
    }
    let size = tokens::of_messages(&request.messages) + tokens::of_text(&request.addition);
    if let Some(limit) = expect.max_tokens.filter(|limit| size > *limit) {
        let message = format!("the prompt has {size} tokens, and may have {limit}");
        failures.push((format!("max-tokens: {limit}"), message));
    }
    // An engine may also summarise in `maintain`, which the host does not count as a compaction.
    let was_compacted = was_compacted || holds(SUMMARY_WORD);
    if expect.compacted == Some(!was_compacted) {
        let message =
            format!("the session has {}been compacted", if was_compacted { "" } else { "not " });
        failures.push((format!("compacted: {}", !was_compacted), message));
    }
    failures
}
