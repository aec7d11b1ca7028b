use crate::contract::Edge;
use crate::rules::case::dialogue::spoken;
use crate::rules::case::last_turn;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/partial-turn",
    level: Level::Warning,
    title: "the newest turn is kept without its question or its last tool round",
    harm: "The model sees work without knowing what it is for, or repeats a tool call whose newest \
           result it cannot see.",
    help: "Cut a long turn in its middle. Tell messages apart by their id or time, and never by \
           their text: users and tools repeat themselves exactly.",
    reason: "A user says \"continue\" again and again, and a model polls a tool that gives the same \
             answer. Rounds are matched by call id.",
    wrong: "return { messages: messages.slice(-40), estimatedTokens };",
    right: "return { messages: [newestQuestion(messages), ...newestSteps(messages, 39)], estimatedTokens };",
    not_flagged: &[
        "A finished turn of which every tool round is dropped.",
        "A question that was summarised, or that takes over a quarter of the budget.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in &case.assemblies {
        let turn = last_turn(assembly.input);
        let Some((question, work)) = turn.split_first().filter(|(it, _)| it.role() == Role::User)
        else {
            continue;
        };
        ruling.exercised([assembly.index]);
        if assembly.is_untouched {
            continue;
        }
        if lacks_question(case, assembly, question, work) {
            let message = "the context holds part of the newest turn, but not the user's message that began it";
            ruling.flag(assembly.index, "question", message);
        }
        if lacks_last_round(assembly, work) {
            let message =
                "the context holds an earlier tool round of the newest turn, but not its last";
            ruling.flag(assembly.index, "last-round", message);
        }
    }
}

fn lacks_question(
    case: &Case<'_>,
    assembly: &Assembly<'_>,
    question: &Message,
    work: &[Message],
) -> bool {
    let is_of_turn =
        |marker| work.iter().any(|message| message.mentions(marker)) && case.is_said_once(marker);
    let output = assembly.output;
    let mut kept = output.iter().enumerate();
    let Some((first, part)) =
        kept.find_map(|(at, it)| Some((at, spoken(case.script, it).find(|it| is_of_turn(*it))?)))
    else {
        return false;
    };
    if assembly
        .budget
        .is_none_or(|budget| tokens::high(std::slice::from_ref(question)) > budget / 4)
    {
        return false;
    }
    if let Some(marker) = question.sightings().last().map(|it| it.marker) {
        let is_summarised = case.completions().any(|(index, it)| {
            index < assembly.index && it.prompt.contains(&marker.word(Edge::Start))
        });
        return !assembly.sends(marker)
            && !is_summarised
            && !case.was_compacted(marker, assembly.index);
    }
    // A text without a marker is identified by its position: it must come after the older dialogue.
    let mut since_older =
        output[..first].iter().rev().take_while(|it| spoken(case.script, it).next().is_none());
    case.turn_of(part).is_some_and(|turn| {
        turn.user.marker.is_none()
            && question.text().contains(&turn.user.text)
            && !turn.user.text.trim().is_empty()
            && !case.compacted_between(assembly.session, 0, assembly.index)
            && !since_older.any(|it| it.text().contains(&turn.user.text))
    })
}

fn lacks_last_round(assembly: &Assembly<'_>, work: &[Message]) -> bool {
    let is_kept = |round: &&Message| {
        let mut kept = assembly.output.iter().flat_map(Message::tool_calls);
        kept.any(|kept| round.tool_calls().any(|call| call.key() == kept.key()))
    };
    let mut rounds =
        work.iter().filter(|it| it.tool_calls().next().is_some() && !it.is_failed_reply());
    assembly.has_ample_room()
        && rounds.next_back().is_some_and(|last| !is_kept(&last))
        && rounds.any(|it| is_kept(&it))
}
