//! Clients that misbehave, beside one that does not.

use std::io::Write;

use crate::rig::{Client, Game, TELNET, tcp};

#[test]
fn a_client_that_never_reads_is_dropped() {
    let user = r#"
        void net_dead() { users()[0]->note("dead"); }
        void pour() { for (int i = 0; i < 400; i++) tell_object(users()[1], repeat_string("x", 100000)); }"#;
    let game = Game::new(TELNET, user);
    let (mut player, _deaf) = (game.user(), game.user());
    player.ask("/pour", "> \"dead\"\r\n");
}

#[test]
fn a_slow_reader_loses_nothing() {
    let game = Game::new(
        TELNET,
        r#"void much() { write(repeat_string("x", 500000)); } void bye() { destruct(this_object()); }"#,
    );
    let mut slow = game.user();
    slow.send("/much\r\n".repeat(40) + "/bye\r\n");
    let mut other = game.user();
    (0..50).for_each(|_| _ = other.ask("a", "\"input\",\"a\"\r\n> "));
    assert_eq!(slow.rest().len(), 40 * 500_002);
}

#[test]
fn an_endless_line_is_ignored() {
    let game = Game::new(TELNET, "");
    let line = "x".repeat(1 << 22) + "\r\na";
    game.user().ask(&line, "A line of more than 65536 bytes was ignored.\r\n\"input\",\"a\"\r\n> ");
}

#[test]
fn a_flood_gets_its_turn_and_no_more() {
    let user = r#"
        int count;
        int counted() { return count; }
        void write_prompt() {}
        void gmcp() { count++; }
        void tell() { note(users()[0]->counted()); }"#;
    for (piece, share) in [("/gmcp\n", 1), ("\u{ff}\u{fa}\u{c9}\u{ff}\u{f0}", 16)] {
        let game = Game::new(TELNET, user);
        let (mut flooder, mut player) = (game.user(), game.user());
        flooder.send(piece.repeat(10_000));
        player.send("/tell\n/tell\n");
        let [before, after] = [(); 2].map(|()| player.until("\r\n").parse::<u32>().unwrap());
        assert!(after - before <= share);
        flooder.ask("/tell", "10000\r\n");
    }
}

#[test]
fn noise_and_broken_handshakes_harm_nobody() {
    let ports = "external_port_2 : websocket 0\nexternal_port_3 : telnet 0\nexternal_port_4 : MUD 0\n";
    let game = Game::new(&format!("{TELNET}{ports}external_port_3_tls : cert=cert.pem key=key.pem\n"), "");
    let (mut player, mut random) = (game.user(), fastrand::Rng::with_seed(3));
    let mut noise = |size| -> Vec<_> {
        (0..size).map(|_| [random.u8(..), random.u8(240..), 255, random.u8(..4)][random.usize(..4)]).collect()
    };
    let _silent: Vec<_> = game.ports.iter().map(|&port| tcp(port)).collect();
    for (round, &port) in game.ports.iter().cycle().take(80).enumerate() {
        tcp(port).write_all(&noise(1 + round * 100)).ok();
        player.ask("a", "\"input\",\"a\"\r\n> ");
    }
    let stream = tcp(game.ports[1]);
    let mut framed = Client::web(stream.try_clone().unwrap(), "ascii");
    framed.gets("hello\n");
    (&stream).write_all(&[0x82, 0xff, 0x7f, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4]).unwrap();
    assert_eq!(framed.rest(), "");
    player.ask("a", "\"input\",\"a\"\r\n> ");
}
