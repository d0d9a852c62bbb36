//! Statements, one to a line, so that a failing program can be cut down by lines.

use super::writer::{Variable, Writer};
use crate::choices::Sort;

#[rustfmt::skip]
const UPDATES: &[&str] = &[
    "#I += #i", "#I += #i", "#I -= #i", "#I *= #i", "#I /= #d", "#I %= #d", "#I &= #i", "#I |= #i", "#I ^= #i",
    "#I <<= #c", "#I >>= #c", "#I++", "#I--", "#I ||= #i", "#I &&= #i", "#I ??= #i", "#I = #i", "#I += #f", "#F += #f",
    "#F -= #i", "#F *= #f", "#F /= 4.0", "#F = #i", "#S += #s[0..1]", "#S += #i & 7", "#A += ({ #i })",
    "#A += ({ #i })", "#A += #a[0..1]", "#A -= ({ #c + 9 })", "#M += #m", "#M[#k] = #i", "#M[#k] += #i",
    "map_delete(#m, #k)", "#U[#x] = #i & 255", "#U[#x] += 1", "#S[#x] = 'a' + (#i & 7)", "#A[1..2] = ({ #i, #i })",
    "#S[0..0] = \"xy\"", "bump(ref #I, #i)", "bump(ref #S, \"+\")", "assign(ref #A, #a)", "bump(ref #F, #f)",
    "#M[#k]++", "#M[#i & 31] |= #i", "#U[#x] ^= #i & 255", "#U[#x] -= #i & 1",
    "#I = (#i * 16807 & MAX_INT) % ((#i & 255) + 1)", "#I = (#i & 0xffffffff) / ((#i & 0xfffff) + 1)",
];

/// Statements that are likely to fail or to surprise. They come under a condition.
#[rustfmt::skip]
const HAZARDS: &[&str] = &[
    "throw(#?)", "error(\"raised\\n\")", "destruct(#o)", "destruct(this_object())", "#I = same(#!)", "#I = same(#f)",
    "#F = same(#i)", "#S = same(#!)", "#A = same(#!)", "#M = same(#!)", "#I /= #i", "#I += same(#!)", "seen = #a[#i]",
    "seen = same(#?) + same(#?)", "seen = same(#?) < same(#?)", "seen = same(#?)[same(#?)]", "seen = sqrt(#f)",
    "#A = #a[1..]", "descend(70 + phase)", "write(#s + #i + \"\\n\")", "seen = all_previous_objects()",
    "seen = call_stack(1) + call_stack(3)", "defer((: note, #? :))", "defer((: descend, 2 :))",
    "new(\"/veil\")->cover(#o)",
    "sscanf(#s, \"%d %d\", #I, #I)",
];

/// Statements of an async function.
#[rustfmt::skip]
const WAITS: &[&str] = &[
    "await later(#?)", "#I += await later(#i)", "#I = #i + await later(#i) * #i", "#F = #f + await later(#f)",
    "#S += await later(#s[0..1])", "#A = ({ #i, await later(#i), #i, #i })", "#M[#k] = await (#b ? later(#i) : #i)",
    "caught = acatch(await refuse(#?))", "if (phase % 5 == 4) await refuse(#s)", "seen = await #o->later(#?)",
];

/// Operations to try on `L` and `R` of every type.
#[rustfmt::skip]
const ANY_OPERANDS: &[&str] = &[
    "L + R", "L - R", "L * R", "L / R", "L % R", "L & R", "L | R", "L == R", "L < R", "L >= R", "L[R]", "R[L]", "L[1]",
    "L[\"north\"]", "L[<1]", "L[1..]", "-L", "!L", "~L", "sizeof(L)", "L ? 1 : R", "L ?? R", "L == 0", "L + 1", "L * 0.5",
    "(R += L)", "(R -= L)", "(R += ({ L }))", "\"\" + L", "L + \"\"", "({ L }) + R", "([ L: 1 ])[R]", "to_int(L)",
    "((class trio)L)->m0", "L->secret()", "sqrt(L)", "intp(L)", "undefinedp(L)", "1 + L", "0 + L", "0.5 + L",
    "L + \"-\" + R", "L + R + \"!\"", "\"<\" + L + R + 1", "g4[L]",
];

impl Writer<'_, '_> {
    pub fn declare(&mut self) {
        let sort = self.choices.sort();
        let value = self.expression(sort, 1);
        self.declare_as(sort, &value);
    }

    pub fn declare_as(&mut self, sort: Sort, value: &str) {
        let declared = self.declared_type(sort);
        let name = self.add_local(sort, true);
        self.line(format!("{declared} {name}; {name} = {value};"));
    }

