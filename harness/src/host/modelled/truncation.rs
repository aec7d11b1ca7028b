//! The host's last resort after an overflow: it cuts the tool results in the transcript.

use std::collections::HashMap;

use serde_json::json;

use super::budget::Budget;
use super::flow::Flow;
use super::messages::shorten;
use super::profile::ResultsLimit;
use super::session::Session;
use crate::contract::{Role, tokens};
use crate::host::blocks::text_block;

/// The length of the host's notice, which is all that remains of a fully truncated result.
const NOTICE_CHARS: usize = 72;

/// Truncates each tool result to the limit for a single result. Then truncates further, oldest
/// first, until their total fits `limits`. Says whether anything was truncated.
pub fn truncate_tool_results(
    session: &Session,
    budget: Budget,
    limits: ResultsLimit,
) -> Flow<bool> {
    let transcript = session.transcript.borrow();
    let entries = transcript.entries().iter().skip(transcript.start());
    let results: Vec<_> = entries
        .filter(|entry| entry.message.role() == Role::ToolResult)
        .map(|entry| (entry, tokens::weight(&entry.message.text()) as usize))
        .collect();
    let single = budget.tool_result_chars();
    let (limit, together) = match limits {
        ResultsLimit::OneResult => (single, single),
        ResultsLimit::HalfTheWindow => (single, (single * 4).max(budget.window as usize * 2)),
        ResultsLimit::EachUpTo(ceiling) => (budget.tool_result_share().min(ceiling), usize::MAX),
    };
    let total: usize = results.iter().map(|(_, size)| limit.min(*size)).sum();
    let mut excess = total.saturating_sub(together);

    let mut replacements = Vec::new();
    for (entry, size) in results {
        let cut = excess.min(limit.min(size).saturating_sub(NOTICE_CHARS));
        excess -= cut;
        let kept = limit.min(size) - cut;
        if kept < size {
            let text = if kept <= NOTICE_CHARS {
                "[cut]".into()
            } else {
                shorten(&entry.message.text(), kept)
            };
            let blocks = entry.message.blocks_of("image").cloned();
            let content = json!(Vec::from_iter(std::iter::once(text_block(&text)).chain(blocks)));
            replacements
                .push((entry.id.clone(), entry.message.edited(|it| it["content"] = content)));
        }
    }
    drop(transcript);
    let by_id: HashMap<_, _> =
        replacements.iter().map(|(id, it)| (id.as_str(), it.value())).collect();
    Ok(!by_id.is_empty() && session.rewrite(&by_id)?["changed"] == true)
}
