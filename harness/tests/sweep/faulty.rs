//! A mutant gets the finding that it names, and trips only the rules that it lists.

use std::collections::BTreeSet;

use ctxcheck::check::{Plan, Sighting};

use crate::mutant::Mutant;
use crate::seen::{Seen, assert_caught, examine, list, play_until};
use crate::subject::Subject;

pub fn check_caught(mutant: &Mutant) {
    let seen = play_until_caught(mutant);
    assert_caught(mutant, &seen);

    // Whether a faulty engine also exceeds a limit in real time depends on the machine.
    let is_other = |it: &&Seen| mutant.rule.as_deref() != Some(it.rule) && !it.is_timed;
    let others: BTreeSet<_> = seen.iter().filter(is_other).map(|it| it.rule).collect();
    let listed: BTreeSet<_> = mutant.also.iter().map(String::as_str).collect();
    // The generated sessions change with the table of dimensions, and so do a fault's side effects.
    let agrees = if mutant.value.is_some() { others.is_subset(&listed) } else { others == listed };
    assert!(agrees, "`also` lists {listed:?}, but it trips {others:?}:{}", list(&seen));
}

/// A measurement: `run --quick` is not meant to catch every mutant.
pub fn check_caught_by_quick_run(mutant: &Mutant) {
    let subject = Subject::whole(mutant, mutant.build());
    let plan = Plan { samples_other_hosts: true, ..subject.plan.clone() }.quick();
    let shows = |it: &Sighting| Seen::from(it).has_rule_of(mutant);
    let played = play_until(&plan, |played| played.sightings.iter().any(shows));
    assert!(played.is_some(), "a quick run misses it");
}

/// Several generated sessions have the mutant's value, and the first that shows the fault is enough.
fn play_until_caught(mutant: &Mutant) -> Vec<Seen> {
    let subject = Subject::built(mutant, mutant.build());
    if mutant.value.is_none() {
        return examine(&mutant.name, &subject.plan).0;
    }
    let mut seen = Vec::new();
    for session in subject.plan.groups.concat() {
        let plan = Plan { groups: vec![vec![session]], ..subject.plan.clone() };
        seen.extend(examine(&mutant.name, &plan).0);
        if seen.iter().any(|it| it.is_named_by(mutant)) {
            break;
        }
    }
    seen
}
