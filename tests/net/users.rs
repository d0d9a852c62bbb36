//! The interactive efuns and applies.

use crate::rig::{Game, TELNET};

#[test]
fn a_line_goes_through_process_input_to_the_actions() {
    let user = r#"
        void logon() { ::logon(); add_action("act", "act"); }
        int act(string text) {
            if (text == "fail") return notify_fail("No.\n");
            if (text == "nested") return notify_fail("Said once.\n") || command("other");
            if (text == "error") error("boom\n");
            note(text, this_player() == this_object(), this_interactive() == this_object());
            return 1;
        }
        mixed process_input(string line) { return line == "alias" ? "act b" : line == "done"; }"#;
    let game = Game::new(&format!("{TELNET}default fail message : Huh?\ndefault error message : Oops.\n"), user);
    game.user()
        .ask("act a  ", "\"a\",1,1\r\n> ")
        .ask("alias", "\"b\",1,1\r\n> ")
        .ask("act x\x08y\x1b[A", "\"y [A\",1,1\r\n> ")
        .ask("done", "> ")
        .ask("", "> ")
        .ask("other", "Huh?\r\n> ")
        .ask("act fail", "No.\r\n> ")
        .ask("act nested", "Said once.\r\nHuh?\r\n> ")
        .ask("act error", "Oops.\r\n> ");
}

#[test]
fn input_to_takes_the_next_line() {
    let user = r#"
        void write_prompt() { write("% "); }
        void plain() { note(input_to("note", "x", 2), input_to("note"), in_input()); }
        void literal() { input_to((: note, "bound" :), 2, "last"); }
        void wait() { input_to("note"); }
        void orphan() { object other = new("/user"); other->wait(); destruct(other); }
        void cancel() { wait(); note(remove_get_char(this_object()), remove_get_char(this_object())); }
        void wrong(mixed zero) { note(!catch(input_to(zero)), !catch(receive(zero)), !catch(query_idle(master()))); }"#;
    Game::new(TELNET, user)
        .user()
        .ask("/plain", "1,0,1\r\n")
        .ask("!a", "\"input\",\"a\"\r\n")
        .ask("", "\"\",\"x\",2\r\n% ")
        .ask("/literal\r\n!a", "\"bound\",\"!a\",\"last\"\r\n% ")
        .ask("/orphan\r\nb", "\"input\",\"b\"\r\n% ")
        .ask("/cancel", "1,-1\r\n% ")
        .ask("/wrong", "0,0,0\r\n% ");
}

#[test]
fn exec_moves_the_connection() {
    let user = r#"
        void name() { enable_commands(); set_living_name("ann"); }
        void move() {
            object body = new("/user"), me = this_object();
            body->name();
            enable_commands();
            note(!find_player("ann"), !catch(exec(me, me)), !catch(exec(body, body)));
            exec(body, me);
            body->note(this_player() == body, this_interactive() == me, interactive(me), userp(me), userp(body));
            body->note(users()[0] == body, sizeof(users()), find_player("ann") == body, query_ip_number(me));
            body->note(query_ip_number(), query_ip_name(body), query_ip_port() == sys_network_ports()[0][2]);
            destruct(me);
        }"#;
    Game::new(TELNET, user).user().ask("/move", "1,0,0\r\n1,1,0,0,1\r\n1,1,1,0\r\n\"127.0.0.1\",\"127.0.0.1\",1\r\n> ");
}

#[test]
fn a_lost_connection_calls_net_dead_and_destruct_does_not() {
    let user = r#"
        void net_dead() { users()[0]->note("dead", this_player() == this_object(), remove_interactive(this_object())); }
        void leave() { write("bye"); destruct(this_object()); }
        void kick() { object other = users()[1]; note(remove_interactive(other), interactive(other), userp(other)); }
        void count() { note(sizeof(users())); }"#;
    let game = Game::new(TELNET, user);
    let mut first = game.user();
    drop(game.user());
    first.gets("\"dead\",1,0\r\n");
    assert_eq!(game.user().send("/leave\r\nunread\r\n").rest(), "bye");
    let mut kicked = game.user();
    first.ask("/kick", "\"dead\",1,0\r\n1,0,1\r\n> ").ask("/count", "1\r\n> ");
    assert_eq!(kicked.rest(), "");
}

