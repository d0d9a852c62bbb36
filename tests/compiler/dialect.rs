//! Options, packages, predefined macros, encodings and simul_efuns.

use hauki::compiler::Dialect;
use hauki::config::Config;
use hauki::{JitMode, Options, Vm};

const SIMUL_EFUNS: &str = r#"
class pair { int left, right; }
class pair pair(int left, int right) { return new(class pair, left: left, right: right); }
string label(string text, int times) { return "old " + text; }
protected int secret() { return 1; }
"#;

const MASTER: &str = r#"
string get_root_uid() { return "root"; }
string get_bb_uid() { return "root"; }
string creator_file(string file) { return "root"; }
int valid_read() { return 1; }
int valid_override(string file, string name) { return name != "time"; }
"#;

struct Game {
    dialect: Dialect,
    settings: &'static str,
}

fn game(prepare: impl FnOnce(&mut Dialect)) -> Game {
    let mut dialect = Dialect::default();
    prepare(&mut dialect);
    Game { dialect, settings: "" }
}

fn configured(settings: &'static str) -> Game {
    Game { dialect: Dialect::default(), settings }
}

impl Game {
    /// The string that `f()` of the source gives, or else the compiler's messages.
    fn run(&self, source: impl AsRef<[u8]>) -> Result<String, String> {
        let text = "name : Pike \"Lake\"\nmudlib directory : .\nlog directory : /\ninclude directories : /\n\
                    master file : /master\nsimulated efun file : /simul\n";
        let (config, _) = Config::read(&[text, self.settings].concat(), self.dialect.clone()).unwrap();
        let sources = [("/master.c", MASTER), ("/simul.c", SIMUL_EFUNS), ("/all.h", "#define ALL \"all\"")];
        let mut sources = sources.map(|(path, text)| (path.to_owned(), Vec::from(text))).to_vec();
        sources.push(("/test.c".into(), source.as_ref().into()));
        let log = crate::support::Captured::default();
        let options = Options { sources, config, jit: JitMode::Off, log: Box::new(log.clone()), ..Options::default() };
        let mut vm = Vm::new(options).unwrap();
        vm.load_master().unwrap();
        let object = vm.load("/test").map_err(|_| log.text())?;
        Ok(vm.call(&object, "f", ()).unwrap())
    }

    #[track_caller]
    fn gives(&self, expression: &str, expected: &str) {
        assert_eq!(self.run(format!("mixed f() {{ return \"\" + {expression}; }}")).as_deref(), Ok(expected));
    }

    #[track_caller]
    fn refuses(&self, source: impl AsRef<[u8]>, reason: &str) {
        let log = self.run(source).unwrap_err();
        assert!(log.contains(reason), "{log}");
    }

    fn holds(&self, condition: &str) -> bool {
        self.run(format!("#if {condition}\nstring f() {{ return \"\"; }}\n#else\n#error\n#endif")).is_ok()
    }
}

#[test]
fn macros_describe_the_driver() {
    let plain = configured("global include file : <all.h>\nsane sorting : 0\nlazy resets : 1");
    plain.gives("MUD_NAME + __SAVE_EXTENSION__ + ALL", "Pike \"Lake\".oall");
    assert!(
        plain.holds("defined(__PACKAGE_UIDS__) && defined(__OLD_ED__) && defined(HAS_ED) && defined __LAZY_RESETS__")
    );
    assert!(plain.holds("!defined(__SANE_SORTING__) && !defined(__NO_LIGHT__) && __ED_TAB_WIDTH__ == 8"));

    let defined = game(|dialect| ["status=int", "BARE"].into_iter().for_each(|text| dialect.predefine(text).unwrap()));
    assert_eq!(defined.run("status n = BARE 3; string f() { return \"\" + n; }").unwrap(), "3");
    defined.refuses("#undef BARE", "predefined");
    for bad in ["", "1st", "a b=1", "=1"] {
        assert!(Dialect::default().predefine(bad).is_err(), "{bad}");
    }
}

