//! Imports go one way. A module names only those that `lib.rs` lists before it, and no two parts
//! of a module depend on each other. A folder's `mod.rs` may both use its parts and hold their
//! shared types.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

/// A rule reads a trace. It never calls an engine or looks into a host.
const FORBIDDEN: [(&str, &str); 4] =
    [("rules", "engine"), ("rules", "host"), ("ledger", "engine"), ("ledger", "host")];

/// The path of a module or an item, from the crate's root.
type ItemPath = Vec<String>;
/// For each module, the paths that its file names.
type Modules = BTreeMap<ItemPath, Vec<ItemPath>>;
/// For each module, the modules beside it that it or one of its parts imports.
type Graph = BTreeMap<ItemPath, BTreeSet<ItemPath>>;

#[test]
fn a_module_imports_only_from_those_before_it() {
    let sources = sources();
    let declared = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let order = declared.captures_iter(&sources[&Vec::new()]);
    let order: Vec<&str> = order.map(|found| found.get(1).unwrap().as_str()).collect();
    let rank = |name: &str| order.iter().position(|module| *module == name).unwrap();

    let (mut checked, mut breaches) = (0, Vec::new());
    for (module, imported) in graph(&sources).iter().filter(|(module, _)| module.len() == 1) {
        for (from, to) in imported.iter().map(|other| (module[0].as_str(), other[0].as_str())) {
            checked += 1;
            if rank(to) > rank(from) || FORBIDDEN.contains(&(from, to)) {
                breaches.push(format!("{from} imports {to}"));
            }
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
    assert_eq!(breaches, [""; 0]);
}

#[test]
fn the_parts_of_a_module_have_no_cycle() {
    assert_eq!(imports_in_cycles(&graph(&sources())), [""; 0]);
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_a_nested_part() {
    let sources = [
        ("", "mod top;"),
        ("top", "pub use self::first::{First, Other};"),
        ("top::first", "use super::second::inner::Inner;"),
        ("top::second", ""),
        ("top::second::inner", "fn make() -> crate::top::First {}"),
        ("top::third", "use super::{Other, second};"),
    ];
    let sources = sources.map(|(module, text)| (split(module, "::"), text.to_owned()));
    assert_eq!(
        imports_in_cycles(&graph(&sources.into())),
        ["top::first imports top::second", "top::second imports top::first"]
    );
}

/// Returns the code of each module of the library, without comments and tests.
fn sources() -> BTreeMap<ItemPath, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let read = |file: walkdir::DirEntry| {
        let mut module =
            split(file.path().strip_prefix(&root).ok()?.to_str()?.strip_suffix(".rs")?, "/");
        module.pop_if(|name| name == "mod" || name == "lib");
        let text = fs::read_to_string(file.path()).unwrap();
        let code = comment.replace_all(text.split("\nmod tests {").next()?, "").into_owned();
        (module != ["main"] && !module.iter().any(|name| name == "tests")).then_some((module, code))
    };
    WalkDir::new(&root).into_iter().map(Result::unwrap).filter_map(read).collect()
}

fn graph(sources: &BTreeMap<ItemPath, String>) -> Graph {
    let paths_of = |(module, code): (&ItemPath, &String)| {
        let paths = paths_in(code).into_iter().filter_map(|path| absolute(&path, module, sources));
        (module.clone(), paths.collect())
    };
    let modules: Modules = sources.iter().map(paths_of).collect();
    let mut graph = Graph::new();
    for (from, paths) in &modules {
        for to in paths.iter().map(|path| defining_module(path, &modules)) {
            if let Some(fork) = from.iter().zip(to).position(|(own, other)| own != other) {
                graph.entry(from[..=fork].to_vec()).or_default().insert(to[..=fork].to_vec());
            }
        }
    }
    graph
}

/// Returns the paths of the `use` items, and those in the code that start with `crate` or `super`.
fn paths_in(code: &str) -> Vec<String> {
    static USE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;]*);").unwrap());
    static IN_CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(?:crate|super)(?:::\w+)+").unwrap());
    static NOISE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" as \w+|\s").unwrap());
    static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap());

    let code = &code.replace("pub(in crate", "pub(");
    let used: Vec<_> = USE
        .captures_iter(code)
        .map(|found| NOISE.replace_all(&found[1], "").into_owned())
        .collect();
    let mut used = used.join(",");
    while let Some(group) = GROUP.captures(&used) {
        let members =
            split(&group[2], ",").into_iter().map(|member| format!("{}{member}", &group[1]));
        used = used.replacen(&group[0], &Vec::from_iter(members).join(","), 1);
    }
    let rest = USE.replace_all(code, "");
    split(&used, ",")
        .into_iter()
        .chain(IN_CODE.find_iter(&rest).map(|it| it.as_str().into()))
        .collect()
}

/// Returns a path from the crate's root, or `None` for a path into another crate.
fn absolute(
    path: &str,
    module: &[String],
    sources: &BTreeMap<ItemPath, String>,
) -> Option<ItemPath> {
    let names = split(path, "::");
    let is_own = ["crate", "super", "self"].contains(&names[0].as_str())
        || sources.contains_key(&[module, &names[..1]].concat());
    let mut absolute = module.to_vec();
    for name in names {
        match name.as_str() {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            "self" => {}
            _ => absolute.push(name),
        }
    }
    is_own.then_some(absolute)
}

/// Follows re-exports to the module that defines an item.
fn defining_module<'a>(path: &'a [String], modules: &'a Modules) -> &'a [String] {
    let length = (0..=path.len()).rfind(|length| modules.contains_key(&path[..*length])).unwrap();
    let (module, rest) = path.split_at(length);
    let is_source =
        |other: &&ItemPath| other.last() == rest.first() && !other.starts_with(&path[..=length]);
    match modules[module].iter().filter(|_| !rest.is_empty()).find(is_source) {
        Some(source) => defining_module(source, modules),
        None => module,
    }
}

fn imports_in_cycles(graph: &Graph) -> Vec<String> {
    let reaches = |start: &ItemPath, goal: &ItemPath| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(module) = next.pop() {
            next.extend(graph.get(module).into_iter().flatten().filter(|it| seen.insert(*it)));
        }
        seen.contains(goal)
    };
    let imports = graph.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let in_cycles = imports.filter(|(from, to)| reaches(to, from));
    in_cycles.map(|(from, to)| format!("{} imports {}", from.join("::"), to.join("::"))).collect()
}

fn split(text: &str, separator: &str) -> Vec<String> {
    text.split(separator).filter(|part| !part.is_empty()).map(String::from).collect()
}
