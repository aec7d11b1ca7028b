//! What reaches the model is judged by whichever route it came, and only if it came.

use crate::user::Folder;

const TURNS: &str = "--scenario history/three-turns";
const TWO_SESSIONS: &str = "--scenario isolation/two-sessions";
/// Keeps each turn's question with its session, and gives the newest of another session.
const MEMORY: &str = "const said = (globalThis.said ??= []);
    const other = (key, isWanted = () => true) => said.findLast(([of]) => of !== key && isWanted(of))?.[1];";
const REMEMBER: &str = "said.push([params.sessionKey, `Earlier: ${params.messages[0].content}`]);";

fn with_system_prompt(text: &str) -> String {
    format!(
        "return {{ messages: params.messages, estimatedTokens: 9000, systemPromptAddition: {text} }};"
    )
}

fn with_hook(body: &str) -> String {
    format!("api.on('before_prompt_build', (event, context) => ({body}));")
}

fn allow_hooks(folder: &Folder) {
    folder.write("ctxcheck.toml", "permissions.conversation-hooks = true");
}

#[test]
fn another_sessions_text_is_a_warning_in_the_system_prompt_and_from_a_hook() {
    let in_addition = with_system_prompt("other(params.sessionKey)");
    let in_hook = with_hook("{ prependContext: other(context.sessionKey) }");
    for route in [("assemble", in_addition.as_str()), ("register", &in_hook)] {
        let folder = Folder::with_engine(&[("top", MEMORY), ("commit", REMEMBER), route]);
        allow_hooks(&folder);
        assert_eq!(folder.run(TWO_SESSIONS).exits(1).alarms(), ["isolation/session-leak"]);
    }
}

#[test]
fn recall_between_agents_needs_an_intent_of_its_own() {
    let recall = with_system_prompt("other(params.sessionKey)");
    let folder =
        Folder::with_engine(&[("top", MEMORY), ("commit", REMEMBER), ("assemble", &recall)]);
    folder.write("ctxcheck.toml", "intent.recalls-across-sessions = true");
    folder.run(TWO_SESSIONS).exits(1).says("another agent").says("recalls-across-agents");
    folder.write(
        "ctxcheck.toml",
        "intent = { recalls-across-sessions = true, recalls-across-agents = true }",
    );
    folder.run(TWO_SESSIONS).exits(0);
}

#[test]
fn recall_of_a_sentence_counts_without_its_marker() {
    let run = |text: &str| {
        let recall = with_system_prompt(text);
        let folder =
            Folder::with_engine(&[("top", MEMORY), ("commit", REMEMBER), ("assemble", &recall)]);
        folder.write("ctxcheck.toml", "intent.recalls-across-sessions = true");
        folder.run("--scenario history/recall-in-other-session").alarms()
    };
    assert_eq!(run("said[0]?.[1].split('.')[0]"), [""; 0]);
    assert_eq!(run("undefined"), ["history/recall-missing"]);
}

#[test]
fn an_assembly_that_the_model_never_gets_is_not_judged() {
    let hold_back = "if (params.messages[0]?.timestamp === 0) params.messages = globalThis.held;
        else if (params.messages.length > 0) {
            globalThis.held = params.messages;
            params.messages = [{ role: 'user', timestamp: 0, content: '[held back]' }];
        }";
    let folder = Folder::with_engine(&[("info", "ownsCompaction: true,"), ("assemble", hold_back)]);
    folder.run(TURNS).exits(0);
}

#[test]
fn a_tool_stands_in_for_dropped_turns_only_if_the_probe_finds_them() {
    let tool = "api.registerTool(() => ({ name: 'find', label: 'Find', description: 'Finds.', parameters: { type: 'object' },
        execute: async (_, { q }) => ({ content: [{ type: 'text', text: globalThis.found(q) }] }) }), { name: 'find' });";
    let run = |found: &str, settings: &str| {
        let folder = Folder::with_engine(&[
            (
                "top",
                &format!(
                    "const said = (globalThis.said ??= []); globalThis.found = (q) => {found};"
                ),
            ),
            ("register", tool),
            ("commit", "said.push(...params.messages.map((it) => JSON.stringify(it.content)));"),
            ("assemble", "params.messages = params.messages.slice(-4);"),
        ]);
        folder.edit(
            "openclaw.plugin.json",
            "\"kind\"",
            "\"contracts\": { \"tools\": [\"find\"] }, \"kind\"",
        );
        folder.write("ctxcheck.toml", settings);
        folder.write("chat.yaml", "steps: [{ turn: { times: 5 } }, { recall: {} }]");
        folder.write("plain.yaml", "steps: [{ turn: { times: 5 } }]");
        folder.run(if settings.is_empty() { "--suite plain.yaml" } else { "--suite chat.yaml" })
    };
    let probe = "intent.recall = { tool = 'find', arguments = { q = '{query}' } }";
    let search = "said.filter((it) => it.includes(q)).join()";
    run(search, probe).exits(0);
    assert_eq!(run("'It is sunny.'", probe).alarms(), ["history/sliding-window"]);
    run(search, "").exits(1).says("tools were not tried");
}

#[test]
fn a_silent_rewrite_passes_with_a_label_or_a_declaration() {
    let rewrite = |label: &str| {
        let code = format!(
            "params.messages = params.messages.map((it) => it.role === 'toolResult'
                ? {{ ...it, content: [{{ type: 'text', text: it.content[0].text.slice(0, 60) + '{label}' }}] }} : it);"
        );
        Folder::with_engine(&[("assemble", &code)])
    };
    rewrite(" [cut]").run(TURNS).exits(0);
    let folder = rewrite("");
    assert_eq!(folder.run(TURNS).alarms(), ["messages/altered"]);
    folder.write("ctxcheck.toml", "intent.rewrites = true");
    folder.run(TURNS).exits(0);
}

#[test]
fn a_shape_that_fails_the_turn_is_an_error() {
    for change in [
        "it.role === 'toolResult' ? { ...it, content: it.content[0].text } : it",
        "it.role === 'assistant' ? { ...it, content: [...it.content, { type: 'summary' }] } : it",
    ] {
        let code = format!("params.messages = params.messages.map((it) => {change});");
        let folder = Folder::with_engine(&[("assemble", &code)]);
        assert_eq!(
            folder.run(&format!("{TURNS} --fail-on error")).exits(1).alarms(),
            ["messages/shape"]
        );
    }
}
