//! The compiler: its messages, its limits, its JSON and the layout that it gives.
//! What compiled code does is tested by the programs in `tests/lpc`.

mod check;
mod dialect;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use hauki::compiler::{
    CompileError, Compiler, Diagnostics, Efun, Host, Include, Omitted, Parent, Program, Signature, Source, Type,
};
use hauki_interp::isa;
use serde_json::json;

const EFUNS: [&str; 6] = [
    "void write(mixed)",
    "void error(string)",
    "string sprintf(string, ...)",
    "mixed *allocate(int, mixed?)",
    "object environment(object = this_object())",
    "mixed *__sscanf(string, string, int)",
];
const FIRST_EFUN: usize = 100;

#[derive(Default)]
struct Mudlib {
    headers: HashMap<&'static str, String>,
    parents: HashMap<String, Arc<Program>>,
}

impl Host for Mudlib {
    fn include(&mut self, request: Include<'_>) -> Result<Source, String> {
        let text = self.headers.get(request.name).ok_or(format!("there is no {}", request.name))?;
        Ok(Source::new(format!("/{}", request.name), text))
    }

    fn inherit(&mut self, name: &str, _: &str, _: bool) -> Parent {
        self.parents.get(name).cloned().map_or(Parent::NotLoaded(name.to_owned()), Parent::Loaded)
    }

    fn efun(&self, name: &str) -> Option<Efun<'_>> {
        let index = EFUNS.iter().position(|efun| efun.parse::<Signature>().unwrap().name == name)?;
        Some(Efun { syscall: (FIRST_EFUN + index) as u16, signature: EFUNS[index] })
    }
}

impl Mudlib {
    fn with_header(mut self, name: &'static str, text: &str) -> Self {
        self.headers.insert(name, text.to_owned());
        self
    }

    fn with_parent(mut self, name: &str, text: &str) -> Self {
        let program = self.compile_with(&mut Compiler::default(), &Source::new(format!("{name}.c"), text));
        self.parents.insert(name.to_owned(), Arc::new(program.unwrap()));
        self
    }

    fn compile(&mut self, text: impl AsRef<[u8]>) -> Result<Program, Diagnostics> {
        self.compile_with(&mut Compiler::default(), &Source::new("/test.c", text))
    }

    /// Whatever compiles must pass the verifier.
    fn compile_with(&mut self, compiler: &mut Compiler, source: &Source) -> Result<Program, Diagnostics> {
        let program = match compiler.compile(source, self) {
            Ok(compiled) => compiled.program,
            Err(CompileError::Failed(diagnostics)) => {
                assert!(diagnostics.errors().next().is_some(), "a failure names no error");
                return Err(diagnostics);
            }
            Err(CompileError::NeedsParent(name)) => panic!("{name} is not loaded"),
        };
        for function in &program.assembly().vtable {
            let verified = isa::verify(&function.code, FIRST_EFUN + EFUNS.len());
            let slots = verified.unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(&source.text)));
            assert!(usize::from(function.slot_base) + slots as usize <= program.entry_count);
        }
        Ok(program)
    }

    #[track_caller]
    fn refuses(&mut self, text: impl AsRef<[u8]>, reason: &str) {
        let start = String::from_utf8_lossy(&text.as_ref()[..text.as_ref().len().min(100)]).into_owned();
        let Err(diagnostics) = self.compile(text) else { panic!("this compiled: {start}") };
        assert!(diagnostics.errors().any(|error| error.message.contains(reason)), "{start}\n{diagnostics}");
    }
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn strings_of(program: &Program) -> Vec<String> {
    let constants = program.own_code().flat_map(|code| &code.constants);
    constants
        .filter_map(|constant| if let isa::Constant::String(text) = constant { Some(text.to_string()) } else { None })
        .collect()
}

#[test]
fn the_ast_is_json_with_a_type_on_every_node() {
    let source = Source::new("/test.c", "void main() { write(\"Hello\"); }");
    let text = Compiler::default().ast_json(&source, &mut Mudlib::default()).unwrap();
    let call = json!({
        "type": "CallExpression", "line": 1,
        "callee": {"type": "Identifier", "name": "write", "line": 1},
        "arguments": [{"type": "Literal", "value": "Hello", "datatype": "string", "line": 1}],
    });
    let main = json!({
        "type": "FunctionDeclaration", "name": "main", "line": 1, "modifiers": [], "returns": "void", "parameters": [],
        "body": [{"type": "ExpressionStatement", "expression": call, "line": 1}],
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), json!({"type": "Program", "body": [main]}));

    fn typed(value: &serde_json::Value) -> bool {
        match value {
            serde_json::Value::Object(node) => {
                node.get("type").is_some_and(|name| name.is_string()) && node.values().all(typed)
            }
            serde_json::Value::Array(items) => items.iter().all(typed),
            _ => true,
        }
    }
    let text = Compiler::default().ast_json(&Source::new("/test.c", EVERY_FORM), &mut Mudlib::default()).unwrap();
    assert!(typed(&serde_json::from_str(&text).unwrap()));
}

