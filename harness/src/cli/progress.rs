//! A progress bar on a terminal's standard error, and nothing anywhere else.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::check::{Plan, Watcher};
use crate::report::inert_line;
use crate::scenario::Scenario;
use crate::trace::Trace;

const TEMPLATE: &str = "{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}";
const TICK: Duration = Duration::from_millis(120);

/// Dropping it clears the bar.
pub struct Progress(ProgressBar);

impl Progress {
    /// The bar would tear the engine's own output, so it gives way to that.
    pub fn new(plan: &Plan) -> Self {
        let engine_prints = plan.setup.show_output || plan.setup.inspect;
        let bar = if engine_prints { ProgressBar::hidden() } else { ProgressBar::new(0) };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

impl Watcher for Progress {
    fn planned(&self, total: usize) {
        self.0.set_length(total as u64);
        if !self.0.is_hidden() {
            self.0.enable_steady_tick(TICK);
        }
    }

    fn played(&self, scenario: &Scenario, trace: &Trace) {
        self.0.inc(1);
        self.0.set_message(if Some(self.0.position()) >= self.0.length() {
            "confirming and shrinking findings".into()
        } else {
            inert_line(&format!("{} on {}", scenario.name, trace.host))
        });
    }
}
