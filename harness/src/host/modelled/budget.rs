//! The size limits that the host computes from a model's window.

use super::profile::{Profile, Reserve};
use crate::contract::tokens;

const MAX_RESERVE: u64 = 20_000;
const MIN_PROMPT_ROOM: u64 = 8_000;
const MAX_PROJECTION_CHARS: usize = 1_000_000;
/// The tokens that the host allows for the framing of the system prompt and of the prompt.
const FRAMING_TOKENS: u64 = 24;

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub window: u64,
    pub reserve: u64,
    /// The size of the host's own system prompt.
    pub system: u64,
    is_whole_window: bool,
}

impl Budget {
    pub fn new(profile: &Profile, window: u32, is_chat: bool) -> Self {
        let window = u64::from(window);
        let most = match profile.reserve {
            Reserve::UpToAQuarter => window / 4,
            Reserve::UpToAllButAMinimum => window - MIN_PROMPT_ROOM.min(window / 2),
        };
        Self {
            window,
            reserve: MAX_RESERVE.min(most),
            system: profile.system_tokens + if is_chat { profile.chat_tokens } else { 0 },
            is_whole_window: profile.budget_is_window,
        }
    }

    /// Returns the request size at which the host wants a compaction.
    pub fn threshold(self) -> u64 {
        self.window - self.reserve
    }

    /// Returns the `tokenBudget` of an attempt's first assembly.
    pub fn for_history(self, prompt: &str) -> u64 {
        if self.is_whole_window {
            return self.window;
        }
        let rendered = (FRAMING_TOKENS + self.system + tokens::of_text(prompt)) * 6;
        self.threshold().saturating_sub(rendered.div_ceil(5)).max(1)
    }

    /// Returns the most tokens that a compaction may keep when a request has to follow it.
    pub fn for_kept_tail(self) -> u64 {
        self.threshold().saturating_sub(self.system) / 2
    }

    /// Returns the most characters of an assembly that the Codex runtime gives its thread.
    pub fn projection_chars(self) -> usize {
        let room =
            self.window.saturating_sub(MAX_RESERVE).max(MIN_PROMPT_ROOM.min(self.window / 2));
        (room as usize * 4).min(MAX_PROJECTION_CHARS)
    }

    /// Returns the most characters of one tool result that the host stores.
    pub fn tool_result_chars(self) -> usize {
        let ceiling = match self.window {
            200_000.. => 64_000,
            100_000.. => 32_000,
            _ => 16_000,
        };
        self.tool_result_share().min(ceiling)
    }

    /// Returns the characters in 30% of the window.
    pub fn tool_result_share(self) -> usize {
        self.window as usize * 3 / 10 * 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::HostId;

    #[test]
    fn budgets_are_those_that_the_real_hosts_gave() {
        let budget = |id, is_chat, prompt: &str| {
            Budget::new(Profile::of(id), 64_000, is_chat).for_history(prompt)
        };
        assert_eq!(budget(HostId::V2026_9, false, "one"), 43_614);
        assert_eq!(budget(HostId::V2026_9, true, "one"), 42_954);
        assert_eq!(budget(HostId::V2026_9, false, &"x".repeat(60_000)), 25_615);
        assert_eq!(budget(HostId::V2026_7, false, "one"), 39_706);
        assert_eq!(budget(HostId::V2026_3, false, "one"), 64_000);
    }
}
