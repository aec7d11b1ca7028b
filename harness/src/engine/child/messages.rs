//! Encodes the parameters of a call for the wire protocol, and decodes its answer.
//!
//! With references, a message is sent once and is then referred to by a number: its own id if we
//! made it, and a negative number if the engine did.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::frame::{ErrorObject, Outcome};
use crate::contract::{Message, Method, Payload};
use crate::engine::Invocation;
use crate::trace::{Answer, CallId, Edit, InstanceId, Thrown};

#[derive(Default)]
pub struct SentMessages {
    by_reference: HashMap<i64, Message>,
    /// The references of the messages that the engine made, by their ids.
    made: HashMap<u64, i64>,
}

#[derive(Serialize)]
pub struct Request<'a> {
    /// What the engine puts in the header of an HTTP request that this call causes.
    call: CallId,
    /// The host's virtual time, in milliseconds since 1970.
    now: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    instance: Option<InstanceId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    engine: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<&'a str>,
    params: Cow<'a, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    define: Vec<(i64, &'a Value)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<i64>>,
}

fn as_map<S: Serializer>(pairs: &[(i64, &Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

impl<'a> Request<'a> {
    fn bare(invocation: &'a Invocation) -> Self {
        Self {
            call: invocation.id,
            now: invocation.now,
            instance: invocation.instance,
            engine: invocation.engine.as_deref(),
            memory: invocation.memory.as_deref(),
            params: Cow::Borrowed(&invocation.params.value),
            define: Vec::new(),
            messages: None,
        }
    }

    /// Builds a request with the full messages, placed where the engine expects them.
    pub fn whole(invocation: &'a Invocation) -> Self {
        let mut params = invocation.params.to_value();
        let is_hook = invocation.method == Method::Hook && params["event"].is_object();
        if let Some(messages) =
            params.as_object_mut().filter(|_| is_hook).and_then(|it| it.shift_remove("messages"))
        {
            params["event"]["messages"] = messages;
        }
        Self { params: Cow::Owned(params), ..Self::bare(invocation) }
    }
}

/// Decodes the answer of an engine that does not use references.
pub fn plain_answer(outcome: Outcome) -> Answer {
    match outcome {
        Ok(result) => Answer::Returned(Payload::new(result)),
        Err(failure) => Answer::Threw(thrown(failure)),
    }
}

fn thrown(failure: ErrorObject) -> Thrown {
    Thrown { message: failure.message, ..serde_json::from_value(failure.data).unwrap_or_default() }
}

impl SentMessages {
    pub fn request<'a>(&mut self, invocation: &'a Invocation) -> Request<'a> {
        let mut define = Vec::new();
        let mut refer = |message: &'a Message| {
            let reference =
                self.made.get(&message.id()).copied().unwrap_or(message.id().cast_signed());
            self.by_reference.entry(reference).or_insert_with(|| {
                define.push((reference, message.value()));
                message.clone()
            });
            reference
        };
        let given =
            invocation.params.messages.as_ref().filter(|_| invocation.params.value.is_object());
        let messages = given.map(|messages| messages.iter().map(&mut refer).collect());
        Request { define, messages, ..Request::bare(invocation) }
    }

    /// Stores the messages that an answer defines. Later answers may refer to them, even if nobody
    /// reads this answer.
    pub fn define(&mut self, outcome: &mut Outcome) {
        let Some(Value::Object(definitions)) = body(outcome).get_mut("define").map(Value::take)
        else {
            return;
        };
        for (reference, value) in definitions {
            let Ok(reference) = reference.parse() else { continue };
            let message = Message::new(value);
            self.made.insert(message.id(), reference);
            self.by_reference.insert(reference, message);
        }
    }

    /// Decodes an answer and its edits. An `Err` says how the engine broke the protocol.
    pub fn answer(
        &self,
        invocation: &Invocation,
        mut outcome: Outcome,
    ) -> Result<(Answer, Vec<Edit>), String> {
        let find = |reference: &Value| {
            let known = reference.as_i64().and_then(|number| self.by_reference.get(&number));
            known.cloned().ok_or_else(|| {
                format!("referred to the unknown message {}", json!(reference.as_i64()))
            })
        };
        let body = body(&mut outcome);
        let mut edits = Vec::new();
        for pair in body["edits"].as_array().into_iter().flatten() {
            edits.push(Edit { before: find(&pair[0])?, after: find(&pair[1])? });
        }
        if let Some(after) = body.get_mut("edited") {
            let before = Message::new(invocation.params.value["message"].clone());
            edits.push(Edit { before, after: Message::new(after.take()) });
        }
        let messages =
            body["messages"].as_array().map(|list| list.iter().map(find).collect()).transpose()?;
        let answer = match outcome {
            Ok(mut body) => {
                let value = body.get_mut("value").map(Value::take).unwrap_or_default();
                Answer::Returned(Payload { value, messages })
            }
            Err(failure) => Answer::Threw(thrown(failure)),
        };
        Ok((answer, edits))
    }
}

fn body(outcome: &mut Outcome) -> &mut Value {
    match outcome {
        Ok(result) => result,
        Err(failure) => &mut failure.data,
    }
}
