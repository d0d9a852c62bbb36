//! `ed`, which takes over a connection.

use crate::rig::{Game, TELNET};

const USER: &str = r#"
    int allowed = 1;
    int writing(string file, int is_done) { note(file, is_done); return allowed; }
    void leaving() { note("left", in_edit()); }
    void edit() { ed("/text", "writing", "leaving"); }
    void promote() { enable_wizard(); }
    void forbid() { allowed = 0; }
    void move() { exec(new("/user"), this_object()); }
    void look() { note(in_edit(), read_file("/text")); }
    void net_dead() { debug_message("editing: " + in_edit()); }"#;

#[test]
fn lines_go_to_the_editor_until_it_is_left() {
    Game::new(TELNET, USER)
        .user()
        .ask("/edit", "text isn't readable.\r\n:")
        .ask("f", "That command is restricted.\r\n:")
        .ask("a", "*\x08")
        .ask("/look", "*\x08")
        .ask("!/look", "\"/text\",0\r\n*\x08")
        .ask(".", ":")
        .ask("x", "\"/text\",0\r\n\"/text\",1\r\nExit from ed.\r\n\"left\",0\r\n> ")
        .ask("/promote", "> ")
        .ask("/forbid", "> ")
        .ask("/edit", ":")
        .ask("f", "/text\r\n:")
        .ask("p", "/look\r\n:")
        .ask("w", "\"/text\",0\r\nFailed command.\r\n:");
}

#[test]
fn a_lost_connection_ends_the_session() {
    let game = Game::new(TELNET, USER);
    game.user().ask("/edit", "text isn't readable.\r\n:");
    assert_eq!(game.logged("editing: "), "0");
}

#[test]
fn a_session_follows_its_connection_to_another_object() {
    Game::new(TELNET, USER)
        .user()
        .ask("/edit", "text isn't readable.\r\n:")
        .ask("a", "*\x08")
        .ask("kept", "*\x08")
        .ask("!/move", "*\x08")
        .ask("!/look", "\"/text\",0\r\n*\x08")
        .ask(".", ":")
        .ask("p", "kept\r\n:");
}
