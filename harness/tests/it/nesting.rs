//! A file that is nested too deeply gets an error, and does not overflow the stack.

use crate::user::Folder;

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}1{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn every_kind_of_file_has_a_limit() {
    let json = nested(r#"{"a":"#, "}", 20_000);
    // Neither the dots nor the braces alone are over the TOML parser's own limit.
    let toml = format!("a = {}", nested(&format!("{{{}a = ", "a.".repeat(70)), "}", 70));
    let yaml = format!("steps: [tool: {{ name: a, arguments: {} }}]", nested("{a: ", "}", 20_000));
    for (file, text, more, exit, words) in [
        ("openclaw.json", &json, "--config openclaw.json", 2, "100 levels deep"),
        ("included.json", &json, "--config including.json", 2, "100 levels deep"),
        ("ctxcheck.toml", &toml, "", 2, "100 levels deep"),
        ("ctxcheck-baseline.toml", &toml, "", 2, "100 levels deep"),
        ("package.json", &json, "", 2, "recursion limit"),
        ("openclaw.plugin.json", &json, "", 1, "recursion limit"),
        ("retry.yaml", &yaml, "", 2, "retry.yaml"),
    ] {
        let folder = Folder::with_engine(&[]);
        folder.write("including.json", "{ $include: 'included.json' }");
        folder.write(file, text);
        folder.run(&format!("--suite retry.yaml {more}")).exits(exit).says(words);
    }
    let folder = Folder::with_engine(&[]);
    folder.write("report.json", json);
    folder.ctxcheck("baseline --from report.json").exits(2).says("report.json");
    folder.write("corpus/corpus.toml", toml);
    folder.ctxcheck("corpus coverage . --corpus corpus").exits(2).says("100 levels deep");
}

#[test]
fn a_long_flat_file_is_not_taken_for_a_deep_one() {
    let folder = Folder::with_engine(&[]);
    let keys: String =
        (0..200).map(|it| format!("options.a.b{it} = [0.5, {{ c.d = '[[[' }}]\n")).collect();
    folder.write("ctxcheck.toml", format!("{keys}options.list = [{}]", "0.5, ".repeat(200)));
    folder.run("--suite retry.yaml").exits(0);
}
