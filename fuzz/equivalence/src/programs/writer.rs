//! The files and functions of a generated mudlib.

use super::expressions::int_literal;
use super::{Mudlib, ROUNDS};
use crate::choices::{Choices, Sort, probes};

/// The calls and loop turns that one call of a function may cost.
const BUDGET: usize = 300;

/// What every generated object has, before its own variables and functions.
const COMMON: &str = r#"class trio { int m0; float m1; string m2; }
int phase;
object *peers;
mixed seen, inner, caught;
mixed *odd;
int digest;
float level;
int tallied() { return digest; }
mixed same(mixed value) { return value; }
void bump(mixed ref place, mixed by) { place += by; }
void assign(mixed ref place, mixed value) { place = value; }
int count(mixed *rest...) { return sizeof(rest); }
int scale(int n, int by: (: 3 :)) { return n * by; }
int descend(int n) { return n > 0 ? descend(n - 1) + 1 : 0; }
mixed *wide(mixed a, mixed b, mixed c, mixed d, mixed e, mixed f, mixed g) { return ({ g, e, c, a, b, d, f }); }
protected int secret() { return 7; }
mixed get(int index) { return odd[index]; }
void note(mixed value) { seen = value; }
async mixed later(mixed value) { return value; }
async void refuse(mixed reason) { await later(0); throw(reason); }
"#;

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub sort: Sort,
    pub assignable: bool,
}

/// A generated function takes an int and one more value.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub parameter: Sort,
    pub result: Sort,
    /// Of its dearest body.
    pub cost: usize,
}

pub(super) struct Writer<'a, 'input> {
    pub choices: &'a mut Choices<'input>,
    /// A function calls those before it, so calls end. The first is the one that closures may call.
    pub functions: Vec<Signature>,
    /// The index of the function being written.
    pub current: usize,
    pub globals: Vec<Variable>,
    pub locals: Vec<Variable>,
    /// The arguments of the `(: :)` being written.
    pub lambda: Option<usize>,
    pub text: String,
    /// How often the code being written runs in one call.
    pub turns: usize,
    pub cost: usize,
    /// The statements that the function may still have.
    pub room: usize,
    pub names: usize,
    pub in_loop: bool,
    pub in_catch: bool,
    pub in_async: bool,
}

pub fn generate(choices: &mut Choices<'_>, repeats: usize) -> Mudlib {
    let globals = Sort::ALL.into_iter().chain([Sort::Int, Sort::Array]).enumerate();
    let mut writer = Writer {
        choices,
        functions: Vec::new(),
        current: 0,
        globals: globals.map(|(index, sort)| Variable { name: format!("g{index}"), sort, assignable: true }).collect(),
        locals: Vec::new(),
        lambda: None,
        text: String::new(),
        turns: 1,
        cost: 0,
        room: 0,
        names: 0,
        in_loop: false,
        in_catch: false,
        in_async: false,
    };
    writer.mudlib(repeats)
}

impl Writer<'_, '_> {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// Charges for code that costs this much each time, unless it is too dear.
    pub fn afford(&mut self, cost: usize) -> bool {
        let total = self.cost + self.turns * cost;
        self.cost = if total <= BUDGET { total } else { self.cost };
        total <= BUDGET
    }

