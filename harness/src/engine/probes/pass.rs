//! The walk over a file, which puts a counter on each branch.

use std::collections::HashSet;

use oxc::ast::ast::{
    ArrowFunctionBody, ArrowFunctionExpression, AssignmentExpression, BinaryExpression,
    BlockStatement, CallExpression, ComputedMemberExpression, ConditionalExpression, Decorator,
    DoWhileStatement, Expression, ForInStatement, ForOfStatement, ForStatement, Function,
    FunctionBody, IfStatement, LogicalExpression, Program, ReturnStatement, Statement, StaticBlock,
    SwitchCase, SwitchStatement, TSEnumDeclaration, TSType, WhileStatement,
};
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::ScopeFlags;
use oxc::span::{GetSpan, Span};

use super::patch::Patch;

/// Each probe tests this first, since a function may be stringified and run where `$ctxcheck` does
/// not exist.
pub const PRESENT: &str = r#"typeof $ctxcheck=="object""#;

/// A counter, with the offsets at which its branch and the branch's statements start.
pub struct Branch {
    pub id: u32,
    pub start: u32,
    pub statements: Vec<u32>,
    /// The code that runs with it, apart from the branches within that code.
    pub spans: Vec<Span>,
    /// The innermost function around it.
    pub function: Span,
}

pub struct Pass<'a> {
    pub patch: Patch<'a>,
    counters: Vec<Branch>,
    next: u32,
    pub retired: HashSet<u32>,
    /// The number of the counter that opens the latest loop's body.
    loop_counter: Option<u32>,
    /// Whether `return`s get probes, and comparisons none.
    pub records_trails: bool,
    pub(super) enclosing: Enclosing<'a>,
}

/// The function that a walk is in.
#[derive(Default)]
pub(super) struct Enclosing<'a> {
    pub span: Span,
    /// The parameters that nothing has been assigned to so far.
    pub parameters: Vec<&'a str>,
}

impl<'a> Pass<'a> {
    pub fn new(source: &'a str, first_number: u32, retired: HashSet<u32>) -> Self {
        let (counters, loop_counter, records_trails, enclosing) = Default::default();
        let (patch, next) = (Patch::new(source), first_number);
        Self { patch, counters, next, retired, loop_counter, records_trails, enclosing }
    }

    /// Returns the new text, its counters, and the first number that is still free.
    pub fn finish(self) -> (String, Vec<Branch>, u32) {
        (self.patch.apply(), self.counters, self.next)
    }

    pub fn number(&mut self) -> u32 {
        self.next += 1;
        self.next - 1
    }

    /// Adds a branch, and returns its number.
    pub(super) fn branch(&mut self, span: Span) -> u32 {
        let (id, spans, function) = (self.number(), vec![span], self.enclosing.span);
        self.counters.push(Branch {
            id,
            start: span.start,
            statements: Vec::new(),
            spans,
            function,
        });
        id
    }

    /// Adds a counter for a new branch, and returns the expression that increments it.
    fn counter(&mut self, span: Span) -> String {
        let id = self.branch(span);
        match self.retired.contains(&id) {
            true => "0".into(),
            false if self.loop_counter == Some(id) => format!("{PRESENT}&&$ctxcheck.loop({id})"),
            false => format!("{PRESENT}&&$ctxcheck.hit({id})"),
        }
    }

    /// Counts each straight run of statements once.
    fn count_statements(&mut self, statements: &[Statement<'a>]) {
        let mut run = None;
        for statement in statements {
            let start = statement.span().start;
            if is_executed(statement) {
                let counter = *run.get_or_insert_with(|| {
                    let counter = self.counter(statement.span());
                    self.patch.insert(start, format!(";{counter};"));
                    self.counters.len() - 1
                });
                self.counters[counter].statements.push(start);
                self.counters[counter].spans.push(statement.span());
            }
            if matches!(statement, Statement::ExpressionStatement(_)) {
                // A probe's opening parenthesis must not continue a line that has no semicolon.
                self.patch.insert(start, ";");
            }
            self.visit_statement(statement);
            run = run.filter(|_| !may_branch(statement));
        }
    }

    /// Counts the body of an `if` or a loop, which may have no braces.
    fn count_body(&mut self, body: &Statement<'a>) {
        self.patch.insert(body.span().start, "{");
        match body {
            Statement::BlockStatement(block) => self.visit_block_statement(block),
            _ => self.count_statements(std::slice::from_ref(body)),
        }
        self.patch.insert(body.span().end, "}");
    }

    fn count_loop_body(&mut self, body: &Statement<'a>) {
        self.loop_counter = Some(self.next);
        self.count_body(body);
        self.loop_counter = None;
    }

    fn count_expression(&mut self, branch: &Expression<'a>) {
        let counter = self.counter(branch.span());
        self.patch.insert(branch.span().start, format!("({counter},"));
        self.visit_expression(branch);
        self.patch.insert(branch.span().end, ")");
    }
}

impl<'a> Visit<'a> for Pass<'a> {
    fn visit_program(&mut self, program: &Program<'a>) {
        self.count_statements(&program.body);
    }

