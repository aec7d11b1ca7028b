//! Text of a given size. The host's estimate and a real tokenizer agree on it within a few percent,
//! except for emoji, so the low estimate sits close to what an honest engine counts.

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

/// About `size` tokens of filler. Different seeds give different text.
pub fn fill(filler: Filler, size: u32, seed: u32) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_low_estimate_is_close_to_the_size_asked_for() {
        for filler in [Filler::Ascii, Filler::Cjk, Filler::Emoji, Filler::Lines] {
            let low = tokens::low(&[], &fill(filler, 2_000, 7));
            assert!((1_850..=2_050).contains(&low), "{filler:?} gave {low}");
        }
    }
}
