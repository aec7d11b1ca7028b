//! A diff in each format.

use super::{QUICK, adding, builds};
use crate::user::repository;

const SECRET: &str = "sk-DUMMY-0123456789abcdef0123";

#[test]
fn every_format_shows_the_change_as_text_and_without_secrets() {
    let hostile = r"`<script>x</script> ${process.env.API_KEY} \x1b[2J\n::error::planted \`\`\``";
    let new = format!("if (params.never) console.log('{SECRET}');\n{}", adding(hostile));
    let folder = builds(&[], &[("assemble", &new), ("commit", "return { status: 'committed' };")]);
    folder.write("ctxcheck.toml", format!("env.API_KEY = '{SECRET}'"));
    let files = "--report html=r.html --report markdown=r.md --report json=r.json";
    let ran = folder.ctxcheck(&format!("diff old new {QUICK} --format github {files}")).exits(1);

    let ran = ran.says("::notice title=A change of behaviour,file=new/index.js,line=");
    let ran = ran.says("::warning title=Changed%2C and never run").says("+ <script>");
    assert!(
        !ran.out.contains('\x1b') && !ran.out.contains("\n::error::") && !ran.out.contains("DUMMY")
    );
    let (html, markdown) = (folder.read("r.html"), folder.read("r.md"));
    assert!(
        html.contains("new build</th>")
            && html.contains("&lt;script&gt;")
            && !html.contains("<script>")
    );
    assert!(markdown.starts_with("## ctxcheck diff fail") && markdown.contains("````diff\n"));
    for file in
        folder.files().iter().filter(|it| it.starts_with("r.") || it.starts_with(".ctxcheck"))
    {
        assert!(!folder.read(file).contains("DUMMY"), "{file}");
    }

    let parse = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
    let schema = parse(std::fs::read_to_string(repository("schemas/diff.json")).unwrap());
    jsonschema::validate(&schema, &parse(folder.read("r.json"))).unwrap();
}
