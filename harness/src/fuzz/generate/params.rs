//! Calls with malformed parameters, between valid turns.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::select;
use serde_json::{Value, json};

use crate::contract::{Method, js};
use crate::scenario::{RawCall, Round, Scenario, Step, Turn};

const ENORMOUS: usize = 100_000;

/// What a field holds when it is well formed.
#[derive(Debug, Clone, Copy)]
enum FieldType {
    Number,
    Text,
    /// A file path. It never gets arbitrary text, because the engine would write to that path.
    Path,
    Message,
    Block,
    Other,
}

/// A JSON pointer, and what to put there or `None` to remove the field.
pub type Edit = (String, Option<Value>);

/// Generates a scenario: one or two turns that give the engine a history, the malformed calls, and
/// a valid turn that shows any damage.
pub fn scenario() -> impl Strategy<Value = Scenario> {
    (1..=2usize, vec(call(), 1..=3)).prop_map(|(turns, calls)| {
        let with_tool = Step::Turn(Turn { tools: vec![Round::default()], ..Turn::default() });
        let plain = Step::Turn(Turn::default());
        let before = [with_tool, plain.clone()].into_iter().take(turns);
        Scenario::new("", before.chain(calls.into_iter().map(Step::Call)).chain([plain]).collect())
    })
}

pub fn call() -> impl Strategy<Value = RawCall> {
    // `assemble` is drawn three times as often as any other method.
    select([&[Method::Assemble; 2][..], &Method::WITH_PARAMS].concat()).prop_flat_map(|method| {
        vec(edit(method), 1..=2).prop_map(move |edits| {
            let mut call = unedited(method);
            edits.into_iter().for_each(|edit| apply(&mut call, edit));
            call
        })
    })
}

pub fn unedited(method: Method) -> RawCall {
    RawCall { session: None, method, set: BTreeMap::new(), remove: Vec::new() }
}

/// Adds an edit to a call. It overrides earlier edits of the same field, and of its parents or
/// children.
pub fn apply(call: &mut RawCall, (pointer, value): Edit) {
    let within = |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let is_apart = |other: &String| !within(other, &pointer) && !within(&pointer, other);
    call.remove.retain(is_apart);
    call.set.retain(|other, _| !within(other, &pointer));
    let around = call.set.iter_mut().find(|(outer, _)| within(&pointer, outer));
    let inner = around.and_then(|(outer, whole)| whole.pointer_mut(&pointer[outer.len()..]));
    match (inner, value) {
        (Some(inner), value) => *inner = value.unwrap_or_else(js::undefined),
        (None, value) => {
            call.set.retain(|other, _| is_apart(other));
            match value {
                Some(value) => drop(call.set.insert(pointer, value)),
                None => call.remove.push(pointer),
            }
        }
    }
}

pub fn edit(method: Method) -> impl Strategy<Value = Edit> {
    select(fields(method)).prop_flat_map(|(pointer, holds)| {
        let value = prop_oneof![
            2 => Just(None),
            4 => select(wrong_types()).prop_map(Some),
            6 => select(odd_values(holds)).prop_map(Some),
        ];
        (Just(pointer), value)
    })
}

/// Returns the fields of a method that may be given any text or number.
pub fn open_fields(method: Method) -> impl Iterator<Item = String> {
    let is_open = |holds| matches!(holds, FieldType::Text | FieldType::Number);
    fields(method).into_iter().filter_map(move |(pointer, holds)| is_open(holds).then_some(pointer))
}

fn fields(method: Method) -> Vec<(String, FieldType)> {
    use FieldType::{Number, Other, Path, Text};
    let session = [("/sessionId", Text), ("/sessionKey", Text), ("/sessionTarget", Other)];
    let context = [("/runtimeContext", Other), ("/runtimeSettings", Other), ("/sessionFile", Path)];
    let own: &[(&str, FieldType)] = match method {
        Method::Assemble => &[
            ("/tokenBudget", Number),
            ("/prompt", Text),
            ("/model", Text),
            ("/availableTools", Other),
            ("/citationsMode", Text),
        ],
        Method::CommitTurn => &[
            ("/advancementKey", Text),
            ("/admission", Other),
            ("/admission/entryId", Text),
            ("/admission/logicalTurnId", Text),
            ("/terminal", Other),
            ("/terminal/sessionId", Text),
            ("/terminal/rawSeq", Number),
            ("/terminal/activeMessagePosition", Number),
            ("/isHeartbeat", Other),
        ],
        Method::Compact => &[
            ("/tokenBudget", Number),
            ("/currentTokenCount", Number),
            ("/force", Other),
            ("/compactionTarget", Text),
            ("/customInstructions", Text),
            ("/abortSignal", Other),
            ("/runtimeContext/trigger", Text),
        ],
        Method::AfterTurn => &[
            ("/prePromptMessageCount", Number),
            ("/tokenBudget", Number),
            ("/autoCompactionSummary", Text),
        ],
        Method::PrepareSubagentSpawn => &[
            ("/parentSessionKey", Text),
            ("/childSessionKey", Text),
            ("/contextMode", Text),
            ("/ttlMs", Number),
        ],
        Method::OnSubagentEnded => &[("/childSessionKey", Text), ("/reason", Text)],
        Method::Factory => &[("/config", Other), ("/agentDir", Path), ("/workspaceDir", Path)],
        _ => &[("/isHeartbeat", Other)],
    };
    let mut all = [own, &[("/fieldFromTheFuture", Other)]].concat();
    if !matches!(method, Method::PrepareSubagentSpawn | Method::OnSubagentEnded | Method::Factory) {
        all.extend(session.into_iter().chain(context));
    }
    let all = all.into_iter().map(|(pointer, holds)| (pointer.to_owned(), holds));
    all.chain(message_fields(method)).collect()
}

