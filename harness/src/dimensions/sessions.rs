//! The generated sessions of a default run, and the few of them that have each value once.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{DIMENSIONS, Row, covering_array};

/// Each row of the covering array, with the name of its scenario.
pub static SESSIONS: LazyLock<Vec<(String, Row)>> = LazyLock::new(|| {
    let rows = covering_array(&DIMENSIONS).into_iter().zip(1..);
    rows.map(|(row, number)| (format!("generated/{number:02}"), row)).collect()
});

/// Returns the named session if it is one of a few that together have every value.
pub fn in_short_selection(name: &str) -> Option<&'static Row> {
    static CHOSEN: LazyLock<Vec<&(String, Row)>> = LazyLock::new(short_selection);
    CHOSEN.iter().find(|(other, _)| other == name).map(|(_, row)| row)
}

/// Chooses greedily. A costly session is chosen only for a value that no other has.
fn short_selection() -> Vec<&'static (String, Row)> {
    let (mut chosen, mut covered) = (Vec::new(), HashSet::new());
    loop {
        let gain = |row: &Row| row.0.iter().filter(|it| !covered.contains(it.name)).count();
        let useful = SESSIONS.iter().rev().filter(|(_, row)| gain(row) > 0);
        let Some(best) = useful.max_by_key(|(_, row)| (!row.is_costly(), gain(row))) else {
            return chosen;
        };
        covered.extend(best.1.0.iter().map(|it| it.name));
        chosen.push(best);
    }
}
