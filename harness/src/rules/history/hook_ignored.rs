use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "history/hook-ignored",
    level: Level::Warning,
    title: "the host ignores the text that a hook returns",
    harm: "The memories or instructions that the plugin prepared never reach the model.",
    help: "Return the text from `before_prompt_build`, as `prependContext`, `appendContext`, \
        `prependSystemContext` or `appendSystemContext`.",
    reason: "The host reads only the keys that it knows, and says nothing about any other. The \
        rule looks for a text in a hook's result that the next request lacks.",
    wrong: r#"api.on("before_prompt_build", () => ({ systemContext: memories }));"#,
    right: r#"api.on("before_prompt_build", () => ({ prependSystemContext: memories }));"#,
    not_flagged: &["A text that also arrives by another key or route, and values of one word."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

const PROMPT_HOOKS: [&str; 3] = ["agent_turn_prepare", "before_prompt_build", "before_agent_start"];

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    if !ledger.hooks.iter().any(|name| PROMPT_HOOKS.contains(&name.as_str())) {
        return ruling.not_applicable("the plugin has no hook that adds to a prompt");
    }
    for (hook, request) in ledger.hooks_before_requests() {
        let name = js::text(&hook.call.params.value["name"]).unwrap_or_default();
        let Some(results) = hook.call.returned().filter(|_| PROMPT_HOOKS.contains(&name)) else {
            continue;
        };
        ruling.exercised([hook.index]);
        for result in results.value.as_array().into_iter().flatten() {
            let fields =
                result.as_object().into_iter().flatten().map(|(key, it)| (key.as_str(), it));
            for (key, value) in fields.chain(result.is_string().then_some(("a string", result))) {
                // The host may trim a text, or change its line ends.
                let mut lines = Vec::new();
                js::each_text(value, &mut |text| {
                    lines.extend(text.lines().map(str::trim).find(|it| it.contains(' ')))
                });
                if lines.iter().any(|line| !request.texts().any(|text| text.contains(line))) {
                    let message =
                        format!("the hook {name} returned text as {key}, and the request lacks it");
                    ruling.flag(hook.index, &format!("{name}: {key}"), message);
                }
            }
        }
    }
}
