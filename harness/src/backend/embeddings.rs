//! OpenAI-style embeddings: hashed bags of words, so that texts which share words have similar
//! vectors.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::activity::{MODEL, Sender};
use super::chat::{ApiError, model_of};
use super::summariser::Summariser;
use crate::contract::{tokens, zero_nonces};
use crate::scenario::SummariserMode;
use crate::trace::Delivery;

const DEFAULT_DIMENSIONS: usize = 1_536;
const MAX_DIMENSIONS: usize = 16_384;
const MAX_INPUTS: usize = 2_048;

/// Han characters and emoji are written without spaces, so each counts as a word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Han}\p{So}]|[\w--\p{Han}]+").expect("the word pattern is valid")
});

pub async fn answer(
    summariser: &Summariser,
    sender: Sender,
    request: &Value,
) -> Result<Value, ApiError> {
    let texts = inputs(&request["input"])?;
    let asked = request["dimensions"].as_u64().map(|asked| asked as usize);
    let dimensions = asked.or(summariser.settings.dimensions).unwrap_or(DEFAULT_DIMENSIONS);
    if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        let problem = format!("`dimensions` must be from 1 to {MAX_DIMENSIONS}");
        return Err(ApiError::BadRequest(problem));
    }
    let sent = texts.join("\n");
    let fails = summariser.mode().fails() || summariser.mode() == SummariserMode::Never;
    let delivery = if fails { Delivery::Outage } else { Delivery::Accepted };
    summariser.activity.report_traffic(sender, MODEL, &sent, delivery);
    summariser
        .serve(summariser.mode(), std::time::Duration::ZERO)
        .await
        .map_err(ApiError::Model)?;

    let entry = |(index, text): (usize, &String)| {
        let embedding = encode(&embed(text, dimensions), request["encoding_format"] == "base64");
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    };
    let used = tokens::of_text(&sent);
    Ok(json!({
        "object": "list",
        "model": model_of(request),
        "data": texts.iter().enumerate().map(entry).collect::<Vec<_>>(),
        "usage": { "prompt_tokens": used, "total_tokens": used },
    }))
}

/// Reads `input`, which is a text, a list of token ids, or a list of either.
fn inputs(input: &Value) -> Result<Vec<String>, ApiError> {
    let one = |input: &Value| match input {
        Value::String(text) => Some(text.clone()),
        Value::Array(ids) if ids.iter().all(Value::is_u64) => Some(input.to_string()),
        _ => None,
    };
    let texts: Option<Vec<_>> = match input.as_array() {
        Some(items) if !items.first().is_some_and(Value::is_u64) => items.iter().map(one).collect(),
        _ => one(input).map(|text| vec![text]),
    };
    texts.filter(|texts| (1..=MAX_INPUTS).contains(&texts.len())).ok_or_else(|| {
        ApiError::BadRequest(format!("`input` must be a text, or from 1 to {MAX_INPUTS} texts"))
    })
}

/// Returns a unit vector. Nonces are zeroed, so that texts rank the same in every execution.
fn embed(text: &str, dimensions: usize) -> Vec<f32> {
    let text = zero_nonces(text).to_lowercase();
    let mut words: BTreeSet<_> = WORD.find_iter(&text).map(|word| word.as_str()).collect();
    if words.is_empty() {
        words.insert("");
    }
    let mut vector = vec![0.0_f32; dimensions];
    for word in words {
        let hash = Sha256::digest(word);
        vector[u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]) as usize % dimensions] +=
            1.0;
    }
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    vector.iter().map(|part| part / length).collect()
}

fn encode(vector: &[f32], as_base64: bool) -> Value {
    if !as_base64 {
        return vector.into();
    }
    let bytes: Vec<_> = vector.iter().flat_map(|part| part.to_le_bytes()).collect();
    data_encoding::BASE64.encode(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn similarity(one: &str, other: &str) -> f32 {
        embed(one, 512).iter().zip(embed(other, 512)).map(|(one, other)| one * other).sum()
    }

    #[test]
    fn texts_that_share_words_lie_closer() {
        assert!(similarity("The red fox", "a RED fox ran") > similarity("The red fox", "tax law"));
        assert!(similarity("山川湖海", "湖海林木") > similarity("山川湖海", "春夏秋冬"));
    }

    #[test]
    fn every_vector_has_length_one() {
        for text in ["", "?!", "🦀", "one two two"] {
            assert!((similarity(text, text) - 1.0).abs() < 1e-5, "{text:?}");
        }
    }

    #[test]
    fn a_nonce_does_not_move_a_vector() {
        assert_eq!(embed("qz123456n1s", 64), embed("qz654321n1s", 64));
    }
}
