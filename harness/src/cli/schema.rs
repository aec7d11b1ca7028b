//! `ctxcheck schema`

use std::process::ExitCode;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::{CliError, print};
use crate::config::Config;
use crate::scenario::Scenario;
use crate::{report, rules};

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    of: Subject,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// ctxcheck.toml
    Config,
    /// A scenario file
    Scenario,
    /// The JSON report
    Report,
    /// The JSON report of `compare`
    Comparison,
    /// The JSON report of `diff`
    Diff,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let schema = match args.of {
        Subject::Config => config(),
        Subject::Scenario => scenario(),
        Subject::Report => report::schema().to_value(),
        Subject::Diff => report::diff::schema().to_value(),
        Subject::Comparison => {
            let generator = SchemaSettings::draft07().for_serialize().into_generator();
            generator.into_root_schema_for::<crate::compare::Comparison>().to_value()
        }
    };
    print::out(&format!("{schema:#}\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// With a key for each rule, so that an editor completes and checks the ids.
fn config() -> Value {
    let mut schema = derived::<Config>();
    let levels = &mut schema["properties"]["rules"];
    let level = std::mem::replace(&mut levels["additionalProperties"], false.into());
    let keys = rules::all()
        .map(|rule| (rule.id.to_owned(), json!({ "description": rule.title, "allOf": [level] })));
    levels["properties"] = keys.collect::<Map<_, _>>().into();
    schema
}

/// With a host's name as a number too, which is what an editor makes of `2026.9` without quotes.
fn scenario() -> Value {
    let mut schema = derived::<Scenario>();
    let hosts = schema["definitions"]["HostId"]["oneOf"].as_array_mut().expect("it is an enum");
    let numbers = hosts.iter().filter_map(|host| as_number(host["const"].as_str()?));
    hosts.push(json!({ "enum": numbers.collect::<Vec<_>>() }));
    schema
}

/// Returns the number that is written like the name. `2026.10` has none: as a number it is 2026.1.
fn as_number(name: &str) -> Option<f64> {
    name.parse().ok().filter(|number: &f64| number.to_string() == name)
}

/// Draft 7 is the newest that the editors' YAML and TOML plugins all read.
fn derived<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

#[test]
fn a_name_that_a_number_would_change_is_not_offered_as_one() {
    assert_eq!(["2026.9", "2026.10", "contract"].map(as_number), [Some(2026.9), None, None]);
}
