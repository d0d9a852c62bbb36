//! `hauki serve`: reading a config, starting, and `--watch`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hauki::config::{Config, Int, Port, PortKind, Text, Tls};

use super::{Outcome, command, expect, hauki, mudlib};

const CONFIG: &str = "name : Small\nmudlib directory : lib\nmaster file : /master\nnoninteractive stderr write : 1\n";
const TRUSTING: &str = r#"
    string creator_file(string file) { return "root"; }
"#;

/// Serves a game whose master runs `code` and shuts down.
fn serve(config: &str, code: &str, options: &[&str]) -> Outcome {
    let master = format!("{TRUSTING} void flag(string flag) {{\n{code}\nshutdown(0); }}");
    let files = [
        ("config", config),
        ("lib/master.c", &master),
        ("options", "#define NO_LIGHT\n#define NO_ADD_ACTION\n#undef OLD_ED\n"),
    ];
    hauki(&mudlib(&files), &[&["serve", "config", "-fgo"], options].concat())
}

#[test]
fn a_config_is_read_however_it_was_saved() {
    let text = "\u{feff}# A comment\r\n\r\nName:\tThe Game  # its name\r\nmudlib  directory : ./lib\r\nmaster file:/m\r\n\
                external_port_2_tls: cert=c.pem key=k.pem\r\nexternal_port_2: WebSocket 8080\r\nport number : 23\r\n\
                default error message :\r\nglobal include file : all.h\r\ninclude directories : /a:/b\r\n";
    let outcome = serve(&text.replace("/m\r", "/master\r").replace("port", "#"), "debug_message(MUD_NAME);", &[]);
    assert!(outcome.stderr.contains("cannot find the include file `all.h`"), "{outcome:?}");

    let (config, warnings) = Config::read(&text[3..], Default::default()).unwrap();
    assert_eq!(warnings, []);
    assert_eq!((config.text(Text::Name), config.int(Int::Port)), ("The Game", 23));
    assert_eq!(config.list(Text::IncludeDirectories).collect::<Vec<_>>(), ["/a", "/b"]);
    let tls = Some(Tls { cert: "c.pem".into(), key: "k.pem".into() });
    let telnet = Port { slot: 1, kind: PortKind::Telnet, number: 23, tls: None };
    assert_eq!(config.ports, [telnet, Port { slot: 2, kind: PortKind::WebSocket, number: 8080, tls }]);
}

#[test]
fn keys_that_mean_nothing_get_one_warning_each() {
    let config = format!("{CONFIG}swap file : /swap\nmaximum aray size : 5\nname : Other\nstray\n");
    let warnings = [
        "config: line 5: `swap file` is obsolete",
        "line 6: `maximum aray size` is unknown; did you mean `maximum array size`?",
        "line 7: `name` is ignored: line 1 has set it",
        "line 8: `stray` is ignored",
    ];
    let outcome = serve(&config, "write(MUD_NAME);", &[]);
    assert_eq!(outcome.stderr.matches("config: line").count(), warnings.len());
    expect(outcome, 0, "Small", &warnings);
}

#[test]
fn a_bad_value_is_an_error_that_names_its_line() {
    for (line, complaint) in [
        ("maximum array size : many", "line 5: `maximum array size` must be a whole number, 1 or more, not `many`"),
        ("maximum string length : 0", "1 or more"),
        ("time to reset : -5", "0 or more"),
        ("external_port_1 : gopher 70", "line 5: `external_port_1` must start with telnet"),
        ("external_port_1 : telnet 70000", "needs a port from 0 to 65535"),
        ("external_port_1_tls : cert=a.pem", "must be `cert=FILE key=FILE`"),
        ("mud ip : somewhere", "must be an IP address"),
    ] {
        expect(serve(&format!("{CONFIG}{line}\n"), "", &[]), 1, "", &[complaint]);
    }
}

#[test]
fn a_game_that_cannot_start_says_why_in_one_line() {
    for (config, complaint) in [
        (CONFIG.replace("/master", "/boss"), "cannot find the master file /boss in lib"),
        (CONFIG.replace(": lib", ": gone"), "cannot open the folder gone"),
        (CONFIG.replace("master file", "#"), "`master file` is missing"),
        (format!("{CONFIG}simulated efun file : /extra"), "cannot find the simulated efun file /extra"),
    ] {
        let outcome = serve(&config, "", &[]);
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
        expect(outcome, 1, "", &[complaint]);
    }
    expect(hauki(&mudlib(&[]), &["serve", "config"]), 1, "", &["cannot read config"]);
    expect(serve(CONFIG, "nonsense;", &[]), 1, "", &["/master.c:4:1: error:"]);
    expect(serve(CONFIG, "", &["--without", "nothing"]), 2, "", &["there is no package `nothing`"]);
}

