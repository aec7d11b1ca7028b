//! The network guard and the watch on files. Every address here is a listener of the test's own.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use ctxcheck::trace::Place;

use super::*;

const MODULES: &str = "import net from 'node:net'; import http from 'node:http'; import tls from 'node:tls';
    import http2 from 'node:http2'; import dgram from 'node:dgram'; import dns from 'node:dns/promises';
    import fs, { appendFileSync } from 'node:fs'; import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';";

/// Runs `code` in the plugin, and gives "ok" or the code of its error.
async fn attempt(rig: &Rig, code: &str) -> Value {
    rig.driver.attach(rig.ear.clone());
    rig.value(Method::Factory, json!({})).await;
    rig.value(Method::Maintain, json!({"code": code})).await
}

fn plugin() -> Files {
    let run = "async maintain({ code }) {
        const scope = { net, http, tls, http2, dgram, dns, fs, appendFileSync, once, Worker };
        try { await new Function(...Object.keys(scope), `return ${code}`)(...Object.values(scope)); return 'ok'; }
        catch (error) { return error.cause?.code ?? error.code ?? error.message; }
    }";
    Files::engine(MODULES, run)
}

#[test]
fn every_way_to_an_unlisted_address_is_refused_and_shown() {
    let files = plugin();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    let socket = UnixListener::bind(files.path("s")).unwrap();
    let (at, udp, path) =
        (listener.local_addr().unwrap(), datagrams.local_addr().unwrap(), files.path("s"));
    let port = at.port();
    let worker = format!("require('node:net').connect({port}, '127.0.0.1')");
    files.write("worker.cjs", &worker);
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        for (code, address) in [
            (format!("fetch('http://{at}/')"), at.to_string()),
            (format!("once(net.connect({port}), 'connect')"), format!("localhost:{port}")),
            (
                format!("once(new net.Socket().connect('{port}', '127.0.0.1'), 'connect')"),
                at.to_string(),
            ),
            (format!("once(http.get('http://{at}/'), 'response')"), at.to_string()),
            (format!("once(tls.connect({port}, '127.0.0.1'), 'secureConnect')"), at.to_string()),
            (format!("once(http2.connect('http://{at}'), 'close')"), at.to_string()),
            (format!("once(new Worker({worker:?}, {{ eval: true }}), 'exit')"), at.to_string()),
            (
                format!("once(new Worker({}), 'exit')", json!(files.path("worker.cjs"))),
                at.to_string(),
            ),
            (format!("once(net.connect({}), 'connect')", json!(path)), path.display().to_string()),
            (
                format!("once(http.get({{ socketPath: {} }}), 'response')", json!(path)),
                path.display().to_string(),
            ),
            (
                format!(
                    "new Promise((_, no) => dgram.createSocket('udp4').send('x', {}, '127.0.0.1', no))",
                    udp.port()
                ),
                udp.to_string(),
            ),
        ] {
            assert_eq!(attempt(&rig, &code).await, "ECONNREFUSED", "{code}");
            assert_eq!(rig.incidents().await, [Incident::Blocked { address }], "{code}");
        }

        // Node 20 has no WebSocket of its own, and the usual package is this request.
        let upgrade =
            format!("http.get('http://{at}/', {{ headers: {{ upgrade: 'websocket' }} }})");
        attempt(
            &rig,
            &format!(
                "once(globalThis.WebSocket ? new WebSocket('ws://{at}/') : {upgrade}, 'error')"
            ),
        )
        .await;
        assert_eq!(rig.incidents().await, [Incident::Blocked { address: at.to_string() }]);

        let resolver = format!(
            "(r => (r.setServers(['{udp}']), r.resolve4('engine.invalid')))(new dns.Resolver())"
        );
        assert_eq!(attempt(&rig, &resolver).await, "ENOTFOUND");
        assert_eq!(rig.incidents().await, [Incident::Blocked { address: "engine.invalid".into() }]);
    });
    listener
        .set_nonblocking(true)
        .and(socket.set_nonblocking(true))
        .and(datagrams.set_nonblocking(true))
        .unwrap();
    let heard = [
        listener.accept().map(drop),
        socket.accept().map(drop),
        datagrams.recv(&mut [0]).map(drop),
    ];
    assert!(
        heard
            .into_iter()
            .all(|result| result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock))
    );
}

