//! `examples/backend.rs`, as its clients see it.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::{Value, json};

use super::{Settings, run};

/// Serves a copy of the handlers in `folder`, on two threads.
fn start(folder: &Path) -> SocketAddr {
    let defaults = Settings::parse_from(["backend", "--threads", "2"]);
    for script in fs::read_dir(&defaults.scripts).unwrap().map(Result::unwrap) {
        fs::copy(script.path(), folder.join(script.file_name())).unwrap();
    }
    let (settings, listener) =
        (Settings { scripts: folder.into(), ..defaults }, TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || run(&settings, &listener).unwrap());
    address
}

/// The status and the body of the answer. A request with a body is a POST.
fn ask(server: SocketAddr, path: &str, body: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(server).unwrap(), String::new());
    let (method, length) = (if body.is_empty() { "GET" } else { "POST" }, body.len());
    let headers = format!("connection: close\r\ncontent-type: application/json\r\ncontent-length: {length}");
    stream.write_all(format!("{method} {path} HTTP/1.1\r\nhost: test\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
}

fn json_of(server: SocketAddr, path: &str, body: &str) -> Value {
    let (status, text) = ask(server, path, body);
    assert_eq!(status, 200, "{text}");
    serde_json::from_str(&text).unwrap()
}

#[test]
fn each_shard_has_its_state_and_a_fault_costs_one_request() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(folder.path());
    let battles = [0, 1, 2].map(|arena| json_of(server, "/battle", &json!({ "arena": arena }).to_string()));
    assert_eq!(battles.each_ref().map(|outcome| outcome["battle"].as_u64().unwrap()), [1, 1, 2]);
    assert!(battles[0] == battles[1] && battles[0]["damage"].as_u64() > Some(0));
    assert_eq!(ask(server, "/battle", "{").0, 400);
    assert_eq!(ask(server, "/faults/error", "").0, 500);
    assert_eq!(ask(server, "/faults/runaway", "").0, 504);
    assert_eq!(ask(server, "/hello", ""), (200, "hello".into()));
    assert_eq!(json_of(server, "/players/3", ""), json!({ "id": 3, "gold": 0, "payments": 0 }));
}

#[test]
fn reloads_under_load_fail_no_request_and_lose_no_state() {
    let folder = tempfile::tempdir().unwrap();
    let (server, script) = (start(folder.path()), folder.path().join("players.lpc"));
    let (original, deadline) = (fs::read_to_string(&script).unwrap(), Instant::now() + Duration::from_secs(120));
    let pay_until_version_five = |player: u32| {
        for count in 1.. {
            let answer = json_of(server, &format!("/players/{player}/gold"), r#"{"amount": 2}"#);
            assert_eq!((&answer["payments"], &answer["gold"]), (&json!(count), &json!(2 * count)));
            if answer["version"] == 5 {
                break;
            }
            assert!(Instant::now() < deadline, "the last version was not loaded");
        }
    };
    ask(server, "/hello", "");
    std::thread::scope(|scope| {
        (0..4).for_each(|player| _ = scope.spawn(move || pay_until_version_five(player)));
        for version in 1..=5 {
            let changed = original.replace("([ \"id\"", &format!("([ \"version\": version_{version} || 0, \"id\""));
            let variables: String = (1..=version).rev().map(|each| format!("int version_{each} = {each};\n")).collect();
            fs::write(&script, variables + &changed).unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
    });
}