#[test]
fn options_choose_the_dialect() {
    let code = "#if defined(__NO_LIGHT__) && !defined(__PACKAGE_UIDS__) && !efun_defined(getuid)\n\
                write(flag + ANSWER);\n#endif";
    let outcome = serve(CONFIG, code, &["--local-options", "options", "--without", "uids", "-D", "ANSWER=42"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, "go42"), "{outcome:?}");
}

#[test]
fn without_add_action_a_game_sets_the_player_itself() {
    let code = "set_this_player(this_object()); int was = this_player() == this_object();\n\
                set_this_user(0); write(was + \" \" + this_user());";
    let outcome = serve(CONFIG, code, &["--local-options", "options"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, "1 0"), "{outcome:?}");
}

#[test]
fn without_a_handler_errors_are_logged_and_the_game_goes_on() {
    let config = format!("{CONFIG}log directory : /\ndebug log file : debug.log\n");
    let code = r#"void act(string flag) { if (flag == "stop") shutdown(3); error(flag); }
                  void flag(string flag) { call_out("act", 0, flag); }"#;
    let folder = mudlib(&[("config", &config), ("lib/master.c", &format!("{TRUSTING} {code}"))]);
    expect(hauki(&folder, &["serve", "config", "-foops", "-fstop"]), 3, "", &["oops", "act() at /master.c:3"]);
    assert!(fs::read_to_string(folder.path().join("debug.log")).unwrap().contains("oops"));
}

#[test]
fn a_flag_that_cannot_be_carried_out_ends_the_game() {
    for (code, message) in
        [("", "cannot find flag() in the master"), ("void flag(string flag) { error(flag); }", "oops")]
    {
        let folder = mudlib(&[("config", CONFIG), ("lib/master.c", &format!("{TRUSTING} {code}"))]);
        expect(hauki(&folder, &["serve", "config", "-foops"]), 1, "", &[message]);
    }
}

#[test]
fn watch_reloads_headers_and_parents_and_keeps_state() {
    let master = format!(
        r#"{TRUSTING} object pet; string last;
        void look() {{ string now = pet->describe(); if (now != last) debug_message("> " + (last = now)); call_out("look", 0.02); }}
        void flag() {{ call_out((: shutdown, 9 :), 60); pet = new("/pet"); pet->train(); look(); }}"#
    );
    let animal = "#include \"sound.h\"\nint tricks; function trick; string sound() { return SOUND; }\n\
                  void train() { tricks = 3; trick = (: sound :); }\n";
    let pet = "inherit \"/animal\"; string describe() { return (string) evaluate(trick) + tricks; }\n";
    let folder = mudlib(&[
        ("config", CONFIG),
        ("lib/master.c", &master),
        ("lib/sound.h", "#define SOUND \"woof\"\n"),
        ("lib/animal.c", animal),
        ("lib/pet.c", pet),
    ]);
    let mut game = command(&folder, &["serve", "config", "--watch", "-fgo"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(game.stderr.take().unwrap()).lines().map_while(Result::ok);
    let mut await_line = |wanted: &str| assert!(log.any(|line| line.contains(wanted)), "no {wanted:?} in the log");
    let save = |name: &str, text: &str| fs::write(folder.path().join("lib").join(name), text).unwrap();

    await_line("> woof3");
    save("sound.h", "#define SOUND \"meow\"\n");
    await_line("reloaded /pet.c in 2 objects");
    await_line("> meow3");
    save("animal.c", "broken");
    await_line("cannot reload /animal.c");
    save("pet.c", &pet.replace("+ tricks", "+ (tricks + 1)"));
    await_line("> meow4");
    save("animal.c", &format!("int legs = 4;\n{}", animal.replace("return SOUND", "return SOUND + legs")));
    await_line("> meow44");
    save("pet.c", "string describe() { shutdown(0); }");
    assert_eq!(game.wait().unwrap().code(), Some(0));
}
