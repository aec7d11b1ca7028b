//! What an engine logs or prints, up to a cap.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use crate::config::Config;
use crate::engine::Callbacks;
use crate::inert::inert_line;
use crate::trace::{CallId, Incident};

/// The output limit for each scenario.
const MAX_BYTES: usize = 1 << 20;
pub const MAX_LINES: usize = 20_000;
pub const MAX_LINE_BYTES: usize = 4 << 10;
const LAST_LINES: usize = 5;

#[derive(Default)]
pub struct Output {
    is_shown: bool,
    /// The configuration, which lists the secrets to redact from the output that is shown.
    config: Arc<Config>,
    bytes: usize,
    lines: usize,
    is_flooded: bool,
    /// Whether V8 said that it ran out of memory, which it does just before it aborts.
    pub is_out_of_memory: bool,
    last: VecDeque<String>,
}

impl Output {
    pub fn new(is_shown: bool, config: Arc<Config>) -> Self {
        Self { is_shown, config, ..Self::default() }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.is_shown, self.config.clone());
    }

    pub fn write(&mut self, text: &str, caused_by: Option<CallId>, host: &dyn Callbacks) {
        self.is_out_of_memory |= text.starts_with("FATAL ERROR") && text.contains("out of memory");
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            if self.is_flooded {
                return;
            }
            self.bytes += line.len();
            self.lines += 1;
            self.is_flooded = self.bytes > MAX_BYTES || self.lines > MAX_LINES;
            if self.is_flooded {
                return host.incident(caused_by, Incident::Flooded);
            }
            let line = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
            if self.is_shown {
                let _ = writeln!(
                    std::io::stderr(),
                    "engine | {}",
                    inert_line(&self.config.redact(line))
                );
            }
            if self.last.len() == LAST_LINES {
                self.last.pop_front();
            }
            self.last.push_back(line.into());
            host.log(caused_by, line.into());
        }
    }

    pub fn last_lines(&self) -> String {
        Vec::from(self.last.clone()).join("\n")
    }
}
