//! Maps an offset in a loaded file to a line that the author wrote, through the build's source map.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use oxc_sourcemap::SourceMap;

use super::Counter;
use super::pass::Branch;

/// Returns the counters of each source file. Unmapped counters are listed under the loaded file.
pub fn by_source(
    path: &Path,
    text: &str,
    branches: Vec<Branch>,
) -> BTreeMap<PathBuf, Vec<Counter>> {
    let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
    let line_starts: Vec<usize> = std::iter::once(0).chain(breaks).collect();
    let line_at = |offset: u32| line_starts.partition_point(|start| *start <= offset as usize) - 1;

    let json = std::fs::read_to_string(path.with_added_extension("map")).unwrap_or_default();
    let map = SourceMap::from_json_string(&json).ok();
    let folder =
        path.with_file_name(map.as_ref().and_then(|it| it.get_source_root()).unwrap_or(""));
    let names = map.iter().flat_map(|map| map.get_sources());
    let sources: Vec<_> = names.map(|name| folder.join(name).canonicalize().ok()).collect();
    let table = map.as_ref().map(|map| (map, map.generate_lookup_table()));
    let original = |offset: u32| {
        let ((map, table), line) = (table.as_ref()?, line_at(offset));
        let before = &text[line_starts[line]..offset as usize];
        let column = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
        let token = map.lookup_token(table, line as u32, column as u32)?;
        Some((sources.get(token.get_source_id()? as usize)?.as_deref()?, token.get_src_line()))
    };
    let locate = |offset: u32| original(offset).unwrap_or((path, line_at(offset) as u32));

    let mut files = BTreeMap::<PathBuf, Vec<Counter>>::new();
    for Branch { id, start, statements } in branches {
        let (file, line) = locate(start);
        let same_file = statements.into_iter().map(locate).filter(|(other, _)| *other == file);
        let statements = same_file.map(|(_, line)| line + 1).collect();
        files.entry(file.into()).or_default().push(Counter { id, line: line + 1, statements });
    }
    files
}
