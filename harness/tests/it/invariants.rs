//! Properties of the invariants, on generated sessions: each is silent for an engine that passes its
//! history through, and one of them fires when a message is dropped, doubled, altered or moved.

use ctxcheck::{Check, Engine, Format, Host, HostId, Method};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::library::PassThrough;

#[derive(Debug, Clone, Copy)]
enum Edit {
    None,
    Drop,
    Double,
    Alter,
    Move,
}

/// Edits one message in the history of the last turn.
#[derive(Clone, Copy)]
struct Editor {
    edit: Edit,
    target: Index,
}

impl Engine for Editor {
    fn info(&self) -> Value {
        PassThrough.info()
    }

    fn methods(&self) -> &[Method] {
        PassThrough.methods()
    }

    async fn call(&self, method: Method, params: Value, host: &Host) -> Result<Value, String> {
        let is_last = params["prompt"].as_str().is_some_and(|prompt| prompt.starts_with("last"));
        let mut result = PassThrough.call(method, params, host).await?;
        if let Some(messages) = result.get_mut("messages").and_then(Value::as_array_mut)
            && is_last
        {
            self.apply(messages);
        }
        Ok(result)
    }
}

impl Editor {
    fn apply(self, messages: &mut Vec<Value>) {
        let at = self.target.index(messages.len());
        match self.edit {
            Edit::None => {}
            Edit::Drop => drop(messages.remove(at)),
            Edit::Double => messages.insert(at, messages[at].clone()),
            // Every generated text has full stops, and nothing else in a message has one before a space.
            Edit::Alter => {
                let altered = messages[at].to_string().replace(". ", "! ").replace('。', "!");
                messages[at] = serde_json::from_str(&altered).unwrap();
            }
            Edit::Move => {
                let moved = messages.remove(at);
                messages.insert(if at * 2 < messages.len() { messages.len() } else { 0 }, moved);
            }
        }
    }
}

fn turn() -> impl Strategy<Value = Value> {
    let text = || {
        (40..400, prop::sample::select(&["ascii", "cjk"][..]))
            .prop_map(|(tokens, of)| json!({ "tokens": tokens, "of": of }))
    };
    let ends = prop::sample::select(&["ok", "error", "image"][..]);
    let round = (1..3, ends, text(), prop::option::of(text())).prop_map(|(parallel, ends, result, says)| {
        json!({ "parallel": parallel, "ends": ends, "result": result, "says": says })
    });
    (text(), text(), prop::collection::vec(round, 0..3), any::<[bool; 2]>()).prop_map(|(user, reply, tools, [reasoning, image])| {
        json!({ "turn": { "user": user, "reply": reply, "tools": tools, "reasoning": reasoning, "image": image } })
    })
}

/// Returns the rules that the edit breaks, apart from advice.
fn broken(mut steps: Vec<Value>, host: HostId, editor: Editor) -> Vec<String> {
    steps.push(json!({ "turn": { "user": "last" } }));
    let scenario = json!({ "window": 200_000, "steps": steps }).to_string();
    let check = Check::new(move |_| editor).host(host).scenario("generated", &scenario);
    let report: Value = serde_json::from_str(&check.run().report(Format::Json)).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let alarms = findings.filter(|finding| finding["level"] != "advice");
    alarms.map(|finding| finding["rule"].as_str().unwrap().into()).collect()
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() })]

    #[test]
    fn passing_the_history_through_breaks_no_rule(
        steps in prop::collection::vec(turn(), 1..6),
        host in prop::sample::select(&[HostId::V2026_9, HostId::V2026_8, HostId::V2026_7][..]),
        target: Index,
    ) {
        prop_assert_eq!(broken(steps, host, Editor { edit: Edit::None, target }), [""; 0]);
    }

    #[test]
    fn a_dropped_message_is_a_loss(steps in prop::collection::vec(turn(), 2..5), target: Index) {
        let rules = ["history/forgotten", "history/sliding-window", "history/recent-loss", "messages/pairing"];
        assert_breaks(steps, Editor { edit: Edit::Drop, target }, &rules)?;
    }

    #[test]
    fn a_doubled_message_is_a_repeat(steps in prop::collection::vec(turn(), 2..5), target: Index) {
        assert_breaks(steps, Editor { edit: Edit::Double, target }, &["history/duplicate", "messages/pairing"])?;
    }

    #[test]
    fn an_altered_message_is_a_change(steps in prop::collection::vec(turn(), 2..5), target: Index) {
        assert_breaks(steps, Editor { edit: Edit::Alter, target }, &["messages/altered", "messages/arguments"])?;
    }

    #[test]
    fn a_moved_message_is_out_of_order(steps in prop::collection::vec(turn(), 2..5), target: Index) {
        assert_breaks(steps, Editor { edit: Edit::Move, target }, &["messages/order", "messages/pairing"])?;
    }
}

fn assert_breaks(steps: Vec<Value>, editor: Editor, one_of: &[&str]) -> Result<(), TestCaseError> {
    let broken = broken(steps, HostId::V2026_9, editor);
    prop_assert!(broken.iter().any(|rule| one_of.contains(&rule.as_str())), "only {broken:?}");
    Ok(())
}
