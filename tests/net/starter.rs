//! The starter world, played from start to finish.

use std::fs;
use std::process::Command;

use crate::rig::{Client, Game, tcp};

/// On free ports, and with quick hearts.
fn start() -> Game {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new(env!("CARGO_BIN_EXE_hauki")).arg("new").arg(folder.path()).output().unwrap().status.success());
    let config = fs::read_to_string(folder.path().join("config")).unwrap();
    let config = config.replace(" 4000", " 0").replace(" 4080", " 0").replace("msec : 1000", "msec : 10");
    fs::write(folder.path().join("config"), config.replace("cost : 2000000", "cost : 60000000")).unwrap();
    Game::start(folder, &[])
}

#[track_caller]
fn play(client: &mut Client, steps: &[(&str, &str)]) {
    for (line, answer) in steps {
        client.send(format!("{line}\r\n")).until(answer);
    }
}

#[test]
fn two_players_meet_fight_and_come_back() {
    let mut game = start();
    let (mut ann, mut bob) = (game.client(0), Client::web(tcp(game.ports[1]), "telnet"));
    let password = "correct horse";
    play(&mut ann, &[("../x", "2 to 16 letters"), ("Ann", "Choose a password"), ("short", "8 characters")]);
    play(&mut ann, &[(password, "Once more"), (password, "The shore")]);
    play(&mut bob, &[("bob", "Choose a password"), (password, "Once more"), (password, "Ann is here.")]);
    play(&mut bob, &[("say hi\x07", "You say: hi\r\n"), ("who", "Playing: Ann, Bob"), ("kill ann", "do not fight")]);
    ann.until("Bob says: hi\r\n");
    play(&mut bob, &[("e", "A crayfish"), ("kill crayfish", "You gain 8 experience"), ("quit", "Goodbye")]);
    bob.rest();
    play(&mut ann, &[("n", "The jetty"), ("dance", "You cannot do that"), ("d", "The pike bites you")]);
    play(&mut ann, &[("look", "Exits")]);

    let mut bob = game.client(0);
    play(&mut bob, &[("bob", "Password"), ("wrong", "not the password"), (password, "Among the reeds")]);
    let mut again = Client::web(tcp(game.ports[1]), "ascii");
    play(&mut again, &[("bob", "Password"), (password, "You wake up"), ("score", "8 experience"), ("w", "The shore")]);
    assert!(bob.rest().contains("somewhere else"));

    game.signal("TERM");
    again.until("You have been saved");
    assert!(game.process.wait().unwrap().success());
    let save = fs::read_to_string(game.folder.path().join("lib/save/bob.o")).unwrap();
    assert!(save.contains("\"$6$") && save.contains("/rooms/shore") && !save.contains(password), "{save}");
}
