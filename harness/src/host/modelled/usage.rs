//! What the host believes about the size of a session's next request.

use std::cell::Cell;

/// Within this many tokens of the threshold, the host reads the transcript's usage again, whatever
/// size a compaction has reported since.
const RECHECK_MARGIN: u64 = 8_192;

#[derive(Default)]
pub struct Usage {
    reported: Cell<u64>,
    /// The `tokensAfter` of a compaction since that report.
    compacted: Cell<Option<u64>>,
}

impl Usage {
    /// Returns the prompt tokens that the provider last reported, or 0 if the transcript has none.
    pub fn reported(&self) -> u64 {
        self.reported.get()
    }

    pub fn report(&self, tokens: u64) {
        self.reported.set(tokens);
        self.compacted.set(None);
    }

    pub fn clear(&self) {
        self.report(0);
    }

    pub fn note_compaction(&self, tokens_after: Option<u64>) {
        self.compacted.set(tokens_after);
    }

    /// Returns the expected size of a request with `more` tokens, if that reaches the threshold.
    pub fn if_full(&self, more: u64, threshold: u64) -> Option<u64> {
        let size = match self.compacted.get() {
            Some(size) if size.saturating_add(more + RECHECK_MARGIN) < threshold => size,
            compacted => self.reported().max(compacted.unwrap_or_default()),
        };
        Some(size.saturating_add(more)).filter(|expected| size > 0 && *expected >= threshold)
    }
}

#[test]
fn the_old_count_stands_unless_a_compaction_reports_one_well_below_the_threshold() {
    let after = |tokens_after| {
        let usage = Usage::default();
        usage.report(60_000);
        usage.note_compaction(tokens_after);
        usage.if_full(5, 48_000)
    };
    assert_eq!(
        [after(Some(100)), after(Some(45_000)), after(None)],
        [None, Some(60_005), Some(60_005)]
    );
}
