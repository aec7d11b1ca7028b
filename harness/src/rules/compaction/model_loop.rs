use std::collections::{HashMap, HashSet};

use crate::rules::prelude::*;
use crate::scenario::SummariserMode;
use crate::trace::Kind;

pub static RULE: Rule = Rule {
    id: "compaction/model-loop",
    level: Level::Warning,
    title: "the model is asked the same thing again and again",
    harm: "Users pay for summaries that change nothing, and wait for them on every turn.",
    help: "Record what has been summarised, and bound the retries of a failed request.",
    reason: "The host calls `maintain` twice a turn: after bootstrap and after the commit. \
        Nothing new is said between one turn's last and the next turn's first.",
    wrong: "async maintain({ sessionId }) { await summarise(store.all(sessionId)); }",
    right: "async maintain({ sessionId }) {
  const pending = store.notYetSummarised(sessionId);
  if (pending.length > 0) await summarise(pending);
}",
    not_flagged: &[
        "Up to 20 tries of one failing request within a call.",
        "A backlog that is worked off piece by piece.",
    ],
    required: false,
    check,
};

const MAX_IDLE_REPEATS: usize = 3;
const MAX_TRIES: usize = 20;

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    let (mut answered, mut tries) = (HashSet::new(), HashMap::new());
    let (mut serving, mut has_news, mut is_idle, mut idle_repeats) = (None, false, false, 0);
    for (index, event) in case.events.iter().enumerate() {
        match &event.kind {
            Kind::Call(call) => {
                is_idle = call.method == Method::Maintain && !std::mem::take(&mut has_news);
                has_news |= call.method.feeds() || call.method == Method::Compact;
                serving = Some(call.method);
                tries.clear();
            }
            Kind::Completion(completion) if !completion.by_host => {
                ruling.exercised();
                let prompt = completion.prompt.as_str();
                let count: &mut usize = tries.entry(prompt).or_default();
                *count += 1;
                if let Some(method) = serving.filter(|_| *count == MAX_TRIES + 1) {
                    ruling.flag(index, "retries", format!("one {method} sent the model the same request more than {MAX_TRIES} times"));
                }
                let is_repeat = completion.mode == SummariserMode::Good && !answered.insert(prompt);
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
            _ => {}
        }
    }
}