    pub fn declared_type(&mut self, sort: Sort) -> &'static str {
        let names = ["int", "float", "string", "int *", "mapping", "class trio", "buffer", "function", "object"];
        if self.choices.one_in(3) { "mixed" } else { names.get(sort as usize).unwrap_or(&"mixed *") }
    }

    fn mudlib(&mut self, repeats: usize) -> Mudlib {
        // What shapes the whole run is chosen first, so that a short input still has it.
        let surprises: Vec<_> = (0..self.choices.below(7)).map(|_| self.surprise()).collect();
        let period = self.choices.pick(&[4, 1, 7, ROUNDS]);
        let kinds = self.choices.pick(&[1, 1, 2, 3, 4, 6]);
        let files = ["/base", "/left", "/right", "/both", "/plain", "/stranger"];
        let mut bodies = [const { String::new() }; 3];
        for index in 0..=self.choices.below(4) {
            let (parameter, result) =
                if index == 0 { (Sort::Int, Sort::Int) } else { (self.choices.sort(), self.choices.sort()) };
            self.functions.push(Signature { parameter, result, cost: 1 });
            bodies[0] += &self.function(index, false);
            for body in bodies.iter_mut().take(kinds).skip(1) {
                if self.choices.one_in(3) {
                    *body += &self.function(index, true);
                }
            }
        }
        let waits = self.choices.one_in(3);
        if waits {
            bodies[0] += &self.async_function();
        }
        let [base, left, right] = bodies;

        self.locals.clear();
        let mut declarations = String::new();
        self.line("renew() {");
        for Variable { name, sort, .. } in self.globals.clone() {
            declarations += &format!("{} {name};\n", self.declared_type(sort));
            let value = self.literal(sort);
            self.line(format!("{name} = {value};"));
        }
        self.line(
            "odd = ({ 1, 0.5, \"north\", g3, g4, g5, g6, g7, g8, g9, 0, ([ ])[0], 0.0, (MIN_INT - 1), \"\", ({ }) });\n}",
        );
        let probes: Vec<_> = probes().map(int_literal).collect();
        declarations += &format!("int *probes = ({{ {} }});\n", probes.join(", "));
        self.line("setup(int n, object *all) {\nphase = n;\npeers = all;");
        self.line(format!("if (!odd || n % {period} == 0) renew();"));
        self.line(surprises.concat() + "}");
        let setup = std::mem::take(&mut self.text);
        let main = self.main(&files[..kinds], repeats, waits);
        let sources = [
            ("/base", format!("{COMMON}{declarations}{base}{setup}")),
            ("/left", format!("inherit \"/base\";\n{left}")),
            ("/right", format!("inherit \"/padding\";\ninherit \"/base\";\n{right}")),
            ("/both", BOTH.into()),
            ("/plain", "inherit \"/base\";\n".into()),
            ("/stranger", STRANGER.into()),
        ];
        let padding = ("/padding", "mixed first = 1.5, second = \"pad\";\nmixed pad() { return first; }\n".into());
        let sources = sources
            .into_iter()
            .take(kinds)
            .chain((kinds > 2).then_some(padding))
            .chain([("/veil", VEIL.into()), ("/main", main)]);
        Mudlib(sources.map(|(path, source)| (format!("{path}.lpc"), source)).collect())
    }

    /// A line of `setup()` that, late in the run, changes data that compiled code has guessed about.
    fn surprise(&mut self) -> String {
        let place = match self.choices.below(4) {
            0 | 1 => self.choices.pick(&self.globals).name,
            2 => format!("odd[{}]", self.choices.below(11)),
            _ => {
                self.choices.pick(&["g3[1]", "g11[0]", "g4[\"north\"]", "g9[0]", "g9[1][2]", "g5->m0", "g5->m1"]).into()
            }
        };
        let place = place.replace("g5->", "((class trio)g5)->");
        let round = ROUNDS as usize - 1 - self.choices.below(16);
        let (relation, value) = (self.choices.pick(&["==", ">="]), self.oddity());
        format!("if (n {relation} {round}) catch({place} = same({value}));\n")
    }

    fn function(&mut self, index: usize, overrides: bool) -> String {
        let Signature { parameter, result, cost } = self.functions[index];
        (self.current, self.cost, self.names) = (index, 1, 0);
        self.locals = vec![
            Variable { name: "n".into(), sort: Sort::Int, assignable: false },
            Variable { name: "p".into(), sort: parameter, assignable: true },
        ];
        // Without a return type a function is not checked, so that it may hold any surprise.
        let declared = self.declared_type(parameter);
        self.line(format!("f{index}(int n, {declared} p) {{"));
        self.room = if overrides { 1 + self.choices.below(3) } else { 1 + self.choices.below(10) };
        for _ in 0..self.choices.below(if overrides { 2 } else { 7 }) {
            self.declare();
        }
        if overrides && !self.choices.one_in(3) {
            self.cost += cost;
            self.declare_as(result, &format!("::f{index}(n, p)"));
        }
        if self.choices.one_in(8) && self.cost * 4 <= BUDGET {
            self.turns = 4;
            self.declare_as(result, &format!("n > 0 && n < 4 ? f{index}(n - 1, p) : odd[{}]", result as usize));
        }
        while self.room > 0 {
            self.statement(0);
        }
        if !self.choices.one_in(4) {
            self.keep("seen", 0);
        }
        let value = self.expression(result, 2);
        self.line(format!("return {value};\n}}"));
        (self.functions[index].cost, self.turns) = (cost.max(self.cost), 1);
        std::mem::take(&mut self.text)
    }

    /// `waits`, which is like the last function but for its waiting.
    fn async_function(&mut self) -> String {
        let index = self.functions.len() - 1;
        self.in_async = true;
        let text = self.function(index, false);
        self.in_async = false;
        text.replacen(&format!("f{index}("), "async waits(", 1)
    }

    fn main(&mut self, files: &[&str], repeats: usize, waits: bool) -> String {
        let count = self.choices.pick(&[1, 2, 4, 6]).max(files.len());
        self.line(format!("string *files = ({{ \"{}\" }});", files.join("\", \"")));
        self.line(format!("object *all = allocate({count});\nmixed *results;"));
        self.line("void settled(int how, mixed value) { results += ({ how, value }); }");
        self.line("void prepare(int n) {\nfor (int i = 0; i < sizeof(all); i++) {");
        self.line("if (!all[i]) all[i] = new(files[i % sizeof(files)]);\n}");
        self.line("all->setup(n, all);\n\"/base\"->setup(n, all);\n}");
        self.line(format!("void step(int n) {{\nresults = allocate(8);\nfor (int i = 0; i < {repeats}; i++) {{"));
        // The later kinds of object are either there from the start, or a surprise.
        let target = self.choices.pick(&["all[(n + i) % sizeof(all)]", "all[n < 16 ? 0 : n % sizeof(all)]"]);
        self.line(format!("object target = {target};"));
        for (index, signature) in self.functions.clone().into_iter().enumerate().rev() {
            let first = self.choices.pick(&["n", "n & 3", "n + i", "n * 16777216", "n - 12"]);
            let call =
                format!("results[{index}] = target->f{index}({first}, target->get({}))", signature.parameter as u8);
            let line = if self.choices.one_in(4) { call } else { format!("results[{}] = catch({call})", index + 4) };
            self.line(line + ";");
        }
        if let Some(signature) = self.functions.last().filter(|_| waits) {
            let call = format!("target->waits(n + i, target->get({}))", signature.parameter as u8);
            self.line(format!("if (i < 4) catch(promise_then({call}, (: settled, 1 :), (: settled, 0 :)));"));
        }
        self.line("}\n}");
        std::mem::take(&mut self.text)
    }
}

/// Has few of the others' functions, and those with other parameters.
const STRANGER: &str = r#"f0(mixed *rest...) { return sizeof(rest); }
private f1() { return 1; }
f2(int n) { return n; }
int secret() { return 8; }
"#;

const VEIL: &str = r#"void cover(object target) { shadow(target); }
f0(int n) { return -n; }
"#;

/// The foot of the diamond, which has two sets of variables.
const BOTH: &str = r#"inherit "/left";
inherit "/right";
setup(int n, object *all) { left::setup(n, all); right::setup(n, all); }
f0(int n, mixed p) { return n & 1 ? left::f0(n, p) : right::f0(n, p); }
"#;
