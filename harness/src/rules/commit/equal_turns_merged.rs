use crate::rules::prelude::*;
use crate::scenario::script::Part;

pub static RULE: Rule = Rule {
    id: "commit/equal-turns-merged",
    level: Level::Error,
    title: "two turns with equal text were stored as one",
    harm: "When a user says \"yes\" or \"continue\" again, the agent forgets that turn and \
        what it did in it.",
    help: "Tell turns apart by `advancementKey`, never by their text.",
    reason: "Users do repeat themselves. The rule looks for a context that has room and holds the \
        turns before and after verbatim, but lacks the repeated turn.",
    wrong: "if (!stored.some((old) => old.content === message.content)) stored.push(message);",
    right: "if (!keys.has(advancementKey)) stored.push(...messages);",
    not_flagged: &[
        "Repeated tool results that are folded into one.",
        "Older turns that are summarised or dropped.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if !view.script.blocks.iter().any(|block| block.turns.len() > 1) {
        return;
    }
    for assembly in view
        .ledger
        .assemblies
        .iter()
        .filter(|assembly| assembly.opens_attempt && assembly.has_room_for_all())
    {
        let (given, shown) = (assembly.given(), assembly.shown());
        let (repeats, others): (Vec<_>, Vec<_>) =
            given.spoken.iter().copied().partition(|marker| given.count(*marker) > 1);
        let is_unique = |marker: Option<&_>| marker.is_some_and(|marker| given.count(*marker) == 1);
        let is_framed = is_unique(given.spoken.first()) && is_unique(given.spoken.last());
        if repeats.is_empty() || !is_framed || others.iter().any(|marker| shown.count(*marker) == 0)
        {
            continue;
        }
        ruling.exercised([assembly.index]);
        let is_users =
            |marker| view.script.block(marker).is_some_and(|block| block.part == Part::User);
        let merged = repeats.into_iter().find(|marker| {
            is_users(*marker) && (1..given.count(*marker)).contains(&shown.count(*marker))
        });
        if let Some(marker) = merged.filter(|_| assembly.output.len() < assembly.input.len()) {
            let message = format!(
                "{} was said {} times, and the context holds {} of them, with every other turn",
                view.ledger.rows.describe(marker),
                given.count(marker),
                shown.count(marker)
            );
            ruling.flag(assembly.index, "equal-text", message);
        }
    }
}
