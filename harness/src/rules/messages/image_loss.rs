use super::{MessageRule, changes};
use crate::ledger::last_turn;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/image-loss",
    level: Level::Warning,
    title: "a message is kept without its image",
    harm: "The user asks about the picture that they have just sent, and the agent cannot see \
        it.",
    help: "Keep the image blocks of the newest turn, and count an image as a fixed size, not as \
        its base64.",
    reason: "An engine that stores only text loses images without any error.",
    wrong: "store.add({ role: message.role, content: textOf(message) });",
    right: "store.add(message);",
    not_flagged: &[
        "Images of older turns that are replaced by a note, or dropped with their message.",
        "A newest turn for which there is no room.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    changes::check(MessageRule::ImageLoss, ledger, ruling);
    let has_image = |message: &&Message| message.image_count() > 0;
    for prompt in ledger.prompts() {
        let turn = last_turn(prompt.history());
        let row = turn.iter().rfind(has_image).and_then(|it| Some(it.sightings().first()?.marker));
        let Some(row) = row.filter(|_| prompt.has_room_for(turn)) else { continue };
        ruling.exercised([prompt.used.index]);
        if prompt.column().count(row) > 0 && !prompt.used.output.iter().any(|it| has_image(&it)) {
            let message = "a message of the newest turn is kept, but its image is gone";
            ruling.flag(prompt.used.index, "newest", message);
        }
    }
}
