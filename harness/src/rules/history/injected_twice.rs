use crate::backend::SUMMARY_WORD;
use crate::rules::prelude::*;
use crate::scenario::script::Script;
use std::collections::HashMap;

pub static RULE: Rule = Rule {
    id: "history/injected-twice",
    level: Level::Warning,
    title: "what the engine injects reaches the model twice",
    harm: "Summaries and recalled text take twice the room, and the model reads them as two \
        events.",
    help: "Make `assemble` idempotent: recognise your own messages in the input, or use \
        `systemPromptAddition`.",
    reason: "If an engine owns compaction, its `assemble` is called again before each request, \
        with its own earlier output as `messages`.",
    wrong: "return { messages: [summaryMessage, ...messages], estimatedTokens };",
    right: "return { messages: [summaryMessage, ...messages.filter((message) => !isOurs(message))], estimatedTokens };",
    not_flagged: &["`systemPromptAddition`, which the host takes from the first call only."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

/// A shorter line may recur by chance.
const MIN_LINE_BYTES: usize = 12;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if ledger.engine.as_ref().is_some_and(|engine| !engine.owns_compaction()) {
        ruling.not_applicable("only an owning engine is given its own output");
    }
    for request in &ledger.summaries {
        let text = std::slice::from_ref(&request.completion.prompt);
        let mut earlier =
            ledger.summaries_before(request.index).iter().filter(|it| it.completion.has_worked());
        if text[0].matches(SUMMARY_WORD).count() > 1 && earlier.any(|it| it.copies_in(text) > 1) {
            ruling
                .flag(
                    request.index,
                    "summariser",
                    "a request for a summary holds an earlier summary twice",
                )
                .with_help("Keep your own messages out of what you store as the dialogue.");
        }
    }
    for prompt in ledger.prompts() {
        let Prompt { opening, used, .. } = prompt;
        ruling.exercised_at((!used.opens_attempt).then_some(used.index));
        if let Some(line) = added_again(&prompt, ledger.script) {
            let line = &line[..line.floor_char_boundary(60)];
            let message = format!("given its own output, assemble added \"{line}\" again");
            ruling.flag(used.index, "own-output", message);
        } else if ledger.summaries_in(&prompt).iter().any(|(_, copies)| *copies > 1) {
            ruling
                .flag(opening.index, "summary", "the request holds one summary twice")
                .with_help("Show each summary once, in a message or in `systemPromptAddition`.");
        }
    }
}

/// Returns a line that the attempt's first assembly added, and that a later one added again.
fn added_again(Prompt { opening, used, turn, .. }: &Prompt<'_>, script: &Script) -> Option<String> {
    if opening.made().is_empty()
        || used.opens_attempt
        || tokens::weighed(used.output, "") <= tokens::weighed(used.input, "")
    {
        return None;
    }
    let is_pending = |message: &&Message| {
        let mut rows = message.sightings().iter().map(|it| it.marker);
        rows.any(|row| used.given().mentions(row) && !opening.shown().mentions(row))
    };
    let (hosts, once) = (lines(opening.input.iter()), lines(opening.output.iter()));
    let twice = lines(used.output.iter().filter(|message| !is_pending(message)));
    let doubled = once
        .into_iter()
        .filter(|(line, count)| !hosts.contains_key(line) && twice.get(line) > Some(count));
    // A separate rule reports an engine that repeats the prompt.
    let is_echo = |line: &String| opening.prompt.contains(line) || turn.user.text.contains(line);
    let is_said = |line: &String| script.blocks.iter().any(|block| block.words.contains(line));
    doubled.map(|(line, _)| line).filter(|line| !is_echo(line) && !is_said(line)).min()
}

fn lines<'a>(messages: impl Iterator<Item = &'a Message>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    let read =
        messages.filter(|message| !matches!(message.role(), Role::ToolResult | Role::Unknown));
    for text in read.flat_map(Message::texts) {
        for line in text.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES) {
            *counts.entry(line.into()).or_default() += 1;
        }
    }
    counts
}
