//! `ctxcheck schema`

use std::process::ExitCode;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::{Failure, print};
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
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let schema = match args.of {
        Subject::Config => config(),
        Subject::Scenario => scenario(),
        Subject::Report => report::schema().to_value(),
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

/// With the short forms that the reader takes: `- compact` and `- compact:` for `- compact: {}`,
/// and a host's name without quotes.
fn scenario() -> Value {
    let mut schema = derived::<Scenario>();
    let mut short_forms = Vec::new();
    for step in variants(&mut schema, "Step").iter() {
        let Some(name) = step["required"][0].as_str() else { continue };
        if serde_json::from_value::<crate::scenario::Step>(json!({ name: {} })).is_ok() {
            short_forms.push(json!({ "description": step["description"], "const": name }));
            short_forms.push(json!({ "const": { name: null } }));
        }
    }
    variants(&mut schema, "Step").extend(short_forms);
    let hosts = variants(&mut schema, "HostId");
    let numbers = hosts.iter().filter_map(|host| host["const"].as_str()?.parse::<f64>().ok());
    hosts.push(json!({ "enum": numbers.collect::<Vec<_>>() }));
    schema
}

fn variants<'a>(schema: &'a mut Value, name: &str) -> &'a mut Vec<Value> {
    schema["definitions"][name]["oneOf"].as_array_mut().expect("the type is a documented enum")
}

/// Draft 7 is the newest that the editors' YAML and TOML plugins all read.
fn derived<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}
