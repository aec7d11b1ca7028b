//! `$include` and `${VARIABLE}` in an `openclaw.json`.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{parse_json5, read_text};

const INCLUDE: &str = "$include";
/// The host's limit on nested includes. It also stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 10;

/// Matches `${VARIABLE}`. With a second `$` in front, it is literal text and not a reference.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$)?(\$\{([A-Z_][A-Z0-9_]*)\})").expect("it is valid"));

/// Reads the file, with all that it includes, and fills in the variables.
pub fn read(path: &Path) -> Result<Value, String> {
    let mut file = read_with_includes(path, 0)?;
    let declared = file["env"].clone();
    fill_variables(&mut file, &|name| {
        let in_file = declared["vars"].get(name).or(declared.get(name)).and_then(Value::as_str);
        std::env::var(name)
            .ok()
            .into_iter()
            .chain(in_file.map(String::from))
            .find(|it| !it.is_empty())
    });
    Ok(file)
}

fn read_with_includes(path: &Path, depth: usize) -> Result<Value, String> {
    let mut file = parse_json5(&read_text(path)?)?;
    include(&mut file, path.parent().unwrap_or(path), depth).map(|()| file)
}

fn include(value: &mut Value, folder: &Path, depth: usize) -> Result<(), String> {
    let named = value.as_object_mut().and_then(|fields| fields.shift_remove(INCLUDE));
    children(value).try_for_each(|child| include(child, folder, depth))?;
    let Some(named) = named else { return Ok(()) };
    if depth == MAX_INCLUDE_DEPTH {
        return Err(format!(
            "`{INCLUDE}` goes in a circle, or more than {MAX_INCLUDE_DEPTH} files deep"
        ));
    }
    let mut merged = Value::Null;
    for name in named.as_array().map_or(std::slice::from_ref(&named), Vec::as_slice) {
        let name = name.as_str().ok_or(format!("`{INCLUDE}` takes a path, or a list of paths"))?;
        let included = read_with_includes(&folder.join(name), depth + 1);
        merge(&mut merged, included.map_err(|problem| format!("in {name}: {problem}"))?);
    }
    if value.as_object().is_some_and(|siblings| !siblings.is_empty()) {
        merge(&mut merged, value.take());
    }
    *value = merged;
    Ok(())
}

/// Merges objects and joins lists. For any other two values, the later one wins.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(fields), Value::Object(more)) => {
            more.into_iter()
                .for_each(|(name, it)| merge(fields.entry(name).or_insert(Value::Null), it));
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (earlier, later) => *earlier = later,
    }
}

/// Replaces each variable with its value. An unset variable stays as written, as on the host.
fn fill_variables(value: &mut Value, lookup: &dyn Fn(&str) -> Option<String>) {
    if let Value::String(text) = value {
        let fill = |found: &Captures| {
            found.get(1).is_none().then(|| lookup(&found[3])).flatten().unwrap_or(found[2].into())
        };
        *text = REFERENCE.replace_all(text, fill).into();
    }
    children(value).for_each(|child| fill_variables(child, lookup));
}

fn children(value: &mut Value) -> Box<dyn Iterator<Item = &mut Value> + '_> {
    match value {
        Value::Object(fields) => Box::new(fields.values_mut()),
        Value::Array(items) => Box::new(items.iter_mut()),
        _ => Box::new(std::iter::empty()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read_files(files: &[(&str, &str)]) -> Result<Value, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        read(&folder.path().join(files[0].0))
    }

    #[test]
    fn included_files_are_merged_and_variables_are_filled() {
        let main = r#"{ env: { vars: { CTX_A: "blue" } }, p: { $include: ["a", "b"], x: 3 } }"#;
        let a = r#"{ list: [1], x: 1, text: "${CTX_A} $${CTX_A} ${CTX_UNSET} ${lower}" }"#;
        let file =
            read_files(&[("main", main), ("a", a), ("b", "\u{feff}{ list: [2] }\r\n")]).unwrap();
        let text = "blue ${CTX_A} ${CTX_UNSET} ${lower}";
        assert_eq!(file["p"], json!({ "list": [1, 2], "x": 3, "text": text }));
    }

    #[test]
    fn deep_nesting_is_refused_even_in_an_included_file() {
        let deep = "{a:[".repeat(100_000);
        let problem = read_files(&[("a", "{ $include: 'b' }"), ("b", &deep)]).unwrap_err();
        assert_eq!(problem, "in b: it is nested more than 100 levels deep");
    }

    #[test]
    fn a_circle_and_a_missing_file_are_named() {
        assert!(read_files(&[("a", "{ $include: 'a' }")]).unwrap_err().contains("in a circle"));
        assert!(read_files(&[("a", "{ $include: 'b' }")]).unwrap_err().starts_with("in b: "));
    }
}