    /// A function's name and parameters count as run when its body is.
    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        let known = self.counters.len();
        self.within_function(function.span, &function.params, |pass| {
            walk::walk_function(pass, function, flags);
        });
        let mut statements = function.body.iter().flat_map(|body| &body.statements);
        let start = statements.find(|it| is_executed(it)).map(|first| first.span().start);
        if let Some(first) = self.counters[known..].iter_mut().find(|it| Some(it.start) == start) {
            first.spans.push(function.span);
        }
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.within_function(it.span, &it.params, |pass| {
            walk::walk_arrow_function_expression(pass, it);
        });
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        self.note_assignment(it.left.span());
        walk::walk_assignment_expression(self, it);
    }

    fn visit_return_statement(&mut self, it: &ReturnStatement<'a>) {
        it.argument.iter().for_each(|result| self.visit_result(result));
    }

    fn visit_function_body(&mut self, body: &FunctionBody<'a>) {
        self.count_statements(&body.statements);
    }

    fn visit_block_statement(&mut self, block: &BlockStatement<'a>) {
        self.count_statements(&block.body);
    }

    fn visit_static_block(&mut self, block: &StaticBlock<'a>) {
        self.count_statements(&block.body);
    }

    fn visit_arrow_function_body(&mut self, body: &ArrowFunctionBody<'a>) {
        match body.as_expression() {
            Some(result) if self.records_trails => self.visit_result(result),
            Some(result) => self.count_expression(result),
            None => walk::walk_arrow_function_body(self, body),
        }
    }

    fn visit_if_statement(&mut self, it: &IfStatement<'a>) {
        self.visit_expression(&it.test);
        self.count_body(&it.consequent);
        it.alternate.iter().for_each(|alternate| self.count_body(alternate));
    }

    fn visit_for_statement(&mut self, it: &ForStatement<'a>) {
        // The test and the update of a counting loop would log nothing but indices.
        it.init.iter().for_each(|init| self.visit_for_statement_init(init));
        match &it.test {
            Some(Expression::BinaryExpression(test)) => walk::walk_binary_expression(self, test),
            test => test.iter().for_each(|test| self.visit_expression(test)),
        }
        self.count_loop_body(&it.body);
    }

    fn visit_for_in_statement(&mut self, it: &ForInStatement<'a>) {
        self.visit_expression(&it.right);
        self.count_loop_body(&it.body);
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        self.visit_expression(&it.right);
        self.count_loop_body(&it.body);
    }

    fn visit_while_statement(&mut self, it: &WhileStatement<'a>) {
        self.visit_expression(&it.test);
        self.count_loop_body(&it.body);
    }

    fn visit_do_while_statement(&mut self, it: &DoWhileStatement<'a>) {
        self.count_loop_body(&it.body);
        self.visit_expression(&it.test);
    }

    fn visit_switch_statement(&mut self, it: &SwitchStatement<'a>) {
        self.log_switch(it);
        it.cases.iter().for_each(|case| self.visit_switch_case(case));
    }

    fn visit_switch_case(&mut self, case: &SwitchCase<'a>) {
        self.count_statements(&case.consequent);
    }

    fn visit_conditional_expression(&mut self, it: &ConditionalExpression<'a>) {
        self.visit_expression(&it.test);
        self.count_expression(&it.consequent);
        self.count_expression(&it.alternate);
    }

    fn visit_logical_expression(&mut self, it: &LogicalExpression<'a>) {
        self.visit_expression(&it.left);
        self.count_expression(&it.right);
    }

    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        self.log_comparison(it);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if !declares_exports(self.patch.text(call.span)) {
            self.log_search(call);
        }
    }

    fn visit_computed_member_expression(&mut self, it: &ComputedMemberExpression<'a>) {
        self.log_index(it);
    }

    // These nodes get no probes, since they allow only some kinds of expression.
    fn visit_decorator(&mut self, _: &Decorator<'a>) {}

    fn visit_ts_enum_declaration(&mut self, _: &TSEnumDeclaration<'a>) {}

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
}

/// Says whether the statement runs at its position, unlike a hoisted function or a type.
fn is_executed(statement: &Statement<'_>) -> bool {
    let is_inert =
        matches!(statement, Statement::FunctionDeclaration(_) | Statement::EmptyStatement(_));
    !is_inert && !statement.is_module_declaration() && !statement.is_typescript_syntax()
}

fn may_branch(statement: &Statement<'_>) -> bool {
    !matches!(statement, Statement::ExpressionStatement(_))
        && !statement.is_declaration()
        && is_executed(statement)
}

/// Says whether Node matches this call's text to find a CommonJS module's exports.
fn declares_exports(call: &str) -> bool {
    let is_getter = ["exports", "module.exports"].iter().any(|exports| {
        call.strip_prefix("Object.defineProperty(").is_some_and(|rest| rest.starts_with(exports))
    });
    is_getter || (call.starts_with("Object.keys(") && call.contains("exports"))
}
