use crate::rules::case::last_turn;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/image-loss",
    level: Level::Warning,
    title: "the newest image is gone although it fits",
    harm: "The user asks about the picture that they have just sent, and the agent cannot see \
        it.",
    help: "Keep the image blocks of the newest turn, and count an image as a fixed size, not as \
        its base64.",
    reason: "An engine that stores only text loses images without any error.",
    wrong: "store.add({ role: message.role, content: textOf(message) });",
    right: "store.add(message);",
    not_flagged: &[
        "Images of older turns that are dropped or replaced by a reference.",
        "A context that is near its budget.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let has_image = |message: &Message| message.blocks_of("image").next().is_some();
    for assembly in &case.assemblies {
        let newest = last_turn(assembly.input).iter().rfind(|message| has_image(message));
        let marker = newest.and_then(|message| Some(message.sightings().first()?.marker));
        let Some(marker) = marker.filter(|_| assembly.has_ample_room()) else { continue };
        ruling.exercised([assembly.index]);
        if assembly.shown().count(marker) > 0 && !assembly.output.iter().any(has_image) {
            ruling.flag(
                assembly.index,
                "newest",
                "a message of the newest turn is kept, but its image is gone",
            );
        }
    }
}
