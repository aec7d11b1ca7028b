use crate::ledger::Commit;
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
    not_flagged: &[
        "Repeats of turns that were not retried. Those are `history/duplicate`.",
        "A repeat that may have another cause: a turn before the retried one and a turn after it \
            must each appear once.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_commits(view);
    for (position, commit) in view.ledger.commits.iter().enumerate() {
        let Some(retry) = commit.calls.get(1) else { continue };
        let (earlier, later) = view.ledger.commits.split_at(position);
        for assembly in
            view.ledger.assemblies.iter().filter(|assembly| assembly.index > retry.index)
        {
            let repeated = assembly.repeated_in(assembly.shown());
            let Some(marker) = repeated.iter().find(|marker| commit.holds(**marker)) else {
                if shows(assembly, commit) {
                    ruling.exercised([assembly.index]);
                }
                continue;
            };
            if view.ledger.were_retried(&repeated, assembly.index)
                && shows_a_plain_turn(assembly, earlier)
                && shows_a_plain_turn(assembly, later)
            {
                let message = format!(
                    "after its commit was retried, {} appears twice in the context",
                    view.ledger.rows.describe(*marker)
                );
                ruling.flag(assembly.index, "stored-twice", message);
            }
        }
    }
}

/// Says whether the assembly shows a turn that was committed only once. Such a turn is the control,
/// since an engine may repeat turns without any retry.
fn shows_a_plain_turn(assembly: &Assembly<'_>, commits: &[Commit<'_>]) -> bool {
    let mut plain =
        commits.iter().filter(|it| !it.is_retried() && it.calls[0].index < assembly.index);
    plain.any(|commit| shows(assembly, commit))
}

fn shows(assembly: &Assembly<'_>, commit: &Commit<'_>) -> bool {
    assembly.shown().spoken.iter().any(|marker| commit.holds(*marker))
}
