use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "budget/estimate-too-low",
    level: Level::Warning,
    title: "`estimatedTokens` is under half of the real size",
    harm: "Whatever relies on the count, the engine's own trimming included, lets the context \
        grow until the provider refuses it.",
    help: "Count every part that the model reads. A CJK character is about one token, not a \
        quarter of one.",
    reason: "The reference is a low estimate: the lesser of the host's own and a real \
        tokenizer's.",
    wrong: "const count = (message) => textOf(message).length / 4;",
    right: "const count = (message) => weighCjk(textOf(message) + JSON.stringify(argumentsOf(message))) / 4;",
    not_flagged: &[
        "An estimate of 0 with messages whose texts are unchanged, which is what legacy returns.",
        "Contexts under 500 tokens, and estimates that are too high.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

const MIN_SIZE: u64 = 500;

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    for assembly in &view.ledger.assemblies {
        let Some(estimate) =
            assembly.result["estimatedTokens"].as_f64().filter(|count| *count >= 0.0)
        else {
            continue;
        };
        if tokens::weighed(assembly.output, "") < MIN_SIZE {
            continue;
        }
        ruling.exercised([assembly.index]);
        if estimate == 0.0 && passes_through(assembly) {
            continue;
        }
        if let Some(size) =
            tokens::low_if_over(assembly.output, "", MIN_SIZE.max((estimate * 2.0) as u64))
        {
            let (cause, hint) = guess_uncounted(assembly.output, estimate);
            ruling.flag(
                assembly.index,
                cause,
                format!(
                    "estimatedTokens is {estimate} for messages of at least {size} tokens{hint}"
                ),
            );
        }
    }
}

/// Says whether the model reads the same in the output as in the input.
fn passes_through(assembly: &Assembly<'_>) -> bool {
    let (input, output) = (assembly.input.iter(), assembly.output.iter());
    assembly.is_untouched || input.map(Message::texts).eq(output.map(Message::texts))
}

/// Guesses what the engine fails to count, by comparing its estimate with a plain character count.
/// Returns the cause and a hint for the message.
fn guess_uncounted(messages: &[Message], estimate: f64) -> (&'static str, &'static str) {
    let characters = |text: &str| text.encode_utf16().count() as f64;
    let all: f64 = messages.iter().map(|message| characters(&message.text())).sum();
    let calls = messages.iter().flat_map(Message::tool_calls);
    let arguments: f64 = calls.map(|call| characters(&call.block["arguments"].to_string())).sum();
    if estimate * 8.0 >= all {
        ("wide-characters", ", much of them in CJK")
    } else if estimate * 8.0 >= all - arguments {
        ("tool-arguments", ", much of them in tool arguments")
    } else {
        ("text", "")
    }
}
