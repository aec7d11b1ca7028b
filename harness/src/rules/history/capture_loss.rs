use crate::rules::prelude::*;
use crate::scenario::script::ScriptedTurn;

pub static RULE: Rule = Rule {
    id: "history/capture-loss",
    level: Level::Error,
    title: "an engine that stores turns has lost one",
    harm: "What was said is missing from the agent's memory for good, and nothing shows it until \
        it is needed.",
    help: "Store from `commitTurn` on durable hosts, which call neither `afterTurn` nor \
        `ingest`. Equal text, or a reused call id, is still a new message.",
    reason: "The author has declared `intent.stores-turns`. The evidence is the recall probe, or \
        else what reaches the declared service.",
    wrong: r#"async commitTurn() { return { status: "committed" }; } // afterTurn stores"#,
    right: r#"async commitTurn({ advancementKey, messages }) {
  return { status: (await store.add(advancementKey, messages)) ? "committed" : "duplicate" };
}"#,
    not_flagged: &[
        "Turns that the host never handed over, heartbeats, and sessions that \
            `intent.excludes-keys` names.",
        "Turns from before a reset, or from while a backend was down.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |case, ruling| check(&case.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let intent = ledger.intent;
    if !intent.stores_turns && !intent.lossless {
        return match ledger.tools.first() {
            Some(tool) => ruling.needs(&format!("the plugin has tools, such as `{tool}`: if one finds stored turns, declare `intent.stores-turns` and `intent.recall`")),
            None if ledger.delivered().is_empty() => ruling.needs_by_default("declare `intent.stores-turns` if the engine keeps every turn"),
            None => ruling.needs("turns reach a service: if it keeps them all, declare `intent.stores-turns`"),
        };
    }
    if intent.recall.is_none() {
        ruling.needs("give a probe in `intent.recall`");
        return check_traffic(ledger, ruling);
    }
    for recall in
        ledger.recalls.iter().filter(|it| it.is_owed && !(it.is_compacted && intent.lossless))
    {
        ruling.exercised(recall.events());
        if !recall.is_found {
            let message =
                format!("the recall probe does not find {}", ledger.rows.describe(recall.wanted));
            ruling.flag(recall.index, "not-stored", message).resting_on(recall.events());
        }
    }
}

/// Flags a turn that never reached the service, although an earlier and a later turn did.
fn check_traffic(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let delivered = ledger.delivered();
    let replies = ledger.script.turns.iter().filter_map(|turn| Some((turn, turn.reply.marker?)));
    let owed: Vec<_> = replies.filter(|(_, reply)| ledger.is_owed(*reply, usize::MAX)).collect();
    for (position, (turn, reply)) in owed.iter().enumerate() {
        let is_stored = |(other, reply): &(&ScriptedTurn, _)| {
            delivered.contains(reply) && turn.session == other.session
        };
        if owed[..position].iter().any(is_stored) && owed[position + 1..].iter().any(is_stored) {
            ruling.exercised(ledger.fed_at(*reply));
            if !delivered.contains(reply) {
                let text = ledger.rows.describe(*reply);
                let message =
                    format!("{text} never reached the service, although the turns around it did");
                ruling.flag(ledger.fed_at(*reply), "not-stored", message);
            }
        }
    }
}
