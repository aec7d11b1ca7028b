//! Adds counters and operand logs to a plugin's own code, and maps each counter back to its lines.
//!
//! Probes are inserted into the author's text, before any TypeScript is stripped, and hold no line
//! break: every line keeps its number. `bridge/probes.mjs` is what they call.

mod lines;
mod operands;
mod pass;
mod patch;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use oxc::allocator::Allocator;
use oxc::ast::ast::Program;
use oxc::ast_visit::Visit;
use oxc::parser::{ParseOptions, Parser};
use oxc::span::SourceType;

use self::pass::Pass;

/// Numbers the probes of one campaign, so that all its processes agree on them.
#[derive(Debug, Default)]
pub struct Probes(Mutex<Numbering>);

#[derive(Debug, Default)]
struct Numbering {
    next: u32,
    files: BTreeMap<PathBuf, Instrumented>,
    /// The probes that are left out from now on. They keep their numbers.
    retired: HashSet<u32>,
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

impl Probes {
    /// Returns the JavaScript or TypeScript of `path` with probes inserted. Text that does not
    /// parse is returned unchanged, so that the loader reports the error.
    pub fn instrument(&self, path: &Path, source: &str) -> String {
        let mut numbering = self.numbering();
        let known = numbering.files.get(path).filter(|known| known.source == source);
        if let Some(output) = known.and_then(|known| known.output.clone()) {
            return output;
        }
        let first = known.map_or(numbering.next, |known| known.numbers.start);
        let allocator = Allocator::default();
        let Some(program) = parse(&allocator, path, source) else { return source.to_owned() };
        let mut pass = Pass::new(source, first, numbering.retired.clone());
        pass.visit_program(&program);
        let (output, branches, next) = pass.finish();
        let counters = lines::by_source(path, source, branches);
        numbering.next = numbering.next.max(next);
        let (source, numbers) = (source.to_owned(), first..next);
        let file = Instrumented { source, output: Some(output.clone()), numbers, counters };
        numbering.files.insert(path.to_owned(), file);
        output
    }

    /// Leaves these probes out of every process that starts from now on. A probe in a loop over
    /// characters can take more time than all the rest of the plugin, and has nothing more to tell.
    pub fn retire(&self, probes: &[u32]) {
        let Numbering { files, retired, .. } = &mut *self.numbering();
        for probe in probes.iter().filter(|probe| retired.insert(**probe)) {
            let holders = files.values_mut().filter(|file| file.numbers.contains(probe));
            holders.for_each(|file| file.output = None);
        }
    }

    /// Returns each source of the files that have probes, with its counters.
    pub fn files(&self) -> Vec<(PathBuf, Vec<Counter>)> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        for (path, counters) in self.numbering().files.values().flat_map(|file| &file.counters) {
            sources.entry(path.clone()).or_default().extend_from_slice(counters);
        }
        sources.into_iter().collect()
    }

    /// Returns the number of counters so far.
    pub fn counters(&self) -> usize {
        self.numbering().files.values().flat_map(|file| file.counters.values()).map(Vec::len).sum()
    }

    fn numbering(&self) -> MutexGuard<'_, Numbering> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn parse<'a>(allocator: &'a Allocator, path: &Path, source: &'a str) -> Option<Program<'a>> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let kind = SourceType::from_path(path).ok()?;
    let parsed = Parser::new(allocator, source, kind).with_options(options).parse();
    parsed.diagnostics.is_empty().then_some(parsed.program)
}
