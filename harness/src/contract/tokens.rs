//! Sizes in tokens: the host's estimate, a real tokenizer's count, and the lower of the two.

use super::Message;
use super::text_size::tokenized;
pub use super::text_size::{weight, weight_of_char};

const CHARS_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 2_000;
const METADATA_TOKENS: u64 = 100;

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
