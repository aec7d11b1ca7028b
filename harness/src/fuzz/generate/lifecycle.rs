//! Generates lifecycles that a host could produce. Each strategy shrinks to the simplest value.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::select;

use crate::contract::Method;
use crate::dimensions::{self, AWKWARD_WORDS, Effect};
use crate::scenario::{
    CommitFault, Compact, ContextMode, EndReason, Failure, Fault, FaultKind, Filler, Probe, Reset,
    Round, Scenario, Size, Spawn, Step, Text, TextSpec, ToolResult, Turn, Via, Wait,
};

/// The arguments of the host's own tools that hold a short text.
pub const ARGUMENT_NAMES: [&str; 6] = ["path", "file_path", "command", "url", "action", "pattern"];

pub fn scenario(steps: RangeInclusive<usize>) -> impl Strategy<Value = Scenario> {
    let between = vec(step(), steps.start() - 2..=steps.end() - 2);
    let settings = (option::weighted(0.4, window()), weighted(0.15), weighted(0.1));
    (turn(), between, settings).prop_map(|(first, between, (window, memory, pruning))| {
        // A last turn shows what the steps before it have done to the history.
        let last = Turn { session: first.session.clone(), ..Turn::default() };
        let steps = [vec![Step::Turn(first)], between, vec![Step::Turn(last)]].concat();
        Scenario { window, memory, pruning, ..Scenario::new("", steps) }
    })
}

pub fn step() -> impl Strategy<Value = Step> {
    let modes = dimensions::values().filter_map(|value| match value.effect {
        Effect::Model(mode) => Some(mode),
        _ => None,
    });
    prop_oneof![
        20 => turn().prop_map(Step::Turn),
        8 => compact().prop_map(Step::Compact),
        3 => session().prop_map(|session| Step::Reset(Reset { session })),
        3 => window().prop_map(Step::Window),
        2 => together().prop_map(Step::Together),
        2 => select(Vec::from_iter(modes)).prop_map(Step::Summariser),
        1 => session().prop_map(|session| Step::Recall(Probe { session })),
        1 => Just(Step::Restart),
        1 => Just(Step::Crash),
        3 => wait().prop_map(Step::Wait),
        3 => fault().prop_map(Step::Fault),
    ]
}

fn wait() -> impl Strategy<Value = Wait> {
    prop_oneof![
        (1..90u32).prop_map(|minutes| Wait { minutes, ..Wait::default() }),
        (1..30u32).prop_map(|hours| Wait { hours, ..Wait::default() }),
        (1..35u32).prop_map(|days| Wait { days, ..Wait::default() }),
    ]
}

fn fault() -> impl Strategy<Value = Fault> {
    use FaultKind::{FullDisk, HostError, Kill, LostAnswer, LostRequest, SecondProcess, TornWrite};
    let kinds = &[Kill, TornWrite, FullDisk, HostError, LostRequest, LostAnswer, SecondProcess][..];
    let methods = &[Method::CommitTurn, Method::Compact, Method::Maintain, Method::Bootstrap][..];
    let at = option::weighted(0.8, prop_oneof![3 => 1..6u32, 2 => 1..20u32, 1 => 1..200u32]);
    (select(kinds), option::weighted(0.6, select(methods)), at, weighted(0.15))
        .prop_map(|(is, method, at, first_start)| Fault { is, method, at, first_start })
}

pub fn window() -> impl Strategy<Value = u32> {
    prop_oneof![
        3 => select(&[16_000, 8_192, 32_000, 32_768, 128_000, 200_000, 1_000_000][..]),
        1 => 8_000..130_000u32,
    ]
}

pub fn session() -> impl Strategy<Value = Option<String>> {
    let names = &["other", "ops/main", "cron:daily", "telegram:group:7"][..];
    option::weighted(0.2, select(names).prop_map(String::from))
}

pub fn compact() -> impl Strategy<Value = Compact> {
    let instructions = prop_oneof![3 => Just("keep the plan".to_owned()), 1 => words()];
    (session(), option::weighted(0.5, instructions)).prop_map(|(session, instructions)| Compact {
        session,
        instructions,
        ..Compact::default()
    })
}

fn together() -> impl Strategy<Value = Vec<Turn>> {
    let alone = |turn, session| Turn { session, times: None, spawn: None, ..turn };
    (turn(), turn()).prop_map(move |(a, b)| vec![alone(a, None), alone(b, Some("other".into()))])
}

