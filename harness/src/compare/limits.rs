//! How much worse than the first engine the others may be.

use super::prices::non_negative;
use super::{Engine, Figures};

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits, against the first target")]
pub struct Limits {
    /// Fail if the share of answerable questions, or of facts in the prompt or reachable, falls by more percentage points
    #[arg(long, value_name = "POINTS", value_parser = percentage)]
    max_memory_loss: Option<f64>,
    /// Fail if the billed tokens rise by more percent
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_cost_increase: Option<f64>,
}

impl Limits {
    pub fn is_set(&self) -> bool {
        self.max_memory_loss.is_some() || self.max_cost_increase.is_some()
    }

    pub(super) fn exceeded(&self, engines: &[Engine]) -> Vec<String> {
        let Some((first, others)) = engines.split_first() else { return Vec::new() };
        let first = (first.name.as_str(), &first.figures);
        others.iter().flat_map(|it| self.exceeded_by((&it.name, &it.figures), first)).collect()
    }

    /// Whether every figure that a limit needs was measured.
    pub(super) fn can_judge(&self, engines: &[Engine]) -> bool {
        engines.iter().all(|engine| self.are_measured_in(&engine.figures))
    }

    pub fn are_measured_in(&self, figures: &Figures) -> bool {
        (self.max_memory_loss.is_none() || figures.facts_in_prompt.is_some())
            && (self.max_cost_increase.is_none() || figures.billed_tokens.is_some())
    }

    /// Describes each limit that one engine exceeds against another. Each is given with its name.
    pub fn exceeded_by(
        &self,
        (name, new): (&str, &Figures),
        (base, old): (&str, &Figures),
    ) -> Vec<String> {
        let loss = |old: Option<f64>, new: Option<f64>| Some((old? - new?) * 100.0);
        let costs = old.billed_tokens.zip(new.billed_tokens);
        let increase =
            costs.map(|(old, new)| (new as f64 - old as f64) * 100.0 / old.max(1) as f64);
        let changes = [
            (
                loss(old.questions_answerable, new.questions_answerable),
                self.max_memory_loss,
                " points fewer answerable questions",
            ),
            (
                loss(old.facts_in_prompt, new.facts_in_prompt),
                self.max_memory_loss,
                " points fewer facts in the prompt",
            ),
            (
                loss(old.facts_reachable, new.facts_reachable),
                self.max_memory_loss,
                " points fewer reachable facts",
            ),
            (increase, self.max_cost_increase, "% more billed tokens"),
        ];
        let describe = |(change, limit, what): (Option<f64>, Option<f64>, &str)| {
            let (change, limit) = change.zip(limit).filter(|(change, limit)| change > limit)?;
            Some(format!("{name} has {change:.1}{what} than {base}, and the limit is {limit}"))
        };
        let mut exceeded: Vec<_> = changes.into_iter().filter_map(describe).collect();
        // An engine that loses turns sends less and is told less, and must not pass for that.
        let turns =
            old.turns_lost.zip(new.turns_lost).filter(|(old, new)| self.is_set() && new > old);
        exceeded.extend(
            turns.map(|(old, new)| format!("{name} loses {new} turns, and {base} loses {old}")),
        );
        exceeded
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    non_negative(text.trim().trim_end_matches('%'))
}
