use crate::ledger::Commit;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "commit/ack-without-write",
    level: Level::Error,
    title: "a commit was acknowledged although its write failed",
    harm: "The host drops the turn from its queue, so what was said during an outage is never \
        stored.",
    help: "Let `commitTurn` throw when the write fails. The host then keeps the turn and \
        retries.",
    reason: "The rule looks for a turn that was acknowledged while a declared service was down. \
        Unlike the turns before and after, it never reached the service, or the recall probe does \
        not find it.",
    wrong: r#"await service.add(messages).catch(log);
return { status: "committed" };"#,
    right: r#"await service.add(messages);
return { status: "committed" };"#,
    not_flagged: &[
        "An engine that spools the turn and sends it once the service is back.",
        "Without `intent.stores-turns` this is a warning.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[FailedBackend],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    if view.config.services.is_empty() {
        return ruling.not_applicable("no service is declared");
    }
    ruling.needs_commits(view);
    let delivered = view.ledger.delivered();
    let recalls: Vec<_> = view
        .ledger
        .recalls
        .iter()
        .filter(|it| it.is_own && view.ledger.outage_at(&view.events[it.index]).is_none())
        .collect();
    // Look for the reply to distinguish a write from a search, which also sends the user's words.
    let is_delivered = |commit: &Commit<'_>| {
        let reply = commit.messages.last().and_then(|message| message.sightings().last());
        let reply = reply?.marker;
        let probed = recalls
            .iter()
            .rfind(|recall| recall.wanted == reply)
            .filter(|recall| commit.calls.iter().all(|call| call.index < recall.index))
            .filter(|_| view.intent.stores_turns);
        Some(probed.map_or(delivered.contains(&reply), |recall| recall.is_found))
    };
    for (position, commit) in view.ledger.commits.iter().enumerate() {
        let is_written = |other: &&Commit<'_>| {
            other.session == commit.session && is_delivered(other) == Some(true)
        };
        let is_framed = view.ledger.commits[..position].iter().any(|other| is_written(&other))
            && view.ledger.commits[position + 1..].iter().filter(is_written).count() >= 2;
        if !is_framed || view.ledger.outage_at(commit.calls[0].event).is_none() {
            continue;
        }
        ruling.exercised([commit.calls[0].index]);
        if let (Some(acknowledged), Some(false)) =
            (commit.answered("committed").next(), is_delivered(commit))
        {
            ruling
                .flag(acknowledged.index, "service-down", "commitTurn answered \"committed\" while the service was down or answered with an error, and never stored that turn")
                .at_level(if view.intent.stores_turns { Level::Error } else { Level::Warning });
        }
    }
}
