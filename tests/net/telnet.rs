//! Telnet's options, and TLS.

use std::io::Read;

use crate::rig::{Client, Game, TELNET, bytes, certify, tcp};

const GA: &str = "\u{ff}\u{f9}";

fn command(verb: &str, option: u8) -> String {
    let code = 251 + ["WILL", "WONT", "DO", "DONT"].iter().position(|each| *each == verb).unwrap() as u8;
    [255, code, option].map(char::from).iter().collect()
}

fn sub(option: u8, payload: &str) -> String {
    format!("\u{ff}\u{fa}{}{payload}\u{ff}\u{f0}", char::from(option))
}

#[test]
fn a_synch_leaves_the_next_line_whole() {
    let game = Game::new(TELNET, "");
    let stream = tcp(game.ports[0]);
    let mut client = Client::new(stream.try_clone().unwrap());
    client.send("\u{ff}\u{f6}\u{ff}").until("[-Yes-]\r\n");
    socket2::SockRef::from(&stream).send_out_of_band(&[242]).unwrap();
    client.ask("look", "\"input\",\"look\"\r\n");
}

#[test]
fn the_terminal_is_reported() {
    let user = r#"
        void terminal_type(string name) { note(name); }
        void window_size(int width, int height) { note(width, height); }
        void receive_environ(string name, string value) { note(name, value); }
        void telnet_suboption(string text) { note("other", text); }
        void next() { request_term_type(); request_term_size(0); telnet_nop(); send_nullbyte(this_object()); }"#;
    let game = Game::new(TELNET, user);
    let mut client = game.client(0);
    let offers = [("DO", 24), ("DO", 31), ("DO", 39), ("WILL", 86), ("WILL", 70), ("WILL", 42), ("WILL", 90)];
    client.gets(&offers.map(|(verb, option)| command(verb, option)).concat()).gets("hello\r\n");
    client.send(command("WILL", 24)).gets(&sub(24, "\x01")).send(sub(24, "\0xterm")).gets("\"xterm\"\r\n");
    client.send(command("WILL", 31) + &sub(31, "\x01\0\0\u{ff}\u{ff}")).gets("256,255\r\n");
    client.send(command("WILL", 39)).gets(&sub(39, "\x01"));
    client.send(sub(39, "\0\0USER\x01me\x03B")).gets("\"USER\",\"me\"\r\n\"B\",\"\"\r\n");
    client.send(sub(99, "\0x")).gets("\"other\",\"Ix\"\r\n");
    client.send(command("DO", 99) + &command("DONT", 98) + &command("DO", 1));
    client.gets(&command("WONT", 99)).gets(&command("WONT", 1));
    client.ask("/next", &sub(24, "\x01")).gets(&command("DONT", 31)).gets("\u{ff}\u{f1}\0> ").gets(GA);
}

#[test]
fn echo_is_off_for_passwords_and_keys_come_one_by_one() {
    let user = r#"
        void password() { input_to((: input_to("note", 1) :), 1); }
        void key(string text) { note(text); if (text != "q") get_char("key"); }
        void keys() { get_char("key"); note(query_charmode(this_object())); }"#;
    let game = Game::new(TELNET, user);
    let mut client = game.user();
    client.ask("/password", &command("WILL", 1)).send(command("DO", 1)).ask("first", GA);
    client.ask("second", "\"second\"\r\n").gets(&command("WONT", 1)).gets("> ").gets(GA).send(command("DONT", 1));
    client.ask("/keys", &command("WILL", 3)).gets("4\r\n").gets(GA).send(command("DO", 3));
    client.send("!\u{c3}").gets("\"!\"\r\n").send("\u{a4}q").gets("\"\u{c3}\u{a4}\"\r\n\"q\"\r\n");
    client.gets(&command("WONT", 3)).gets("> ");
}

#[test]
fn game_protocols_go_both_ways() {
    let user = r#"
        void gmcp_enable() { send_gmcp("Hi {}"); }
        void gmcp(string text) { note(text); }
        void msdp_enable() { send_msdp_variable("HP", 7); send_msdp_variable("B", to_buffer(({ 255 }))); }
        void msdp(string text) { note(text); }
        void msp_enable() { telnet_msp_oob("!!SOUND(a)"); }
        void mxp_enable() { act_mxp(); }
        int mxp_tag(string tag) { note("tag"); return 1; }
        void zmp_command(string name, string *words) { note(name, words); }
        void has() { note(has_gmcp(), has_msdp(), has_msp(), has_mxp(), has_zmp()); }
        void zmp() { send_zmp("a.b", ({ "c" })); }"#;
    let game = Game::new(&format!("{TELNET}enable gmcp : 1\nenable msdp : 1\nenable mxp : 1\nenable zmp : 1\n"), user);
    let mut client = game.user();
    client.ask("/has", "0,0,0,0,0\r\n> ");
    client.send(command("DO", 201) + &sub(201, "a 1")).gets(&sub(201, "Hi {}")).gets("\"a 1\"\r\n");
    client.send(command("DO", 69)).gets(&sub(69, "\x01HP\x027")).gets(&sub(69, "\x01B\x02\u{ff}\u{ff}"));
    client.send(sub(69, "\x01a")).gets("\"\x01a\"\r\n");
    client.send(command("DO", 90)).gets(&sub(90, "!!SOUND(a)"));
    client.send(command("WILL", 91)).gets(&sub(91, "")).ask("\x1b[1z<VERSION>", "\"tag\"\r\n> ").gets(GA);
    client.send(command("DO", 93) + &sub(93, "z\0y\0")).gets("\"z\",({\"y\",})\r\n");
    client.ask("/zmp", &sub(93, "a.b\0c\0")).gets("> ").gets(GA).ask("/has", "1,1,1,1,1\r\n> ").gets(GA);
    client.send(command("DO", 70)).gets("\u{ff}\u{fa}F\x01NAME\x02Test\x01PLAYERS\x021\x01UPTIME\x02");
    client.until("\x01CODEBASE\x02a\x02b\x01ROOMS\x023\u{ff}\u{f0}");
}

#[test]
fn compressed_output_ends_in_good_order() {
    let game = Game::new(TELNET, "void bye() { note(compressedp(this_object())); destruct(this_object()); }");
    let compressed = bytes(&game.user().send(command("DO", 86)).gets(&sub(86, "")).send("/bye\r\n").rest());
    let mut text = String::new();
    flate2::read::ZlibDecoder::new(&compressed[..]).read_to_string(&mut text).unwrap();
    assert_eq!(text, "1\r\n");
}

#[test]
fn a_certificate_can_be_replaced_while_players_stay() {
    let settings = format!("{TELNET}external_port_1_tls : cert=cert.pem key=key.pem\n");
    let game = Game::new(&settings, "void reload() { note(!catch(sys_reload_tls(1)), !catch(sys_reload_tls(2))); }");
    let mut first = Client::new(game.tls(0));
    first.until("hello\r\n");
    std::fs::write(game.folder.path().join("key.pem"), "damaged").unwrap();
    first.ask("/reload", "0,0\r\n> ");
    Client::new(game.tls(0)).until("hello");
    certify(game.folder.path());
    first.ask("/reload", "1,0\r\n> ");
    Client::new(game.tls(0)).until("hello");
}

#[test]
fn a_game_asks_again_for_a_refused_terminal_type_and_marks_prompts_itself() {
    let game = Game::new(TELNET, "void again() { start_request_term_type(); telnet_ga(); }");
    game.user().send(command("WONT", 24)).ask("/again", &command("DO", 24)).gets(GA).gets("> ");
}
