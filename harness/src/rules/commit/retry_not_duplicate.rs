use crate::ledger::TracedCall;
use crate::rules::prelude::*;
use crate::trace::{Kind, Notice};

pub static RULE: Rule = Rule {
    id: "commit/retry-not-duplicate",
    level: Level::Error,
    title: "a retried turn was committed twice",
    harm: "An engine that stores the turn again makes the agent repeat itself. The host \
        treats both answers alike, so nothing else shows it.",
    help: "Store `advancementKey` in the same atomic write as the turn, where every instance \
        and process will find it.",
    reason: "The host retries a commit whose answer it lost: on a new instance, after a restart, \
        or through another session's instance. The engine has declared `atomic-idempotent-v1`, \
        which applies to a stateless engine too.",
    wrong: "const seen = new Set(); // made anew by the factory, for every turn",
    right: r#"const isNew = await store.insertUnlessPresent(sessionId, advancementKey, messages);
return { status: isNew ? "committed" : "duplicate" };"#,
    not_flagged: &["Sessions that `intent.excludes-keys` names.", "Throwing when the store fails."],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_commits(view);
    for commit in view
        .ledger
        .commits
        .iter()
        .filter(|commit| commit.is_retried() && !view.ledger.is_excluded(commit.session))
    {
        let mut committed = commit.answered("committed");
        let Some(first) = committed.next() else { continue };
        ruling.exercised([first.index]);
        if let Some(again) = committed.next() {
            let message = format!(
                "commitTurn answered \"committed\" for a key that it had accepted {}",
                circumstance(view, first, again)
            );
            ruling.flag(again.index, "committed-again", message);
        }
    }
}

fn circumstance(
    view: &TraceView<'_>,
    first: &TracedCall<'_>,
    again: &TracedCall<'_>,
) -> &'static str {
    let between = &view.events[first.index..again.index];
    let running = again.event.turn.map(|turn| view.script.turns[turn].session.as_str());
    if between.iter().any(|event| matches!(event.kind, Kind::Notice(Notice::Restarted { .. }))) {
        "before the restart"
    } else if first.call.instance == again.call.instance {
        "on the same instance"
    } else if first.event.turn == again.event.turn {
        "on another instance at the same time"
    } else if running != again.event.session.as_deref() {
        "before, when the retry came through another session's instance"
    } else {
        "on an earlier instance"
    }
}
