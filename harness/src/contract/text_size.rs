//! The size of one text: its length as the host weights it, and a real tokenizer's count.

/// The tokenizer takes quadratic time on one very long word, so it gets texts in pieces of this
/// size.
const TOKENIZER_PIECE_BYTES: usize = 4_096;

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
