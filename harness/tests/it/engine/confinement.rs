//! What the kernel holds child processes, services and `--exec` engines to. Every address here is a
//! listener of the test's own.

use std::io::{ErrorKind, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::Stdio;
use std::time::Duration;

use crate::user::{Folder, Ran};

const TURN: &str = "--scenario activation/first-turn --host 2026.9 --jobs 1";
const PROGRAMS: &str = "import * as programs from 'node:child_process';";

/// Holds the Python engine, which runs `code` before each answer to `assemble`.
fn python_engine(code: &str) -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/engines/python", ".");
    folder.write("extra.py", format!("import os\nfrom socket import *\n{code}"));
    let answer = r#"return {"messages": messages,"#;
    folder.edit(
        "engine.py",
        answer,
        &format!("exec(open('extra.py').read(), {{}})\n        {answer}"),
    );
    folder
}

/// Returns Python that tries each statement, and ignores a refusal.
fn attempts(statements: &[String]) -> String {
    statements.iter().map(|it| format!("try: {it}\nexcept OSError: pass\n")).collect()
}

fn run_python(folder: &Folder) -> Ran {
    folder.ctxcheck(&format!("run --exec 'python3 engine.py' {TURN}"))
}

/// Runs ctxcheck on the Python engine with no network but loopback, after the shell's `setup`.
fn run_python_in_namespace(folder: &Folder, setup: &str) -> Ran {
    let script = format!("{setup} && exec \"$0\" run --exec 'python3 engine.py' {TURN}");
    let loopback_up = "import fcntl, socket, struct; \
        fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))";
    let mut command = folder.program("unshare");
    command.args(["--map-root-user", "--mount", "--net", "sh", "-c"]);
    command.args([&format!("python3 -c \"$1\" && {script}"), env!("CARGO_BIN_EXE_ctxcheck")]);
    Ran::of(command.arg(loopback_up))
}

#[test]
fn an_exec_engine_reaches_only_the_sockets_that_are_allowed() {
    let daemons = Folder::empty();
    let (stream_path, datagram_path) = (daemons.path("stream"), daemons.path("datagram"));
    let name = format!("ctxcheck-test-{}", std::process::id());
    let streams = [
        UnixListener::bind(&stream_path).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    ];
    let datagrams = UnixDatagram::bind(&datagram_path).unwrap();
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp_at, udp_at) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let udp_port = udp_at.port();
    let folder = python_engine(&attempts(&[
        "socket(AF_UNIX).connect('link')".into(),
        format!("os.symlink({stream_path:?}, os.environ['HOME'] + '/link')"),
        "socket(AF_UNIX).connect(os.environ['HOME'] + '/link')".into(),
        format!("socket(AF_UNIX).connect('\\0{name}')"),
        format!("socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', {datagram_path:?})"),
        format!("socket(AF_UNIX, SOCK_DGRAM).sendmsg([b'x'], [], 0, {datagram_path:?})"),
        format!("create_connection(('localhost', {}))", tcp_at.port()),
        format!("socket(type=SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
        format!("s = socket(type=SOCK_DGRAM); s.connect(('127.0.0.1', {udp_port})); s.send(b'x')"),
    ]));
    symlink(&stream_path, folder.path("link")).unwrap();
    streams.iter().for_each(|it| it.set_nonblocking(true).unwrap());
    datagrams.set_nonblocking(true).and(tcp.set_nonblocking(true)).unwrap();
    udp.set_nonblocking(true).unwrap();
    let reached = || {
        [
            streams[0].accept().is_ok(),
            streams[1].accept().is_ok(),
            datagrams.recv(&mut [0]).is_ok(),
            tcp.accept().is_ok(),
            udp.recv(&mut [0]).is_ok(),
        ]
    };
    let addresses = [
        stream_path.display().to_string(),
        format!("@{name}"),
        datagram_path.display().to_string(),
        tcp_at.to_string(),
        udp_at.to_string(),
    ];

    let ran = run_python(&folder).exits(3);
    addresses.iter().fold(ran, |ran, address| ran.says(&format!("{address} is blocked")));
    assert_eq!(reached(), [false; 5]);

    folder.write("ctxcheck.toml", format!("network.allow = {addresses:?}"));
    run_python(&folder).exits(0);
    assert_eq!(reached(), [true; 5]);
}

