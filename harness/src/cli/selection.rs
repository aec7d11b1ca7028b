//! The arguments that choose scenarios and rules, and the host that plays them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::CliError;
use super::common::{beside_plugin, find_rule};
use crate::catalogue::{self, CONSTANTS, OPTIONS};
use crate::check::{self, Plan};
use crate::config::{self, did_you_mean};
use crate::scenario::Scenario;

/// The folder of a plugin whose scenarios join the default run.
pub const OWN_SCENARIOS: &str = "ctxcheck-scenarios";

#[derive(clap::Args)]
pub struct Selection {
    /// A built-in suite, a scenario file, or a folder of them [default: every built-in suite, and the plugin's ctxcheck-scenarios]
    #[arg(long = "suite", value_name = "NAME|FILE")]
    suites: Vec<String>,
    /// Play only the scenario of this name
    #[arg(long = "scenario", value_name = "NAME")]
    scenarios: Vec<String>,
    /// Play a short, fixed selection on the newest host. It does not replace a whole run
    #[arg(long, conflicts_with_all = ["suites", "scenarios"])]
    quick: bool,
    /// Check only this rule or family of rules
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// Play on the OpenClaw that is installed in this folder, in place of the model
    #[arg(long, value_name = "DIR", conflicts_with_all = ["hosts", "exec"])]
    real_host: Option<PathBuf>,
    /// Whether the caller has no use for generated scenarios.
    #[arg(skip)]
    pub is_scripted: bool,
}

impl Selection {
    /// Whether the user chose no scenarios.
    pub fn is_default(&self) -> bool {
        self.suites.is_empty() && self.scenarios.is_empty() && !self.quick
    }

    pub fn has_real_host(&self) -> bool {
        self.real_host.is_some()
    }

    /// Returns the files and folders among the suites.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.suites.iter().map(Path::new).filter(|path| path.exists())
    }
    pub fn narrow(&self, mut plan: Plan) -> Result<Plan, CliError> {
        let needs_others =
            |it: &Scenario| it.finding.as_ref().is_some_and(|it| !it.after.is_empty());
        let (apart, together): (Vec<_>, _) =
            self.choose_scenarios(&plan)?.into_iter().partition(needs_others);
        plan.samples_other_hosts &= self.is_default() || self.quick;
        plan.groups = check::groups(together);
        plan.groups.extend(apart.into_iter().map(Scenario::with_forerunners));
        if self.is_default() && self.real_host.is_none() && !self.is_scripted {
            plan.derive_scenarios = Some(catalogue::of_constants);
        }
        let mut chosen = Vec::new();
        for id in &self.rules {
            let family = crate::rules::all().filter(|rule| rule.family().eq_ignore_ascii_case(id));
            let before = chosen.len();
            chosen.extend(family.map(|rule| rule.id));
            if chosen.len() == before {
                chosen.push(find_rule(id).map_err(CliError::Usage)?.id);
            }
        }
        plan.rules.retain(|rule| chosen.is_empty() || chosen.contains(&rule.id));
        if plan.rules.is_empty() {
            return Err(CliError::Usage(
                "the configuration switches off every rule that was chosen".into(),
            ));
        }
        use_real_host(if self.quick { plan.quick() } else { plan }, self.real_host.as_deref())
    }

    fn choose_scenarios(&self, plan: &Plan) -> Result<Vec<Scenario>, CliError> {
        let builtin = self.built_in_scenarios(plan);
        let is_builtin = plan.origin.target.starts_with("builtin:") && !plan.origin.exec;
        let mut chosen = Vec::new();
        if self.suites.is_empty() {
            chosen.clone_from(&builtin);
            if !is_builtin {
                chosen.extend(own_scenarios(&beside_plugin(plan, ""))?);
            }
        }
        // Generated lifecycles restart the gateway often, which a real one is too slow for.
        let is_default_on_real_host = self.real_host.is_some() && self.scenarios.is_empty();
        chosen.retain(|it| !is_default_on_real_host || it.source.is_some());
        for suite in &self.suites {
            chosen.extend(read_suite(suite, &builtin)?);
        }
        let mut chosen = name_apart(chosen);
        if let Some(name) =
            self.scenarios.iter().find(|name| !chosen.iter().any(|it| is_named(it, name)))
        {
            let hint = did_you_mean(name, chosen.iter().map(|it| it.name.as_str()));
            return Err(CliError::Usage(format!("there is no scenario `{name}`{hint}")));
        }
        chosen.retain(|it| {
            self.scenarios.is_empty() || self.scenarios.iter().any(|name| is_named(it, name))
        });
        Ok(chosen)
    }

    /// Returns the built-in scenarios. The plugin is loaded to find its constants only if they
    /// are named.
    fn built_in_scenarios(&self, plan: &Plan) -> Vec<Scenario> {
        let has_services = !plan.setup.config.services.is_empty();
        let mut scenarios = [catalogue::fixed(has_services), catalogue::of_options(plan)].concat();
        let mut names = self.suites.iter().chain(&self.scenarios);
        if names.any(|it| it.to_lowercase().starts_with(CONSTANTS)) {
            scenarios.extend(catalogue::of_constants(plan));
        }
        scenarios
    }
}