#[test]
fn a_snooper_sees_all_but_hidden_input() {
    let user = r#"
        void receive_snoop(string text) { receive("[" + text + "]"); }
        void watch() {
            object me = this_object(), other = users()[1];
            note(snoop(me, other) == other, query_snoop(other) == me, query_snooping(me) == other, snoop(other, me));
        }
        void stop() { snoop(this_object()); note(query_snoop(users()[1])); }
        void secret() { input_to((: 0 :), 1); }"#;
    let game = Game::new(TELNET, user);
    let (mut wizard, mut player) = (game.user(), game.user());
    wizard.ask("/watch", "1,1,1,0\r\n> ");
    player.send("/secret\r\npassword\r\nx\r\n");
    wizard.gets("[/secret\r\n][> ][x\r\n][\"input\",\"x\"\r\n][> ]").ask("/stop", "0\r\n> ");
}

#[test]
fn a_shadow_hears_what_its_user_is_sent() {
    let user = r#"
        object below;
        void cover(object user) { shadow(below = user); }
        void catch_tell(string text) { if (text == "a") tell_object(below, "b"); }
        void watch() { snoop(this_object(), users()[1]); }
        void hide() { new("/user")->cover(this_object()); write("a"); }"#;
    let game = Game::new(&format!("{TELNET}receive snoop : 0\n"), user);
    let (mut wizard, mut player) = (game.user(), game.user());
    wizard.ask("/watch", "> ");
    player.ask("/hide", "ab> ");
    wizard.gets("%/hide\r\n%b");
}

#[test]
fn messages_reach_users_who_are_not_living() {
    let user = r#"
        void logon() { write("hello\n"); move_object(master()); }
        void receive_message(string kind, string text) { note(kind, text); }
        void catch_tell(string text) { receive("(" + text + ")"); }
        void talk() { message("a", "b", environment()); tell_room(environment(), "room"); }"#;
    Game::new(TELNET, user).user().ask("/talk", "\"a\",\"b\"\r\nroom> ");
    let game = Game::new(&format!("{TELNET}interactive catch tell : 1\n"), user);
    game.user().gets(")").ask("/talk", "\"a\",\"b\"\r\n(room)(> )");
}

#[test]
fn a_crowd_hears_everything_in_order() {
    let game = Game::new(TELNET, "int count; void talk() { (users() - ({ this_object() }))->note(count++); }");
    let (mut speaker, mut crowd) = (game.user(), [(); 8].map(|()| game.user()));
    (0..30).for_each(|_| _ = speaker.ask("/talk", "> "));
    let said: String = (0..30).map(|count| format!("{count}\r\n")).collect();
    crowd.iter_mut().for_each(|listener| _ = listener.gets(&said));
}

#[test]
fn each_connection_has_its_own_encoding() {
    let user = r#"
        void gbk() { note(set_encoding("gbk"), !catch(set_encoding("utf-16")), query_encoding(), "中"); }
        void latin() { set_encoding("latin1"); receive("ÿ"); }
        void size() { input_to((: note(strlen($1), $1[0]) :)); }"#;
    let game = Game::new(TELNET, user);
    let mut chinese = game.user();
    chinese.ask("/gbk", "\"GBK\",0,\"GBK\",\"\u{d6}\u{d0}\"\r\n> ").ask("/size\r\n\u{d6}\u{d0}", "1,20013\r\n> ");
    game.user().ask("/size\r\n\u{d6}", "1,65533\r\n> ").ask("/latin", "\u{ff}\u{ff}> ");
}

#[test]
fn raw_ports_call_process_input_alone() {
    let game = Game::new("external_port_1 : ascii 0\nexternal_port_2 : binary 0\nexternal_port_3 : MUD 0\n", "");
    game.client(0).gets("hello\n").ask("a\nb", "\"input\",\"a\"\n\"input\",\"b\"\n");
    game.client(1).gets("hello\n").ask("\u{ff}\0", "\"input\",4\n");
    let mut peer = game.client(2);
    peer.gets("hello\n").send("\0\0\0\x09({1,").send("2,})\0").gets("\"input\",({1,2,})\n");
    assert_eq!(peer.send("\x7f\0\0\0").rest(), "");
}

#[test]
fn a_client_is_dropped_if_logon_fails() {
    let game = Game::new(TELNET, r#"void logon() { error("boom\n"); }"#);
    assert!(game.client(0).rest().contains("boom"));
}

#[test]
fn a_user_becomes_a_wizard_and_stops_being_one() {
    let user = r#"
        void on() { enable_wizard(); note(wizardp(this_object()), this_user() == this_object()); }
        void off() { disable_wizard(); note(wizardp(this_object()), strlen(query_host_name()) > 0); }"#;
    Game::new(TELNET, user).user().ask("/on", "1,1\r\n> ").ask("/off", "0,1\r\n> ");
}
