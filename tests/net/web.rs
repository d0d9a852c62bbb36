//! WebSocket ports.

use std::fs;

use crate::rig::{Client, Game, http, mudlib, tcp};

const WEB: &str = "external_port_1 : websocket 0\n";

#[test]
fn each_subprotocol_plays() {
    let settings = format!("{WEB}external_port_2 : websocket 0\nexternal_port_2_tls : cert=cert.pem key=key.pem\n");
    let game = Game::new(&settings, r#"void much() { write(repeat_string("x", 100000)); destruct(this_object()); }"#);
    Client::web(tcp(game.ports[0]), "ascii").gets("hello\n").send("a").ask("b", "\"input\",\"ab\"\n> ");
    for mut client in [Client::web(tcp(game.ports[0]), "binary"), Client::web(game.tls(1), "telnet")] {
        client.gets("\u{ff}\u{fd}\x18").until("hello\r\n");
        assert_eq!(client.ask("a", "\"input\",\"a\"\r\n> ").send("/much\r\n").rest().len(), 100_000);
    }
}

#[test]
fn pages_come_from_the_folder_or_the_binary() {
    let folder = mudlib(&format!("{WEB}websocket http dir : www\n"), "");
    fs::create_dir(folder.path().join("www")).unwrap();
    for name in ["www/a b.txt", "www/.hidden"] {
        fs::write(folder.path().join(name), "own").unwrap();
    }
    std::os::unix::fs::symlink("../key.pem", folder.path().join("www/link")).unwrap();
    let game = Game::start(folder, &[]);
    let get = |request: &str| http(game.ports[0], request);
    assert!(get("GET /a%20b.txt?x=1").ends_with("\r\n\r\nown"));
    assert!(get("HEAD /a%20b.txt").ends_with("\r\n\r\n"));
    assert!(get("GET /").contains("/hauki/client.js"));
    assert!(get("GET /hauki/terminal.js").contains("text/javascript"));
    assert!(get("POST /").starts_with("HTTP/1.1 405"));
    for path in ["/none", "/.hidden", "/../key.pem", "/%2e%2e/key.pem", "/link"] {
        assert!(get(&format!("GET {path}")).starts_with("HTTP/1.1 404"), "{path}");
    }
}
