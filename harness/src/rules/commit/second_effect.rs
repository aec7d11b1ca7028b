use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "commit/second-effect",
    level: Level::Error,
    title: "a retried commit was stored again",
    harm: "The model sees the turn twice from then on, and repeats itself.",
    help: "Look for `advancementKey` before writing anything, in the same transaction as the \
        write.",
    reason: "A retry must change nothing, whatever it answers.",
    wrong: r#"store.append(messages);
return { status: store.addKey(advancementKey) ? "committed" : "duplicate" };"#,
    right: r#"if (!store.appendOnce(advancementKey, messages)) return { status: "duplicate" };
return { status: "committed" };"#,
    not_flagged: &["Repeats of turns that were not retried. Those are `history/duplicate`."],
    required: true,
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.require_commits(ruling);
    let Some(first_retry) = case
        .commits
        .iter()
        .filter_map(|commit| commit.calls.get(1))
        .map(|placed| placed.index)
        .min()
    else {
        return;
    };
    for assembly in case.assemblies.iter().filter(|assembly| assembly.index > first_retry) {
        ruling.exercised();
        let repeated = assembly.repeated();
        if let Some(marker) = repeated.first().filter(|_| case.retries_explain(assembly, &repeated))
        {
            let message = format!(
                "after its commit was retried, {} appears twice in the context",
                describe(case.script, *marker)
            );
            ruling.flag(assembly.index, "stored-twice", message);
        }
    }
}
