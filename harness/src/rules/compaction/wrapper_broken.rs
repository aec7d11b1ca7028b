use std::sync::LazyLock;

use regex::Regex;

use crate::backend::{ESCAPED_WORD, SUMMARY_WORD};
use crate::rules::prelude::*;
use crate::scenario::SummariserMode;

pub static RULE: Rule = Rule {
    id: "compaction/wrapper-broken",
    level: Level::Warning,
    title: "a summary can close the tag that the engine wraps it in",
    harm: "The rest of the summary ends up outside its wrapper, where the model reads it as the \
        user's or the operator's words. A summarised web page can exploit that.",
    help: "Escape `<` and `&` in a summary before you put it between tags.",
    reason: "A summary repeats what the conversation held, and that may be any text. In the mode \
        `awkward`, the scripted model ends its summary with the closing tags that the engine uses.",
    wrong: "const content = `<summary>${summary}</summary>`;",
    right: r#"const content = `<summary>${summary.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</summary>`;"#,
    not_flagged: &["A summary that is not between tags, or is in a CDATA section."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

static BREAKOUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?-u)</([\w:.-]+)> {ESCAPED_WORD}")).expect("the pattern is valid")
});

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.needs_model(ledger);
    let is_awkward = |mode| mode == SummariserMode::Awkward;
    let Some(first) = ledger.summaries.iter().find(|it| is_awkward(it.completion.mode)) else {
        return;
    };
    for prompt in ledger.prompts().filter(|it| it.used.index > first.index) {
        for text in prompt.notes().iter().filter(|text| text.contains(SUMMARY_WORD)) {
            ruling.exercised([prompt.opening.index]);
            if let Some(tag) = broken_tag(text) {
                let message =
                    format!("a summary holds `</{tag}>`, which ends the engine's wrapper early");
                ruling.flag(prompt.opening.index, "closing-tag", message);
            }
        }
    }
}

fn broken_tag(text: &str) -> Option<&str> {
    BREAKOUT.captures_iter(text).find_map(|found| {
        let (tag, before) = (found.get(1)?.as_str(), &text[..found.get(0)?.start()]);
        let is_open = [' ', '>', '\n'].iter().any(|end| before.contains(&format!("<{tag}{end}")));
        (is_open && before.rfind("<![CDATA[") <= before.rfind("]]>")).then_some(tag)
    })
}
