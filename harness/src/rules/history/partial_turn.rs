use crate::ledger::last_turn;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/partial-turn",
    level: Level::Warning,
    title: "the newest turn is kept only in part",
    harm: "The model sees work without knowing what it is for, or repeats a tool call whose newest \
           result it cannot see.",
    help: "Cut a long turn in its middle. Tell messages apart by their id or time, and never by \
           their text: users and tools repeat themselves exactly.",
    reason: "Equal texts are common: a user repeats \"continue\", or a model polls a tool that \
        gives the same answer. The rule matches rounds by call id.",
    wrong: "return { messages: messages.slice(-40), estimatedTokens };",
    right: "return { messages: [newestQuestion(messages), ...newestSteps(messages, 39)], estimatedTokens };",
    not_flagged: &[
        "A finished turn of which every tool round is dropped, or whose question was summarised.",
        "A question and a last step for which there is no room.",
        "A shortened question or result, once `intent.rewrites` is true.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    for prompt in ledger.prompts() {
        let turn = last_turn(prompt.history());
        let Some((question, work)) = turn.split_first().filter(|(it, _)| it.role() == Role::User)
        else {
            continue;
        };
        let event = prompt.used.index;
        ruling.exercised([event]);
        if prompt.is_untouched() || !prompt.has_room_for_task() {
            continue;
        }
        if lacks_question(ledger, &prompt, question, work) {
            let message = "the request holds part of the newest turn, but not the user's message that began it";
            ruling.flag(event, "question", message);
        }
        if lacks_last_round(&prompt, work) {
            let message =
                "the request holds an earlier tool round of the newest turn, but not its last";
            ruling.flag(event, "last-round", message);
        }
        if let Some(row) = prompt.task().into_iter().find(|row| is_cut(ledger, &prompt, *row)) {
            let message = format!(
                "{} is cut or rewritten while the model works on it, although it fits",
                ledger.rows.describe(row)
            );
            ruling.flag(event, "cut", message).with_help(
                "Shorten older messages first. If the engine rewrites the current turn on purpose, set `intent.rewrites = true`.",
            );
        }
    }
}

fn lacks_question(
    ledger: &Ledger<'_>,
    prompt: &Prompt<'_>,
    question: &Message,
    work: &[Message],
) -> bool {
    let (rows, sent) = (&ledger.rows, &prompt.request.messages);
    let is_in_work = |row: &Marker| work.iter().any(|it| it.mentions(*row));
    let is_only_in_work = |row: &Marker| is_in_work(row) && rows.is_said_once(*row);
    let Some(part) = prompt.column().spoken.iter().copied().find(is_only_in_work) else {
        return false;
    };
    if let Some(row) = question.sightings().last().map(|it| it.marker) {
        return !prompt.column().mentions(row)
            && !ledger.summarises(prompt, row)
            && !ledger.was_compacted(row, prompt.used.index);
    }
    // A text without a marker is known by its position: it must come after the older dialogue.
    let before = sent.iter().rev().skip_while(|it| !it.mentions(part)).skip(1);
    let mut since_older = before.take_while(|it| rows.spoken(it).iter().all(is_in_work));
    rows.turn_of(part).map(|turn| &turn.user.text).is_some_and(|text| {
        question.text().contains(text)
            && !text.trim().is_empty()
            && !ledger.compacted_between(prompt.used.session, 0, prompt.used.index)
            && !since_older.any(|it| it.text().contains(text))
    })
}

fn lacks_last_round(prompt: &Prompt<'_>, work: &[Message]) -> bool {
    let is_kept = |round: &Message| {
        let mut kept = prompt.used.output.iter().flat_map(Message::tool_calls);
        kept.any(|kept| round.tool_calls().any(|call| call.key() == kept.key()))
    };
    let mut rounds =
        work.iter().filter(|it| it.tool_calls().next().is_some() && !it.is_failed_reply());
    rounds.next_back().is_some_and(|last| !is_kept(last)) && rounds.any(is_kept)
}

/// Says whether the engine was given a row whole, and shows only a part of it.
fn is_cut(ledger: &Ledger<'_>, prompt: &Prompt<'_>, row: Marker) -> bool {
    let is_whole = |messages: &[Message]| {
        messages.iter().any(|it| it.mentions(row) && it.text().contains(ledger.rows.text(row)))
    };
    !ledger.intent.rewrites
        && prompt.column().mentions(row)
        && is_whole(prompt.history())
        && !is_whole(prompt.used.output)
        && !is_whole(&prompt.request.messages)
}
