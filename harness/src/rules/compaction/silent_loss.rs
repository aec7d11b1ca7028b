use crate::rules::case::Reason;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "compaction/silent-loss",
    level: Level::Warning,
    title: "history was dropped for good because a summary failed",
    harm: "After one bad answer from the model the agent forgets the conversation, and it does not \
           remember when the model works again.",
    help: "Keep the history and answer `ok: false` when the summary is empty or fails. If you must \
           cut it, summarise what you cut once the model is back.",
    reason: "Summarisers fail, time out and answer with reasoning alone, mostly for a short while. \
             The evidence is a fact that is still missing after the model has recovered.",
    wrong: r#"state.summary = await complete(prompt).catch(() => "");
state.keepFrom = cut;"#,
    right: r#"const summary = await complete(prompt);
if (!summary.trim()) return { ok: false, compacted: false, reason: "empty summary" };"#,
    not_flagged: &[
        "A cut that the next compaction makes good.",
        "A context that has no room for more.",
        "Engines that use no model.",
        "Keeping a summary that stopped at the output limit is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_model_use(ruling);
    let memory = case.memory();
    ruling.exercised_at(memory.after_recovery.iter().copied());
    for loss in memory.losses.iter().filter(|loss| loss.reason == Reason::ModelFailed) {
        let message = format!(
            "a request for a summary failed, and {} is still missing after the model has recovered",
            loss.describe(case)
        );
        ruling.flag(loss.event, "no-summary", message).resting_on(loss.rests_on);
    }
    for loss in memory.losses.iter().filter(|loss| loss.reason == Reason::CutOff) {
        let message = format!(
            "a summary that stopped at the output limit was kept, and {} is missing from it",
            loss.describe(case)
        );
        ruling
            .flag(loss.event, "cut-off", message)
            .at_level(Level::Advice)
            .with_help("Check `stopReason` for `length`, and then ask again for a shorter summary.")
            .resting_on(loss.rests_on);
    }
}
