use serde_json::{Value, json};

use super::{TestBackend, run, until};
use crate::backend::{ERROR_WORD, REASONING_WORD, SUMMARY_WORD, Sender, TextRequest};
use crate::scenario::SummariserMode;
use crate::trace::Kind;

const MARKED: &str = "qz123456n7s words qz123456n7e";

fn chat(stream: bool) -> Value {
    json!({ "stream": stream, "messages": [{ "role": "user", "content": MARKED }] })
}

fn frames(stream: &str) -> Vec<Value> {
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    data.filter_map(|data| serde_json::from_str(data).ok()).collect()
}

#[test]
fn each_mode_answers_in_its_own_way_and_is_reported() {
    run(async {
        let rig = TestBackend::new("").await;
        let ask = async |mode| {
            rig.backend.set_summariser(mode);
            rig.backend.complete(Sender::Unknown, TextRequest::by_engine(MARKED.into())).await
        };
        for mode in [SummariserMode::Good, SummariserMode::Slow] {
            let text = ask(mode).await.unwrap().text;
            assert!(text.contains(SUMMARY_WORD) && !text.contains("qz123456"), "{text}");
        }
        assert_eq!(ask(SummariserMode::Empty).await.unwrap().text, "");
        assert_eq!(ask(SummariserMode::Echo).await.unwrap().text, MARKED);
        let thought = ask(SummariserMode::Reasoning).await.unwrap();
        assert!(thought.text.is_empty() && thought.reasoning.unwrap().contains(REASONING_WORD));
        assert!(ask(SummariserMode::Error).await.unwrap_err().contains(ERROR_WORD));

        let is_ours = |event: &Kind| matches!(event, Kind::Completion(it) if it.prompt == MARKED);
        assert_eq!(rig.events.borrow().iter().filter(|event| is_ours(event)).count(), 6);
    });
}

#[test]
fn a_silent_model_is_released_by_a_change_of_mode_or_a_dropped_request() {
    run(async {
        let rig = TestBackend::new("").await;
        rig.backend.set_summariser(SummariserMode::Never);
        let request = rig.send("/v1/chat/completions", &chat(false).to_string()).await;
        until(|| rig.backend.is_busy()).await;
        drop(request);
        until(|| !rig.backend.is_busy()).await;

        let release = async {
            until(|| rig.backend.is_busy()).await;
            rig.backend.set_summariser(SummariserMode::Good);
        };
        let (answer, ()) = tokio::join!(
            rig.backend.complete(Sender::Unknown, TextRequest::by_engine(MARKED.into())),
            release
        );
        assert!(answer.unwrap().text.contains(SUMMARY_WORD));
    });
}

#[test]
fn the_first_matching_answer_replaces_the_summary_but_not_for_the_host() {
    run(async {
        let answers = "model.answers = [{ when = 'JSON', text = '{}' }, { text = 'other' }]";
        let rig = TestBackend::new(answers).await;
        let ask = async |prompt: &str, by_host| {
            rig.backend
                .complete(
                    Sender::Unknown,
                    TextRequest { by_host, ..TextRequest::by_engine(prompt.into()) },
                )
                .await
                .unwrap()
                .text
        };
        assert_eq!([ask("as JSON", false).await, ask("prose", false).await], ["{}", "other"]);
        assert!(ask("as JSON", true).await.contains(SUMMARY_WORD));
    });
}

#[test]
fn both_providers_formats_carry_the_answer_whole_and_streamed() {
    run(async {
        let rig = TestBackend::new("").await;
        rig.backend.set_summariser(SummariserMode::Echo);
        let whole = rig.post_json("/v1/chat/completions", chat(false)).await;
        assert_eq!(whole["choices"][0]["message"]["content"], MARKED);
        let (_, stream) = rig.post("/chat/completions", chat(true)).await;
        assert_eq!(frames(&stream)[0]["choices"][0]["delta"]["content"], MARKED);
        assert!(stream.ends_with("data: [DONE]\n\n"));

        let blocks = json!([{ "type": "text", "text": "second" }]);
        let request = json!({ "system": "first", "messages": [{ "content": blocks }] });
        assert_eq!(
            rig.post_json("/v1/messages", request).await["content"][0]["text"],
            "first\n\nsecond"
        );
        rig.backend.set_summariser(SummariserMode::Reasoning);
        let events = frames(&rig.post("/v1/messages", chat(true)).await.1);
        assert!(events[2]["delta"]["thinking"].as_str().unwrap().contains(REASONING_WORD));
        assert_eq!(events[3]["delta"]["type"], "signature_delta");
        assert_eq!((events.len(), &events[6]["type"]), (7, &json!("message_stop")));
    });
}

#[test]
fn embeddings_come_as_floats_or_base64_and_count_as_traffic() {
    run(async {
        let rig = TestBackend::new("model.dimensions = 8").await;
        let floats = rig.post_json("/embeddings", json!({ "input": ["other", MARKED] })).await;
        let floats: Vec<f32> =
            serde_json::from_value(floats["data"][1]["embedding"].clone()).unwrap();
        let request = json!({ "input": MARKED, "encoding_format": "base64" });
        let packed = rig.post_json("/embeddings", request).await;
        let bytes: Vec<u8> = floats.iter().flat_map(|part| part.to_le_bytes()).collect();
        assert_eq!(floats.len(), 8);
        assert_eq!(packed["data"][0]["embedding"], data_encoding::BASE64.encode(&bytes));
        assert_eq!(rig.traffic(), [(vec![7], true), (vec![7], true)]);
    });
}

#[test]
fn a_bad_request_and_a_failing_model_have_their_own_statuses() {
    run(async {
        let rig = TestBackend::new("").await;
        assert_eq!(rig.post("/v1/messages", "{").await.0, 400);
        assert_eq!(rig.post("/v1/chat/completions", "[]").await.0, 400);
        assert_eq!(rig.post("/embeddings", json!({ "input": [] })).await.0, 400);
        assert_eq!(rig.post("/embeddings", json!({ "input": "a", "dimensions": 0 })).await.0, 400);
        assert_eq!(rig.post("/v1/images", "{}").await.0, 404);
        rig.backend.set_summariser(SummariserMode::Error);
        assert_eq!(rig.post("/v1/chat/completions", chat(true)).await.0, 500);
        assert_eq!(rig.post("/embeddings", json!({ "input": "a" })).await.0, 500);
    });
}