/// Returns the scenarios of the plugin in `folder`.
pub fn own_scenarios(folder: &Path) -> Result<Vec<Scenario>, CliError> {
    match config::find_file(&folder.join(OWN_SCENARIOS))? {
        Some(own) => scenarios_in(own.strip_prefix(".").unwrap_or(&own)),
        None => Ok(Vec::new()),
    }
}

/// Drops a file that was named twice, and names a scenario by its path if its name is taken.
pub fn name_apart(mut scenarios: Vec<Scenario>) -> Vec<Scenario> {
    let mut files = HashSet::new();
    scenarios.retain(|it| {
        files.insert((it.name.clone(), it.source.as_ref().map(|source| source.path.clone())))
    });
    let mut names = HashSet::new();
    for scenario in &mut scenarios {
        if let (false, Some(source)) = (names.insert(scenario.name.clone()), &scenario.source) {
            scenario.name.clone_from(&source.path);
        }
    }
    scenarios
}

pub fn use_real_host(mut plan: Plan, folder: Option<&Path>) -> Result<Plan, CliError> {
    if let Some(folder) = folder {
        plan.hosts = vec![crate::host::real::identify(folder)?];
        plan.setup.real_host = Some(folder.into());
    }
    Ok(plan)
}

/// By its whole name, or by the part after its suite's.
fn is_named(scenario: &Scenario, name: &str) -> bool {
    let short = scenario.name.split_once('/').map(|(_, short)| short);
    scenario.name.eq_ignore_ascii_case(name)
        || short.is_some_and(|short| short.eq_ignore_ascii_case(name))
}

pub fn read_suite(suite: &str, builtin: &[Scenario]) -> Result<Vec<Scenario>, CliError> {
    let is_member =
        |it: &&Scenario| it.suite().is_some_and(|name| name.eq_ignore_ascii_case(suite));
    let members: Vec<_> = builtin.iter().filter(is_member).cloned().collect();
    let path = Path::new(suite);
    let is_plugins = || [OPTIONS, CONSTANTS].iter().any(|it| it.eq_ignore_ascii_case(suite));
    if !members.is_empty() || is_plugins() && !path.exists() {
        Ok(members)
    } else if path.is_dir() {
        read_folder(path)
    } else if path.exists() {
        Ok(vec![Scenario::read(path)?])
    } else {
        let mut names: Vec<&str> = builtin.iter().filter_map(Scenario::suite).collect();
        names.dedup();
        Err(CliError::Usage(format!(
            "`{suite}` is no file, and none of the built-in suites: {}",
            names.join(", ")
        )))
    }
}

fn read_folder(folder: &Path) -> Result<Vec<Scenario>, CliError> {
    let scenarios = scenarios_in(folder)?;
    if scenarios.is_empty() {
        return Err(CliError::Usage(format!(
            "the folder {} holds no .yaml file",
            folder.display()
        )));
    }
    Ok(scenarios)
}

fn scenarios_in(folder: &Path) -> Result<Vec<Scenario>, CliError> {
    let mut scenarios = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let path = entry.map_err(|cause| CliError::Usage(cause.to_string()))?.into_path();
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ending == "yaml" || ending == "yml" {
            scenarios.push(Scenario::read(&path)?);
        }
    }
    Ok(scenarios)
}
