//! Sizes in tokens: the host's estimate, a real tokenizer's count, and the lower of the two.

use super::Message;

const CHARS_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 2_000;
const METADATA_TOKENS: u64 = 100;

/// The tokenizer takes quadratic time on one very long word, so it gets texts in pieces of this
/// size.
const TOKENIZER_PIECE_BYTES: usize = 4_096;

/// Returns the host's estimate for a text, T(s).
pub fn of_text(text: &str) -> u64 {
    weight(text).div_ceil(CHARS_PER_TOKEN)
}

/// Returns the host's simple estimate for messages.
pub fn of_messages(messages: &[Message]) -> u64 {
    let of_message = |message: &Message| {
        message.weight().div_ceil(CHARS_PER_TOKEN) + message.image_count() as u64 * IMAGE_TOKENS
    };
    messages.iter().map(of_message).sum()
}

/// Returns the host's estimate for the text alone. It is never below [`low`], and is far cheaper to
/// compute.
pub fn weighed(messages: &[Message], addition: &str) -> u64 {
    (messages.iter().map(Message::weight).sum::<u64>() + weight(addition)) / CHARS_PER_TOKEN
}

/// Returns [`weighed`] with the host's estimate for the images.
pub fn weighed_with_images(messages: &[Message]) -> u64 {
    let images: usize = messages.iter().map(Message::image_count).sum();
    weighed(messages, "") + images as u64 * IMAGE_TOKENS
}

/// Returns a lower bound for any reasonable token count. Images and message framing are not
/// counted.
pub fn low(messages: &[Message], addition: &str) -> u64 {
    let counted = messages.iter().map(Message::tokenized).sum::<u64>() + tokenized(addition);
    weighed(messages, addition).min(counted)
}

/// Returns an upper bound for any reasonable token count, even one that counts a message as JSON.
pub fn high(messages: &[Message]) -> u64 {
    let slack = |message: &Message| message.wide_bytes() * 3 / 4 + METADATA_TOKENS;
    of_messages(messages) * 4 / 3 + messages.iter().map(slack).sum::<u64>()
}

/// Returns the [`low`] size if it is over `limit`. Skips the tokenizer if the host's estimate is
/// within the limit.
pub fn low_if_over(messages: &[Message], addition: &str, limit: u64) -> Option<u64> {
    (weighed(messages, addition) > limit)
        .then(|| low(messages, addition))
        .filter(|low| *low > limit)
}

/// Says whether the [`low`] size is over `limit`. The tokenizer is slow to load, so it is skipped
/// if the word count alone is over the limit: no token holds two words.
pub fn is_over(messages: &[Message], addition: &str, limit: u64) -> bool {
    let texts = messages.iter().flat_map(Message::texts);
    weighed(messages, addition) > limit
        && (texts.map(|text| words(&text)).sum::<u64>() > limit || low(messages, addition) > limit)
}

fn words(text: &str) -> u64 {
    let has_letter = |word: &&str| word.bytes().any(|byte| byte.is_ascii_alphabetic());
    text.split_ascii_whitespace().filter(has_letter).count() as u64
}

/// Returns the length in UTF-16 units, with CJK characters weighted as the host weights them.
pub fn weight(text: &str) -> u64 {
    if text.is_ascii() {
        return text.len() as u64;
    }
    text.chars().map(weight_of_char).sum()
}

pub fn weight_of_char(character: char) -> u64 {
    match u32::from(character) {
        0xB7 | 0x3000..=0x319F | 0x4E00..=0x9FA5 | 0xAC00..=0xD7AF | 0xFF01..=0xFF60 => 4,
        0x2C7 | 0x2C9..=0x2CB | 0x2D9 | 0x2EA | 0x2EB | 0x305 | 0x323 => 8,
        0xFE10..=0xFE4F | 0xFF61..=0xFFDC | 0xFFE0..=0xFFE6 => 8,
        0x1100..=0x11FF | 0x2E80..=0x2FFF | 0x31A0..=0x4DFF | 0x9FA6..=0xA4FF => 12,
        0xA700..=0xA707 | 0xA960..=0xA97F | 0xD7B0..=0xD7FF | 0xF900..=0xFAFF => 12,
        0x1D360..=0x1D371 => 12,
        0x16FE0..=0x16FFF | 0x1AFF0..=0x1B16F | 0x1F200..=0x1F2FF => 16,
        0x20000..=0x2FA1F | 0x30000..=0x3347F => 16,
        _ => character.len_utf16() as u64,
    }
}

pub(super) fn tokenized(mut text: &str) -> u64 {
    let mut count = 0;
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(TOKENIZER_PIECE_BYTES));
        count += tiktoken_rs::o200k_base_singleton().encode_ordinary(piece).len() as u64;
        text = rest;
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn user(text: &str) -> Message {
        Message::new(json!({ "role": "user", "content": text }))
    }

    #[test]
    fn cjk_weighs_as_in_the_host() {
        assert_eq!(
            [of_text("abcde"), of_text("漢字"), of_text("𠀀"), of_text("😀😀")],
            [2, 2, 4, 1]
        );
    }

    #[test]
    fn the_short_cut_by_words_agrees_with_the_tokenizer() {
        for text in [" international", "a ", "it's\n\n/x. ", "- - -\n", "漢 b"] {
            let messages = [user(&text.repeat(100))];
            let low = low(&messages, "");
            assert!(is_over(&messages, "", low - 1) && !is_over(&messages, "", low), "{text:?}");
        }
    }

    #[test]
    fn low_is_the_lower_of_the_two_counts() {
        let long_words = [user(&" international".repeat(100))];
        let emoji = [user(&"🦀".repeat(100))];
        assert_eq!((weighed(&long_words, ""), low(&long_words, "")), (350, 100));
        assert_eq!(low(&emoji, ""), 50);
        assert_eq!(low_if_over(&long_words, "", 200), None);
    }
}
