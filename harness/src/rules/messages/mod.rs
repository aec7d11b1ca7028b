//! Rules that check that kept messages are unchanged, and that a provider would accept them.

pub mod altered;
pub mod arguments;
pub mod bad_result;
pub mod broken_text;
mod changes;
pub mod empty;
pub mod image_loss;
pub mod order;
pub mod pairing;
mod providers;
pub mod reasoning;
pub mod shape;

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
    &altered::RULE,
];

/// The rule that reports a row of `providers`, or a change that `changes` finds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MessageRule {
    Altered,
    Arguments,
    BrokenText,
    Empty,
    ImageLoss,
    Order,
    Pairing,
    Reasoning,
    Shape,
}