#[test]
fn an_engine_reaches_its_own_servers_even_if_it_tried_before_they_started() {
    let code = "for family, at in [(AF_UNIX, os.environ['HOME'] + '/s'), (AF_UNIX, f'\\0own{os.getpid()}'), (AF_INET, ('127.0.0.1', 0))]:
    with socket(family) as server:
        server.bind(at)
        assert socket(family).connect_ex(server.getsockname()) != 0
        server.listen()
        socket(family).connect(server.getsockname())
os.remove(os.environ['HOME'] + '/s')
server, client = socket(type=SOCK_DGRAM), socket(type=SOCK_DGRAM)
server.bind(('127.0.0.1', 0))
client.sendto(b'x', server.getsockname())
server.sendto(*server.recvfrom(1))";
    let ran = run_python(&python_engine(code)).exits(0);
    assert!(!ran.out.contains("isolation/network]"), "{ran:?}");
}

#[test]
fn a_name_look_up_counts_and_the_c_librarys_own_sockets_do_not() {
    let setup = "echo 'nameserver 127.0.0.1' > resolv && mount --bind resolv /etc/resolv.conf \
        && mount -t tmpfs none /run";
    let harmless = attempts(&[
        "import pwd; pwd.getpwuid(os.getuid())".into(),
        "getaddrinfo('localhost', 80); getfqdn()".into(),
        "socket(AF_UNIX).connect('/var/run/nscd/socket')".into(),
        "socket(type=SOCK_DGRAM).connect(('127.0.0.1', 9))".into(),
    ]);
    run_python_in_namespace(&python_engine(&harmless), setup).exits(0);

    let folder = python_engine(&attempts(&["getaddrinfo('memory.invalid', 443)".into()]));
    run_python_in_namespace(&folder, setup).exits(3).says("memory.invalid is blocked");
    folder.write("ctxcheck.toml", "backends.optional = ['memory.invalid']");
    run_python_in_namespace(&folder, setup).exits(0);

    let by_write =
        "s = socket(type=SOCK_DGRAM); s.connect(('127.0.0.1', 53)); os.write(s.fileno(), b'x')";
    let folder = python_engine(&(attempts(&[by_write.into()]) + "s.close()"));
    run_python_in_namespace(&folder, setup).exits(3).says("127.0.0.1:53 is blocked");
}

#[test]
fn a_service_is_confined_and_its_socket_in_the_scratch_folder_works() {
    let connect = "await new Promise((done, fail) =>
        net.connect(api.pluginConfig.socket).on('close', done).on('error', fail).resume());";
    let folder =
        Folder::with_engine(&[("top", "import net from 'node:net';"), ("commit", connect)]);
    let daemon = UnixListener::bind(folder.path("daemon.sock")).unwrap();
    daemon.set_nonblocking(true).unwrap();
    folder.write("memory.json", "the user's");
    let service = "const net = require('net'), [, , port, socket] = process.argv;
        try { require('fs').writeFileSync('memory.json', 'ours'); } catch {}
        net.createServer((client) => net.connect('daemon.sock')
          .on('connect', () => client.end()).on('error', () => client.end()))
          .listen(socket, () => net.createServer((it) => it.destroy()).listen(+port, '127.0.0.1'));";
    folder.write("service.cjs", service);
    let settings = "options.socket = '{scratch}/s'
        services.store.command = ['node', 'service.cjs', '{port}', '{scratch}/s']";
    folder.write("ctxcheck.toml", settings);
    folder.ctxcheck(&format!("run . {TURN}")).exits(3).says("daemon.sock is blocked");
    assert_eq!(folder.read("memory.json"), "the user's");
    assert_eq!(daemon.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let allowed = "files.allow-write = ['memory.json']\nnetwork.allow = ['daemon.sock']";
    folder.write("ctxcheck.toml", format!("{settings}\n{allowed}"));
    folder.ctxcheck(&format!("run . {TURN}")).exits(0);
    assert_eq!(folder.read("memory.json"), "ours");
    daemon.accept().unwrap();
}

#[test]
fn a_daemon_ends_with_the_run_even_if_ctxcheck_is_killed() {
    for (detach, is_killed) in [("setsid()", false), ("setsid()", true), ("setpgid(0, 0)", true)] {
        // The daemon holds a connection for as long as it lives, and the engine waits for a line.
        let witness = TcpListener::bind("127.0.0.1:0").unwrap();
        let at = witness.local_addr().unwrap();
        let folder = python_engine(&format!(
            "if not os.path.exists(mark := os.environ['HOME'] + '/started'):
    os.mkdir(mark)
    connection = create_connection(('127.0.0.1', {}))
    if os.fork() == 0:
        os.{detach}
        if os.fork() == 0:
            connection.send(b'x')
            __import__('time').sleep(90)
        os._exit(0)
    connection.recv(1)",
            at.port()
        ));
        folder.write("ctxcheck.toml", format!("network.allow = ['{at}']"));
        let mut command = folder.command(&format!("run --exec 'python3 engine.py' {TURN}"));
        let mut ctxcheck = command.stdout(Stdio::null()).spawn().unwrap();
        let (mut connection, _) = witness.accept().unwrap();
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        connection.read_exact(&mut [0]).unwrap();
        match is_killed {
            true => ctxcheck.kill().unwrap(),
            false => std::io::Write::write_all(&mut connection, b"\n").unwrap(),
        }
        assert_eq!(ctxcheck.wait().unwrap().success(), !is_killed);
        assert_eq!(connection.read(&mut [0]).expect("the daemon lives on"), 0);
    }
}

