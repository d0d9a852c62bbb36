//! The sockets of LPC, each talking to another in the same game.

use crate::rig::{Game, TELNET};

const PAIR: &str = r#"
    int server, client, accepted;
    void write_prompt() {}
    void got(int socket, mixed data, string sender) { note(socket, bufferp(data) ? sizeof(data) : data); }
    void closed(int socket) { note("closed", socket); }
    void caller(int socket) { accepted = socket_accept(socket, "got", (: 0 :)); }
    void listen(int mode) {
        server = socket_create(mode, "got", "closed");
        socket_set_option(server, 3, "/cert.pem");
        socket_set_option(server, 4, "/key.pem");
        socket_bind(server, 0);
        socket_listen(server, "caller");
        client = socket_create(mode, "got", "closed");
    }
    int dial() { return socket_connect(client, socket_address(server, 1), "got", "ready"); }
"#;

fn game(code: &str) -> Game {
    Game::new(
        &format!("{TELNET}external_cmd_1 : /bin/echo 'a  b'\nexternal_cmd_2 : /bin/cat\n"),
        &[PAIR, code].concat(),
    )
}

#[test]
fn each_mode_carries_its_kind_of_data() {
    for (mode, message, received) in [
        (0, r#"([ "a": ({ 1.5 }) ])"#, r#"(["a":({1.500000,}),])"#),
        (1, r#""text""#, r#""text""#),
        (3, "allocate_buffer(3)", "3"),
        (5, r#""text""#, r#""text""#),
        (6, "({ 1, 2 })", "16"),
    ] {
        let code = format!(
            r#"void start() {{ listen({mode}); socket_set_option(client, 2, "localhost"); note(dial(), socket_write(client, "")); }}
               void ready(int socket) {{ socket_write(socket, {message}); socket_close(socket); }}"#
        );
        game(&code).user().ask("/start", "1,-22\r\n").gets(&format!("2,{received}\r\n\"closed\",2\r\n"));
    }
}

#[test]
fn tls_verifies_the_server_unless_told_not_to() {
    let code = r#"
        void ready(int socket) { note("ready"); }
        void wrong() { listen(5); socket_set_option(client, 2, "other.test"); dial(); }
        void trusting() { listen(5); socket_set_option(client, 1, 0); dial(); }"#;
    game(code).user().send("/wrong\r\n").until("\"closed\",1\r\n");
    game(code).user().ask("/trusting", "\"ready\"\r\n");
}

#[test]
fn a_full_socket_calls_back_and_characters_stay_whole() {
    let user = r#"
        int sent, received, is_whole = 1, was_full;
        void write_prompt() {}
        void got(int socket, string text) { received += strlen(text); is_whole &= strsrch(text, 0xfffd) < 0; }
        int ready(int socket) {
            int result;
            if (was_full) return socket_close(socket);
            do { result = socket_write(socket, repeat_string("中", 100000)); sent += 100000; } while (result == 1 && sent < 1e8);
            was_full = 1;
            note(result, socket_write(socket, "x"));
            return 0;
        }
        void start() {
            int server = socket_create(1, "got", (: note(received == sent, is_whole) :));
            socket_bind(server, 0);
            socket_listen(server, (: socket_accept($1, "got", "ready") :));
            socket_connect(socket_create(1, "got"), socket_address(server, 1), "got", "ready");
        }"#;
    Game::new(TELNET, user).user().ask("/start", "-29,-22\r\n1,1\r\n");
}

#[test]
fn a_datagram_names_its_sender() {
    let code = r#"
        void answer(int socket, string text, string sender) { socket_write(socket, text + "!", sender); }
        void start() {
            server = socket_create(2, "answer");
            client = socket_create(4, "got");
            note(socket_bind(server, 0), socket_write(client, "x"), socket_listen(server, "got"));
            socket_write(client, "ping", socket_address(server, 1));
        }"#;
    game(code).user().ask("/start", "1,-13,-12\r\n1,5\r\n");
}

#[test]
fn misuse_gives_the_numbers_of_socket_err_h() {
    let code = r#"
        int is_strict;
        int is_refused(string action) { return is_strict; }
        int steal() { return socket_close(0); }
        void start() {
            listen(1);
            note(socket_create(7, "got"), socket_close(-1), socket_close(9), socket_write(client, "x"), socket_listen(client, "got"));
            note(socket_bind(server, 0), socket_bind(client, 0, socket_address(server, 1)), socket_accept(server, "got", "got"));
            note(socket_connect(client, "localhost 1", "got", "got"), socket_connect(server, "127.0.0.1 1", "got", "got"));
            note(socket_write(client, 5), new("/user")->steal(), socket_close(client), socket_close(client), socket_error(-6));
            note(socket_status(server)[0..2], socket_status(client), socket_status(9));
            is_strict = 1;
            note(socket_create(1, "got"), socket_close(server), external_start(1, "", "got", "got"));
        }"#;
    game(code)
        .user()
        .ask("/start", "-12,-5,-5,-25,-13\r\n-8,-9,-17\r\n-21,-20\r\n-26,-7,1,-6,\"Socket is closed\"\r\n")
        .gets("({0,\"LISTEN\",\"STREAM\",}),({-1,\"CLOSED\",\"MUD\",\"\",\"\",0,}),0\r\n-7,-7,-7\r\n");
}

#[test]
fn a_socket_can_change_hands_and_ends_with_its_owner() {
    let code = r#"
        void take(int socket) { socket_acquire(socket, "got", "got", "got"); }
        void start() {
            object heir = new("/user");
            listen(1);
            note(socket_release(server, heir, "ready"), socket_acquire(server, "got", "got", "got"));
            note(socket_release(server, heir, "take"), socket_status(server)[5] == heir, socket_close(server));
            destruct(heir);
            note(socket_status(server)[1]);
        }"#;
    game(code).user().ask("/start", "-31,-31\r\n1,1,-7\r\n\"CLOSED\"\r\n");
}

#[test]
fn a_program_runs_without_a_shell() {
    let code = r#"
        string text = "";
        void echo() { external_start(1, ({ "$HOME;", "*" }), (: text += $2 :), "ready", (: receive(text) :)); }
        void cat() { socket_write(external_start(2, "-", "got", "ready"), "back"); }
        void unknown() { note(!catch(external_start(3, "", "got", "ready"))); }"#;
    game(code)
        .user()
        .ask("/echo", "a  b $HOME; *\r\n")
        .ask("/unknown", "0\r\n")
        .send("/cat\r\n")
        .until(",\"back\"\r\n");
}

#[test]
fn a_name_is_resolved_in_the_background() {
    let code = r#"
        void start() { note(resolve("localhost", (: note($1, $2, $3, this_player() == this_object()) :))); }"#;
    game(code).user().ask("/start", "0\r\n\"localhost\",\"127.0.0.1\",0,1\r\n");
}

#[test]
fn an_option_reads_back_as_it_was_set() {
    let code = r#"void start() { listen(5); socket_set_option(client, 1, 0); socket_set_option(client, 2, "name.test");
                                 note(socket_get_option(client, 1), socket_get_option(client, 2)); }"#;
    game(code).user().ask("/start", "0,\"name.test\"\r\n");
}
