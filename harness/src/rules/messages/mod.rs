//! Whether a provider would take the assembled messages.

mod arguments;
mod bad_result;
mod broken_text;
mod empty;
mod image_loss;
mod order;
mod pairing;
mod reasoning;
mod shape;

pub const RULES: &[&super::Rule] = &[
    &bad_result::RULE,
    &shape::RULE,
    &pairing::RULE,
    &order::RULE,
    &empty::RULE,
    &reasoning::RULE,
    &arguments::RULE,
    &image_loss::RULE,
    &broken_text::RULE,
];
