use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "commit/bad-status",
    level: Level::Error,
    title: "`commitTurn` answers with neither `committed` nor `duplicate`",
    harm: "The commit stays in the host's queue and is retried for ever. Each later turn of \
        the session falls back to legacy.",
    help: "Return `{ status: \"committed\" }`, or `{ status: \"duplicate\" }` for a key that \
        is already stored.",
    reason: "The host clears a commit from its queue only on those two statuses.",
    wrong: "async commitTurn(turn) { await store.add(turn); return { ok: true }; }",
    right: r#"async commitTurn(turn) { return { status: (await store.add(turn)) ? "committed" : "duplicate" }; }"#,
    not_flagged: &[],
    effect: Effect::None,
    required: true,
    excuses: &[Outage],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_commits(view);
    for placed in view.calls_of(Method::CommitTurn) {
        let Some(result) = placed.call.returned() else { continue };
        ruling.exercised([placed.index]);
        let answer = match result.value.get("status") {
            Some(status) if status == "committed" || status == "duplicate" => continue,
            Some(status) => format!("the status {}", js::describe(status)),
            None if js::is_object(&result.value) => "an object with no status".into(),
            None => js::describe(&result.value),
        };
        ruling.flag(placed.index, "status", format!("commitTurn answered with {answer}"));
    }
}
