//! Changed lines that never ran, and the search for them.

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions};

use super::{QUICK, adding, builds, diff, each, line_of};

#[test]
fn a_changed_branch_that_never_ran_is_named_and_a_comment_is_not() {
    let folder = builds(
        &[("assemble", "if (params.never) {\nconsole.log(1);\n}\nconst a = params.never ? 1 : 2;")],
        &[
            (
                "assemble",
                "if (params.never) {\n// Note.\nconsole.log(1);\n}\nconst a = params.never ? 3 : 2;",
            ),
            ("commit", "const ran = 1;"),
        ],
    );
    let report = diff(&folder, QUICK).exits(0).json();
    assert_eq!(each(&report["unreached"], "line"), [line_of(&folder, "? 3")]);
    assert_eq!(report["changed_lines"], 2);
}

#[test]
fn code_that_was_only_moved_is_not_named() {
    let unused = "export function unused(a) {\nconst b = a + 1;\nconsole.log(b);\nreturn b;\n}\n";
    let folder = builds(&[("top", unused)], &[("top", "import './moved.js';")]);
    folder.write("new/moved.js", format!("{unused}export function added() {{ return 2; }}"));
    let report = diff(&folder, QUICK).exits(0).json();
    assert_eq!(each(&report["unreached"], "line"), [6]);
}

#[test]
fn a_file_that_is_imported_on_demand_is_unreached_and_any_other_is_noted() {
    let late = [("assemble", "if (params.never) await import('./late.js');")];
    let folder = builds(&late, &late);
    folder.write("new/late.js", "console.log(1);");
    folder.write("new/cli.js", "console.log(1);");
    let ran = diff(&folder, QUICK).exits(0).says("changed lines of cli.js");
    assert_eq!(each(&ran.json()["unreached"], "file"), ["late.js"]);
}

#[test]
fn lines_are_named_through_the_source_map_of_a_minified_build() {
    let guarded = |text: &str| format!("if (params.never) {{\nthrow new Error('{text}');\n}}");
    let folder = builds(&[("assemble", &guarded("a"))], &[("assemble", &guarded("b"))]);
    let line = line_of(&folder, "Error('b')");
    for side in ["old", "new"] {
        let (allocator, source) = (Allocator::default(), folder.read(&format!("{side}/index.js")));
        let parsed = ctxcheck::engine::probes::parse(&allocator, "a.js".as_ref(), &source).unwrap();
        let options = CodegenOptions {
            source_map_path: Some("src/main.js".into()),
            ..CodegenOptions::minify()
        };
        let built = Codegen::new().with_options(options).build(&parsed.program);
        folder.write(&format!("{side}/src/main.js"), &source);
        folder.write(&format!("{side}/index.js.map"), built.map.unwrap().to_json_string());
        folder.write(&format!("{side}/index.js"), built.code);
    }
    let report = diff(&folder, QUICK).exits(0).json();
    assert_eq!(each(&report["unreached"], "file"), ["src/main.js"]);
    assert_eq!(each(&report["unreached"], "line"), [line]);
    assert_eq!(report["notes"], diff(&builds(&[], &[]), QUICK).json()["notes"]);
}

#[test]
fn the_search_reaches_a_guarded_line_and_both_builds_are_compared_there() {
    let guard = "if (params.prompt?.includes('xyzzy'))";
    let folder = builds(
        &[("assemble", &format!("{guard} {}", adding("'Magic.'")))],
        &[("assemble", &format!("{guard} throw new Error('no magic');"))],
    );
    let report =
        diff(&folder, &QUICK.replace("--search-time 0", "--search-time 10m")).exits(1).json();
    assert_eq!(report["unreached"].as_array().unwrap().len(), 0);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("no magic"), "{report:#}");
    assert!(folder.read(report["changes"][0]["saved"].as_str().unwrap()).contains("xyzzy"));
}

#[test]
fn the_search_shows_a_new_limit_that_no_session_approaches() {
    let limited = |limit| adding(&format!("String(Math.min(params.messages.length, {limit}))"));
    let folder = builds(&[("assemble", &limited(12))], &[("assemble", &limited(14))]);
    let without = diff(&folder, QUICK).json();
    assert!(each(&without["changes"], "title").is_empty(), "{without:#}");
    assert!(each(&without["unreached"], "line").is_empty(), "{without:#}");

    let report = diff(&folder, &QUICK.replace("--search-time 0", "--search-time 10m")).json();
    assert_eq!(each(&report["changes"][0]["lines"], "line"), [line_of(&folder, "Math.min")]);
}

#[test]
fn a_deletion_counts_as_run_only_if_the_code_after_it_ran() {
    let unused =
        |statement| format!("function unused(a) {{\n{statement}\na++;\na--;\nreturn a;\n}}");
    let guarded = |statement| {
        format!("(() => {{\nif (!params.never) return;\n{statement}\nreturn 1;\n}})();")
    };
    let folder = builds(
        &[("top", &unused("console.log(a);")), ("assemble", &guarded("console.log(2);"))],
        &[("top", &unused(";")), ("assemble", &guarded(";"))],
    );
    let report = diff(&folder, QUICK).exits(0).json();
    let lines = ["a++", "return 1;"].map(|text| line_of(&folder, text));
    assert_eq!(each(&report["unreached"], "line"), lines);
}

#[test]
fn a_difference_that_does_not_repeat_does_not_stop_the_search() {
    let limited = |limit| {
        let estimate = format!("estimatedTokens: Math.min(params.messages.length, {limit})");
        adding("`process ${process.pid}`").replace("estimatedTokens: 0", &estimate)
    };
    let folder = builds(&[("assemble", &limited(12))], &[("assemble", &limited(14))]);
    let report = diff(&folder, &QUICK.replace("--search-time 0", "--search-time 10m")).json();
    assert_eq!(each(&report["changes"][0]["lines"], "line"), [line_of(&folder, "Math.min")]);
}
