//! Reads and rewrites a baseline file. It keeps the author's comments, and locks out other writers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use super::{Baseline, BaselineEntry, Results};
use crate::contract::HostId;
use crate::{atomic, config};

const VERSION: u32 = 3;
const NEW_FILE: &str =
    "# Findings that do not fail the run. `ctxcheck baseline` writes this file.\nversion = 3\n";
const PLAYED_COMMENT: &str =
    "\n# The scenarios that ran. A finding that spreads to one of these fails the run.\n";

#[derive(Debug, thiserror::Error)]
#[error("the baseline {}: {problem}", path.display())]
pub struct BaselineError {
    path: PathBuf,
    problem: String,
}

/// The version alone. It is read first, so that a newer format is reported as a newer format and
/// not as a list of unknown keys.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    finding: Vec<BaselineEntry>,
    #[serde(default)]
    played: BTreeMap<HostId, BTreeSet<String>>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, BaselineError> {
        let baseline = config::read_text(path).and_then(|text| parse(&text));
        baseline.map_err(|problem| BaselineError { path: path.into(), problem })
    }

    /// Updates the file with the results of a run. Returns the old baseline and the new one.
    pub fn update(path: &Path, results: &Results) -> Result<(Self, Self), BaselineError> {
        let unwritable = |cause| format!("cannot write it: {cause}");
        let update = || {
            let _lock = lock_folder_of(path).map_err(unwritable)?;
            let text = if path.exists() { config::read_text(path)? } else { NEW_FILE.into() };
            let old = parse(&text)?;
            let new = old.updated(results);
            if new != old {
                let mut document = text.parse().map_err(|error| format!("{error}"))?;
                edit(&mut document, &old, &new, results);
                atomic::write(path, &document.to_string()).map_err(unwritable)?;
            }
            Ok((old, new))
        };
        update().map_err(|problem| BaselineError { path: path.into(), problem })
    }
}

/// Locks the file's folder. A lock on the file would not work, since each write replaces the file.
fn lock_folder_of(path: &Path) -> io::Result<File> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

fn parse(text: &str) -> Result<Baseline, String> {
    let Header { version } = config::parse_toml(text)?;
    if !(1..=VERSION).contains(&version) {
        return Err(format!(
            "this is version {version} of the format, and this ctxcheck reads versions 1 to {VERSION}"
        ));
    }
    let contents: Contents = config::parse_toml(text)?;
    Ok(Baseline::new(contents.finding, contents.played))
}

fn edit(document: &mut DocumentMut, old: &Baseline, new: &Baseline, results: &Results) {
    set(document, "version", i64::from(VERSION));
    let tables = document.remove("finding").and_then(|item| item.into_array_of_tables().ok());
    let mut unused: Vec<Table> = tables.into_iter().flatten().collect();
    let mut tables = ArrayOfTables::new();
    for entry in &new.entries {
        // The entry's cause may have been written differently, so look for its table under the old
        // key.
        let found = results.findings.iter().find(|it| (&*it.rule, &*it.cause) == entry.key());
        let former = found.and_then(|it| old.entry_of(it, results));
        let key = former.unwrap_or(entry).key();
        let known = unused.iter().position(|table| key_of(table) == key);
        let mut table = known.map(|index| unused.remove(index)).unwrap_or_default();
        write_entry(&mut table, entry);
        table.set_position(Some(tables.len().cast_signed() + 1));
        tables.push(table);
    }
    let end = tables.len().cast_signed() + 1;
    document["finding"] = Item::ArrayOfTables(tables);
    write_played(document, new, end);

    let orphans: String = unused.iter().map(comments_of_removed).collect();
    let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
    document.set_trailing(trailing + &orphans);
}

fn key_of(table: &Table) -> (&str, &str) {
    let text = |key| table.get(key).and_then(Item::as_str).unwrap_or_default();
    (text("rule"), text("cause"))
}

fn write_entry(table: &mut Table, entry: &BaselineEntry) {
    set(table, "rule", &entry.rule);
    set(table, "cause", &entry.cause);
    if let Some(level) = entry.level {
        set(table, "level", level.name());
    }
    set(table, "scenario", &entry.scenario);
    set(table, "host", entry.host.name());
    if entry.intermittent {
        set(table, "intermittent", true);
    }
    if let Some(names) = &entry.seen_in {
        set_list(table, "seen-in", names);
    }
}

fn write_played(document: &mut DocumentMut, baseline: &Baseline, position: isize) {
    let played = document.entry("played").or_insert_with(|| {
        let mut table = Table::new();
        table.decor_mut().set_prefix(PLAYED_COMMENT);
        Item::Table(table)
    });
    *played = Item::Table(std::mem::take(played).into_table().unwrap_or_default());
    let Some(played) = played.as_table_mut() else { return };
    played.set_position(Some(position));
    played.retain(|name, _| baseline.played.keys().any(|host| host.name() == name));
    for (host, names) in &baseline.played {
        set_list(played, host.name(), names);
    }
}

/// Sets a value, and keeps the comments around the value that it replaces.
fn set(table: &mut Table, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = table.get(key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    table[key] = Item::Value(value);
}

/// Writes one name per line, so that a diff shows what changed. The comment on a removed name moves
/// to the end of the list.
fn set_list(table: &mut Table, key: &str, names: &BTreeSet<String>) {
    let mut list: Array = table.get(key).and_then(Item::as_array).cloned().unwrap_or_default();
    let is_kept = |item: &Value| item.as_str().is_some_and(|name| names.contains(name));
    let removed = list.iter().filter(|item| !is_kept(item)).map(ToString::to_string);
    let orphans: String = removed.flat_map(|text| comments_in(&text)).collect();
    let trailing = list.trailing().as_str().unwrap_or_default().trim_end().to_owned();
    list.retain(is_kept);
    for name in names {
        if !list.iter().any(|item| item.as_str() == Some(name)) {
            let index = list.iter().take_while(|item| item.as_str() < Some(name)).count();
            list.insert_formatted(index, Value::from(name).decorated("\n  ", ""));
        }
    }
    list.set_trailing_comma(true);
    list.set_trailing(format!("{trailing}\n{orphans}"));
    set(table, key, list);
}

/// Returns the comments of a removed entry, to be appended to the file.
fn comments_of_removed(table: &Table) -> String {
    let mut document = DocumentMut::new();
    document["finding"] = Item::Table(table.clone());
    let comments = comments_in(&document.to_string()).concat();
    if comments.is_empty() {
        return comments;
    }
    format!("\n# From a removed entry for {:?}:\n{comments}", key_of(table).0)
}

/// Returns each comment in a piece of TOML as one line.
fn comments_in(text: &str) -> Vec<String> {
    let tokens = toml_parser::Source::new(text).lex();
    let comments = tokens.filter(|token| token.kind() == toml_parser::lexer::TokenKind::Comment);
    comments.map(|token| format!("{}\n", &text[token.span().start()..token.span().end()])).collect()
}
