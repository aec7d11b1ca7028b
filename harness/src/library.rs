//! Checking an engine written in Rust, from a test.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::check::{self, Plan, Report, Verdict};
use crate::config::{Config, Level};
use crate::contract::HostId;
use crate::engine::{Engine, Target};
use crate::host::Setup;
use crate::report::{self, Format};
use crate::scenario::Scenario;
use crate::{catalogue, rules};

/// What `ctxcheck run` does, for an [`Engine`]. It needs no Node and writes no findings.
#[must_use = "nothing is checked until `run` or `assert_passes`"]
pub struct Check {
    name: &'static str,
    target: Target,
    config: Config,
    hosts: Vec<HostId>,
    scenarios: Vec<Scenario>,
    fail_on: Level,
}

/// What a [`Check`] found. It displays as the text report.
#[must_use = "a failed check does not panic by itself"]
pub struct Checked(Report);

impl Check {
    /// `factory` makes an instance whenever the host wants one, as it does for every turn.
    pub fn new<E: Engine>(factory: impl Fn(&Value) -> E + Send + Sync + 'static) -> Self {
        Self {
            name: std::any::type_name::<E>(),
            target: Target::native(factory),
            config: Config::default(),
            hosts: Vec::new(),
            scenarios: Vec::new(),
            fail_on: Level::Warning,
        }
    }

    /// Takes the text of a `ctxcheck.toml`.
    ///
    /// # Panics
    /// If the text is no valid configuration.
    #[track_caller]
    pub fn config(mut self, toml: &str) -> Self {
        self.config = Config::parse(toml).expect("the configuration should be valid");
        for id in self.config.rules.keys() {
            assert!(rules::all().any(|rule| rule.id == id), "there is no rule `{id}`");
        }
        self
    }

    /// Adds a host. The default is the newest, and a sample of the scenarios on the contract.
    pub fn host(mut self, host: HostId) -> Self {
        self.hosts.push(host);
        self
    }

    /// Adds a built-in suite, or one built-in scenario. The default is all of them.
    ///
    /// # Panics
    /// If none has this name.
    #[track_caller]
    pub fn suite(mut self, name: &str) -> Self {
        let is_named = |it: &Scenario| it.name == name || it.name.starts_with(&format!("{name}/"));
        let named: Vec<_> = built_in().into_iter().filter(is_named).collect();
        assert!(!named.is_empty(), "no built-in suite or scenario is named `{name}`");
        self.scenarios.extend(named);
        self
    }

    /// Adds a scenario of your own, from the text of its file.
    ///
    /// # Panics
    /// If the text is no valid scenario.
    #[track_caller]
    pub fn scenario(mut self, name: &str, yaml: &str) -> Self {
        match Scenario::parse(yaml, name, name) {
            Ok(scenario) => self.scenarios.push(scenario),
            Err(error) => panic!("{error}"),
        }
        self
    }

    /// Makes warnings fail the check, which is the default.
    pub fn fail_on_warnings(mut self) -> Self {
        self.fail_on = Level::Warning;
        self
    }

    /// Lets warnings pass, so that only errors fail the check.
    pub fn allow_warnings(mut self) -> Self {
        self.fail_on = Level::Error;
        self
    }

    /// Blocks until every scenario has been played.
    ///
    /// # Panics
    /// If the check cannot be set up, as when a declared service does not start.
    #[track_caller]
    pub fn run(self) -> Checked {
        let mut plan = Plan::new(Setup::new(self.target, Arc::new(self.config)));
        if !self.hosts.is_empty() {
            plan.hosts = HostId::ALL.into_iter().filter(|it| self.hosts.contains(it)).collect();
        }
        plan.samples_other_hosts = self.hosts.is_empty() && self.scenarios.is_empty();
        plan.contract_only_advises = self.hosts.is_empty();
        plan.groups =
            check::groups(if self.scenarios.is_empty() { built_in() } else { self.scenarios });
        plan.fail_on = self.fail_on;
        let mut report = check::run(&plan, &()).expect("the check should start");
        report.subject.name = self.name.into();
        // No command can reach this engine.
        let built_in = built_in();
        for finding in &mut report.findings {
            let name = &finding.scenario;
            finding.replay = match built_in.iter().any(|it| it.name == *name) {
                true => format!("Check::suite({name:?})"),
                false => format!("Check::scenario({name:?}, …)"),
            };
        }
        Checked(report)
    }

    /// # Panics
    /// With the text report, unless the verdict is `pass`.
    #[track_caller]
    pub fn assert_passes(self) {
        let checked = self.run();
        assert!(checked.passed(), "\n{checked}");
    }
}

impl Checked {
    /// False if a finding fails the check, and also if the check is incomplete.
    pub fn passed(&self) -> bool {
        self.0.verdict() == Verdict::Pass
    }

    /// The rule's id for each finding that fails the check.
    pub fn failed_rules(&self) -> Vec<&'static str> {
        self.0.findings.iter().filter(|it| self.0.fails(it)).map(|it| it.rule.id).collect()
    }

    pub fn report(&self, format: Format) -> String {
        report::render_for_file(&self.0, format)
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(Format::Text))
    }
}

fn built_in() -> Vec<Scenario> {
    catalogue::fixed(false)
}
