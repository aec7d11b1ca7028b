//! Adds counters and operand logs to a plugin's own code, and maps each counter back to its lines.
//!
//! Probes are inserted into the author's text, before any TypeScript is stripped, and hold no line
//! break: every line keeps its number. `bridge/probes.mjs` is what they call.

mod lines;
mod operands;
mod pass;
mod patch;
mod regions;
mod trails;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc::allocator::Allocator;
use oxc::ast_visit::Visit;
use oxc::parser::config::TokensParserConfig;
use oxc::parser::{ParseOptions, Parser, ParserReturn};
use oxc::span::SourceType;
use parking_lot::Mutex;

pub use self::lines::{Origin, origins};
use self::pass::{Branch, Pass};
use self::regions::Region;
pub use self::trails::{Site, Trail};

const PREFIX_CHARACTERS: usize = 40;

/// Numbers the probes of one campaign, so that all its processes agree on them.
#[derive(Debug, Default)]
pub struct Probes(Mutex<Numbering>);

#[derive(Debug, Default)]
struct Numbering {
    next: u32,
    files: BTreeMap<PathBuf, Instrumented>,
    /// The probes that are left out from now on. They keep their numbers.
    retired: HashSet<u32>,
    /// Whether only the counters that [`Probes::watch`] has named are inserted.
    is_sparse: bool,
    loaded: BTreeSet<PathBuf>,
    /// Where each probe stands, if the probes record trails.
    sites: Option<HashMap<u32, Site>>,
}

#[derive(Debug)]
struct Instrumented {
    source: String,
    /// `None` if one of its probes has been retired since it was made.
    output: Option<String>,
    numbers: Range<u32>,
    /// The counters, by the source file that they belong to.
    counters: BTreeMap<PathBuf, Vec<Counter>>,
}

/// Counts how often one branch is taken.
#[derive(Debug, Clone, PartialEq)]
pub struct Counter {
    pub id: u32,
    /// The line on which the branch starts, from 1.
    pub line: u32,
    /// The lines on which the branch's statements start.
    pub statements: Vec<u32>,
}

/// The counters of some places in a file.
pub struct Watched {
    /// For each place, the counter that shows whether it ran. Code that runs when the file is
    /// loaded may have none.
    pub counters: Vec<Option<u32>>,
    /// All the counters of the functions around the places, each with the start of its code.
    pub nearby: BTreeMap<u32, String>,
    /// Whether one of the places is outside every function.
    pub has_global_code: bool,
}

impl Probes {
    /// Returns probes that leave the code as it is, apart from what they are told to
    /// [`watch`](Self::watch).
    pub fn sparse() -> Self {
        Self(Mutex::new(Numbering { is_sparse: true, ..Numbering::default() }))
    }

    /// Returns the JavaScript or TypeScript of `path` with probes inserted. Text that does not
    /// parse is returned unchanged, so that the loader reports the error.
    pub fn instrument(&self, path: &Path, source: &str) -> String {
        let mut numbering = self.0.lock();
        numbering.loaded.insert(path.to_owned());
        match numbering.files.get(path).filter(|known| known.source == source) {
            Some(Instrumented { output: Some(output), .. }) => output.clone(),
            None if numbering.is_sparse => source.into(),
            _ => numbering.add(path, source).map_or_else(|| source.into(), |(output, _)| output),
        }
    }

