use crate::rules::prelude::*;
use std::collections::HashMap;

pub static RULE: Rule = Rule {
    id: "history/injected-twice",
    level: Level::Warning,
    title: "what the engine injects reaches the model twice",
    harm: "Summaries and recalled text take twice the room, and the model reads them as two \
        events.",
    help: "Make `assemble` idempotent: recognise your own messages in the input, or use \
        `systemPromptAddition`.",
    reason: "An owning engine's `assemble` is called again before each request, with its own \
        earlier output as `messages`.",
    wrong: "return { messages: [summaryMessage, ...messages], estimatedTokens };",
    right: "return { messages: [summaryMessage, ...messages.filter((message) => !isOurs(message))], estimatedTokens };",
    not_flagged: &["`systemPromptAddition`, which the host takes from the first call only."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

/// A shorter line may recur by chance.
const MIN_LINE_BYTES: usize = 12;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    if case.engine.as_ref().is_some_and(|engine| !engine.owns_compaction()) {
        return ruling.not_applicable("only an owning engine is given its own output");
    }
    for again in case.assemblies.iter().filter(|assembly| !assembly.opens_attempt) {
        ruling.exercised([again.index]);
        let first = case.opening_of(again);
        if first.made().is_empty()
            || tokens::weighed(again.output, "") <= tokens::weighed(again.input, "")
        {
            continue;
        }
        let is_pending = |message: &Message| {
            let is_new = |marker| again.given().mentions(marker) && !first.shows(marker);
            message.sightings().iter().any(|sighting| is_new(sighting.marker))
        };
        let (hosts, once) = (lines(first.input.iter()), lines(first.output.iter()));
        let twice = lines(again.output.iter().filter(|message| !is_pending(message)));
        let doubled = once
            .iter()
            .filter(|(line, count)| !hosts.contains_key(*line) && twice.get(*line) > Some(count));
        // A separate rule reports an engine that repeats the prompt.
        let is_echo =
            |line: &str| first.prompt.contains(line) || again.turn.user.text.contains(line);
        let doubled = doubled.map(|(line, _)| line).filter(|line| !is_echo(line));
        if let Some(line) = doubled.min_by_key(|line| (line.len(), *line)) {
            let line = &line[..line.floor_char_boundary(60)];
            ruling.flag(
                again.index,
                "own-output",
                format!("given its own output, assemble added \"{line}\" again"),
            );
        }
    }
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
