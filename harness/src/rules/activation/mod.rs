//! Rules that check whether the host loads the plugin and uses its engine.

mod bypassed;
mod id_mismatch;
mod invalid_engine;
mod kind_missing;
mod load_failed;
mod no_engine;
mod out_of_reach;
mod program_missing;
mod registration_refused;
mod sdk_removed;
mod slot;

pub const RULES: &[&super::Rule] = &[
    &load_failed::RULE,
    &registration_refused::RULE,
    &sdk_removed::RULE,
    &program_missing::RULE,
    &no_engine::RULE,
    &kind_missing::RULE,
    &id_mismatch::RULE,
    &slot::RULE,
    &out_of_reach::RULE,
    &invalid_engine::RULE,
    &bypassed::RULE,
];
