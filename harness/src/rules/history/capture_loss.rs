use crate::rules::prelude::*;
use crate::scenario::script::{Act, ScriptedTurn};

pub static RULE: Rule = Rule {
    id: "history/capture-loss",
    level: Level::Error,
    title: "an engine that stores turns has lost one",
    harm: "What was said is missing from the agent's memory for good, and nothing shows it until \
        it is needed.",
    help: "Store turns in `commitTurn`, since the newest hosts call neither `afterTurn` nor \
        `ingest`. Equal text, or a reused call id, is still a new message.",
    reason: "The author has declared `intent.stores-turns`. The rule checks the recall probe's \
        results, what reaches the declared service, and the plugin's files.",
    wrong: r#"async commitTurn() { return { status: "committed" }; } // afterTurn stores"#,
    right: r#"async commitTurn({ advancementKey, messages }) {
  return { status: (await store.add(advancementKey, messages)) ? "committed" : "duplicate" };
}"#,
    not_flagged: &[
        "Turns that the host never handed over, heartbeats, and sessions that \
            `intent.excludes-keys` names.",
        "Turns from before a reset.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[FailedBackend, Outage],
    check: |view, ruling| {
        check(&view.ledger, ruling);
        check_files(view, ruling);
    },
};

/// A store may be compressed, but not to less than this part of what was said.
const MAX_COMPRESSION: usize = 4;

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

/// Flags an engine that acknowledges turns, and puts them in no file and no service.
fn check_files(view: &TraceView<'_>, ruling: &mut Ruling) {
    let (ledger, trace) = (&view.ledger, view.trace);
    let is_watched = view.config.is_self_contained()
        && !trace.stored.is_empty()
        && !view.script.acts.iter().any(Act::empties_state);
    let is_promised = view.intent.stores_turns || view.intent.lossless;
    let Some(grown) = trace.stored_bytes.filter(|_| is_watched && is_promised) else { return };
    let acknowledged =
        || ledger.commits.iter().filter_map(|it| Some((it, it.answered("committed").next()?)));
    let Some((_, last)) = acknowledged().next_back() else { return };
    let said: usize =
        acknowledged().flat_map(|(it, _)| it.messages).map(|it| it.text().len()).sum();
    let is_nowhere =
        trace.stored.iter().all(|copies| *copies == 0) && ledger.writes().next().is_none();
    if is_nowhere && (grown as usize) < said / MAX_COMPRESSION {
        let message = format!(
            "commitTurn answered \"committed\" for {said} bytes of text, but no file or service got any \
             of it, and the plugin's files grew by {grown} bytes"
        );
        ruling.flag(last.index, "nothing-written", message);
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
