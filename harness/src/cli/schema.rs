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
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let schema = match args.of {
        Subject::Config => config(),
        Subject::Scenario => scenario(),
        Subject::Report => report::schema().to_value(),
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

/// With a host's name as a number too, which is what YAML makes of `2026.9` without quotes.
fn scenario() -> Value {
    let mut schema = derived::<Scenario>();
    let hosts = schema["definitions"]["HostId"]["oneOf"].as_array_mut().expect("it is an enum");
    let numbers = hosts.iter().filter_map(|host| host["const"].as_str()?.parse::<f64>().ok());
    hosts.push(json!({ "enum": numbers.collect::<Vec<_>>() }));
    schema
}

/// Draft 7 is the newest that the editors' YAML and TOML plugins all read.
fn derived<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}
