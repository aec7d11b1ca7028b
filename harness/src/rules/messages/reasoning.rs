use std::collections::HashMap;

use serde_json::Value;

use crate::contract::Marker;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/reasoning",
    level: Level::Error,
    title: "a kept message has lost or changed its signed reasoning",
    harm: "Providers that sign reasoning refuse the request, or the model loses its train of \
        thought in the middle of a task.",
    help: "Store assistant messages whole, with `thinkingSignature`, `api`, `provider` and \
        `model`, and never edit signed text.",
    reason: "A signature covers the exact text, and the host sends it only with the model that \
        made it. The reasoning before a tool call of the current turn must come back.",
    wrong: "const content = message.content.map((block) => shorten(block));",
    right: r#"const content = message.content.map((block) => (block.type === "thinking" ? block : shorten(block)));"#,
    not_flagged: &[
        "Dropping a whole turn.",
        "Dropping the reasoning of earlier turns, which providers permit.",
        "A lost signature or model name is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let mut originals: HashMap<Marker, (usize, &Message)> = HashMap::new();
    for (index, message) in case.given().iter().filter(|(_, message)| thinking(message).is_some()) {
        for sighting in message.sightings() {
            originals.entry(sighting.marker).or_insert((*index, message));
        }
    }
    let Some(first_given) = originals.values().map(|(index, _)| *index).min() else { return };
    for assembly in case.assemblies.iter().filter(|assembly| assembly.index >= first_given) {
        ruling.exercised([assembly.index]);
        for message in assembly.made().iter().filter(|message| message.role() == Role::Assistant) {
            let mut markers = message.sightings().iter().map(|sighting| sighting.marker);
            let Some(marker) = markers.find(|marker| case.is_said_once(*marker)) else { continue };
            let Some((_, original)) =
                originals.get(&marker).filter(|(index, _)| *index <= assembly.index)
            else {
                continue;
            };
            let is_current =
                case.turn_of(marker).is_some_and(|turn| std::ptr::eq(turn, assembly.turn));
            if let Some((cause, level, what)) = damage(original, message, is_current) {
                ruling.flag(assembly.index, cause, what).at_level(level);
            }
        }
    }
}

fn thinking(message: &Message) -> Option<&Value> {
    message.blocks_of("thinking").next()
}

fn damage(
    original: &Message,
    kept: &Message,
    is_current: bool,
) -> Option<(&'static str, Level, &'static str)> {
    let before = thinking(original)?;
    let Some(after) = thinking(kept) else {
        let is_needed = is_current && kept.tool_calls().next().is_some();
        return is_needed.then_some((
            "dropped",
            Level::Error,
            "a tool call of the current turn has lost its reasoning",
        ));
    };
    let signature = &before["thinkingSignature"];
    let is_lost = |key: &&str| {
        original.value()[key].is_string() && kept.value()[key] != original.value()[key]
    };
    if !signature.is_string() {
        None
    } else if after["thinkingSignature"] != *signature {
        Some(("signature", Level::Warning, "a message keeps its reasoning, but not the signature"))
    } else if !original.blocks_of("thinking").any(|block| block["thinking"] == after["thinking"]) {
        Some((
            "edited",
            Level::Error,
            "signed reasoning was edited, so its signature no longer matches",
        ))
    } else {
        let what = "a message keeps its signed reasoning, but not the model that signed it";
        ["api", "provider", "model"].iter().any(is_lost).then_some(("model", Level::Warning, what))
    }
}
