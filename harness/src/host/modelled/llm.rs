//! `llm.complete`: the permissions that it needs from the operator, and how it reports failures.

use serde_json::{Value, json};

use super::environment::Environment;
use super::recorder::Scope;
use crate::backend::{Sender, TextRequest};
use crate::contract::{NOT_AUTHORIZED, js, tokens};
use crate::scenario::SummariserMode;
use crate::trace::CallId;

pub async fn complete(
    env: &Environment,
    caused_by: Option<CallId>,
    scope: Option<&Scope>,
    params: &Value,
) -> Result<Value, String> {
    let agent = scope.map_or("main", |scope| &scope.session.agent);
    authorise(env, params, agent).map_err(|why| format!("{NOT_AUTHORIZED}: {why}"))?;
    let messages = params["messages"].as_array().ok_or("llm.complete needs a list of messages")?;
    let contents = messages.iter().map(|message| &message["content"]);
    let mut texts = Vec::new();
    for part in std::iter::once(&params["systemPrompt"])
        .chain(contents)
        .filter(|part| !js::is_nullish(part))
    {
        js::each_text(part, &mut |text| texts.push(text));
    }
    let prompt = texts.join("\n");
    let (input, mode) = (tokens::of_text(&prompt), env.summariser.get());
    let (max_tokens, window) = (params["maxTokens"].as_u64(), Some(env.window.get()));
    let ask =
        TextRequest { max_tokens, window, is_through_host: true, ..TextRequest::by_engine(prompt) };
    let answer = env.process.backend.complete(Sender::Known(caused_by), ask);
    // The host throws if it cannot send the request, but not if the provider fails afterwards.
    let (text, stop_reason) = match answer.await {
        Ok(summary) if summary.is_cut_off => (summary.text, "length"),
        Ok(summary) => (summary.text, "stop"),
        Err(why) if mode == SummariserMode::Unavailable => return Err(why),
        Err(_) => (String::new(), "error"),
    };
    let output = tokens::of_text(&text);
    Ok(json!({
        "text": text,
        "provider": env.script.model.provider,
        "model": env.script.model.id,
        "stopReason": stop_reason,
        "agentId": agent,
        "execution": { "mode": "direct-provider", "owner": { "kind": "provider", "id": env.script.model.provider } },
        "audit": { "caller": { "kind": "context-engine", "id": env.slot() } },
        "usage": { "inputTokens": input, "outputTokens": output, "totalTokens": input + output },
    }))
}

fn authorise(env: &Environment, params: &Value, own_agent: &str) -> Result<(), String> {
    let named = |name: &str| params[name].as_str().map(str::trim).filter(|it| !it.is_empty());
    let policy = &env.process.setup.config.policy_for(&env.loaded().plugin_id)["llm"];
    // A call's `runtimeContext.llm` is bound to its session's agent. `api.runtime.llm` is not.
    let may_name = |agent: &str| match params["unbound"] == true {
        true => policy["allowAgentIdOverride"] == true,
        false => agent.eq_ignore_ascii_case(own_agent),
    };
    let is_listed = |model: &str| {
        let list = policy["allowedModels"].as_array();
        list.is_none_or(|list| list.iter().any(|it| it == "*" || it == model))
    };
    match (named("agentId"), named("model")) {
        (Some(agent), _) if !may_name(agent) => Err("the plugin may not choose the agent".into()),
        (_, Some(_)) if policy["allowModelOverride"] != true => {
            Err("the plugin may not choose the model".into())
        }
        (_, Some(model)) if !is_listed(model) => Err(format!("`allowedModels` lacks {model}")),
        _ => Ok(()),
    }
}
