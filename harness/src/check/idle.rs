//! Explains why an engine that owns compaction only ever passed the history through.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::{Plan, in_parallel};
use crate::contract::Method;
use crate::dimensions::ordinary_turn;
use crate::engine::probes::Counter;
use crate::engine::{DriverError, Probes};
use crate::host::{self, Setup};
use crate::scenario::{Compact, RawCall, Scenario, Step, Turn};

/// So many ordinary turns overfill this window, which gives any such engine a reason to act.
const TURNS: u32 = 20;
const WINDOW: u32 = 24_000;
const MAX_QUOTED_CHARACTERS: usize = 120;

/// Returns the note for the report, with the condition that keeps most of the code from running.
pub(super) fn note(plan: &Plan) -> String {
    let note = "the engine owns compaction, but it only ever passed the history through, so its main \
        work is unchecked";
    let found = in_parallel(&[()], 1, async |()| unmet_condition(plan).await);
    match found.into_iter().flatten().flatten().next() {
        Some(condition) => format!(
            "{note}. This condition always went the same way, and a scenario's `model`, `provider` or \
             `options` may change that: {condition}"
        ),
        None => note.into(),
    }
}

async fn unmet_condition(plan: &Plan) -> Result<Option<String>, DriverError> {
    let Some(root) = plan.setup.target.root().and_then(|it| it.canonicalize().ok()) else {
        return Ok(None);
    };
    let probes = Arc::new(Probes::default());
    let setup = Setup {
        probes: Some(probes.clone()),
        real_host: None,
        inspect: false,
        ..plan.setup.unobserved()
    };
    let mut host = host::open(&setup, plan.hosts[0]).await?;
    let mut reach = async |steps: Vec<Step>| {
        host.play(&Scenario { window: Some(WINDOW), ..Scenario::new("idle", steps) }).await?;
        let hits = host.coverage().await.unwrap_or_default().hits;
        Ok::<_, DriverError>(HashSet::from_iter(hits.into_iter().map(|(counter, _)| counter)))
    };
    let talk = Turn { times: Some(TURNS), ..ordinary_turn() };
    let mut reached =
        reach(vec![Step::Turn(talk.clone()), Step::Compact(Compact::default())]).await?;
    let assemble = RawCall {
        session: None,
        method: Method::Assemble,
        set: BTreeMap::new(),
        remove: Vec::new(),
    };
    let in_assemble =
        reach(vec![Step::Turn(Turn { unseen: true, ..talk }), Step::Call(assemble)]).await?;
    reached.extend(&in_assemble);
    host.close().await;

    let conditions = probes.files().into_iter().filter_map(|(path, counters)| {
        let source = std::fs::read_to_string(&path).ok()?;
        let (weight, line) = heaviest_condition(&source, &counters, &in_assemble, &reached)?;
        let text = source.lines().nth(line - 1)?.trim().chars().take(MAX_QUOTED_CHARACTERS);
        let path = path.strip_prefix(&root).unwrap_or(&path).display();
        Some((weight, format!("{path}:{line}: {}", String::from_iter(text))))
    });
    Ok(conditions.max().map(|(_, condition)| condition))
}

/// Returns the line of the `if` that ran in `assemble` and is followed by the most code that did not, with the
/// length of that code.
fn heaviest_condition(
    source: &str,
    counters: &[Counter],
    in_assemble: &HashSet<u32>,
    reached: &HashSet<u32>,
) -> Option<(usize, usize)> {
    let lines: Vec<_> = source.lines().collect();
    let text = |line: &u32| lines.get(*line as usize - 1).map_or("", |it| it.trim());
    let has_run = |counter: &&Counter| reached.contains(&counter.id);
    let conditions =
        counters.iter().enumerate().filter(|(_, it)| in_assemble.contains(&it.id)).filter_map(
            |(at, counter)| {
                let line = counter.statements.last().filter(|line| text(line).starts_with("if"))?;
                // What is left out is the body of the `if` or, if that returns, what follows it.
                let later = counters[at + 1..].iter().filter(|it| !it.statements.is_empty());
                let skips_body = later.clone().next().is_some_and(|it| has_run(&it));
                let unreached = later.skip(skips_body.into()).take_while(|it| !has_run(it));
                let weight: usize =
                    unreached.flat_map(|it| &it.statements).map(|line| text(line).len()).sum();
                (weight > 0).then_some((weight, *line as usize))
            },
        );
    conditions.max()
}
