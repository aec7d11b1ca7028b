//! Generates text of a given size. The host's estimate and a real tokenizer agree on it within a
//! few percent, except for emoji, so the low estimate is close to what a correct engine counts.

use super::Filler;
use crate::contract::tokens;

const WORDS: [&str; 32] = [
    "the", "map", "was", "old", "and", "our", "team", "had", "to", "fix", "its", "log", "for", "a",
    "new", "job", "so", "we", "ran", "one", "more", "test", "on", "the", "box", "but", "it", "did",
    "not", "end", "by", "day",
];
const HANZI: &str = "山川湖海林木花鸟鱼虫风雨雷电春夏秋冬东西南北红黄蓝绿金银铜铁桥路城村";
const EMOJI: &str = "😀🚀🌍🎉🔥🍎🐙🧪📦🦀🌈🎈";
const LINES: [&str; 3] =
    ["[ok] job ran to its end\n", "[ok] no new row to add\n", "[ok] all set\n"];

/// How much filler stays on each side of an embedded sentence, in weighted characters.
const MARGIN: u64 = 16;

/// Returns about `size` tokens of filler. Different seeds give different text.
pub fn fill(filler: Filler, size: u32, seed: u32) -> String {
    // Stored snapshots depend on the exact output of this linear congruential generator.
    let mut state = u64::from(seed);
    let mut pick = |count: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % count
    };
    let symbols: Vec<char> = if filler == Filler::Cjk { HANZI } else { EMOJI }.chars().collect();
    let mut text = String::new();
    let mut filled = 0;
    while filled < u64::from(size) {
        let start = text.len();
        match filler {
            Filler::Ascii => {
                (0..12).for_each(|_| text.extend([WORDS[pick(WORDS.len())], " "]));
                text.pop();
                text.push_str(". ");
            }
            Filler::Cjk => text.extend((0..9).map(|_| symbols[pick(symbols.len())]).chain(['。'])),
            // Tokenizers are very slow on a long text without a break, which no user writes.
            Filler::Emoji => {
                text.extend((0..11).map(|_| symbols[pick(symbols.len())]).chain(['!', ' ']))
            }
            Filler::Lines => text.push_str(LINES[pick(LINES.len())]),
        }
        filled += tokens::of_text(&text[start..]);
    }
    text
}

/// Writes a sentence over the start, the middle or the end of a filler, by `seed`, without changing
/// the filler's size. Returns `None` if the filler is too short.
pub fn embed(filler: &str, sentence: &str, seed: u32) -> Option<String> {
    // A CJK character weighs as much as four others.
    let width = (sentence.len() + 2).next_multiple_of(4);
    let spare = tokens::weight(filler).checked_sub(width as u64 + 2 * MARGIN)?;
    let start = offset_at(filler, MARGIN + spare * u64::from(seed % 3) / 2);
    let end = start + offset_at(&filler[start..], width as u64);
    Some(format!("{}{sentence:^width$}{}", &filler[..start], &filler[end..]))
}

/// Returns the byte offset at which a text has reached a weight.
fn offset_at(text: &str, weight: u64) -> usize {
    let mut reached = 0;
    let mut characters = text.char_indices();
    let found = characters.find(|(_, it)| {
        let is_there = reached >= weight;
        reached += tokens::weight_of_char(*it);
        is_there
    });
    found.map_or(text.len(), |(offset, _)| offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_changes_no_size() {
        for (filler, seed) in
            [Filler::Ascii, Filler::Cjk].into_iter().flat_map(|it| [0, 1, 2].map(|seed| (it, seed)))
        {
            let plain = fill(filler, 30, seed);
            let text = embed(&plain, "the ticket is blue.", seed).unwrap();
            assert!(text.contains(" the ticket is blue. "), "{text}");
            assert_eq!(tokens::weight(&text), tokens::weight(&plain), "{text}");
        }
        assert_eq!(embed("too short", "the ticket is blue.", 0), None);
    }

    #[test]
    fn the_low_estimate_is_close_to_the_size_asked_for() {
        for filler in [Filler::Ascii, Filler::Cjk, Filler::Emoji, Filler::Lines] {
            let low = tokens::low(&[], &fill(filler, 2_000, 7));
            assert!((1_850..=2_050).contains(&low), "{filler:?} gave {low}");
        }
    }
}
