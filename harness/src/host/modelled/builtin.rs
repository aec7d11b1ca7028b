//! The host's own compaction: one summary in place of the older part of the transcript.

use serde_json::{Value, json};

use super::budget::Budget;
use super::compaction::Compactor;
use super::entry::Entry;
use super::flow::Flow;
use super::messages::shorten;
use super::recorder::Scope;
use crate::backend::{Sender, TextRequest};
use crate::contract::{Message, Role, Trigger, tokens};
use crate::trace::Notice;

const KEEP_RECENT_TOKENS: u64 = 20_000;
const MAX_SUMMARY_CHARS: usize = 16_000;
const INSTRUCTION: &str =
    "Summarise this conversation, so that the work can go on from the summary.";

impl Compactor {
    /// Runs the built-in compaction. The result has the form that `delegateCompactionToRuntime`
    /// returns.
    pub async fn compact_built_in(&self, scope: &Scope, trigger: Trigger) -> Flow<Value> {
        match self.first_to_keep(scope, trigger) {
            Some(first_kept) => self.summarise_before(scope, first_kept).await,
            None => {
                let is_fresh = scope.session.transcript.borrow().summary().is_some();
                let reason = if is_fresh {
                    "Already compacted"
                } else {
                    "Nothing to compact (session too small)"
                };
                Ok(json!({ "ok": true, "compacted": false, "reason": reason }))
            }
        }
    }

    /// Returns the index of the first entry that a compaction keeps, or `None` if it would keep
    /// all.
    pub fn first_to_keep(&self, scope: &Scope, trigger: Trigger) -> Option<usize> {
        let transcript = scope.session.transcript.borrow();
        let entries = &transcript.entries()[transcript.start()..];
        let cut = if trigger == Trigger::Manual {
            // A manual compaction shortens even a small session.
            let usual = cut(entries, KEEP_RECENT_TOKENS, u64::MAX);
            if usual == 0 { cut(entries, 0, u64::MAX) } else { usual }
        } else {
            cut(
                entries,
                KEEP_RECENT_TOKENS,
                Budget::new(self.env.profile, self.env.window.get(), false).for_kept_tail(),
            )
        };
        (cut > 0).then_some(transcript.start() + cut)
    }

    pub async fn summarise_before(&self, scope: &Scope, first_kept: usize) -> Flow<Value> {
        let session = &scope.session;
        let size = || tokens::of_messages(session.transcript.borrow_mut().history());
        let extent = || (session.id(), session.transcript.borrow().start());
        let (tokens_before, began_with) = (size(), extent());
        let mut older = session.transcript.borrow().history_before(first_kept);
        older.retain(|message| message.role() != Role::Custom);
        let prompt = std::iter::once(INSTRUCTION.into()).chain(older.iter().map(Message::text));
        let failure =
            |reason: &str| Ok(json!({ "ok": false, "compacted": false, "reason": reason }));

        let prompt = prompt.collect::<Vec<String>>().join("\n\n");
        let before = || json!({ "messageCount": session.len(), "tokenCount": tokens_before });
        self.plugin.hook(scope, "before_compaction", before).await?;
        // The summary is an answer of the model, so it must also fit in the reserve.
        let reserve = Budget::new(self.env.profile, self.env.window.get(), false).reserve;
        let ask = TextRequest::by_host(prompt, reserve.min(MAX_SUMMARY_CHARS as u64 / 4));
        let answering = self.env.process.backend.complete(Sender::Known(scope.caused_by), ask);
        let summary = match answering.await {
            Ok(summary) if summary.text.is_empty() => {
                return failure("the summary failed: it is empty");
            }
            Ok(_) if extent() != began_with => {
                return failure("the session changed during the compaction");
            }
            Ok(summary) => shorten(&summary.text, MAX_SUMMARY_CHARS),
            Err(error) => return failure(&format!("the summary failed: {error}")),
        };
        let first_kept_id =
            session.summarise(first_kept, self.env.author.summary(&summary, tokens_before))?;
        session.usage.clear();
        self.env.recorder.notice(scope, Notice::Compacted);
        let after = || {
            json!({
                "messageCount": session.len(),
                "compactedCount": older.len(),
                "tokenCount": size(),
                "sessionFile": session.file(),
            })
        };
        self.plugin.hook(scope, "after_compaction", after).await?;
        let result = json!({
            "summary": summary,
            "firstKeptEntryId": first_kept_id,
            "tokensBefore": tokens_before,
            "tokensAfter": size(),
        });
        Ok(json!({ "ok": true, "compacted": true, "result": result }))
    }
}

/// Returns the index of the first entry to keep. The kept entries add up to `wanted` tokens if that
/// is possible within `limit`, and never begin with a tool result.
fn cut(entries: &[Entry], wanted: u64, limit: u64) -> usize {
    let (mut kept, mut cut) = (0, None);
    for (index, entry) in entries.iter().enumerate().rev() {
        if cut.is_some() && kept >= wanted {
            break;
        }
        kept += tokens::of_messages(std::slice::from_ref(&entry.message));
        if cut.is_some() && kept > limit {
            break;
        }
        if entry.message.role() != Role::ToolResult {
            cut = Some(index);
        }
    }
    cut.unwrap_or_default()
}
