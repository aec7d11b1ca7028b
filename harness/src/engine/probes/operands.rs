//! Logs of what the plugin compares its input with.
//!
//! Each probe is a function that returns its first argument, so the operator or method itself
//! stays as the author wrote it, with its order of evaluation, its coercions and its `this`.

use oxc::ast::ast::{
    BinaryExpression, BinaryOperator, CallExpression, ComputedMemberExpression, Expression,
    SwitchStatement,
};
use oxc::ast_visit::{Visit, walk};
use oxc::span::GetSpan;

use super::pass::{PRESENT, Pass};

/// Methods that look for their first argument in a string or a collection, or match a pattern.
const SEARCHES: [&str; 15] = [
    "startsWith",
    "endsWith",
    "includes",
    "indexOf",
    "lastIndexOf",
    "has",
    "get",
    "test",
    "exec",
    "match",
    "matchAll",
    "search",
    "split",
    "replace",
    "replaceAll",
];

impl<'a> Pass<'a> {
    pub fn log_comparison(&mut self, it: &BinaryExpression<'a>) {
        let compares = it.operator.is_equality() || it.operator.is_compare();
        if it.operator == BinaryOperator::In {
            self.log_key(&it.left, &it.right);
        } else if !compares || is_uninformative(&it.left) || is_uninformative(&it.right) {
            walk::walk_binary_expression(self, it);
        } else if let Some(literal) = self.literal(&it.right) {
            self.log_against(&it.left, literal);
        } else if let Some(literal) = self.literal(&it.left) {
            self.log_against(&it.right, literal);
        } else {
            let site = self.number();
            self.wrap("hold", &it.left, site, "");
            self.wrap("compare", &it.right, site, "");
        }
    }

    pub fn log_switch(&mut self, it: &SwitchStatement<'a>) {
        let held = self.number();
        self.wrap("hold", &it.discriminant, held, "");
        for test in it.cases.iter().filter_map(|case| case.test.as_ref()) {
            let site = self.number();
            self.wrap("match", test, site, &held.to_string());
        }
    }

    pub fn log_search(&mut self, call: &CallExpression<'a>) {
        let sought = call.arguments.first().and_then(|first| first.as_expression());
        let (Expression::StaticMemberExpression(method), Some(sought)) = (&call.callee, sought)
        else {
            return walk::walk_call_expression(self, call);
        };
        if !SEARCHES.contains(&method.property.name.as_str()) {
            return walk::walk_call_expression(self, call);
        }
        let (site, receiver) = (self.number(), self.patch.text(method.object.span()));
        // Wrapping `a?.b` in `a?.b.has(c)` would end the chain before the call.
        let continues_chain = receiver.contains("?.") && !method.optional;
        if matches!(method.object, Expression::Identifier(_)) {
            self.wrap("seek", sought, site, receiver);
        } else if continues_chain || method.object.is_super() {
            self.visit_expression(&method.object);
            self.wrap("seek", sought, site, "");
        } else {
            self.wrap("hold", &method.object, site, "");
            self.wrap("seek", sought, site, "");
        }
        call.arguments[1..].iter().for_each(|argument| self.visit_argument(argument));
    }

    pub fn log_index(&mut self, it: &ComputedMemberExpression<'a>) {
        self.log_key(&it.expression, &it.object);
    }

    /// Logs `table[key]` and `key in table` where the table is a name, which can be read twice.
    fn log_key(&mut self, key: &Expression<'a>, table: &Expression<'a>) {
        self.visit_expression(table);
        match table {
            Expression::Identifier(table) if !key.is_literal() => {
                let site = self.number();
                self.wrap("index", key, site, &table.name);
            }
            _ => self.visit_expression(key),
        }
    }

    fn log_against(&mut self, value: &Expression<'a>, literal: &str) {
        let site = self.number();
        self.wrap("expect", value, site, literal);
    }

    /// Returns the text of a string, a number or a constant's name, if it has no line break and so
    /// can be repeated without adding a line.
    fn literal(&self, it: &Expression<'a>) -> Option<&'a str> {
        let text = self.patch.text(it.span());
        let is_literal = match it {
            // A minifier's short names are in capitals too.
            Expression::Identifier(_) => text.len() > 2 && !text.contains(char::is_lowercase),
            _ => matches!(it, Expression::StringLiteral(_) | Expression::NumericLiteral(_)),
        };
        (is_literal && !text.contains(['\n', '\r', '\u{2028}', '\u{2029}'])).then_some(text)
    }

    /// Passes a value through a probe, with its site and one more argument, which may be empty.
    fn wrap(&mut self, probe: &str, value: &Expression<'a>, site: u32, argument: &str) {
        if self.records_trails || self.retired.contains(&site) {
            return self.visit_expression(value);
        }
        self.patch.insert(value.span().start, format!("({PRESENT}?$ctxcheck.{probe}:v=>v)(("));
        self.visit_expression(value);
        self.patch.insert(value.span().end, format!("),{site},{argument})"));
    }
}

/// Says whether a comparison with this expression can only test a type, a flag or presence.
fn is_uninformative(it: &Expression<'_>) -> bool {
    match it {
        Expression::UnaryExpression(unary) => {
            unary.operator.is_keyword() || unary.operator.is_not()
        }
        Expression::NullLiteral(_) | Expression::BooleanLiteral(_) => true,
        _ => it.is_undefined(),
    }
}
