use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{TestBackend, refusal, run, until};
use crate::backend::service::starting_order;
use crate::config::Config;
use crate::scenario::{ServiceChange, ServiceState};
use crate::trace::Kind;

/// Answers every line with its port and environment, from a child of the declared command.
const STORE: &str = r#"
[services.store]
command = ["sh", "-c", 'node -e "$0" {port}; exit', """
const port = +process.argv[1];
require("net").createServer((socket) => socket.on("error", () => {}).on("data", () => {
  console.log("asked");
  socket.write(JSON.stringify({ port, env: process.env }) + "\\n");
})).listen(port, "127.0.0.1");
"""]
env = { MODEL = "{model.url}/v1" }
"#;

async fn ask(stream: &mut TcpStream, index: u32) -> std::io::Result<Value> {
    stream.write_all(format!("qz123456n{index}s\n").as_bytes()).await?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).await?;
    Ok(serde_json::from_str(&line)?)
}

fn change(name: Option<&str>, is: ServiceState) -> ServiceChange {
    ServiceChange { name: name.map(String::from), is }
}

#[test]
fn a_service_goes_down_slows_and_comes_back() {
    run(async {
        let rig = TestBackend::new(STORE).await;
        let mut kept = rig.connect("store").await;
        assert!(ask(&mut kept, 1).await.is_ok());
        assert!(rig.backend.set_service(&change(None, ServiceState::Down)));
        assert!(ask(&mut kept, 2).await.is_err());
        assert!(ask(&mut rig.connect("store").await, 3).await.is_err());
        assert!(rig.backend.set_service(&change(Some("store"), ServiceState::Slow)));
        assert!(ask(&mut rig.connect("store").await, 4).await.is_ok());
        assert!(!rig.backend.set_service(&change(Some("other"), ServiceState::Down)));

        let expected = [(vec![1], true), (vec![2], false), (vec![3], false), (vec![4], true)];
        assert_eq!(rig.traffic(), expected);
        assert!(!rig.backend.is_busy());
        let is_logged = |event: &Kind| matches!(event, Kind::Log(line) if line == "[store] asked");
        until(|| rig.events.borrow().iter().any(is_logged)).await;
    });
}

#[test]
fn a_request_finds_the_service_as_it_is_then_however_old_its_connection() {
    use ServiceState::{Down, Silent, Unavailable, Up};
    let web =
        r#"require("http").createServer((_, answer) => answer.end()).listen({port}, "127.0.0.1")"#;
    let get = async |mut stream: TcpStream| {
        stream.write_all(b"GET / HTTP/1.1\r\nHost: web\r\n\r\n").await.unwrap();
        let mut status = String::new();
        BufReader::new(stream).read_line(&mut status).await.unwrap();
        status
    };
    run(async {
        let rig =
            TestBackend::new(&format!("services.web.command = ['node', '-e', '{web}']")).await;
        assert!(get(rig.connect("web").await).await.contains("200"));
        for (opened, used, status) in
            [(Silent, Up, "200"), (Down, Up, "200"), (Unavailable, Unavailable, "503")]
        {
            rig.backend.set_service(&change(None, opened));
            let spare = rig.connect("web").await;
            tokio::time::sleep(Duration::from_millis(50)).await;
            rig.backend.set_service(&change(None, used));
            assert!(get(spare).await.contains(status), "{opened:?}, then {used:?}");
        }
    });
}

#[test]
fn a_service_gets_a_scrubbed_environment_and_ends_with_the_backend() {
    run(async {
        let rig = TestBackend::new(STORE).await;
        let told = ask(&mut rig.connect("store").await, 1).await.unwrap();
        assert_eq!(told["env"]["MODEL"], rig.backend.expand_text("{model.url}/v1"));
        assert_eq!(told["env"]["HOME"], json!(rig.scratch.path().join("services/store")));
        assert_eq!(told["env"]["CARGO_MANIFEST_DIR"], Value::Null);

        let mut direct = TcpStream::connect(format!("127.0.0.1:{}", told["port"])).await.unwrap();
        drop(rig);
        assert_eq!(direct.read(&mut [0]).await.unwrap_or_default(), 0);
    });
}

#[test]
fn placeholders_are_filled_and_other_braces_are_left() {
    run(async {
        let rig =
            TestBackend::new("options.prompt = '{user.name} {query} {port} {\"a\": 1}'").await;
        let address = rig.backend.addresses().concat();
        let port: u16 = address.rsplit_once(':').unwrap().1.parse().unwrap();
        let given =
            json!({ "a": ["{model.port}", ":{model.port}", "{model.url}/{query}", "{scratch}"] });
        let url = format!("http://{address}/{{query}}");
        let filled = json!({ "a": [port, format!(":{port}"), url, rig.scratch.path()] });
        assert_eq!(rig.backend.expand(&given), filled);
        assert!(!rig.backend.set_service(&change(None, ServiceState::Down)));
    });
}

#[test]
fn mistakes_are_named() {
    let unready = r#"require("http").createServer((_, answer) => answer.writeHead(503).end())"#;
    let unready = format!(
        "[services.db]\nready = 'up'\nready-seconds = 1\n\
         command = ['node', '-e', '{unready}.listen({{port}}, \"127.0.0.1\")']"
    );
    let cases = [
        ("options.a = { b = '{db.url}' }", "options.a holds the unknown placeholder {db.url}"),
        ("env.A = '{model.uri}'", "env.A holds the unknown placeholder {model.uri}"),
        ("services.model.command = ['true']", "has the name of the scripted model"),
        ("services.'../up'.command = ['true']", "needs a name of ASCII letters"),
        ("services.db.command = []", "has an empty `command`"),
        ("services.db.command = ['./no such']", "cannot run \"./no such\": No such file"),
        ("services.db.command = ['sh', '-c', 'echo why; exit 3']", "(exit status: 3)\n  | why"),
        (&unready, "was not ready after 1 s"),
    ];
    run(async {
        for (toml, expected) in cases {
            let message = refusal(toml).await;
            assert!(message.contains(expected), "{message}");
        }
    });
}

#[test]
fn a_service_starts_after_those_that_it_is_given() {
    let toml = "services.api.command = ['api', '{db.url}']\nservices.db.command = ['db']";
    assert_eq!(starting_order(&Config::parse(toml).unwrap().services), ["db", "api"]);
}