pub fn turn() -> impl Strategy<Value = Turn> {
    use CommitFault::{LoseAck, Overlap, Twice};
    use Failure::{Abort, BadRequest, Overflow, ServerError};
    let tools = prop_oneof![3 => Just(Vec::new()), 2 => vec(round(), 1..=2)];
    let said = (session(), text(), weighted(0.1), tools, text(), weighted(0.15));
    let via = prop_oneof![6 => Just(Via::Agent), 2 => Just(Via::Chat), 1 => Just(Via::Heartbeat)];
    let faults = (
        option::weighted(0.12, select(&[Overflow, ServerError, BadRequest, Abort][..])),
        option::weighted(0.12, select(&[LoseAck, Twice, Overlap][..])),
        option::weighted(0.06, 1_000..70_000u32),
        weighted(0.03),
    );
    let more = (option::weighted(0.08, spawn()), via, option::weighted(0.1, 2..=5u32));
    (said, faults, more).prop_map(|(said, faults, (spawn, via, times))| {
        let (session, user, image, tools, reply, reasoning) = said;
        let (fail, commit, usage, unseen) = faults;
        Turn {
            session,
            user,
            image,
            tools,
            spawn,
            reply,
            reasoning,
            via,
            fail,
            usage,
            commit,
            unseen,
            times,
            ..Turn::default()
        }
    })
}

pub fn round() -> impl Strategy<Value = Round> {
    let names = &["exec", "write", "edit", "web_fetch", "browser", "memory_search"][..];
    let name = option::weighted(0.4, select(names).prop_map(String::from));
    let result = prop_oneof![9 => text(), 1 => Just(Text::Size(Size::Empty))];
    let ends = prop_oneof![6 => Just(ToolResult::Ok), 2 => Just(ToolResult::Error), 1 => Just(ToolResult::Image)];
    let counts = (option::weighted(0.2, 2..=3u32), option::weighted(0.15, 2..=4u32));
    let call = (name, option::weighted(0.2, text()), text(), named_arguments());
    (call, result, ends, counts, weighted(0.08)).prop_map(
        |((name, says, arguments, with), result, ends, (parallel, times), reuse_ids)| Round {
            name,
            says,
            arguments,
            with,
            result,
            ends,
            parallel,
            reuse_ids,
            times,
            ..Round::default()
        },
    )
}

fn named_arguments() -> impl Strategy<Value = BTreeMap<String, String>> {
    let all = ARGUMENT_NAMES.map(|name| (name.to_owned(), format!("some-{name}")));
    prop_oneof![3 => Just(BTreeMap::new()), 1 => Just(BTreeMap::from(all))]
}

pub fn spawn() -> impl Strategy<Value = Spawn> {
    use EndReason::{Completed, Deleted, Released, Swept};
    let context = select(&[ContextMode::Isolated, ContextMode::Fork][..]);
    let ends = select(&[Completed, Deleted, Swept, Released][..]);
    (context, text(), text(), option::weighted(0.3, 1_000..600_000u32), weighted(0.2), ends)
        .prop_map(|(context, task, reply, ttl_ms, fails, ends)| Spawn {
            context,
            task,
            reply,
            ttl_ms,
            fails,
            ends,
        })
}

pub fn text() -> impl Strategy<Value = Text> {
    let spec = TextSpec::default;
    let filler = select(&[Filler::Ascii, Filler::Cjk, Filler::Emoji, Filler::Lines][..]);
    prop_oneof![
        24 => Just(Text::default()),
        3 => Just(Text::Size(Size::Medium)),
        2 => Just(Text::Size(Size::Large)),
        3 => (1..1_500u32, filler).prop_map(move |(tokens, of)| Text::Spec(TextSpec { tokens, of, ..spec() })),
        2 => words().prop_map(move |words| Text::Spec(TextSpec { words, ..spec() })),
        1 => words().prop_map(move |words| Text::Spec(TextSpec { words, bare: true, ..spec() })),
        1 => Just(Text::Spec(TextSpec { label: Some("again".into()), ..spec() })),
    ]
}

pub fn words() -> impl Strategy<Value = String> {
    select(&AWKWARD_WORDS[..]).prop_map(String::from)
}

/// Returns one text that holds all of [`AWKWARD_WORDS`].
pub fn every_awkward_word() -> String {
    AWKWARD_WORDS.join(" ")
}
