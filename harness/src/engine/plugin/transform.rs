//! Rewrites a TypeScript file or an ES module as the body of a function, for the bridge to call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc::allocator::Allocator;
use oxc::ast::ast::{
    ArrowFunctionExpression, AwaitExpression, ForOfStatement, FormalParameter, Function, Hashbang,
    Program, ReturnStatement, Statement, TSEnumDeclaration, WithClause, WithClauseKeyword,
};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{Visit, walk};
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::{ScopeFlags, SemanticBuilder};
use oxc::span::{SPAN, SourceType};
use oxc::transformer::{HelperLoaderMode, TransformOptions, Transformer};
use oxc::transformer_plugins::ModuleRunnerTransform;
use parking_lot::Mutex;
use serde::Serialize;

/// A replacement that is needed because a module may shadow `Object`. Both strings have the same
/// length, so that the source map stays valid.
const UNSHADOWED_EXPORT: (&str, &str) =
    ("Object.defineProperty(__vite_ssr_exports__", "__ctxcheck_exporter__(__vite_ssr_exports__");

/// The parser recurses, and generated code nests deeply.
const STACK_BYTES: usize = 256 << 20;

/// A line and a column, from 0.
type Position = (u32, u32);

/// A campaign runs each file both with and without probes.
const VERSIONS_KEPT: usize = 2;

/// A cache of the newest rewritten versions of each file.
#[derive(Default)]
pub struct Transforms(Mutex<HashMap<PathBuf, Vec<Arc<Transformed>>>>);

/// A rewritten file, in the form that `loader.mjs` reads.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transformed {
    body: String,
    is_module: bool,
    /// Whether it uses `await` outside any function.
    awaits: bool,
    /// A JSON file that it imports without `with { type: "json" }`.
    bare_json: Option<String>,
    /// Whether it has TypeScript that Node cannot run by leaving out the types.
    needs_compiler: bool,
    /// The map for a debugger, as a URL.
    #[serde(rename = "map")]
    inline_map: Option<String>,
    /// The mapping from positions in the body to positions in the source, in order.
    #[serde(skip)]
    map: Vec<(Position, Position)>,
    #[serde(skip)]
    source: String,
}

impl Transforms {
    /// Returns the path of each file that was asked for.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.0.lock().keys().cloned().collect()
    }

    /// Returns the rewritten file. An `Err` is a syntax error, with its line and column.
    pub fn get(
        &self,
        path: &Path,
        source: String,
        debug: bool,
    ) -> Result<Arc<Transformed>, String> {
        let mut files = self.0.lock();
        let versions = files.entry(path.to_owned()).or_default();
        let fits = |known: &&Arc<Transformed>| {
            known.source == source && known.inline_map.is_some() == debug
        };
        if let Some(known) = versions.iter().find(fits) {
            return Ok(known.clone());
        }
        let compile = || transform(path, source.clone(), debug);
        let made = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            match thread.spawn_scoped(scope, compile) {
                Ok(thread) => thread.join().ok(),
                // The machine has no room for that stack, which few files need.
                Err(_) => Some(compile()),
            }
        });
        let made = Arc::new(made.ok_or("1:1: ctxcheck cannot compile this file")??);
        versions.insert(0, made.clone());
        versions.truncate(VERSIONS_KEPT);
        Ok(made)
    }
}

impl Transformed {
    /// Maps a position in a stack trace to the position in the source. Both count from 1.
    pub fn locate(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        let map = &self.map;
        let place = (line.checked_sub(1)?, column.checked_sub(1)?);
        let (_, (line, column)) = map[..map.partition_point(|(from, _)| *from <= place)].last()?;
        Some((line + 1, column + 1))
    }
}

