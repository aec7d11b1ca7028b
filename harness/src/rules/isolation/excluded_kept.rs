use crate::ledger::Relation;
use crate::rules::prelude::*;
use crate::scenario::script::Part;

pub static RULE: Rule = Rule {
    id: "isolation/excluded-kept",
    level: Level::Error,
    title: "an excluded session was kept",
    harm: "Jobs or private chats that users excluded end up in the agent's memory.",
    help: "Test the session key on every path that stores, `commitTurn` included.",
    reason: "The author has declared `intent.excludes-keys`. The rule looks for the session's \
        reply in the recall probe's answer, in another session's context, and in requests to a \
        service.",
    wrong: "async commitTurn(turn) { return store.add(turn); } // only afterTurn looks at the key",
    right: r#"async commitTurn(turn) { return isExcluded(turn.sessionKey) ? { status: "committed" } : store.add(turn); }"#,
    not_flagged: &["A search with the session's prompt."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let (intent, rows) = (ledger.intent, &ledger.rows);
    if intent.excludes_keys.is_empty() {
        return ruling.not_applicable("`intent.excludes-keys` is not declared");
    }
    if intent.recall.is_none()
        && ledger.delivered().is_empty()
        && intent.recalls_across_sessions != Some(true)
    {
        ruling.needs("give a probe in `intent.recall`");
    } else if let Some(assembly) =
        ledger.assemblies.iter().find(|it| ledger.is_excluded(it.session))
    {
        ruling.exercised([assembly.index]);
    } else {
        ruling.needs("write a scenario with a `session` whose name `intent.excludes-keys` matches");
    }
    let is_excluded = |row| {
        rows.is_said_once(row)
            && rows.turn_of(row).is_some_and(|it| ledger.is_excluded(&it.session))
    };
    for recall in ledger.recalls.iter().filter(|it| it.is_found && is_excluded(it.wanted)) {
        ruling.flag(recall.index, "kept", "the recall probe finds a turn of an excluded session");
    }
    for stray in ledger
        .strays()
        .iter()
        .filter(|it| it.relation == Relation::OtherSession && is_excluded(it.row))
    {
        ruling.flag(stray.event, "kept", stray.describe(ledger, "an excluded session"));
    }
    for (index, _, write) in ledger.writes() {
        if write.markers.iter().any(|row| rows.part(*row) == Some(Part::Reply) && is_excluded(*row))
        {
            let message = format!(
                "a reply of an excluded session was sent to the service \"{}\"",
                write.service
            );
            ruling.flag(index, "kept", message);
        }
    }
}
