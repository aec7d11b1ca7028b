use crate::rules::prelude::*;
use crate::trace::Incident;

pub static RULE: Rule = Rule {
    id: "isolation/network",
    level: Level::Advice,
    title: "the engine wants an address that the configuration does not give it",
    harm: "What the engine does with that backend was not checked.",
    help: "Point the engine at `{model.url}` or at a service declared in `ctxcheck.toml`, or \
        list the address in `network.allow`.",
    reason: "By default an engine reaches only ctxcheck's own ports and its declared services.",
    wrong: r#"const client = new Client("https://api.example.com");"#,
    right: "const client = new Client(api.pluginConfig.url);",
    not_flagged: &["The scripted model, declared services, and what `network.allow` lists."],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    ruling.exercised_if_watched(view);
    for (index, incident) in view.incidents() {
        let Incident::Blocked { address } = incident else { continue };
        // A process may try a server of its own before that has started.
        let reached = Incident::Reconnected { address: address.clone() };
        if view.incidents().any(|(_, other)| *other == reached) {
            continue;
        }
        let help = format!(
            "Point the engine at `{{model.url}}` or a declared service in `ctxcheck.toml`, or set `network.allow = [{address:?}]`."
        );
        // The cause omits a socket's folder, which differs between machines.
        let cause = address.rsplit('/').next().unwrap_or(address);
        ruling
            .flag(index, cause, format!("the engine tried to reach {address}, and was refused"))
            .with_help(help);
    }
}
