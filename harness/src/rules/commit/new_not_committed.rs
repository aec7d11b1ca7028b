use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "commit/new-not-committed",
    level: Level::Error,
    title: "a new turn was taken for a duplicate",
    harm: "The host drops the turn from its queue, and the engine never stores it. The agent \
        forgets it for good.",
    help: "Decide by `advancementKey` alone. Equal text, or an equal position after a reset, \
        is still a new turn.",
    reason: "`duplicate` tells the host that this exact key is already stored.",
    wrong: r#"if (seen.has(hash(messages))) return { status: "duplicate" };"#,
    right: r#"if (seen.has(advancementKey)) return { status: "duplicate" };"#,
    not_flagged: &[
        "Sessions that `intent.excludes-keys` names.",
        "A key whose first commit threw, and so may have been stored.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.needs_commits(view);
    for (position, commit) in view.ledger.commits.iter().enumerate() {
        if view.ledger.is_excluded(commit.session)
            || commit.calls.iter().any(|placed| placed.call.returned().is_none())
        {
            continue;
        }
        ruling.exercised([commit.calls[0].index]);
        if commit.answered("duplicate").count() == commit.calls.len() {
            let opening = |messages: &[Message]| messages.first().map(Message::text);
            let is_repeat = view.ledger.commits[..position]
                .iter()
                .any(|earlier| opening(earlier.messages) == opening(commit.messages));
            let turn = if is_repeat {
                "a turn with the same words as an earlier one"
            } else {
                "a new turn"
            };
            let message = format!(
                "commitTurn answered \"duplicate\" for {turn}, whose key it had never seen"
            );
            ruling.flag(commit.calls[0].index, "new-key", message);
        }
    }
}
