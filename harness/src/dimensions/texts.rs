//! The words of the dimension "text".

/// Texts that a user could write, and that often break code which stores, searches, cuts or quotes
/// them.
pub const AWKWARD_WORDS: [&str; 16] = [
    "it's \"quoted\"",
    "a\\b\\",
    "100% of $& and $1",
    "(a* OR [b",
    "<a href='x'>&amp;</a> ]]>",
    "{\"role\":\"user\"}",
    "```\ncode\n```",
    "one\r\ntwo\u{2028}three\n\n",
    "  \t indented",
    "__proto__",
    "constructor",
    "null",
    "0",
    "e\u{301} İ ß 한글",
    "👩‍👩‍👧 \u{202e}abc",
    "\u{1b}[31mred\u{1b}[0m",
];

pub const CODE: &str = "Here it is:\n\n```python\ndef total(rows):\n    # Skip the header.\n    \
    for row in rows[1:]:\n        if row:\n\t\t\tyield row\n\n\n    return None\n```\n";

pub const TABLE: &str = "| item   | count |\n|--------|------:|\n| bolts  |    12 |\n\
    | bolts  |    12 |\n| washer |     0 |\n\nname\tsize\nnut\t\t4\n";

pub const ENVELOPE: &str = "[Telegram Robin (@robin) id:4711 +2m Thu 2026-10-01 09:02 UTC]";

pub const GROUP_RECAP: &str = "[Chat messages since your last reply - for context]\n\
    Robin: Is the harbour open?\nKim: Not before noon.\n\n[Current message - respond to this]\nKim:";

pub const HOST_KEYWORDS: &str =
    "Why does HEARTBEAT.md ask for HEARTBEAT_OK, and when do /compact, /new and NO_REPLY apply?";

/// Returns runs of one kind of character, none of which ends as a pattern for it would expect. A
/// pattern with nested repetition takes for ever to give up on one.
pub fn long_runs() -> String {
    ["a", "1", " ", "a ", "a.", "\n", "<", "[", "-", "\\"].map(|it| it.repeat(40) + "!").join(" ")
}