fn message_fields(method: Method) -> Vec<(String, FieldType)> {
    use FieldType::{Block, Message, Number, Other, Text};
    let any = [("", Message), ("/role", Text), ("/content", Other), ("/timestamp", Number)];
    let blocks = [("/content/0", Block), ("/content/0/type", Text)];
    let under = |root: &str, fields: &[(&str, FieldType)]| -> Vec<_> {
        fields.iter().map(|(field, holds)| (format!("{root}{field}"), *holds)).collect()
    };
    match method {
        Method::Ingest => under("/message", &any),
        Method::Assemble | Method::CommitTurn | Method::AfterTurn | Method::IngestBatch => [
            under("/messages", &[("", Other)]),
            under("/messages/0", &any),
            under("/messages/1", &blocks),
            under("/messages/1", &[("/content", Other), ("/stopReason", Text), ("/usage", Other)]),
            under(
                "/messages/2",
                &[("", Message), ("/toolCallId", Text), ("/content/0/text", Text)],
            ),
        ]
        .concat(),
        _ => Vec::new(),
    }
}

fn wrong_types() -> Vec<Value> {
    vec![
        Value::Null,
        js::undefined(),
        json!(true),
        json!(7),
        json!([]),
        json!({}),
        json!([null]),
        js::set([1]),
    ]
}

fn odd_values(holds: FieldType) -> Vec<Value> {
    let tagged = |tag, text| json!({ js::TAG: tag, "text": text });
    match holds {
        FieldType::Number => {
            let special = ["NaN", "Infinity", "-Infinity", "-0"].map(|text| tagged("number", text));
            let plain =
                [json!(0), json!(1), json!(-1), json!(0.5), json!(1e-9), json!(1e21), json!("100")];
            [&plain[..], &special, &[json!(1u64 << 32), json!(1u64 << 53), tagged("bigint", "1")]]
                .concat()
        }
        FieldType::Text => {
            let broken =
                json!({ js::TAG: "broken-string", "text": "a\u{fffd}", "json": r#""a\ud83d""# });
            let plain =
                ["", " ", "unknown", "__proto__", "constructor", "a\0b", "a'b\"c", "a/b", "é한😀"];
            plain
                .into_iter()
                .map(Value::from)
                .chain([broken, "x".repeat(ENORMOUS).into()])
                .collect()
        }
        FieldType::Message => vec![
            json!({ "role": "system", "content": "be brief" }),
            json!({ "role": "user", "content": [] }),
            json!({ "role": "assistant", "content": "a string" }),
            json!({ "role": "assistant", "content": [], "stopReason": "error", "errorMessage": "failed" }),
            json!({ "role": "toolResult", "toolCallId": "unknown", "toolName": "read", "content": [] }),
            json!({ "role": "custom", "customType": "note", "content": "a note", "display": false }),
            json!({ "role": "bashExecution", "command": "ls", "output": "a", "exitCode": 0 }),
            json!({ "role": "compactionSummary", "summary": "earlier", "tokensBefore": 9, "timestamp": "2026-01-01" }),
            json!({ "role": "branchSummary", "summary": "a branch", "fromId": "a" }),
        ],
        FieldType::Block => vec![
            json!({ "type": "text" }),
            json!({ "type": "text", "text": 7 }),
            json!({ "type": "thinking", "thinking": "", "redacted": true }),
            json!({ "type": "image" }),
            json!({ "type": "toolCall" }),
            json!({ "type": "toolCall", "id": "", "name": "", "arguments": "{" }),
            json!({ "type": "hologram", "data": {} }),
            json!("a string"),
        ],
        FieldType::Path => wrong_types(),
        FieldType::Other => vec![
            json!(""),
            json!("text"),
            json!(0),
            json!(false),
            json!([[]]),
            json!({ "length": 3 }),
        ],
    }
}
