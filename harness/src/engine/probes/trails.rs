//! Probes that show which branches each call took, and which `return` made its answer.
//! `bridge/trails.mjs` is what they call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc::ast::ast::{Expression, FormalParameters};
use oxc::ast_visit::Visit;
use oxc::span::{GetSpan, Span};
use parking_lot::Mutex;
use serde::Deserialize;

use super::pass::{Enclosing, PRESENT, Pass};
use super::{Numbering, Probes, origins};
use crate::trace::CallId;

/// What one call did, with the work that it left running.
#[derive(Debug, Clone, Deserialize)]
pub struct Trail {
    pub call: CallId,
    /// The branches and `return`s that it reached, in the order of their first visits.
    pub probes: Vec<u32>,
    /// The `return`s that its answer came from: first those of the answer's parts, then its own.
    pub returns: Vec<u32>,
    /// For each message of its answer, the `return` that gave it, if the plugin made it.
    pub messages: Vec<Option<u32>>,
}

/// Where a probe stands in a loaded file.
#[derive(Debug, Clone)]
pub struct Site {
    pub file: Arc<Path>,
    pub offset: u32,
    /// The innermost function around it.
    pub function: Span,
}

impl Site {
    /// Says whether this stands in the function of `other`, or in one that is written inside it.
    pub fn is_within_function_of(&self, other: &Self) -> bool {
        self.file == other.file && other.function.contains_inclusive(self.function)
    }
}

impl Probes {
    /// Returns probes that record a [`Trail`] for each call, in place of counts and operands.
    pub fn for_trails() -> Self {
        Self(Mutex::new(Numbering { sites: Some(HashMap::new()), ..Numbering::default() }))
    }

    pub fn records_trails(&self) -> bool {
        self.0.lock().sites.is_some()
    }

    /// Returns the site of each probe that records trails.
    pub fn sites(&self) -> HashMap<u32, Site> {
        self.0.lock().sites.clone().unwrap_or_default()
    }

    /// Returns the file and the line that the author wrote, through the build's source map.
    pub fn source_of(&self, site: &Site) -> Option<(PathBuf, u32)> {
        let numbering = self.0.lock();
        let text = &numbering.files.get(&*site.file)?.source;
        let origin = origins(&site.file, text, [site.offset].into_iter()).pop()?;
        let mapped = origin.source.filter(|(file, _)| file.exists());
        let (file, line) = mapped.unwrap_or((site.file.clone(), origin.line));
        Some((file.to_path_buf(), line))
    }
}

impl<'a> Pass<'a> {
    pub(super) fn within_function(
        &mut self,
        span: Span,
        parameters: &FormalParameters<'a>,
        walk: impl FnOnce(&mut Self),
    ) {
        let named = parameters.items.iter().filter_map(|it| it.pattern.get_binding_identifier());
        let parameters = named.map(|name| self.patch.text(name.span)).collect();
        let outer = std::mem::replace(&mut self.enclosing, Enclosing { span, parameters });
        walk(self);
        self.enclosing = outer;
    }

    pub(super) fn note_assignment(&mut self, target: Span) {
        let name = self.patch.text(target);
        self.enclosing.parameters.retain(|parameter| *parameter != name);
    }

    /// Visits what a function returns. One that hands back its parameter has not made that value.
    pub(super) fn visit_result(&mut self, result: &Expression<'a>) {
        let span = result.span();
        if !self.records_trails || self.enclosing.parameters.contains(&self.patch.text(span)) {
            return self.visit_expression(result);
        }
        let probe = self.branch(span);
        self.patch.insert(span.start, format!("({PRESENT}?$ctxcheck.gave:(it)=>it)(("));
        self.visit_expression(result);
        self.patch.insert(span.end, format!("),{probe})"));
    }
}
