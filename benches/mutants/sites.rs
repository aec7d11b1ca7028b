//! The one-line edits that can be made to a file.

use std::path::Path;

use ctxcheck::engine::probes::parse;
use oxc::allocator::Allocator;
use oxc::ast::ast::{
    BinaryExpression, BinaryOperator, BooleanLiteral, NumericLiteral, Statement, TSType,
};
use oxc::ast_visit::{Visit, walk};
use oxc::span::{GetSpan, Span};

pub struct Site {
    pub span: Span,
    pub replacement: String,
}

struct Finder<'s> {
    source: &'s str,
    sites: Vec<Site>,
}

pub fn of(path: &Path, source: &str) -> Vec<Site> {
    let (allocator, mut finder) = (Allocator::default(), Finder { source, sites: Vec::new() });
    if let Some(parsed) = parse(&allocator, path, source) {
        finder.visit_program(&parsed.program);
    }
    finder.sites
}

impl Finder<'_> {
    fn add(&mut self, span: Span, replacement: impl Into<String>) {
        if !span.source_text(self.source).contains('\n') {
            self.sites.push(Site { span, replacement: replacement.into() });
        }
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_binary_expression(&mut self, it: &BinaryExpression<'a>) {
        let opposite = match it.operator {
            BinaryOperator::LessThan => Some(BinaryOperator::GreaterEqualThan),
            BinaryOperator::LessEqualThan => Some(BinaryOperator::GreaterThan),
            BinaryOperator::GreaterThan => Some(BinaryOperator::LessEqualThan),
            BinaryOperator::GreaterEqualThan => Some(BinaryOperator::LessThan),
            other => other.equality_inverse_operator(),
        };
        if let Some(opposite) = opposite {
            let between = Span::new(it.left.span().end, it.right.span().start);
            let written = between.source_text(self.source);
            self.add(between, written.replacen(it.operator.as_str(), opposite.as_str(), 1));
        }
        walk::walk_binary_expression(self, it);
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        use Statement::{
            BreakStatement, ContinueStatement, ExpressionStatement, IfStatement, ThrowStatement,
        };
        if let ExpressionStatement(_)
        | IfStatement(_)
        | BreakStatement(_)
        | ContinueStatement(_)
        | ThrowStatement(_) = it
        {
            self.add(it.span(), ";");
        }
        walk::walk_statement(self, it);
    }

    fn visit_numeric_literal(&mut self, it: &NumericLiteral<'a>) {
        self.add(it.span, (if it.value == 0.0 { 1.0 } else { it.value * 2.0 }).to_string());
    }

    fn visit_boolean_literal(&mut self, it: &BooleanLiteral) {
        self.add(it.span, (!it.value).to_string());
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}
}