    fn add_local(&mut self, sort: Sort, assignable: bool) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        self.locals.push(Variable { name: name.clone(), sort, assignable });
        name
    }

    fn emit(&mut self, form: &str, depth: usize) {
        let line = self.fill(form, depth);
        self.line(line);
    }

    pub fn statement(&mut self, nesting: usize) {
        self.room = self.room.saturating_sub(1);
        if self.in_async && self.choices.one_in(2) {
            let form = self.choices.pick(WAITS);
            self.emit(&format!("{form};"), 1);
        }
        let scope = self.locals.len();
        match self.choices.below(if nesting < 3 && self.room > 0 { 24 } else { 14 }) {
            4 | 8 => return self.interfere(nesting),
            3 if self.afford(40) => self.probe(),
            7 if self.afford(4) => self.sweep(),
            6 if self.afford(6) => self.tally(),
            1 if self.choices.one_in(2) => self.join(),
            2 if self.choices.one_in(3) => {
                let (sort, more) = self.choices.pick(&[(Sort::Array, "({ #i })"), (Sort::String, "\"x\"")]);
                let (place, cut) = (self.place(sort), self.choices.pick(&["1..", "0..<2", "0..3", "phase & 1.."]));
                self.emit(&format!("{place} += {more};\n{place} = {place}[{cut}];"), 1);
            }
            0..=3 => {
                let form = self.choices.pick(UPDATES);
                self.emit(&format!("{form};"), 1);
            }
            5..=7 => {
                let sort = self.choices.sort();
                let (place, value) = (self.place(sort), self.expression(sort, 2));
                self.line(format!("{place} = {value};"));
            }
            9 => return self.declare(),
            10 | 11 => {
                let sort = self.functions[self.choices.below(self.current.max(1))].result;
                let value = self.call(sort, 1).unwrap_or_else(|| self.expression(sort, 3));
                return self.declare_as(sort, &value);
            }
            12 => {
                let condition = self.choices.pick(&["phase == 20", "phase % 7 == 6", "(#b) && phase > 12", "#b"]);
                let hazard = self.choices.pick(HAZARDS);
                self.emit(&format!("if ({condition}) {hazard};"), 1);
            }
            13 => self.leave(),
            14..=16 => {
                self.emit("if (#b) {", 2);
                self.block(nesting);
                if self.choices.one_in(2) {
                    self.line("} else {");
                    self.block(nesting);
                }
                self.line("}");
            }
            17..=20 => self.repeat(nesting),
            21 => self.switch(nesting),
            _ => {
                let outer = (std::mem::take(&mut self.in_loop), std::mem::replace(&mut self.in_catch, true));
                self.line("caught = catch {");
                self.block(nesting);
                let hazard = self.choices.pick(&HAZARDS[..17]);
                self.emit(&format!("if (#b) {hazard};"), 1);
                self.line("};");
                (self.in_loop, self.in_catch) = outer;
            }
        }
        self.locals.truncate(scope);
    }

    fn block(&mut self, nesting: usize) {
        let scope = self.locals.len();
        for _ in 0..=self.choices.below(4).min(self.room) {
            self.statement(nesting + 1);
        }
        if self.locals.len() > scope && !self.choices.one_in(4) {
            self.keep("inner", scope);
        }
        self.locals.truncate(scope);
    }

    /// Stores the locals from the `first` on in a global, where the comparison sees them.
    pub fn keep(&mut self, global: &str, first: usize) {
        let names: Vec<_> = self.locals[first..].iter().map(|local| local.name.as_str()).collect();
        self.line(format!("{global} = ({{ {} }});", names.join(", ")));
    }

    /// Tries operations on many values, which costs little beside compiling them.
    fn probe(&mut self) {
        let scope = self.locals.len();
        let [a, b] = [(); 2].map(|()| self.add_local(Sort::Int, false));
        self.locals.truncate(scope);
        let last = self.choices.pick(&["phase * 2", "<1"]);
        if self.choices.one_in(3) {
            let form = self.choices.pick(ANY_OPERANDS).replace('L', &format!("odd[{a}]")).replace('R', &b);
            self.line(format!("inner = odd[0..{last}];\nfor (int {a} = 0; {a} < sizeof(inner); {a}++) {{"));
            self.line(format!("mixed {b} = odd[phase % sizeof(odd)];"));
            return self.line(format!("{b} = catch({b} = {form}) || {b};\ninner[{a}] = {b};\n}}"));
        }
        self.line(format!("foreach (int {a} in probes[0..{last}]) {{"));
        self.line(format!("int {b} = probes[(digest & 1023) % (phase + 9)];"));
        for _ in 0..=self.choices.below(4) {
            let value = self.arithmetic(&[a.clone(), b.clone()], 3);
            self.line(format!("digest = digest * 31 + (digest >> 40) + {value};"));
        }
        self.line("}");
    }

    /// Additions of strings in a row, whose terms change type in a late round.
    fn join(&mut self) {
        let second =
            self.choices.pick(&["#s[0..2]", "#i & 1023", "phase == 21 ? #! : #s[0..2]", "phase > 19 ? #i : 7"]);
        let [text, term, copy] = ["#s[0..3] + phase", second, "\"\""].map(|form| {
            let (value, name) = (self.fill(form, 1), self.add_local(Sort::String, false));
            self.locals.pop();
            self.line(format!("mixed {name} = {value};"));
            name
        });
        let form = self.choices.pick(&[
            "T += \"-\" + W;",
            "T += T + W;",
            "C = T; T += \"<\" + W; T += W;",
            "C = T + W; T = C + \"!\";",
            "T += W; C = T + T;",
            "C = T + W + T + \".\";",
        ]);
        let code = form.replace('T', &text).replace('W', &term).replace('C', &copy);
        self.line(format!("{code}\ninner = ({{ {text}, {copy} }});"));
    }

    /// A tight loop over an array or the rows of a table, which in the late rounds may run off an end.
    fn sweep(&mut self) {
        let (array, table) = (self.variable(Sort::Array, true), self.variable(Sort::Table, true));
        let scope = self.locals.len();
        let [at, low, high, row] = [(); 4].map(|()| self.add_local(Sort::Int, false));
        self.locals.truncate(scope);
        let slips = ["0", "0", "(phase == 17)", "(phase > 19)", "-(phase == 21)", "(phase == 22) * #c"];
        let [first, last, shift] = [(); 3].map(|()| self.choices.pick(&slips));
        let head = self.choices.pick(&[
            "int @ = LOW; @ < HIGH; @++",
            "int @ = LOW; @ <= HIGH - 1; @++",
            "int @ = HIGH - 1; @ >= LOW; @--",
            "int @ = HIGH - 1; @ > LOW - 1; @--",
        ]);
        let mut body = String::new();
        for _ in 0..=self.choices.below(3) {
            let source = self.choices.pick(&[
                "ARRAY[@]",
                "ARRAY[@ - 1]",
                "ARRAY[@ + 1]",
                "ARRAY[@ + ROW]",
                "TABLE[ROW][@]",
                "TABLE[ROW + 1][@ - 1]",
            ]);
            let form = self.choices.pick(&[
                "digest = digest * 31 + ?;",
                "digest = digest * 31 + ?;",
                "? = @;",
                "if (@ & 1) digest += ?;",
                "if (ROW >= 0) digest ^= ?;",
                "if (? == 5) break;",
                "TABLE[@ & 1] = ARRAY; digest += ?;",
            ]);
            body += &(form.replace('?', source) + "\n");
        }
        let code = format!(
            "{{ int LOW = 1 - {first}, HIGH = 3 + {last}, ROW = {shift};\ncaught = catch {{\nfor ({head}) {{\n{body}}}\n}}; }}"
        );
        let names = [("LOW", low), ("HIGH", high), ("ROW", row), ("ARRAY", array), ("TABLE", table), ("@", at)];
        self.emit(&names.iter().fold(code, |code, (role, name)| code.replace(role, name)), 0);
    }

    /// A tight loop that keeps numbers in variables, reads them under other names, and is left in many ways.
    fn tally(&mut self) {
        let scope = self.locals.len();
        let [at, sum, other] = [(); 3].map(|()| self.add_local(Sort::Int, false));
        self.locals.truncate(scope);
        let mut body = String::from("digest = digest * 31 + @;\n");
        for _ in 0..=self.choices.below(5) {
            body += self.choices.pick(&[
                "digest += @ << 27;\n",
                "level += 0.5;\n",
                "if (@ & 1) digest ^= 5;\n",
                "if (@ & 2) SUM += digest % 7;\n",
                "if (@ == phase % 9) break;\n",
                "SUM += 100 / (@ + 21 - phase);\n",
                "SUM ^= OTHER->tallied();\n",
            ]);
        }
        let code = format!(
            "{{ int SUM = 0; object OTHER = phase & 1 ? this_object() : peers[0];\ncaught = catch {{\n\
             digest ^= 1; level = 0.25;\nfor (int @ = 0; @ < 5; @++) {{\n{body}}}\n}};\ninner = ({{ SUM, digest, level }}); }}"
        );
        let names = [("SUM", sum), ("OTHER", other), ("@", at)];
        self.line(names.iter().fold(code, |code, (role, name)| code.replace(role, name)));
    }

    /// Reads a place before and after something that may write to it under another name.
    fn interfere(&mut self, nesting: usize) {
        let sort = self.choices.sort();
        let place = self.place(sort);
        self.declare_as(sort, &place);
        let (other, value) = (self.place(sort), self.expression(sort, 1));
        match self.choices.below(6) {
            0 => self.line(format!("{place} = {value};")),
            1 => self.line(format!("assign(ref {place}, {value});")),
            // The same container, by way of a value that the JIT cannot trace.
            2 | 3 if let Some((container, key)) = place.split_once('[') => {
                let key = key.replace("\"north\"", "odd[2]");
                self.declare_as(Sort::Table, &format!("({{ {container} }})"));
                let alias = self.locals.pop().expect("it has just been declared").name;
                self.line(format!("{alias}[0][{key} = {value};"));
            }
            4 if self.room > 0 => self.statement(nesting + 1),
            _ => self.line(format!("{other} = {value};")),
        }
        self.declare_as(sort, &place);
    }

    fn leave(&mut self) {
        let way = if self.in_loop && !self.choices.one_in(4) {
            self.choices.pick(&["break", "continue"]).into()
        } else if self.in_catch {
            "throw(phase)".into()
        } else {
            format!("return {}", self.expression(self.functions[self.current].result, 1))
        };
        let condition = self.fill("#b", 1);
        self.line(format!("if ({condition}) {way};"));
    }

    fn repeat(&mut self, nesting: usize) {
        let turns = self.choices.pick(&[4, 3, 6, 1, 12]);
        if !self.afford(turns) {
            return;
        }
        let (array, text) = (self.variable(Sort::Array, true), self.variable(Sort::String, true));
        let (sequence, start) = (self.choices.pick(&[&array, &array, &text]), self.literal(Sort::Int));
        let step = self.choices.pick(&["", "", "", "", " + 1", " - 1"]);
        // `@` is the loop's variable.
        let (head, tail) = match self.choices.below(12) {
            0 | 1 => (format!("for (int @ = 0; @ < {turns}; @++) {{"), "}".into()),
            2 => (format!("for (int @ = {start}; @ != {start} + {turns}; @++) {{"), "}".into()),
            3 => (format!("for (int @ = {start}; @ <= {start} + {turns} && @ >= {start}; @ += 2) {{"), "}".into()),
            4 | 5 => {
                let head = format!("for (int @ = 0; @ < sizeof({sequence}) && @ < 12; @++) {{");
                (format!("{head}\n#I += {sequence}[@{step}];"), "}".into())
            }
            6 => (format!("for (int @ = sizeof({array}) - 1; @ >= 0; @--) {{\n{array}[@{step}] ^= #i;"), "}".into()),
            7 => (format!("{{ int @ = {turns}; do {{"), "} while (--@ > 0); }".into()),
            8 => ("{ int @ = #i & 7; while (@--) {".into(), "} }".into()),
            9 => (self.choices.pick(&["foreach (int @ in #a) {", "foreach (int @ in #s) {"]).into(), "}".into()),
            10 => (format!("foreach (int ref @ in {array}) {{\n@ += #i;"), "}".into()),
            _ => (
                self.choices.pick(&["foreach (mixed k@, int @ in #m) {", "foreach (int @ in #u) {"]).into(),
                String::from("}"),
            ),
        };
        let head = self.fill(&head, 0);
        let name = self.add_local(Sort::Int, false);
        self.line(head.replace('@', &name));
        let outer = (self.turns, std::mem::replace(&mut self.in_loop, true));
        self.turns *= turns.max(4);
        self.block(nesting);
        (self.turns, self.in_loop) = outer;
        self.line(tail.replace('@', &name));
    }

    fn switch(&mut self, nesting: usize) {
        let mut labels: Vec<String> = if self.choices.one_in(3) {
            self.emit("switch (#s) {", 1);
            let labels = ["\"north\"", "\"abcd\"", "0", "\"south\"", "\"member\""];
            labels[..=self.choices.below(5)].iter().map(|label| format!("case {label}")).collect()
        } else {
            let head = self.choices.pick(&["switch (#i & 7) {", "switch (#i) {", "switch (#i % 5) {"]);
            self.emit(head, 1);
            let label = |(low, high)| if low == high { format!("case {low}") } else { format!("case {low}..{high}") };
            self.choices.ranges().into_iter().map(label).collect()
        };
        if !self.choices.one_in(3) {
            labels.push("default".into());
        }
        for label in labels {
            self.line(format!("{label}: {{"));
            let scope = self.locals.len();
            self.statement(nesting + 2);
            self.locals.truncate(scope);
            let end = self.choices.pick(&["} break;", "} break;", "}"]);
            self.line(end);
        }
        self.line("}");
    }
}