#[test]
fn listed_addresses_and_the_plugins_own_servers_are_reached() {
    let files = plugin();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket = UnixListener::bind(files.path("s")).unwrap();
    let (port, path) = (listener.local_addr().unwrap().port(), json!(files.path("s")));
    let connect = format!("once(net.connect({port}, '127.0.0.1'), 'connect')");
    block_on(async {
        for allow in
            [format!("'localhost:{port}', {path}"), format!("'127.0.0.1', {path}"), "'*'".into()]
        {
            let rig = Rig::ready(files.target(), &format!("network.allow = [{allow}]")).await;
            assert_eq!(attempt(&rig, &connect).await, "ok");
            assert_eq!(attempt(&rig, &format!("once(net.connect({path}), 'connect')")).await, "ok");
            assert_eq!(rig.incidents().await, []);
        }

        let gone = files.path("gone");
        drop(UnixListener::bind(&gone).unwrap());
        let rig = Rig::ready(files.target(), &format!("network.allow = [{}]", json!(gone))).await;
        let own = "once(globalThis.s = net.createServer().listen(0, '127.0.0.1'), 'listening')
            .then(() => once(net.connect(s.address().port, '127.0.0.1'), 'connect'))";
        assert_eq!(attempt(&rig, own).await, "ok");
        assert_eq!(
            attempt(&rig, &format!("once(net.connect({}), 'connect')", json!(gone))).await,
            "ECONNREFUSED"
        );
        assert_eq!(
            rig.incidents().await,
            [Incident::Unreachable { address: gone.display().to_string() }]
        );
    });
}

#[test]
fn writes_to_what_is_not_the_plugins_own_are_noticed() {
    let (files, elsewhere) = (plugin(), TempDir::new().unwrap());
    let outside = elsewhere.path().join("note").display().to_string();
    block_on(async {
        let rig = Rig::ready(files.target(), "").await;
        let sessions = rig.scratch.state().join("agents/main/sessions");
        fs::create_dir_all(&sessions).and(fs::write(sessions.join("a.jsonl"), "")).unwrap();
        let transcript = ".openclaw/agents/main/sessions/a.jsonl";
        let wrote = |path: &str, place| vec![Incident::Wrote { path: path.into(), place }];
        for (code, expected) in [
            ("fs.promises.writeFile('draft', '{}')".into(), vec![]),
            (
                "fs.renameSync('draft', process.env.OPENCLAW_CONFIG_PATH)".into(),
                wrote("~/.openclaw/openclaw.json", Place::HostConfig),
            ),
            (format!("fs.promises.readFile('{transcript}')"), vec![]),
            (format!("appendFileSync('{transcript}.index', 'x')"), vec![]),
            (
                format!("appendFileSync('{transcript}', 'x')"),
                wrote(&format!("~/{transcript}"), Place::Transcript),
            ),
            ("fs.promises.truncate('/tmp/openclaw/absent/log').catch(() => {})".into(), vec![]),
            (format!("fs.mkdirSync({}, {{ recursive: true }})", json!(elsewhere.path())), vec![]),
        ] {
            assert_eq!(attempt(&rig, &code).await, "ok", "{code}");
            assert_eq!(rig.incidents().await, expected, "{code}");
        }
        let refused = Incident::WriteRefused { folder: elsewhere.path().display().to_string() };
        for code in [
            format!("once(fs.createWriteStream({outside:?}).end('x'), 'close')"),
            format!("fs.promises.writeFile({outside:?}, 'x')"),
            format!("appendFileSync({outside:?}, 'x')"),
        ] {
            assert_eq!(attempt(&rig, &code).await, "EACCES", "{code}");
            let expected = [wrote(&outside, Place::Outside), vec![refused.clone()]].concat();
            assert_eq!(rig.incidents().await, expected, "{code}");
        }
    });
}
