use std::collections::{HashMap, HashSet};

use crate::rules::prelude::*;
use crate::scenario::SummariserMode;
use crate::trace::{Completion, Kind};

pub static RULE: Rule = Rule {
    id: "compaction/model-loop",
    level: Level::Warning,
    title: "the model is asked the same thing again and again",
    harm: "Users pay for summaries that change nothing, and wait for them on every turn.",
    help: "Record what has been summarised, and bound the retries of a failed request.",
    reason: "The host calls `maintain` twice a turn: after bootstrap and after the commit. No \
        message is added between the last call of one turn and the first call of the next.",
    wrong: "async maintain({ sessionId }) { await summarise(store.all(sessionId)); }",
    right: "async maintain({ sessionId }) {
  const pending = store.notYetSummarised(sessionId);
  if (pending.length > 0) await summarise(pending);
}",
    not_flagged: &[
        "Up to 20 tries of one failing request within a call.",
        "A backlog that is summarised piece by piece.",
        "Retrying with a rejected API key while the history needs a summary to fit.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const MAX_IDLE_REPEATS: usize = 3;
const MAX_TRIES: usize = 20;

/// Flags an engine that resends a request in every turn after the model has refused its API key. A
/// refused key does not become valid between two turns.
fn check_refusals(view: &TraceView<'_>, ruling: &mut Ruling) {
    let mut turns_by_text = HashMap::<_, HashSet<_>>::new();
    for (index, completion) in
        view.completions().filter(|(_, it)| it.mode == SummariserMode::Unavailable && !it.by_host)
    {
        let Some(first) = Marker::find_all(&completion.prompt).next() else { continue };
        let turns = turns_by_text.entry(first.marker).or_default();
        turns.insert(view.events[index].turn);
        let last = || view.ledger.assemblies.iter().rfind(|it| it.opens_attempt);
        if turns.len() > MAX_TRIES && last().is_some_and(Assembly::has_room_for_all) {
            let message = format!(
                "the model refused the key, and got the same text again in more than {MAX_TRIES} turns in a row"
            );
            ruling.flag(index, "refused", message).with_help(
                "After a 401 or a 403, pause the requests for a while, and say so once.",
            );
        }
    }
}

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_model(&view.ledger);
    check_refusals(view, ruling);
    let mut answered = HashSet::new();
    let (mut has_news, mut idle_repeats) = (false, 0);
    for placed in view.all_calls().take_while(|placed| placed.index < view.events.len()) {
        let method = placed.call.method;
        let mut is_idle = method == Method::Maintain && !std::mem::take(&mut has_news);
        has_news |= method.feeds() || method == Method::Compact;
        let mut tries = HashMap::new();
        for (index, effect) in view.effects_of(placed.call) {
            let Kind::Completion(completion @ Completion { by_host: false, .. }) = &effect.kind
            else {
                continue;
            };
            ruling.exercised([index]);
            let prompt = completion.prompt.as_str();
            let count: &mut usize = tries.entry(prompt).or_default();
            *count += 1;
            if *count == MAX_TRIES + 1 {
                let message = format!(
                    "one {method} sent the model the same request more than {MAX_TRIES} times"
                );
                ruling.flag(index, "retries", message);
            }
            let is_repeat = view.ledger.summariser_at(effect) == SummariserMode::Good
                && !answered.insert(prompt);
            if is_repeat && std::mem::take(&mut is_idle) {
                idle_repeats += 1;
                if idle_repeats > MAX_IDLE_REPEATS {
                    let message = format!(
                        "with nothing new said, maintain repeated a request that the model had answered, {idle_repeats} times so far"
                    );
                    ruling.flag(index, "idle", message);
                }
            }
        }
    }
}
