//! Starting, watching and stopping a server.

use crate::rig::{Game, TELNET, http, mudlib, serve};

#[test]
fn a_signal_lets_the_mudlib_have_the_last_word() {
    for (signal, reason) in [("TERM", "SIGTERM: Process terminated"), ("INT", "SIGINT: Process interrupted")] {
        let mut game = Game::new(TELNET, "");
        let mut player = game.user();
        game.signal(signal);
        assert_eq!(player.rest(), format!("{reason:?}\r\n"));
        drop(player);
        assert_eq!(game.process.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_signal_ends_a_runaway_loop() {
    let user = r#"void spin() { set_eval_limit(2000000000); write("go"); flush_messages(); while (1); }"#;
    let game = Game::new(TELNET, user);
    let mut player = game.user();
    player.ask("/spin", "go");
    game.signal("TERM");
    player.until("SIGTERM");
}

#[test]
fn shutdown_sends_what_is_left() {
    let mut game = Game::new(TELNET, r#"void stop() { write("bye"); shutdown(3); }"#);
    assert_eq!(game.user().send("/stop\r\n").rest(), "bye");
    assert_eq!(game.process.wait().unwrap().code(), Some(3));
}

#[test]
fn a_port_that_cannot_be_opened_is_one_line() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    for (settings, cause) in [
        (format!("port number : {}\n", address.port()), format!("listen on {address}")),
        (format!("{TELNET}external_port_1_tls : cert=none.pem key=key.pem\n"), "none.pem".into()),
        (format!("{TELNET}external_port_1_tls : cert=key.pem key=key.pem\n"), "not in PEM format".into()),
    ] {
        let output = serve(mudlib(&settings, "").path()).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(text.starts_with("error: ") && text.contains(&cause) && text.lines().count() == 1, "{text}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn metrics_and_statistics_count_the_traffic() {
    let user = r#"void stats() { note(network_stats()["incoming volume total"], sizeof(explode(dump_file_descriptors(), "\n"))); }"#;
    let game = Game::start(mudlib(TELNET, user), &["--metrics", "127.0.0.1:0"]);
    let address = game.logged("metrics at http://").trim_end_matches("/metrics").parse().unwrap();
    let mut player = game.user();
    player.ask("/stats", "8,2\r\n> ");
    let page = http(address, "GET /metrics");
    for line in ["hauki_connections 1", "hauki_commands_total 1", "hauki_received_bytes_total 8"] {
        assert!(page.lines().any(|each| each == line), "{line} is not in {page}");
    }
}
