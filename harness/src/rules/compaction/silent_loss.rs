use crate::ledger::Cause;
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
        The rule looks for a fact that is still missing after the model has recovered.",
    wrong: r#"state.summary = await complete(prompt).catch(() => "");
state.keepFrom = cut;"#,
    right: r#"const summary = await complete(prompt);
if (!summary.trim()) return { ok: false, compacted: false, reason: "empty summary" };"#,
    not_flagged: &[
        "A loss that has one of the reasons which docs/memory.md lists, or that a later compaction \
            repairs.",
        "Keeping a summary that stopped at the output limit is advice if the engine sets no \
            limit of its own, since the provider's is rarely reached.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.needs_model(ledger);
    let failure = ledger.summaries.iter().find(|it| !it.completion.has_worked());
    let has_recovered = |it: &Prompt<'_>| {
        failure.is_some_and(|failure| {
            ledger.could_compact(it.used.session, failure.index, it.used.index)
        })
    };
    ruling.exercised_at(ledger.prompts().filter(has_recovered).map(|it| it.used.index));
    for loss in ledger.losses() {
        let lost = ledger.describe_loss(loss);
        let violation = match loss.cause {
            Cause::ModelFailed => ruling.flag(loss.event, "no-summary", format!("{lost}: a request for its summary failed, and nothing made that good once the model had recovered")),
            Cause::Refused => ruling
                .flag(loss.event, "refusal", format!("{lost}: the model declined to summarise it, and that answer was taken for a summary"))
                .with_help("Treat an answer that is a short apology as a failure, and keep the history."),
            Cause::CutOff { is_own_limit } => ruling
                .flag(loss.event, "cut-off", format!("{lost}: its summary stopped at the output limit, and was kept"))
                .at_level(if is_own_limit { Level::Warning } else { Level::Advice })
                .with_help("Check `stopReason` for `length`, and then ask again for a shorter summary."),
            _ => continue,
        };
        violation.resting_on(loss.rests_on.clone());
    }
}
