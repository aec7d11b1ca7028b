use std::sync::LazyLock;

use regex::Regex;

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "cache/prefix",
    level: Level::Warning,
    title: "the start of the context changes on every turn",
    harm: "The provider's prompt cache never hits, so each turn costs and takes as much as the \
        whole history.",
    help: "Keep what changes, such as counts and times, out of the addition and the older \
        messages.",
    reason: "Providers cache a request's prefix. The evidence is a quiet session whose context \
        holds the same texts in the same order, and still differs.",
    wrong: "systemPromptAddition: `Tracking ${messages.length} messages.`",
    right: r#"systemPromptAddition: "Older turns may be summarised.""#,
    not_flagged: &[
        "Retrieval that chooses other text for each prompt, and sliding windows.",
        "An addition in which only the time of day changes is advice: it may be worth its cost.",
        "A summary that replaces a history with ample room, just after the host has said that the \
         cache is warm, is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const MIN_PAIRS: usize = 6;

static TIME_OF_DAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?").expect("a valid pattern"));

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let pairs = quiet_pairs(case);
    check_warm_rewrites(case, &pairs, ruling);
    if pairs.len() < MIN_PAIRS {
        return;
    }
    ruling.exercised(pairs.iter().map(|(_, after)| after.index));
    let churns = |(before, after): &&(&Assembly<'_>, &Assembly<'_>)| {
        share(before, after) < 0.5 && markers(after).starts_with(&markers(before))
    };
    let churning: Vec<_> = pairs.iter().filter(churns).collect();
    if churning.len() * 4 >= pairs.len() * 3 {
        let (before, after) = churning[0];
        let part = if before.addition() == after.addition() {
            "an early message"
        } else {
            "systemPromptAddition"
        };
        let message =
            format!("{part} changes from turn to turn, although the context holds the same texts");
        let level = if only_tells_time(before, after) { Level::Advice } else { Level::Warning };
        ruling.flag(after.index, "churn", message).at_level(level);
    }
}

fn only_tells_time(before: &Assembly<'_>, after: &Assembly<'_>) -> bool {
    let (old, new) = (before.addition(), after.addition());
    old != new && TIME_OF_DAY.replace_all(old, "") == TIME_OF_DAY.replace_all(new, "")
}

fn check_warm_rewrites(
    case: &Case<'_>,
    pairs: &[(&Assembly<'_>, &Assembly<'_>)],
    ruling: &mut Ruling,
) {
    for (index, _) in case.completions().filter(|(_, it)| !it.by_host) {
        let cause = case.valid_calls().find(|it| Some(it.call.id) == case.events[index].caused_by);
        let Some(placed) = cause.filter(|it| {
            it.call.method != Method::Compact
                && it.call.params.value["runtimeContext"]["promptCache"]["lastCacheTouchAt"]
                    .is_number()
        }) else {
            continue;
        };
        let around =
            pairs.iter().find(|(before, after)| (before.index..after.index).contains(&index));
        if around.is_some_and(|(before, after)| {
            share(before, after) < 0.5 && after.output.len() < before.output.len()
        }) {
            let message = format!(
                "{} asked the model, and the next context replaced or dropped older messages, although the history fills under half the budget and `promptCache` said that the cache was warm",
                placed.call.method
            );
            ruling.flag(placed.index, "warm-rewrite", message).at_level(Level::Advice).with_help(
                "Put off a compaction that is not yet needed until `lastCacheTouchAt` is some minutes old.",
            );
            return;
        }
    }
}

/// Returns pairs of successive turns of one session that have ample room in the budget and no
/// compaction between them.
fn quiet_pairs<'c, 'a>(case: &'c Case<'a>) -> Vec<(&'c Assembly<'a>, &'c Assembly<'a>)> {
    let openings: Vec<_> =
        case.ledger.assemblies.iter().filter(|assembly| assembly.opens_attempt).collect();
    let pairs = openings.windows(2).map(|pair| (pair[0], pair[1]));
    let is_quiet = |(before, after): &(&Assembly<'_>, &Assembly<'_>)| {
        before.session == after.session
            && !before.output.is_empty()
            && after.input.starts_with(before.input)
            && after.has_room_for_all()
            && !case.ledger.compacted_between(after.session, before.index, after.index)
    };
    pairs.filter(is_quiet).collect()
}

fn share(before: &Assembly<'_>, after: &Assembly<'_>) -> f64 {
    let is_same = |(old, new): &(&Message, &Message)| {
        old.id() == new.id() || old.role() == new.role() && old.texts() == new.texts()
    };
    let same = before.output.iter().zip(after.output).take_while(is_same).count();
    let size = |messages| tokens::weighed(messages, before.addition()).max(1) as f64;
    if before.addition() == after.addition() {
        size(&before.output[..same]) / size(before.output)
    } else {
        0.0
    }
}

fn markers(assembly: &Assembly<'_>) -> Vec<Marker> {
    let sightings = assembly.output.iter().flat_map(Message::sightings).copied();
    Marker::find_all(assembly.addition()).chain(sightings).map(|sighting| sighting.marker).collect()
}
