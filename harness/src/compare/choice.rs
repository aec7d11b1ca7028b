//! Which engines no other beats on both memory and cost, and what the extra memory costs.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Engine, Figures};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Choice {
    /// The engines that no other beats on both memory and cost, cheapest first. An engine that loses
    /// more turns than another is not among them.
    pub unbeaten: Vec<String>,
    /// The same in words, with what the extra memory costs.
    pub sentence: String,
}

/// The engines that have one pair of figures.
struct Point<'a> {
    names: Vec<&'a str>,
    /// `None` if the workloads state no facts.
    memory: Option<f64>,
    cost: u64,
}

impl Choice {
    pub(super) fn among(engines: &[Engine]) -> Self {
        Self::of(&Vec::from_iter(engines.iter().map(|it| (it.name.as_str(), &it.figures))))
    }

    fn of(engines: &[(&str, &Figures)]) -> Self {
        let measured = engines.iter().filter(|(_, it)| it.billed_tokens.is_some());
        let fewest_lost = measured.clone().filter_map(|(_, it)| it.turns_lost).min();
        // A lost turn is not billed, so such an engine would look cheap.
        let (rivals, losing): (Vec<_>, Vec<_>) =
            measured.copied().partition(|(_, it)| it.turns_lost == fewest_lost);
        let has_questions = rivals.iter().all(|(_, it)| it.questions_answerable.is_some());
        let points = frontier(&rivals, |it| {
            if has_questions { it.questions_answerable } else { it.facts_reachable }
        });
        let unbeaten: Vec<_> = points.iter().flat_map(|it| it.names.iter().copied()).collect();
        let mut sentence = match &points[..] {
            [] => "No engine was measured, so none can be chosen".into(),
            [cheapest, ..] => {
                let costs = points.windows(2).map(|pair| extra_cost(&pair[0], &pair[1]));
                let parts = [lowest_cost(cheapest, has_questions)].into_iter().chain(costs);
                let parts = Vec::from_iter(parts).join("; ");
                format!(
                    "No engine beats {} on both memory and cost: {parts}",
                    list(&unbeaten, "or")
                )
            }
        };
        if !losing.is_empty() {
            let names = Vec::from_iter(losing.iter().map(|(name, _)| *name));
            sentence += &format!(" (left out for losing turns: {})", names.join(", "));
        }
        if rivals.len() + losing.len() < engines.len() && !rivals.is_empty() {
            sentence += " (among the engines that were measured)";
        }
        Self {
            unbeaten: unbeaten.into_iter().map(String::from).collect(),
            sentence: sentence + ".",
        }
    }
}

/// Returns the points that no other beats, cheapest first. Each remembers more than the one before.
fn frontier<'a>(
    engines: &[(&'a str, &Figures)],
    memory: impl Fn(&Figures) -> Option<f64>,
) -> Vec<Point<'a>> {
    let point = |(name, figures): &(&'a str, &Figures)| {
        Some(Point { names: vec![name], memory: memory(figures), cost: figures.billed_tokens? })
    };
    let mut sorted: Vec<_> = engines.iter().filter_map(point).collect();
    let share = |point: &Point<'_>| point.memory.unwrap_or_default();
    sorted
        .sort_by(|one, other| one.cost.cmp(&other.cost).then(share(other).total_cmp(&share(one))));
    let mut points: Vec<Point<'_>> = Vec::new();
    for point in sorted {
        match points.last_mut() {
            Some(last) if (last.cost, last.memory) == (point.cost, point.memory) => {
                last.names.extend(point.names);
            }
            Some(last) if last.memory >= point.memory => {}
            _ => points.push(point),
        }
    }
    points
}

fn lowest_cost(point: &Point<'_>, has_questions: bool) -> String {
    let what = if has_questions { "questions answerable" } else { "facts reachable" };
    let memory = match point.memory {
        Some(share) => format!("with {:.1}% of the {what}", share * 100.0),
        None => "and the workloads state no fact to remember".into(),
    };
    format!("{} the least, {memory}", point.with_verb("cost"))
}

fn extra_cost(cheaper: &Point<'_>, point: &Point<'_>) -> String {
    let points = (point.memory.unwrap_or_default() - cheaper.memory.unwrap_or_default()) * 100.0;
    let percent = (point.cost - cheaper.cost) as f64 * 100.0 / cheaper.cost.max(1) as f64;
    let (adds, base) = (point.with_verb("add"), cheaper.names[0]);
    format!("{adds} {points:.1} points for {percent:.1}% more than {base} costs")
}

impl Point<'_> {
    fn with_verb(&self, verb: &str) -> String {
        format!(
            "{} {verb}{}",
            list(&self.names, "and"),
            if self.names.len() == 1 { "s" } else { "" }
        )
    }
}

fn list(names: &[&str], conjunction: &str) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => {
            format!("{} {conjunction} {last}", others.join(", "))
        }
        _ => names.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each engine is a name, a share of answerable questions, a bill and a number of lost turns.
    fn choose(engines: &[(&str, f64, u64, usize)]) -> Choice {
        let figures = engines.iter().map(|(_, memory, cost, lost)| Figures {
            questions_answerable: Some(*memory),
            billed_tokens: Some(*cost),
            turns_lost: Some(*lost),
            ..Figures::default()
        });
        let figures: Vec<_> = figures.collect();
        Choice::of(&Vec::from_iter(engines.iter().map(|it| it.0).zip(&figures)))
    }

    #[test]
    fn each_unbeaten_engine_is_priced_against_the_next_cheaper_one() {
        let engines = [
            ("best", 1.0, 300, 0),
            ("beaten", 0.7, 250, 0),
            ("a", 0.5, 100, 0),
            ("forgets", 0.4, 100, 0),
            ("b", 0.5, 100, 0),
            ("better", 0.7, 150, 0),
        ];
        assert_eq!(
            choose(&engines).sentence,
            "No engine beats a, b, better or best on both memory and cost: a and b cost the least, \
             with 50.0% of the questions answerable; better adds 20.0 points for 50.0% more than a \
             costs; best adds 30.0 points for 100.0% more than better costs."
        );
    }

    #[test]
    fn an_engine_does_not_win_by_losing_turns() {
        let choice = choose(&[("sound", 0.5, 100, 0), ("broken", 0.5, 10, 3)]);
        assert_eq!(choice.unbeaten, ["sound"]);
        assert!(choice.sentence.contains("left out for losing turns: broken"));
    }
}