fn transform(path: &Path, source: String, debug: bool) -> Result<Transformed, String> {
    let allocator = Allocator::default();
    let kind = SourceType::from_path(path).unwrap_or_default().with_unambiguous(true);
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, &source, kind).with_options(options).parse();
    check(&parsed.diagnostics, &source)?;
    let is_module = parsed.module_record.has_module_syntax;
    let mut program = parsed.program;
    let mut needs_compiler = NeedsCompiler(false);
    if kind.is_typescript() {
        needs_compiler.visit_program(&program);
    } else if let Some(offset) = import_assertion(&program) {
        return Err(located(
            &source,
            offset,
            "`assert` in an import is no longer valid; write `with`",
        ));
    }
    let mut top_level = TopLevel::default();
    top_level.visit_program(&program);
    if let Some(offset) = top_level.returns_at.filter(|_| is_module) {
        return Err(located(&source, offset, "a module cannot `return`"));
    }
    let bare_json = imports(&program)
        .find(|(specifier, clause)| clause.is_none() && specifier.ends_with(".json"))
        .map(|(specifier, _)| specifier.to_owned());

    if kind.is_typescript() {
        let scoping =
            SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
        let mut options = TransformOptions::default();
        options.decorator.legacy = true;
        options.helper_loader.mode = HelperLoaderMode::External;
        let stripped =
            Transformer::new(&allocator, path, &options).build_with_scoping(scoping, &mut program);
        check(&stripped.diagnostics, &source)?;
    }
    // The rewriting would hide some early errors of a module, such as a name that is imported twice.
    // The host holds TypeScript only to unique names.
    let analysed =
        SemanticBuilder::new().with_check_syntax_error(is_module && !kind.is_typescript());
    let analysed = analysed.build(&program);
    if is_module {
        check(&analysed.diagnostics, &source)?;
    }
    let scoping = analysed.semantic.into_scoping();
    ModuleRunnerTransform::new().transform(&allocator, &mut program, scoping);

    // A `#!` line may not stand in a function. An empty comment takes its place, and gives the
    // wrapper the first line to itself.
    program.hashbang = Some(Hashbang::new(SPAN, "", &AstBuilder::new(&allocator)));
    let options =
        CodegenOptions { source_map_path: Some(path.to_owned()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&program);
    let tokens = printed.map.iter().flat_map(|map| map.get_tokens());
    let map = tokens
        .map(|it| ((it.get_dst_line(), it.get_dst_col()), (it.get_src_line(), it.get_src_col())))
        .collect();
    let inline_map = printed.map.filter(|_| debug).map(|map| map.to_data_url());
    let body =
        printed.code.replacen("#!", "//", 1).replace(UNSHADOWED_EXPORT.0, UNSHADOWED_EXPORT.1);
    Ok(Transformed {
        body,
        is_module,
        awaits: top_level.awaits,
        bare_json,
        needs_compiler: needs_compiler.0,
        map,
        inline_map,
        source,
    })
}

fn check(diagnostics: &Diagnostics, source: &str) -> Result<(), String> {
    let Some(error) = diagnostics.errors().next() else { return Ok(()) };
    let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
    Err(located(source, offset, &error.message))
}

fn located(source: &str, offset: usize, problem: &str) -> String {
    let before = source.get(..offset).unwrap_or_default();
    let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
    format!("{}:{column}: {problem}", before.matches('\n').count() + 1)
}

/// Lists the specifier and the attributes of each statement that imports a module.
fn imports<'a>(
    program: &'a Program<'a>,
) -> impl Iterator<Item = (&'a str, Option<&'a WithClause<'a>>)> {
    program.body.iter().filter_map(|statement| {
        let (source, clause) = match statement {
            Statement::ImportDeclaration(it) => (&it.source, &it.with_clause),
            Statement::ExportAllDeclaration(it) => (&it.source, &it.with_clause),
            Statement::ExportFromDeclaration(it) => (&it.source, &it.with_clause),
            _ => return None,
        };
        Some((source.value.as_str(), clause.as_deref()))
    })
}

/// Returns the offset of the first `assert { … }` clause of an import.
fn import_assertion(program: &Program<'_>) -> Option<usize> {
    let clauses = imports(program).filter_map(|(_, clause)| clause);
    let mut assertions = clauses.filter(|clause| clause.keyword == WithClauseKeyword::Assert);
    assertions.next().map(|clause| clause.span.start as usize)
}

struct NeedsCompiler(bool);

impl<'a> Visit<'a> for NeedsCompiler {
    fn visit_ts_enum_declaration(&mut self, declaration: &TSEnumDeclaration<'a>) {
        self.0 |= !declaration.declare;
    }

    fn visit_formal_parameter(&mut self, parameter: &FormalParameter<'a>) {
        self.0 |= parameter.has_modifier();
    }
}

/// What a file does outside any function.
#[derive(Default)]
struct TopLevel {
    awaits: bool,
    returns_at: Option<usize>,
}

impl<'a> Visit<'a> for TopLevel {
    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}

    fn visit_await_expression(&mut self, _: &AwaitExpression<'a>) {
        self.awaits = true;
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        self.returns_at = Some(statement.span.start as usize);
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        self.awaits |= statement.r#await;
        walk::walk_for_of_statement(self, statement);
    }
}