#[test]
fn errors_show_their_place_and_several_come_at_once() {
    let mut mudlib = Mudlib::default().with_header("bad.h", "\nint x = \"text\";\n");
    let source = "#include \"bad.h\"\r\nvoid f() {\r\n\tint a = 1 +;\r\n}\r\nvoid g() { write(\"ä\" + missing); }";
    let expected = "\
/test.c:3:13: error: syntax error: expected an expression, found `;`
    3 | \tint a = 1 +;
      | \t           ^
In file included from /test.c:1:
/bad.h:2:9: error: `x` is int, and cannot be initialised with string
    2 | int x = \"text\";
      |         ^
/test.c:5:24: error: undefined variable `missing`
    5 | void g() { write(\"ä\" + missing); }
      |                        ^
";
    assert_eq!(mudlib.compile(source).unwrap_err().to_string(), expected);
}

#[test]
fn mistakes_are_named() {
    let mut mudlib =
        Mudlib::default().with_parent("/base", "private int hid; nomask int n; private int p() {} nomask int s() {}");
    for (source, reason) in [
        ("void f() { /* ", "comment is never closed"),
        ("void f() { write(\"a); }", "string is never closed"),
        ("void f() { if (1) {", "never closed"),
        ("string s = @END\ntext\n", "no line starts with `END`"),
        ("int x = 12ab;", "malformed number"),
        ("int x = 'ab';", "exactly one character"),
        ("string s = \"\\xe4\";", "not valid UTF-8"),
        ("int x = 1 § 2;", "unexpected character '§'"),
        ("#if 1\n", "no `#endif`"),
        ("#endif\n", "without `#if`"),
        ("#else\n", "has no `#if`"),
        ("#if 1 / 0\n#endif\n", "division by zero"),
        ("#if (1\n#endif\n", "incomplete"),
        ("#error no good\n", "no good"),
        ("#frobnicate\n", "unknown directive"),
        ("#undef __FILE__\n", "predefined"),
        ("#define F(1) x\n", "parameter list"),
        ("#define F(x) x\nint a = F(1;", "never closed"),
        ("#include <absent.h>\n", "there is no absent.h"),
        ("#pragma strict_types\nf() {}", "needs a type"),
        ("status x;", "`status` is not a type"),
        ("private public int x;", "only one of"),
        ("void x;", "cannot be `void`"),
        ("class c x;", "undefined class"),
        ("class c { int a; } class c { int b; }", "already defined"),
        ("class c { int a; } void f(class c x) { x->b; }", "not a member"),
        ("class c { int a; } class d { int b, a; } void f(mixed x) { x->a; }", "several classes"),
        ("void f() {} void f() {}", "already defined"),
        ("void f(int a) { { int a; } }", "already declared"),
        ("void f() { g(); }", "undefined function `g`"),
        ("void f(int a) { f(); }", "too few arguments"),
        ("void f(int a) { f(\"x\"); }", "must be int, not string"),
        ("void f(int a) { f(({ 1 })...); }", "not varargs"),
        ("void f() { allocate(1, 2, 3); }", "too many arguments"),
        ("void f() { allocate(\"x\"); }", "must be int, not string"),
        ("void f(int a: (: 1 :), int b) {}", "needs one too"),
        ("int f() { return \"x\"; }", "returns int, not string"),
        ("void f() { return 1; }", "returns void"),
        ("void f(string s) { s = 1; }", "int cannot be assigned to string"),
        ("void f(string s) { s * 2; }", "cannot be applied to string and int"),
        ("void f(int *a) { a[\"x\"]; }", "must be an int"),
        ("void f() { ({ 1 })[1]; }", "outside the array"),
        ("int x = 1 / 0;", "division by zero"),
        ("void f() { f() = 1; }", "cannot be assigned to"),
        ("void f(mapping m) { m?.a = 1; }", "cannot be assigned to"),
        ("void f(string s) { f(ref s[0..1]); }", "range"),
        ("void f(int a) { (: a + 1 :); }", "`$(a)`"),
        ("void f() { $1; }", "only inside"),
        ("void f() { break; }", "no loop"),
        ("void f() { for (;;) catch { continue; }; }", "no loop"),
        ("void f() { switch (1) { case 1: case \"a\": } }", "cannot mix"),
        ("void f() { switch (1) { case 1..5: case 3: } }", "overlaps"),
        ("void f(int a) { switch (1) { case a: } }", "constant"),
        ("void f() { switch (1) { case 0: while (1) { case 1: } } }", "directly in"),
        ("inherit \"/base\"; int f() { return hid; }", "is private"),
        ("inherit \"/base\"; int f() { return ::p(); }", "is private"),
        ("inherit \"/base\"; int s() {}", "nomask"),
        ("inherit \"/base\"; int n;", "nomask"),
        ("inherit \"/base\"; f() { p(); }", "is private"),
        ("int x; inherit \"/base\";", "before all global variables"),
        ("int f(a) {}", "`a` needs a type"),
        ("mixed f = function(a) {};", "`a` needs a type"),
        ("void f(int a,) {}", "expected a parameter"),
        ("void f(int ref *a...) {}", "cannot be a `ref`"),
        ("void f(int a: (: catch { int b; } :)) {}", "cannot declare"),
        ("mixed f() { f()[0] = 1; }", "only a part of a variable"),
        ("void f() { if (1) int a; }", "needs a block"),
        ("void f() { switch (1) { default: } }", "has no `case`"),
        ("varargs: int x;", "cannot hold `varargs`"),
        ("void *x;", "cannot be `void`"),
        ("// \0", "NUL byte"),
    ] {
        mudlib.refuses(source, reason);
    }
    mudlib.refuses(b"string s = \"\xe4\";", "--source-encoding");
    assert!(mudlib.compile(b"// \xe4\n#if 0\n\xff it's \"\n#endif\n").is_ok());
}

#[test]
fn unknown_names_get_a_suggestion() {
    let mut mudlib = Mudlib::default().with_parent("/base", "int weight; private int volume; int query_name() {}");
    for (code, expected) in [
        ("int f(int count) { return cuont; }", Some("count")),
        ("int f() { return wieght; }", Some("weight")),
        ("int f() { return volumes; }", None),
        ("#define MAX_HP 1\nint f() { return max_hp; }", Some("MAX_HP")),
        ("int f() { return QueryName(); }", Some("query_name")),
        ("int f() { return sizof(1); }", Some("sizeof")),
        ("class point { int x; } class piont p;", Some("point")),
        ("class c { int left; } int f(class c p) { return p->lfet; }", Some("left")),
        ("int a; int f() { return b; }", None),
    ] {
        let errors = mudlib.compile(format!("inherit \"/base\";\n{code}")).unwrap_err();
        assert_eq!(errors.0[0].suggestion.as_deref(), expected, "{errors}");
    }
}

#[test]
fn a_file_compiles_alike_however_it_was_saved() {
    let clean = "#define A \\\n \"a\"\nmixed f() { return ({ A, \"b\\\nc\nd\", `e\nf`, @END\ng\nEND\n}); }\n";
    let saved = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
    for text in [clean, &saved] {
        assert_eq!(strings_of(&Mudlib::default().compile(text).unwrap()), ["a", "bc\nd", "ef", "g\n"]);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_named() {
    for text in ["// A note.\rint x;\r", "#define A 1\rint x = A;"] {
        Mudlib::default().refuses(text, "end in CR alone");
    }
}

#[test]
fn cached_headers_follow_their_text_and_the_macros_in_force() {
    let header = |text: &str| {
        format!("#ifdef LOUD\n#define WORD \"{}\"\n#else\n#define WORD \"{text}\"\n#endif\n", text.to_uppercase())
    };
    let mut compiler = Compiler::default();
    let mut word = |header: String, prefix: &str| {
        let source = Source::new("/test.c", format!("{prefix}\n#include \"word.h\"\nstring f() {{ return WORD; }}"));
        Mudlib::default()
            .with_header("word.h", &header)
            .compile_with(&mut compiler, &source)
            .map(|program| strings_of(&program))
    };
    assert_eq!(word(header("old"), "#define LOUD").unwrap(), ["OLD"]);
    assert_eq!(word(header("old"), "").unwrap(), ["old"]);
    assert!(word(header("old"), "#define F(x) x\n#define WORD F(\nWORD").is_err());
    assert_eq!(word(header("new"), "").unwrap(), ["new"]);
}

#[test]
fn a_missing_parent_is_asked_for() {
    let outcome =
        Compiler::default().compile(&Source::new("/test.c", "inherit \"/std/\" + \"room\";"), &mut Mudlib::default());
    assert!(matches!(outcome, Err(CompileError::NeedsParent(name)) if name == "/std/room"));
}

#[test]
fn inheritance_is_flattened_and_bodies_are_shared() {
    let mut mudlib = Mudlib::default()
        .with_parent("/left", "int a; int both() { return 1; } int kept() { return both(); }")
        .with_parent("/right", "int b, c; int both() { return 2; }");
    let child = mudlib.compile("inherit \"/left\"; inherit \"/right\"; int d; protected int own() {}").unwrap();
    assert_eq!(child.variables.iter().map(|variable| &*variable.name).collect::<Vec<_>>(), ["a", "b", "c", "d"]);
    let vtable = child.assembly().vtable;
    let entries: Vec<_> = (vtable.iter())
        .map(|entry| {
            (
                &*entry.code.name,
                &*entry.code.program,
                entry.var_base,
                entry.named,
                entry.access == hauki_interp::isa::Access::Public,
            )
        })
        .collect();
    let expected = [
        ("both", "/right.c", 1, false, true),
        ("kept", "/left.c", 0, true, true),
        ("both", "/right.c", 1, true, true),
        ("own", "/test.c", 0, true, false),
    ];
    assert_eq!(entries, expected);
    assert!(Arc::ptr_eq(&vtable[1].code, &mudlib.parents["/left"].assembly().vtable[1].code));
}

#[test]
fn efun_signatures_parse() {
    let signature: Signature =
        "mixed *f(string|int *, int = -1, string = \"a,b\", object = g(), float?, ...)".parse().unwrap();
    assert_eq!(
        (signature.returns, &*signature.name, signature.required(), signature.variadic),
        (Type::ARRAY, "f", 1, true)
    );
    assert_eq!(signature.parameters[0].accepts, [Type::STRING, Type::INT.array_of()]);
    let omitted: Vec<_> = signature.parameters.into_iter().skip(1).map(|parameter| parameter.omitted).collect();
    assert_eq!(omitted, [Omitted::Int(-1), Omitted::String("a,b".into()), Omitted::Call("g".into()), Omitted::Absent]);
    assert!("int f(integer)".parse::<Signature>().is_err());
}

#[test]
fn long_flat_code_compiles() {
    let repeated = |before: &str, piece: &str, after: &str| {
        format!("mixed f(mixed x) {{ {before}{}{after} }}", piece.repeat(5000))
    };
    for source in [
        repeated("return x", " + x", ";"),
        repeated("return x", " && x < 1", ";"),
        repeated("return x", ", x", ";"),
        repeated("return \"\"", " + \"text\" \"more\"", ";"),
        repeated("return ({", " x, x..., ", "});"),
        repeated("return ([", " x: x, ", "]);"),
        repeated("return `", "${x}", "`;"),
        repeated("", "if (x) x++; else ", "x--;"),
        repeated("", "for (int i = 0; i < x; i++) x = x + 1;\n", ""),
        format!("void f(int x) {{ switch (x) {{ {} }} }}", numbered(5000, |n| format!("case {n}: x++;"))),
        numbered(10_000, |n| format!("int v{n} = {n}; int f{n}() {{ return v{n} + f{}(); }}\n", (n + 1) % 10_000)),
        numbered(60_000, |n| format!("#define A{n} A{}\n", n + 1)) + "int A0;",
        format!("#if {}1{}\n#endif", "!(".repeat(50_000), ")".repeat(50_000)),
    ] {
        Mudlib::default().compile(&source).unwrap_or_else(|errors| panic!("{errors}"));
    }
}

#[test]
fn deep_code_compiles_or_is_refused_on_a_small_stack() {
    let shapes = [
        ("(", ")"),
        ("!", ""),
        ("(int)", ""),
        ("x = ", ""),
        ("x ? x : ", ""),
        ("x || x && x | x + x * (", ")"),
        ("({ x, ", "})"),
        ("([ x: ", "])"),
        ("f(", ")"),
        ("x[", "]"),
        ("", "[0]"),
        ("", "[0..]->g().a"),
        ("(", "[0][0][0][0][0][0] = x)"),
        ("(", " + x)"),
        ("(: ", " :)"),
        ("(: $(", ") :)"),
        ("`${", "}`"),
        ("x?.[", "]"),
        ("sscanf(\"\", \"\", x[", "])"),
        ("catch(", ")"),
        ("catch { while (", "); }"),
        ("function(mixed x) { return ", "; }"),
    ];
    let statements = ["{", "if (x) {", "for (;;) {", "foreach (x in x) {", "switch (x) { case 1:"];
    let run = move || {
        for depth in [10, 60, 120, 160, 245, 495, 20_000] {
            let expressions = shapes.map(|(open, close)| format!("{}x{};", open.repeat(depth), close.repeat(depth)));
            for body in expressions.into_iter().chain(statements.map(|open| open.repeat(depth) + &"}".repeat(depth))) {
                let source = format!("mixed x; mixed f(mixed y) {{ {body} }}");
                match Mudlib::default().compile(&source) {
                    Ok(_) => assert!(depth < 20_000),
                    Err(errors) => assert!(depth > 10 && errors.0[0].message.contains(" deep"), "{}", errors.0[0]),
                }
                let json = Compiler::default().ast_json(&Source::new("/test.c", source), &mut Mudlib::default());
                assert!(json.is_ok() || depth > 60);
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn runaway_input_meets_a_limit() {
    let mut mudlib = Mudlib::default()
        .with_header("self.h", "#include \"self.h\"\n#include \"self.h\"\n")
        .with_header("empty.h", "");
    mudlib.refuses("#include \"self.h\"", "include itself");
    mudlib.refuses("#include \"empty.h\"\n".repeat(20_000), "files are included");
    mudlib.refuses(numbered(40, |n| format!("#define A{n} A{0} A{0}\n", n + 1)) + "#define A40\nA0", "tokens");
    mudlib.refuses(format!("#define P(x) x##x\n#define D(x) P(x)\n{}a{}", "D(".repeat(60), ")".repeat(60)), "tokens");
    mudlib.refuses(format!("#define F(x) x\n{}1{}", "F(".repeat(1000), ")".repeat(1000)), "nested more than");
    mudlib.refuses(numbered(70_000, |n| format!("#define A{n} A{}\n", n + 1)) + "A0", "nested more than");
    mudlib.refuses(format!("void f() {{ {} }}", numbered(300, |n| format!("int v{n};"))), "in scope at once");
    mudlib.refuses(numbered(70_000, |n| format!("int v{n};")), "at most 65535 variables");
    mudlib.refuses(format!("#define S \"{}\"\nstring s = {};", "x".repeat(100_000), "S ".repeat(100_000)), "tokens");
    mudlib = mudlib.with_parent("/base", "");
    mudlib.refuses("inherit \"/base\";".repeat(300), "at most 255 parents");
    assert_eq!(mudlib.compile("@\n;".repeat(100_000)).unwrap_err().errors().count(), 20);
}

const EVERY_FORM: &str = r#"
#define TWICE( x ) ( x ) + ( x )
class point { int x , * y ; }
private nosave mapping m = ([ 1 : 2.5 ]) ;
void set ( int ref a ) ;
varargs mixed f ( int a , string s : (: "d" :) , mixed * rest ... ) {
    class point p = new ( class point , x : 1 ) ;
    defer ( (: write , 1 :) ) ;
    for ( int i = 0 ; i < a && ! s ; i ++ ) { if ( i ) continue ; else if ( a ) break ; else a -= TWICE( i ) ; }
    foreach ( mixed k , mixed ref v in m ) { do set ( ref v ) ; while ( catch ( k [ < 1 ] ++ ) ) ; }
    switch ( a ) { case 1 .. 2 : s [ 0 .. ] = `a${ a }` ; case 3 : break ; default : m . k ??= p -> x ; }
    while ( sscanf ( s , "%d" , p -> y [ 0 ] ) ) m [ a ] += ({ ( int ) m ?. z , rest ... }) ;
    return a ? ( * (: $1 + $( a ) - 1 :) ) ( 2 ) : ( environment ( ) -> g ( ) , function ( ) { return efun :: write ; } ) ;
}
"#;

/// Nearly right programs reach further into the compiler than random bytes do.
#[test]
fn mutated_programs_give_errors_or_verified_code() {
    Mudlib::default().compile(EVERY_FORM).unwrap_or_else(|errors| panic!("{errors}"));
    let words: Vec<_> = EVERY_FORM.split(' ').collect();
    let mut state = 1_u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    let (mut compiler, mut compiled) = (Compiler::default(), 0);
    for _ in 0..5000 {
        let (start, from) = (random(words.len() - 6), random(words.len() - 6));
        let mut text = String::new();
        for word in [&words[..start], &words[from..from + random(4)], &words[start + random(4)..]].concat() {
            write!(text, "{word} ").unwrap();
        }
        compiled += usize::from(Mudlib::default().compile_with(&mut compiler, &Source::new("/test.c", text)).is_ok());
    }
    assert!(compiled > 300, "only {compiled} mutants compiled");
}
