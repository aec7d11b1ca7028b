use crate::ledger::last_turn;
use crate::rules::prelude::*;
use crate::scenario::Via;
use crate::scenario::script::{INJECTED_WORD, Part, TurnKind};

pub static RULE: Rule = Rule {
    id: "history/recent-loss",
    level: Level::Error,
    title: "the newest part of the conversation is missing",
    harm: "The agent answers without the question, runs a tool again, or forgets what it has \
        just said.",
    help: "Always keep the newest turn, on every path. Take from `messages` whatever your store \
        lacks: the host does not commit every turn.",
    reason: "The history that `assemble` gets usually ends with the last reply, since the host \
        appends the prompt. In a tool loop on older hosts, it holds the current turn.",
    wrong: r#"if (messages.at(-1).role === "assistant") messages.pop();"#,
    right: "return { messages: [...older, ...newestTurn(messages)], estimatedTokens };",
    not_flagged: &[
        "Older turns that are summarised or dropped, and heartbeats.",
        "A text that is wrapped in other text, or for which there is no room.",
        "A last reply that a compaction has just summarised.",
        "A lost reply or tool result is a warning, if the rest of its turn is there. So is a \
            summarised question, and a lost turn where the budget is 1,000 tokens or less.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

/// A loss in a budget up to this size has a cause and a help of its own.
const SMALL_BUDGET: u64 = 1_000;

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for prompt in ledger.prompts().filter(|it| !it.history().is_empty()) {
        ruling.exercised_at(prompt.has_room_for_task().then_some(prompt.used.index));
        if !prompt.is_untouched() {
            check_task(ledger, &prompt, ruling);
            check_last_reply(ledger, &prompt, ruling);
        }
    }
}

fn check_task(ledger: &Ledger<'_>, prompt: &Prompt<'_>, ruling: &mut Ruling) {
    let is_missing =
        |row: &Marker| !prompt.column().mentions(*row) && !prompt.used.shown().mentions(*row);
    for row in prompt.task().into_iter().filter(is_missing) {
        let (cause, what) = match ledger.rows.part(row) {
            Some(Part::Result) => {
                ("tool-result", "the tool result that the model has just asked for")
            }
            Some(Part::Reply) => {
                ("announcement", "the subagent's report, which this turn is to answer")
            }
            _ => ("question", "the user's current message"),
        };
        let (level, sequel) = match ledger.summarises(prompt, row) {
            true => (Level::Warning, ", and has only a summary of it"),
            false if cause == "tool-result" && !lacks_last_turn(prompt) => (Level::Warning, ""),
            false => (Level::Error, ""),
        };
        ruling
            .flag(prompt.used.index, cause, format!("the request lacks {what}{sequel}"))
            .at_level(level);
    }
    let has_injection = |text: String| text.contains(INJECTED_WORD);
    if prompt.turn.spec.injected
        && prompt.has_room_for_task()
        && last_turn(prompt.history()).iter().map(Message::text).any(has_injection)
        && !prompt.request.texts().any(has_injection)
    {
        let message =
            "the request lacks what another plugin has put before the user's current message";
        ruling.flag(prompt.used.index, "injected", message).at_level(Level::Warning);
    }
}

fn check_last_reply(ledger: &Ledger<'_>, prompt: &Prompt<'_>, ruling: &mut Ruling) -> Option<()> {
    let Prompt { opening, used, turn, .. } = prompt;
    let reply = prompt.history().iter().rfind(|it| it.role() != Role::Custom)?;
    let row = reply.sightings().last()?.marker;
    let is_due = ledger.rows.part(row) == Some(Part::Reply)
        && reply.role() == Role::Assistant
        && [turn, ledger.rows.turn_of(row)?].iter().all(|it| it.spec.via != Via::Heartbeat)
        && !matches!(turn.kind, TurnKind::Child { .. })
        && prompt.has_room_for(last_turn(prompt.history()));
    if !is_due
        || prompt.column().mentions(row)
        || ledger.was_compacted(row, used.index)
        || ledger.summarises(prompt, row)
    {
        return None;
    }
    let was_fed = ledger.fed_at(row).is_some_and(|index| index < used.index);
    match opening.budget? {
        budget @ ..=SMALL_BUDGET if lacks_last_turn(prompt) => ruling
            .flag(used.index, "small-budget", format!("the request lacks the whole of the last turn, although it fits the budget of {budget} tokens"))
            .at_level(Level::Warning)
            .with_help("A long prompt leaves a small budget. Reserve a share of it, and not a fixed number of tokens."),
        _ if !was_fed => ruling
            .flag(used.index, "last-reply", "the request lacks the last reply, which was in `messages` but was never handed over to be stored")
            .at_level(Level::Warning),
        _ if lacks_last_turn(prompt) => ruling.flag(used.index, "last-reply", "the request lacks the whole of the last turn, although there is room for it"),
        _ => ruling.flag(used.index, "last-reply", "the request lacks the last reply, although there is room for it").at_level(Level::Warning),
    };
    Some(())
}

fn lacks_last_turn(prompt: &Prompt<'_>) -> bool {
    let mut sightings = last_turn(prompt.history()).iter().flat_map(Message::sightings);
    !sightings.any(|it| prompt.column().mentions(it.marker))
}