#[test]
fn a_rename_between_folders_works_on_the_first_landlock() {
    let elsewhere = Folder::empty();
    elsewhere.write("note", "the user's");
    let moves = format!(
        "const from = fs.mkdtempSync(`${{process.env.TMPDIR}}/a`);
        fs.writeFileSync(`${{from}}/new`, '');
        fs.renameSync(`${{from}}/new`, 'store');
        fs.linkSync('store', `${{from}}/link`);
        programs.execSync('ln link ../second && mv ../second .', {{ cwd: from }});
        programs.spawnSync('mv', ['store', {:?}]);",
        elsewhere.path("note")
    );
    let folder = Folder::with_engine(&[("top", PROGRAMS), ("commit", &moves)]);
    folder.write("ctxcheck.toml", "backends.optional = ['mv']");
    // Told that it has version 1, ctxcheck can ask this kernel only for what that version does.
    let old_kernel = r#"#define _GNU_SOURCE
        #include <dlfcn.h>
        long syscall(long number, long a, long b, long c, long d, long e, long f) {
          long (*real)(long, long, long, long, long, long, long) = dlsym(RTLD_NEXT, "syscall");
          int asks_landlock_version = number == 444 && a == 0 && (int) c == 1;
          return asks_landlock_version ? 1 : real(number, a, b, c, d, e, f);
        }"#;
    folder.write("old.c", old_kernel);
    Ran::of(folder.program("cc").args(["-shared", "-fPIC", "-o", "old.so", "old.c"])).exits(0);
    let mut command = folder.command(&format!("run . {TURN}"));
    Ran::of(command.env("LD_PRELOAD", folder.path("old.so"))).exits(0).says("with Landlock");
    assert_eq!(elsewhere.read("note"), "the user's");
}

#[test]
fn a_confined_process_gets_its_signals() {
    let code = "import signal\nassert not signal.pthread_sigmask(signal.SIG_BLOCK, [])";
    let folder = python_engine(code);
    folder.ctxcheck(&format!("run --exec 'exec python3 engine.py' {TURN}")).exits(0);
}

#[test]
fn the_scratch_folder_is_private() {
    let (folder, temporary) = (Folder::with_engine(&[]), Folder::empty());
    let mut command = folder.command(&format!("run . {TURN} --keep-state"));
    Ran::of(command.env("TMPDIR", temporary.path(""))).exits(0);
    let made = std::fs::read_dir(temporary.path("")).unwrap().flatten();
    let modes: Vec<_> =
        made.map(|it| it.metadata().unwrap().permissions().mode() & 0o777).collect();
    assert!(!modes.is_empty() && modes.iter().all(|mode| *mode == 0o700), "{modes:?}");
}

#[test]
fn a_missing_working_folder_is_not_a_missing_program() {
    let start = "const options = { cwd: `${process.env.HOME}/absent` };
        programs.spawnSync('sh', [], options);
        try { programs.execSync('true', options); } catch {}
        await new Promise((done) => programs.spawn('sh', options).on('error', done));";
    let folder = Folder::with_engine(&[("top", PROGRAMS), ("commit", start)]);
    let ran = folder.ctxcheck(&format!("run . {TURN}")).exits(0);
    assert!(!ran.out.contains("program-missing]"), "{ran:?}");
    folder.insert("commit", "programs.spawnSync('no-such-tool', [], { cwd: process.env.HOME });");
    folder.ctxcheck(&format!("run . {TURN}")).exits(3).says("is not installed");
}

#[test]
fn a_node_that_cannot_start_is_a_matter_of_set_up() {
    let folder = Folder::with_engine(&[]);
    folder.write("ctxcheck.toml", "env.NODE_OPTIONS = '--no-such-flag'");
    folder.ctxcheck(&format!("run . {TURN}")).exits(2).says("Node could not start");
}
