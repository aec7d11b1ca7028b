//! Maps an offset in a loaded file to a line that the author wrote, through the build's source map.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use oxc_sourcemap::SourceMap;

use super::Counter;
use super::pass::Branch;

const MAP_COMMENT: &str = "\n//# sourceMappingURL=";

/// Where an offset of a loaded file comes from. Lines start at 1.
pub struct Origin {
    /// The line in the loaded file itself.
    pub line: u32,
    /// The file and the line that a source map names. That file need not exist.
    pub source: Option<(Arc<Path>, u32)>,
}

pub fn origins(path: &Path, text: &str, offsets: impl Iterator<Item = u32>) -> Vec<Origin> {
    let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
    let line_starts: Vec<usize> = std::iter::once(0).chain(breaks).collect();

    let json = read_map(path, text).unwrap_or_default();
    let map = SourceMap::from_json_string(&json).ok();
    let folder =
        path.with_file_name(map.as_ref().and_then(|it| it.get_source_root()).unwrap_or(""));
    let names = map.iter().flat_map(|map| map.get_sources());
    let sources: Vec<Arc<Path>> = names.map(|name| resolve(&folder.join(name)).into()).collect();
    let table = map.as_ref().map(|map| (map, map.generate_lookup_table()));
    // A minified line is long, so a column is counted on from the last one if it can be.
    let (mut counted_to, mut column) = (0, 0);
    let mut source = |offset: usize, line: usize| {
        let (map, table) = table.as_ref()?;
        if !(line_starts[line]..=offset).contains(&counted_to) {
            (counted_to, column) = (line_starts[line], 0);
        }
        let more = &text[std::mem::replace(&mut counted_to, offset)..offset];
        column += if more.is_ascii() { more.len() } else { more.encode_utf16().count() };
        let token = map.lookup_token(table, line as u32, column as u32)?;
        Some((sources.get(token.get_source_id()? as usize)?.clone(), token.get_src_line() + 1))
    };
    let origin = |offset: u32| {
        let line = line_starts.partition_point(|start| *start <= offset as usize);
        Origin { line: line as u32, source: source(offset as usize, line - 1) }
    };
    offsets.map(origin).collect()
}

/// Returns the map that stands beside a file, or in its last comment.
fn read_map(path: &Path, text: &str) -> Option<String> {
    std::fs::read_to_string(path.with_added_extension("map")).ok().or_else(|| {
        let (_, encoded) = text.rsplit_once(MAP_COMMENT)?.1.split_once(";base64,")?;
        String::from_utf8(data_encoding::BASE64.decode(encoded.trim().as_bytes()).ok()?).ok()
    })
}

/// Returns a file's real path or, if it does not exist, its path without `..`.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut resolved = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(resolved.pop()),
                _ => resolved.push(part),
            }
        }
        resolved
    })
}

/// Returns the counters of each source file. Unmapped counters are listed under the loaded file.
pub fn by_source(path: &Path, text: &str, branches: &[Branch]) -> BTreeMap<PathBuf, Vec<Counter>> {
    let offsets = branches.iter().flat_map(|it| [&it.start].into_iter().chain(&it.statements));
    let origins = origins(path, text, offsets.copied());
    let mut exists = BTreeMap::new();
    let mut places = origins.iter().map(|origin| match &origin.source {
        Some((file, line)) if *exists.entry(file).or_insert_with(|| file.exists()) => {
            (&**file, *line)
        }
        _ => (path, origin.line),
    });

    let mut files = BTreeMap::<PathBuf, Vec<Counter>>::new();
    for Branch { id, statements, .. } in branches {
        let (file, line) = places.next().expect("each offset has a place");
        let same_file = places.by_ref().take(statements.len()).filter(|(other, _)| *other == file);
        let statements = same_file.map(|(_, line)| line).collect();
        files.entry(file.into()).or_default().push(Counter { id: *id, line, statements });
    }
    files
}
