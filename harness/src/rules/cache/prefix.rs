use std::sync::LazyLock;

use regex::Regex;

use crate::ledger::Size;
use crate::rules::prelude::*;
use crate::trace::cache::{self, CacheBreak, Policy, Provider};

pub static RULE: Rule = Rule {
    id: "cache/prefix",
    level: Level::Warning,
    title: "the start of the context changes on every turn",
    harm: "The provider's prompt cache never hits, so each turn pays the full price and latency \
        for the whole history.",
    help: "Keep what changes, such as counts and times, out of the addition and the older \
        messages.",
    reason: "Providers cache a request's prefix, and Anthropic only up to the newest user message \
        or tool result. The rule looks for a session whose context keeps the same texts in the \
        same order, and still misses the cache. Anthropic's rule applies unless the scenario sets \
        `api`.",
    wrong: "systemPromptAddition: `Tracking ${messages.length} messages.`",
    right: r#"systemPromptAddition: "Older turns may be summarised.""#,
    not_flagged: &[
        "Retrieval that chooses other text for each prompt, and sliding windows.",
        "A miss that the host causes, or that follows a pause in which the cache expires.",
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

/// The first assemblies of two successive turns.
type Pair<'c, 'a> = (&'c Assembly<'a>, &'c Assembly<'a>);

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let pairs = quiet_pairs(view);
    let provider = Provider::of(view.trace);
    let misses = misses(view, &pairs, provider);
    check_warm_rewrites(view, &misses, ruling);
    if pairs.len() < MIN_PAIRS {
        return;
    }
    ruling.exercised(pairs.iter().map(|(_, after)| after.index));
    let holds_same_texts =
        |(before, after): &&Pair<'_, '_>| markers(after).starts_with(&markers(before));
    let churning: Vec<_> = misses.iter().filter(holds_same_texts).collect();
    if churning.len() * 4 < pairs.len() * 3 {
        return;
    }
    let (before, after) = churning[churning.len() - 1];
    let is_addition = before.addition() != after.addition() && provider != Provider::Gemini;
    if !is_addition && cache::common_length(before.output, after.output) * 2 > before.output.len() {
        let message = format!(
            "the messages up to one turn's prompt differ in the next turn, near their end, so {provider}'s cache serves none of the history"
        );
        ruling.flag(after.index, "late-change", message).with_help(
            "Return each message as it was first sent, the user's prompt too, and keep a note in its place once you have added it.",
        );
        return;
    }
    let (before, after) = churning[0];
    let part = if is_addition { "systemPromptAddition" } else { "an early message" };
    let message =
        format!("{part} changes from turn to turn, although the context holds the same texts");
    let is_clock = is_addition && differs_only_in_time(before, after);
    let level = if is_clock { Level::Advice } else { Level::Warning };
    ruling.flag(after.index, "churn", message).at_level(level);
}

/// Returns the pairs in which the engine changed what had been sent, and the cache then served under
/// half of it.
fn misses<'c, 'a>(
    view: &TraceView<'_>,
    pairs: &[Pair<'c, 'a>],
    provider: Provider,
) -> Vec<Pair<'c, 'a>> {
    let mut changed: Vec<_> = pairs.iter().copied().filter(|pair| !only_extends(*pair)).collect();
    if changed.is_empty() {
        return changed;
    }
    // A short scenario stands for a session that soon outgrows the provider's minimum.
    let uses = cache::simulate(view.trace, Policy { minimum: 0, ..provider.policy() });
    let request_of = |assembly: &Assembly<'_>| {
        let turn = assembly.event.turn? + 1;
        uses.iter().find(|it| it.event > assembly.index && it.turn == turn)
    };
    changed.retain(|(before, after)| {
        request_of(before).zip(request_of(after)).is_some_and(|(old, new)| {
            old.event < new.event
                && new.cache_break != Some(CacheBreak::Expired)
                && new.cached * 2 < old.cached + old.written
        })
    });
    changed
}

/// Says whether the later context starts with the earlier one and its turn's prompt, as the host
/// stored it. Any miss is then the host's doing.
fn only_extends((before, after): Pair<'_, '_>) -> bool {
    let sent = before.output.iter().chain(after.input.get(before.input.len()));
    before.addition() == after.addition()
        && cache::common_length(sent.clone(), after.output) == sent.count()
}

fn differs_only_in_time(before: &Assembly<'_>, after: &Assembly<'_>) -> bool {
    let (old, new) = (before.addition(), after.addition());
    old != new && TIME_OF_DAY.replace_all(old, "") == TIME_OF_DAY.replace_all(new, "")
}

fn check_warm_rewrites(view: &TraceView<'_>, misses: &[Pair<'_, '_>], ruling: &mut Ruling) {
    for (index, _) in view.completions().filter(|(_, it)| !it.by_host) {
        let cause = view.valid_calls().find(|it| Some(it.call.id) == view.events[index].caused_by);
        let Some(placed) = cause.filter(|it| {
            it.call.method != Method::Compact
                && it.call.params.value["runtimeContext"]["promptCache"]["lastCacheTouchAt"]
                    .is_number()
        }) else {
            continue;
        };
        let around =
            misses.iter().find(|(before, after)| (before.index..after.index).contains(&index));
        // The engine decided on the earlier turn's budget, and the window may have grown since.
        if around.is_some_and(|(before, after)| {
            after.output.len() < before.output.len() && Size::of(after.input).fits(before.budget)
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
fn quiet_pairs<'c, 'a>(view: &'c TraceView<'a>) -> Vec<Pair<'c, 'a>> {
    let openings: Vec<_> =
        view.ledger.assemblies.iter().filter(|assembly| assembly.opens_attempt).collect();
    let pairs = openings.windows(2).map(|pair| (pair[0], pair[1]));
    let is_quiet = |(before, after): &Pair<'_, '_>| {
        before.session == after.session
            && !before.output.is_empty()
            && after.input.starts_with(before.input)
            && after.has_room_for_all()
            && !view.ledger.compacted_between(after.session, before.index, after.index)
    };
    pairs.filter(is_quiet).collect()
}

fn markers(assembly: &Assembly<'_>) -> Vec<Marker> {
    let sightings = assembly.output.iter().flat_map(Message::sightings).copied();
    Marker::find_all(assembly.addition()).chain(sightings).map(|sighting| sighting.marker).collect()
}