    /// Counts the code at a file's `offsets`, and the functions around those and the `related` ones.
    /// Both lists ascend.
    pub fn watch(&self, path: &Path, source: &str, offsets: &[u32], related: &[u32]) -> Watched {
        let mut numbering = self.0.lock();
        let first = numbering.next;
        let (_, branches) = numbering.add(path, source).unwrap_or_default();
        let [own, related] = [offsets, related].map(|it| Region::around(&branches, it));
        let nearby = own.nearby.into_iter().chain(related.nearby);
        let nearby = BTreeMap::from_iter(nearby.map(|it| (it.id, code_prefix(source, it))));
        let is_global = |it: &Option<&Branch>| it.is_none_or(|branch| branch.function.is_empty());
        let has_global_code = own.innermost.iter().any(is_global);
        let counters = Vec::from_iter(own.innermost.into_iter().map(|it| Some(it?.id)));
        let watched: HashSet<_> = counters.iter().flatten().chain(nearby.keys()).collect();
        let others = (first..numbering.next).filter(|it| !watched.contains(it));
        let unwanted: Vec<_> = others.filter(|_| numbering.is_sparse).collect();
        drop(numbering);
        self.retire(&unwanted);
        Watched { counters, nearby, has_global_code }
    }

    /// Returns the plugin's own files that some process has loaded.
    pub fn loaded(&self) -> BTreeSet<PathBuf> {
        self.0.lock().loaded.clone()
    }

    /// Leaves these probes out of every process that starts from now on. A probe in a loop over
    /// characters can take more time than all the rest of the plugin, and has nothing more to tell.
    pub fn retire(&self, probes: &[u32]) {
        let Numbering { files, retired, .. } = &mut *self.0.lock();
        for probe in probes.iter().filter(|probe| retired.insert(**probe)) {
            let holders = files.values_mut().filter(|file| file.numbers.contains(probe));
            holders.for_each(|file| file.output = None);
        }
    }

    /// Returns each source of the files that have probes, with its counters.
    pub fn files(&self) -> Vec<(PathBuf, Vec<Counter>)> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for (path, counters) in self.0.lock().files.values().flat_map(|file| &file.counters) {
            sources.entry(path.clone()).or_default().extend_from_slice(counters);
        }
        sources.into_iter().collect()
    }

    /// Returns the number of counters so far.
    pub fn counters(&self) -> usize {
        self.0.lock().files.values().flat_map(|file| file.counters.values()).map(Vec::len).sum()
    }
}

impl Numbering {
    /// Inserts a file's probes, and returns its new text and its branches.
    fn add(&mut self, path: &Path, source: &str) -> Option<(String, Vec<Branch>)> {
        let known = self.files.get(path).filter(|known| known.source == source);
        let first = known.map_or(self.next, |known| known.numbers.start);
        let allocator = Allocator::default();
        let mut pass = Pass::new(source, first, self.retired.clone());
        pass.records_trails = self.sites.is_some();
        pass.visit_program(&parse(&allocator, path, source)?.program);
        let (output, branches, next) = pass.finish();
        if let Some(sites) = &mut self.sites {
            let file = Arc::<Path>::from(path);
            let site =
                |it: &Branch| Site { file: file.clone(), offset: it.start, function: it.function };
            sites.extend(branches.iter().map(|it| (it.id, site(it))));
        }
        // Other probes measure no file's coverage, and a large source map is slow to read.
        let measures_coverage = !self.is_sparse && self.sites.is_none();
        let counters = measures_coverage.then(|| lines::by_source(path, source, &branches));
        self.next = self.next.max(next);
        let file = Instrumented {
            source: source.to_owned(),
            output: Some(output.clone()),
            numbers: first..next,
            counters: counters.unwrap_or_default(),
        };
        self.files.insert(path.to_owned(), file);
        Some((output, branches))
    }
}

/// Returns the first characters of a branch, without its layout.
fn code_prefix(source: &str, branch: &Branch) -> String {
    let code = branch.spans[0].source_text(source).chars();
    code.filter(|it| !it.is_whitespace()).take(PREFIX_CHARACTERS).collect()
}

/// Returns a file's syntax tree and its tokens, or `None` if it has a syntax error.
pub fn parse<'a>(
    allocator: &'a Allocator,
    path: &Path,
    source: &'a str,
) -> Option<ParserReturn<'a>> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parser = Parser::new(allocator, source, SourceType::from_path(path).ok()?);
    let parsed = parser.with_options(options).with_config(TokensParserConfig).parse();
    parsed.diagnostics.is_empty().then_some(parsed)
}
