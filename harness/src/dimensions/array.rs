//! Builds a covering array: a few sessions in which every two values of different dimensions meet.
//!
//! The method is greedy, as in AETG (Cohen and others, 1997), and uses no random numbers.

use super::{Dimension, Row, Value};

/// How many ordinary pairs one pair with a costly value is worth. Such pairs are then covered first,
/// and in few sessions.
const COSTLY_WEIGHT: u32 = 20;

struct Builder {
    /// Each value, with the index of its dimension.
    values: Vec<(usize, &'static Value)>,
    per_session: Vec<usize>,
    /// For each two values, what it is worth that they meet. That is 0 once they have met.
    worth: Vec<Vec<u32>>,
}

pub fn covering_array(dimensions: &[Dimension]) -> Vec<Row> {
    let crossed = dimensions.iter().enumerate().filter(|(_, it)| it.per_session > 0);
    let values: Vec<_> =
        crossed.flat_map(|(at, it)| it.values.iter().map(move |value| (at, value))).collect();
    let worth = |(dimension, value): &(usize, &Value)| {
        let with = |(other_dimension, other): &(usize, &Value)| match other_dimension == dimension {
            true => 0,
            false if value.is_costly || other.is_costly => COSTLY_WEIGHT,
            false => 1,
        };
        values.iter().map(with).collect()
    };
    let worth = values.iter().map(worth).collect();
    let per_session = dimensions.iter().map(|it| it.per_session).collect();
    let mut builder = Builder { values, per_session, worth };
    std::iter::from_fn(|| builder.next_row()).collect()
}

impl Builder {
    fn next_row(&mut self) -> Option<Row> {
        let open: Vec<u32> = self.worth.iter().map(|with| with.iter().sum()).collect();
        open.iter().any(|it| *it > 0).then_some(())?;
        let (mut free, mut chosen) = (self.per_session.clone(), Vec::new());
        let mut gains = vec![0; self.values.len()];
        loop {
            let is_eligible = |at: &usize| {
                let (dimension, value) = self.values[*at];
                let is_wasted = value.is_costly && open[*at] == 0;
                free[dimension] > 0 && !chosen.contains(at) && !is_wasted
            };
            let eligible = (0..self.values.len()).rev().filter(is_eligible);
            let Some(best) = eligible.max_by_key(|at| (gains[*at], open[*at])) else { break };
            free[self.values[best].0] -= 1;
            gains.iter_mut().zip(&self.worth[best]).for_each(|(gain, worth)| *gain += worth);
            chosen.push(best);
        }
        for one in &chosen {
            chosen.iter().for_each(|other| self.worth[*one][*other] = 0);
        }
        Some(Row(chosen.into_iter().map(|at| self.values[at].1).collect()))
    }
}
