//! Any JavaScript value, leaning towards the keys and words that the contract uses.

use arbitrary::{Arbitrary, Result, Unstructured};
use serde_json::{Value, json};

const MAX_DEPTH: usize = 6;
const KEYS: &str = "messages message role content type text thinking id name arguments toolCallId \
    toolName isError timestamp stopReason summary command output usage estimatedTokens \
    systemPromptAddition promptAuthority contextProjection mode epoch status ok compacted reason \
    result tokensBefore tokensAfter sessionId sessionKey sessionFile sessionTarget tokenBudget \
    firstKeptEntryId ownsCompaction acceptedHostParams hostRequirements agent-run \
    requiredCapabilities transcriptSemantics turnMaintenanceMode runtimeContext advancementKey \
    rollback replacements entryId cursor $js items entries json 0 1 2 - 99999999999";
const WORDS: &str = "user assistant toolResult custom bashExecution compactionSummary text image \
    toolCall thinking committed duplicate error aborted background thread_bootstrap undefined \
    number bigint set broken-string function object unreadable NaN -0 qz000000n0s é漢😀";

#[derive(Debug, Clone)]
pub struct Any(pub Value);

/// A JSON pointer.
#[derive(Debug, Clone)]
pub struct Pointer(pub String);

impl Arbitrary<'_> for Any {
    fn arbitrary(input: &mut Unstructured<'_>) -> Result<Self> {
        value(input, MAX_DEPTH).map(Self)
    }
}

impl Arbitrary<'_> for Pointer {
    fn arbitrary(input: &mut Unstructured<'_>) -> Result<Self> {
        let parts = (0..input.int_in_range(1..=5)?).map(|_| Ok(format!("/{}", word(input, KEYS)?)));
        parts.collect::<Result<_>>().map(Self)
    }
}

fn value(input: &mut Unstructured<'_>, depth: usize) -> Result<Value> {
    let count = input.int_in_range(0..=4)?;
    Ok(match input.int_in_range(0..=if depth == 0 { 5 } else { 8 })? {
        0 => Value::Null,
        1 => bool::arbitrary(input)?.into(),
        2 => i16::arbitrary(input)?.into(),
        3 => f64::arbitrary(input)?.into(),
        4 => word(input, WORDS)?.into(),
        5 => json!({ "$js": word(input, WORDS)?, "text": word(input, WORDS)? }),
        6 => (0..count).map(|_| value(input, depth - 1)).collect::<Result<_>>()?,
        _ => (0..count)
            .map(|_| Ok((word(input, KEYS)?, value(input, depth - 1)?)))
            .collect::<Result<_>>()?,
    })
}

fn word(input: &mut Unstructured<'_>, known: &str) -> Result<String> {
    match known.split_whitespace().nth(input.int_in_range(0..=known.split_whitespace().count())?) {
        Some(word) => Ok(word.into()),
        None => String::arbitrary(input),
    }
}

/// Puts a value at a pointer whose parent exists, or else in place of the whole.
pub fn put(whole: &mut Value, Pointer(pointer): &Pointer, Any(value): &Any) {
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    if let Some(place) = whole.pointer_mut(pointer) {
        place.clone_from(value);
    } else if let Some(Value::Object(fields)) = whole.pointer_mut(parent) {
        fields.insert(key.into(), value.clone());
    } else {
        whole.clone_from(value);
    }
}
