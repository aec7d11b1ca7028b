//! What a run says on standard error while it works.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::output::Reports;
use super::print;
use crate::check::{Baseline, Finding, Plan, Watcher};
use crate::config::Level;
use crate::report::{Format, inert_line};
use crate::scenario::Scenario;
use crate::trace::Trace;

const TEMPLATE: &str = "{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}";
const TICK: Duration = Duration::from_millis(120);

/// Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    /// Whether each scenario gets a line. A real host is too slow to wait for in silence.
    writes_lines: bool,
    /// The findings that this does not cover are printed as they are confirmed.
    baseline: Option<Baseline>,
    /// The rule and the cause of each finding that has been printed.
    printed: Mutex<HashSet<(&'static str, String)>>,
}

impl Progress {
    /// The bar would tear the engine's own output, so it gives way to that.
    pub fn new(plan: &Plan) -> Self {
        let engine_prints = plan.setup.show_output || plan.setup.inspect;
        let has_bar = std::io::stderr().is_terminal() && !engine_prints;
        let bar = if has_bar { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            writes_lines: !has_bar && plan.setup.real_host.is_some(),
            baseline: None,
            printed: Mutex::default(),
        }
    }

    /// Also prints findings, unless a program reads the output.
    pub fn with_findings(self, reports: &Reports, baseline: &Baseline) -> Self {
        Self { baseline: (reports.printed() != Format::Json).then(|| baseline.clone()), ..self }
    }
}

impl Watcher for Progress {
    fn planned(&self, total: usize) {
        self.bar.set_length(total as u64);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(TICK);
        }
        if self.writes_lines {
            print::err("starting the gateway\n");
        }
    }

    fn played(&self, scenario: &Scenario, trace: &Trace) {
        self.bar.inc(1);
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
        let name = inert_line(&format!("{} on {}", scenario.name, trace.host));
        if self.writes_lines {
            print::err(&format!(
                "{}s: played {done}/{total} {name}\n",
                self.bar.elapsed().as_secs()
            ));
        }
        self.bar.set_message(if done < total { name } else { "confirming findings".into() });
    }

    fn wants_findings_early(&self) -> bool {
        self.baseline.is_some()
    }

    fn confirmed(&self, finding: &Finding) {
        let is_new = self.baseline.as_ref().is_some_and(|it| !it.covers(finding));
        let mut printed = self.printed.lock();
        if is_new
            && finding.level < Level::Advice
            && finding.is_established()
            && printed.insert((finding.rule.id, finding.cause.clone()))
        {
            let line = format!("found {}: {}\n", finding.rule.id, inert_line(&finding.message));
            self.bar.suspend(|| print::err(&line));
        }
    }
}