#[test]
fn local_options_replace_the_defaults() {
    let options = "\u{feff}#ifndef _OPTIONS_H_\r\n#define _OPTIONS_H_\r\n#define NO_ADD_ACTION /* why */\r\n\
                   #define NO_LIGHT\r\n#undef NO_LIGHT\r\n#undef PACKAGE_MATH\r\n#define ARRAY_RESERVED_WORD\r\n\
                   #define DEFAULT_PRAGMAS PRAGMA_STRICT_TYPES + PRAGMA_WARNINGS\r\n#endif";
    let game = game(|dialect| dialect.read_local_options(options.as_bytes()).unwrap());
    assert!(game.holds("defined(__NO_ADD_ACTION__) && !defined(__NO_LIGHT__) && !defined(__PRIVS__)"));
    assert!(game.holds("efun_defined(set_this_player) && efun_defined(set_light) && !efun_defined(add_action)"));
    assert!(game.holds("!efun_defined(query_privs) && !efun_defined(cos) && efun_defined(getuid)"));
    game.refuses("f() {}", "strict_types");
    let arrays = "int array a = ({ 1 }), b = a; string f() { array c = (int array)b + a; return \"\" + sizeof(c); }";
    assert_eq!(game.run(arrays).unwrap(), "2");

    let error = Dialect::default().read_local_options(b"#define A\n\nOLD_ED\n").unwrap_err();
    assert!(error.starts_with("line 3:"), "{error}");
}

#[test]
fn a_dropped_package_takes_its_efuns() {
    let game = game(|dialect| dialect.drop_package("math").unwrap());
    game.refuses("float f() { return sqrt(2.0); }", "leave that efun out");
    assert_eq!(game.run("string f() { return cos(); } string cos() { return \"own\"; }").unwrap(), "own");
    assert!(game.holds("!defined(__PACKAGE_MATH__)"));
    assert!(Dialect::default().drop_package("maths").unwrap_err().contains("math, matrix"));
}

#[test]
fn old_behaviours_can_be_chosen() {
    let ranges = "string f() { mixed n = -2, a = ({ 1, 2, 3 }), s = \"abcdef\"; s[6..5] = \"g\"; \
                  return s[n..] + \",\" + s[0..n] + \",\" + s[-9..1] + \",\" + s[<2..-1] + \",\" + sizeof(a[0..n]); }";
    assert_eq!(configured("old range behavior : 1").run(ranges).unwrap(), "fg,abcdef,ab,fg,0");
    assert_eq!(configured("").run(ranges).unwrap(), "abcdefg,,ab,,0");

    let types = "int n = \"a\"; int g(int x) { return x; } void f() { return g(n); }";
    assert_eq!(configured("old type behavior : 1").run(types).unwrap(), "a");
    configured("").refuses(types, "cannot be initialised");

    let defers =
        "string s = \"\"; void g() { defer((: s += 1 :)); defer((: s += 2 :)); } string f() { g(); return s; }";
    assert_eq!(configured("reverse defer : 1").run(defers).unwrap(), "12");
    assert_eq!(configured("").run(defers).unwrap(), "21");
}

#[test]
fn sources_are_read_in_the_chosen_encoding() {
    // In Big5 this character ends in the byte of a backslash.
    let source = b"// \xff\nstring f() { return \"\xa5\x5c\"; }";
    let big5 = game(|dialect| dialect.set_encoding("big5").unwrap());
    assert_eq!(big5.run(source).unwrap(), "功");
    let damaged = b"string s = \"a\nb\n\xff\";";
    for game in [big5, configured("")] {
        game.refuses(damaged, "/test.c:3:1: error: ");
        game.refuses(damaged, "--source-encoding");
    }
    assert!(Dialect::default().set_encoding("klingon").is_err());
}

#[test]
fn simul_efuns_take_any_arguments_and_share_their_classes() {
    let game = configured("");
    game.gives("label(1)", "old 1");
    game.gives("evaluate((: label, \"x\" :), 1, 2)", "old x");
    game.gives("pair(3, 4)->right + new(class pair, left: 5)->left", "45");
    game.refuses("int f() { return label(\"\", 1); }", "returns int, not string");
    game.refuses("int f() { return secret(); }", "undefined function");
    game.refuses("int f() { return lable(); }", "did you mean `label`?");
    game.refuses("int f() { return efun::time(); }", "does not allow");
    game.gives("efun::strlen(\"abc\")", "3");
}
