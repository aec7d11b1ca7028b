use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "lifecycle/unreadable-result",
    level: Level::Error,
    title: "a result cannot be serialised",
    harm: "The host fails when it copies, logs or sends the value, and the turn fails with it.",
    help: "Return plain data: no cycles, BigInts or getters that throw, and nothing of many \
        megabytes.",
    reason: "Messages go to the provider as JSON, and other results into the host's records.",
    wrong: "return { messages: rows.map((row) => ({ ...row.message, id: row.rowid })), estimatedTokens }; // a BigInt",
    right: "return { messages: rows.map((row) => row.message), estimatedTokens };",
    not_flagged: &[
        "What `dispose`, `afterTurn`, `onSubagentEnded` and hooks return, which the host does \
            not keep.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

const IGNORED: [Method; 5] =
    [Method::Dispose, Method::AfterTurn, Method::OnSubagentEnded, Method::Rollback, Method::Hook];

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let unreadable = |value| js::find(value, "unreadable").or_else(|| js::find(value, "bigint"));
    for placed in view.valid_calls().filter(|placed| !IGNORED.contains(&placed.call.method)) {
        let Some(result) = placed.call.returned() else { continue };
        ruling.exercised([placed.index]);
        if let Some(value) = unreadable(&result.value) {
            let method = placed.call.method;
            ruling.flag(
                placed.index,
                method.name(),
                format!("what {method} returned holds {}", js::describe(value)),
            );
        }
    }
    for assembly in &view.ledger.assemblies {
        if let Some(value) = assembly.made().iter().find_map(|message| unreadable(message.value()))
        {
            ruling.flag(
                assembly.index,
                "assemble",
                format!("an assembled message holds {}", js::describe(value)),
            );
        }
    }
}
