//! Finds the strings and patterns that a plugin compares with a text, a tool's name, a model or a
//! provider, and makes sessions in which those comparisons succeed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Random;
use super::place::{Field, Hint, pattern};
use crate::check::{self, Plan};
use crate::dimensions::{ordinary_turn, prefix_texts};
use crate::engine::{DriverError, Probes};
use crate::host::{self, Setup};
use crate::scenario::script::Script;
use crate::scenario::{Compact, Filler, Probe, Round, Scenario, Step, Turn, limits};

/// A large plugin reports its comparisons a few at a time, so a short session is repeated.
const MAX_REPEATS: usize = 8;
/// A plugin that hangs is not waited for here. The run itself reports that.
const DEADLINE_SECONDS: f64 = 5.0;
const MAX_SESSIONS: usize = 6;
const TURNS_IN_A_SESSION: usize = 8;

#[derive(Default)]
pub struct Constants {
    texts: BTreeSet<String>,
    tools: BTreeSet<String>,
    models: BTreeSet<String>,
    providers: BTreeSet<String>,
}

impl Constants {
    /// Plays `sample` with probes in the plugin's code. Finds nothing if the plugin does not work.
    pub fn find(plan: &Plan, sample: &Scenario) -> Self {
        if plan.setup.target.root().is_none() || plan.setup.inspect {
            return Self::default();
        }
        let search = async |(): &()| {
            tokio::select! {
                found = Self::search(plan, sample) => found,
                () = plan.interrupt.raised() => Ok(Self::default()),
            }
        };
        check::in_parallel(&[()], 1, search).into_iter().flatten().next().unwrap_or_default()
    }

    async fn search(plan: &Plan, sample: &Scenario) -> Result<Self, DriverError> {
        let probes = Some(Arc::new(Probes::default()));
        let mut setup = Setup { probes, real_host: None, ..plan.setup.unobserved() };
        let limits = &mut Arc::make_mut(&mut setup.config).limits;
        limits.deadline_seconds = limits.deadline_seconds.min(DEADLINE_SECONDS);
        let mut host = host::open(&setup, plan.hosts[0]).await?;
        let (mut constants, mut sites) = (Self::default(), BTreeSet::new());
        let mut scenario = Scenario { api: None, ..sample.clone() };
        for _ in 0..MAX_REPEATS {
            let trace = host.play(&scenario).await?;
            let operands = host.coverage().await.unwrap_or_default().operands;
            let new = Vec::from_iter(operands.iter().filter(|it| !sites.contains(&it.site)));
            if new.is_empty() {
                break;
            }
            for hint in Hint::all(&new, &scenario, &trace) {
                constants.add(&hint, &trace.script, &setup);
            }
            // A scripted result would not be what the plugin's own tool gives.
            constants.tools.retain(|name| !trace.loaded.tools.contains(name));
            sites.extend(operands.iter().map(|it| it.site));
            let turn = Turn { times: Some(2), tools: vec![Round::default()], ..Turn::default() };
            scenario.steps = vec![Step::Turn(turn)];
        }
        host.close().await;
        Ok(constants)
    }

    fn add(&mut self, hint: &Hint, script: &Script, setup: &Setup) {
        let source = hint.wanted["pattern"].as_str();
        let mut random = Random::new(hint.wanted.to_string());
        let example = source.and_then(|it| pattern::example(it, &mut random));
        let Some(words) = example.or(hint.wanted.as_str().map(String::from)) else { return };
        let is_said = || script.turns.iter().any(|turn| turn.user.text.contains(&words));
        if setup.config.redact(&words) != words {
            return;
        }
        for field in &hint.fields {
            match field {
                Field::Texts(_) => {
                    let is_telling = words.trim().chars().count() > 1 && !is_said();
                    self.texts.extend(is_telling.then(|| words.clone()));
                    self.texts.extend(source.and_then(|it| pattern::near_miss(it, &mut random)));
                }
                Field::ToolName if limits::is_tool_name(&words) => {
                    _ = self.tools.insert(words.clone())
                }
                // A separator, as in `provider/model`, names nothing.
                _ if !words.contains(char::is_alphabetic) => {}
                Field::Model => _ = self.models.insert(words.clone()),
                Field::Provider => _ = self.providers.insert(words.clone()),
                _ => {}
            }
        }
    }

    /// Returns a copy of `sample` for each model or provider, and sessions with the texts and tools.
    pub fn scenarios(&self, sample: &Scenario) -> Vec<Scenario> {
        let named = |model: Option<&String>, provider: Option<&String>| Scenario {
            about: "A session with a model or a provider that the plugin's code names.".into(),
            api: None,
            model: model.cloned(),
            provider: provider.cloned(),
            ..sample.clone()
        };
        let models =
            pairs(&self.models, &self.providers).map(|(model, provider)| named(model, provider));
        let turns: Vec<_> = pairs(&self.texts, &self.tools).map(turn_with).collect();
        let said = turns.chunks(TURNS_IN_A_SESSION).map(|turns| {
            let plain = || Step::Turn(Turn::default());
            let end = [
                plain(),
                Step::Compact(Compact::default()),
                plain(),
                Step::Recall(Probe::default()),
            ];
            let about = "A session with words and tools that the plugin's code looks for.".into();
            Scenario { about, ..Scenario::new("", [turns, &end].concat()) }
        });
        let all = models.take(MAX_SESSIONS).chain(said.take(MAX_SESSIONS));
        all.filter(|it| limits::check(it).is_ok()).collect()
    }
}

/// Returns the first members of both sets, then the second, and so on until both are used up.
fn pairs<'a>(
    one: &'a BTreeSet<String>,
    other: &'a BTreeSet<String>,
) -> impl Iterator<Item = (Option<&'a String>, Option<&'a String>)> {
    let (mut one, mut other) = (one.iter(), other.iter());
    std::iter::from_fn(move || Some((one.next(), other.next())).filter(|it| *it != (None, None)))
}

fn turn_with((words, tool): (Option<&String>, Option<&String>)) -> Step {
    let round = Round { name: tool.cloned(), ..Round::default() };
    let mut turn = Turn { tools: vec![round], ..ordinary_turn() };
    prefix_texts(&mut turn, words.map_or("", String::as_str), Filler::Ascii);
    Step::Turn(turn)
}
