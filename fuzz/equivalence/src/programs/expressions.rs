//! Expressions of a given sort.
//!
//! Forms are templates, in which a letter after `#` stands for an operand: see [`Writer::operand`].

use super::writer::Writer;
use crate::choices::Sort;

/// The operand that stands for an expression of each sort.
const LETTERS: &[u8] = b"ifsamCulot";

#[rustfmt::skip]
const ARITHMETIC: &[&str] = &[
    "(#i + #i)", "(#i - #i)", "(#i * #i)", "(#i + #c)", "(#i - #c)", "(#c - #i)", "(#i * #c)", "(#i & #c)", "(#i % #d)",
    "(#i / #d)", "(#i / (#i | 1))", "(#i % (#i | 1))", "(#i & #i)", "(#i | #i)", "(#i ^ #i)", "(#i << #c)",
    "(#i >> #c)", "(#i << (#i & 63))", "(#i >> #i)", "(-#i)", "(~#i)", "(#i #r #c)", "(#i #r #i)", "(#i < 0)",
    "((#i & 255) << #c)", "(#i #r #c ? #i : #c)", "({ #i })[0]", "to_int(#i * 1.0)",
];
#[rustfmt::skip]
const INT: &[&str] = &[
    "(#b)", "#a[#x]", "#a[#x]", "#a[<(1 + #x)]", "#m[#k]", "#m[#k]", "#s[#x]", "#s[<1]", "#u[#x]", "#t[#x & 1][#x]",
    "((class trio)#C)->m0", "sizeof(#?)", "sizeof(#a)", "strlen(#s)", "to_int(#f)", "member_array(#i, #a)",
    "strsrch(#s, #s)", "(#m[#k] ?? #i)", "(#i && #i)", "(#i || #i)", "count(#a...)", "count(#?, #?)", "scale(#i)",
    "abs(#i)", "phase", "(#I++)", "(--#I)", "(#I += #i)", "(#I = #i)", "(#o->secret())", "(#o->missing(#?))",
    "sizeof(call_stack())", "descend(#i & 7)", "strsrch(same(\"stats/str\"), #k)", "sizeof(explode(same(\"a b\"), \" \"))",
    "({ #i, #?, #i })[2]", "({ ({ #f, #i }), #s })[0][1]", "new(class trio, m0: #i, m1: #f, m2: #s)->m0",
];
#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "(#f + #f)", "(#f - #f)", "(#f * #f)", "(#f / 3.0)", "(#f / (#f + 0.3))", "(#f * #i)", "(#i + #f)", "(#i / 2.0)",
    "(-#f)", "sqrt(to_float(#i & 255))", "sqrt(#f * 0.0 + 2.0)", "to_float(#i)", "((class trio)#C)->m1", "floor(#f)",
    "(#F += #f)", "(#F++)",
];
#[rustfmt::skip]
const STRING: &[&str] = &[
    "(#s + #s)[0..9]", "(#s + #i)", "(#s[0..3] + #i + \"-\" + #s[0..3] + #f)",
    "(#i + #s)", "(#s + #f)", "(#s + \"!\")", "(#s + #s)[#x..<2]", "(#s[#x..] + \"tail\")",
    "sprintf(\"%O:%s\", #i, #s)", "upper_case(#s)", "((class trio)#C)->m2", "origin()", "(\"ob: \" + previous_object())",
    "implode(call_stack(2), \"_to_\")", "implode(call_stack(4), \" \")[<9..]", "(\"is \" + typeof(#?))",
    "#s[phase & 7..phase & 7]", "(same(\"nor\") + \"th\")", "same(\"northern\")[0..4]", "(#i + \",\" + #i)",
    "lower_case(same(\"NORTH\"))", "explode(same(\"north/south\"), \"/\")[#x & 1]",
];
#[rustfmt::skip]
const ARRAY: &[&str] = &[
    "({ #i, #i, #i, #i })", "({ #i, 1, 2, #i, 4 })", "(#a + #a)[#x..9]", "(#a + ({ #i }))", "#a[0..]", "#t[#x & 1]",
    "(#a - ({ #i }) + ({ 1, 2, 3, 4 }))", "((#a & #a) + ({ 5, 6, 7, 8 }))", "allocate(4 + #x)", "copy(#a)",
    "({ #i, #a[0..3]... })", "wide(#i, 1, 2, #i, 4, #?, #i)",
    "#o->wide(#i, #i, 3, 4, 5, #i)", "(values(#m) + ({ 0, 0, 0, 0 }))",
];
const MAPPING: &[&str] = &[
    "([ #k: #i ])",
    "([ #k: #i, #k: #i ])",
    "(#m + #m)",
    "(#m + ([ #k: #i ]))",
    "([ ])",
    "copy(#m)",
    "([ \"south\": #i, 1: #i, \"north\": #i, 2: 0, 3: #i ])",
];
const CLASS: &[&str] =
    &["new(class trio, m0: #i, m1: #f, m2: #s)", "new(class trio, m1: 0.5, m2: \"fresh\")", "copy(#C)"];
const BUFFER: &[&str] = &["allocate_buffer(4 + #x)", "(#u + #u)[0..5]", "#u[0..]"];
const CLOSURE: &[&str] = &["(: #1 :)", "(: #1 :)", "(: scale :)", "(: count, #? :)", "(: scale, #i :)", "(: intp :)"];
const OBJECT: &[&str] = &["peers[(#i & 7) % sizeof(peers)]", "peers[0]", "peers[<1]", "this_object()"];
const TABLE: &[&str] = &["({ #a, #a })", "(#t + ({ #a }))[<2..]", "({ #a, #a, #a })"];

#[rustfmt::skip]
const CONDITION: &[&str] = &[
    "#i #r #i", "#i #r #c", "#i #r #c", "#i & 1", "#f #r #f", "#i #r #f", "#s #r #s", "same(#?) == #?", "same(#?) != #?",
    "!#?", "!!#f", "(#b) && (#b)", "(#b) || (#b)", "!(#b)", "intp(#?)", "floatp(#?)", "stringp(#?)", "arrayp(#?)",
    "objectp(#o)", "mapp(#?)", "classp(#?)", "bufferp(#?)", "undefinedp(#i)", "undefinedp(#m[#k])", "phase > 14",
    "phase % 5 == 4", "#o == this_object()", "#a == #a", "#s == \"north\"", "#? ? 1 : 0",
];

/// Forms that run a closure, with their sort and about how often they do.
const CALLBACKS: &[(Sort, usize, &str)] = &[
    (Sort::Int, 1, "evaluate(#l, #i, #i)"),
    (Sort::Int, 1, "(*#l)(#i, 2)"),
    (Sort::Int, 1, "evaluate(same(#i))"),
    (Sort::Int, 6, "sizeof(filter(#a, #l))"),
    (Sort::Array, 6, "map(#a, #l)"),
    (Sort::Array, 6, "map(#a, (: #2 :), #i)"),
    (Sort::Array, 6, "(filter(#a, (: #1 :)) + ({ 4, 3, 2, 1 }))"),
    (Sort::Array, 15, "sort_array(#a, (: $1 > $2 ? 1 : $1 < $2 ? -1 : 0 :))"),
    (Sort::Array, 15, "sort_array(#a, (: #2 :))"),
    (Sort::Mapping, 4, "map(#m, (: $2 + 1 :))"),
    (Sort::Mapping, 4, "filter(#m, (: $2 & 1 :))"),
];

pub fn int_literal(n: i64) -> String {
    match n {
        i64::MIN => "(MIN_INT - 1)".into(),
        _ if n < 0 => format!("({n})"),
        _ => n.to_string(),
    }
}

impl Writer<'_, '_> {
    pub fn expression(&mut self, sort: Sort, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(sort);
        }
        let found = match self.choices.below(16) {
            0..=3 => None,
            4 | 5 => self.call(sort, depth - 1),
            6 => self.callback(sort, depth - 1),
            7 => {
                let letter = char::from(LETTERS[sort as usize]);
                let form = self.choices.pick(&["((#b) ? #_ : #_)", "same(#_)", "((#b) ? #_ : #_)", "(#_ ?? #_)"]);
                Some(self.fill(&form.replace('_', &letter.to_string()), depth - 1))
            }
            8..=11 if sort == Sort::Int => {
                let form = self.choices.pick(ARITHMETIC);
                Some(self.fill(form, depth - 1))
            }
            _ => {
                let forms = [INT, FLOAT, STRING, ARRAY, MAPPING, CLASS, BUFFER, CLOSURE, OBJECT, TABLE][sort as usize];
                let form = self.choices.pick(forms);
                let nests_lambdas = sort == Sort::Closure && self.lambda.is_some();
                (!nests_lambdas).then(|| self.fill(form, depth - 1))
            }
        };
        found.unwrap_or_else(|| self.leaf(sort))
    }

    /// Operators alone, on these variables and constants.
    pub fn arithmetic(&mut self, variables: &[String], depth: usize) -> String {
        if depth == 0 {
            return self.choices.pick(variables);
        }
        let mut parts = self.choices.pick(ARITHMETIC).split("#i");
        let mut form = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let depth = if self.choices.one_in(3) { 0 } else { depth - 1 };
            form += &(self.arithmetic(variables, depth) + part);
        }
        self.fill(&form, 0)
    }

    pub fn fill(&mut self, form: &str, depth: usize) -> String {
        let mut parts = form.split('#');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            text += &self.operand(part.as_bytes()[0], depth);
            text += &part[1..];
        }
        text
    }

    fn operand(&mut self, letter: u8, depth: usize) -> String {
        if let Some(index) = LETTERS.iter().position(|&each| each == letter) {
            return self.expression(Sort::ALL[index], depth);
        }
        if let Some(index) = b"IFSAM".iter().position(|&each| each == letter) {
            return self.place(Sort::ALL[index]);
        }
        let form = match letter {
            b'b' if depth == 0 => self.choices.pick(&CONDITION[..7]),
            b'b' => self.choices.pick(CONDITION),
            b'c' => return self.literal(Sort::Int),
            b'd' => self.choices.pick(&["2", "3", "7", "8", "10", "(-1)", "(-4)", "1", "268435456", "4294967297"]),
            b'k' => self.choices.pick(&["\"north\"", "\"south\"", "\"north\"", "1", "(#i & 3)", "#s", "#i", "#?"]),
            b'r' => self.choices.pick(&["<", "<=", ">", ">=", "==", "!="]),
            b'x' if self.choices.one_in(24) => self.choices.pick(&["#i", "(#i % 4)", "(#i & 7)", "4"]),
            b'x' => self.choices.pick(&["0", "1", "3", "(#i & 3)", "(#i & 3)"]),
            b'U' => return self.variable(Sort::Buffer, true),
            b'!' => return self.oddity(),
            b'?' => {
                let sort = self.choices.sort();
                return self.expression(sort, depth);
            }
            b'1' | b'2' => {
                let outer = self.lambda.replace(usize::from(letter - b'0'));
                let body = self.fill("(#i) ^ $1", depth + 1);
                self.lambda = outer;
                return body;
            }
            _ => unreachable!("#{} is no operand", char::from(letter)),
        };
        self.fill(form, depth.saturating_sub(1))
    }

    fn leaf(&mut self, sort: Sort) -> String {
        match (self.choices.below(8), self.lambda) {
            (0..=2, Some(count)) if sort == Sort::Int => format!("${}", 1 + self.choices.below(count)),
            (0..=5, _) => self.variable(sort, false),
            (6, _) => format!("odd[{}]", sort as usize),
            _ => self.literal(sort),
        }
    }

    pub fn variable(&mut self, sort: Sort, assigns: bool) -> String {
        let visible = !(assigns && self.lambda.is_some() || self.choices.one_in(4));
        let locals =
            self.locals.iter().rev().filter(|each| visible && each.sort == sort && (each.assignable || !assigns));
        match self.choices.pick_any(locals) {
            Some(local) if self.lambda.is_some() => format!("$({})", local.name),
            Some(local) => local.name.clone(),
            None => {
                let globals = self.globals.iter().filter(|each| each.sort == sort);
                self.choices.pick_any(globals).expect("there is a global of each sort").name.clone()
            }
        }
    }

    /// Something that can be assigned to.
    pub fn place(&mut self, sort: Sort) -> String {
        let forms: &[&str] = match sort {
            Sort::Int => &["#a[#x]", "#m[#k]", "((class trio)#C)->m0", "#t[#x & 1][#x]", "#a[<1]", "#m[\"north\"]"],
            Sort::Float => &["((class trio)#C)->m1", "odd[1]"],
            Sort::String => &["((class trio)#C)->m2", "odd[2]"],
            Sort::Array => &["#t[#x & 1]", "odd[3]"],
            _ => &[],
        };
        if forms.is_empty() || self.choices.below(5) < 3 {
            return self.variable(sort, true);
        }
        let form = self.choices.pick(forms);
        // An element's container is a variable, as an assignment needs.
        let containers = [("#a", Sort::Array), ("#m", Sort::Mapping), ("#t", Sort::Table), ("#C", Sort::Class)];
        let named = containers.into_iter().find(|each| form.contains(each.0));
        let form = named.map_or(form.into(), |(operand, sort)| form.replace(operand, &self.variable(sort, true)));
        self.fill(&form, 0)
    }

    pub fn literal(&mut self, sort: Sort) -> String {
        let form = match sort {
            Sort::Int => return int_literal(self.choices.int()),
            Sort::Float => return format!("({:?})", self.choices.float()),
            Sort::String => return format!("\"{}\"", self.choices.text().replace("\r\n", "\\r\\n")),
            Sort::Array => "({ #c, 1, #c, 3 })",
            Sort::Mapping if self.choices.one_in(3) => {
                let padding: String = (2..self.choices.below(24)).map(|key| format!("{key}: 0, ")).collect();
                return self.fill(&format!("([ {padding}\"south\": 1, \"north\": #c, 1: 2 ])"), 0);
            }
            Sort::Mapping => "([ \"north\": #c, 1: 2 ])",
            Sort::Class => "new(class trio, m0: #c, m1: 1.5, m2: \"member\")",
            Sort::Buffer => "allocate_buffer(4)",
            Sort::Closure if self.current > 0 && self.choices.one_in(2) => "(: f0 :)",
            Sort::Closure => "(: scale :)",
            Sort::Object => "this_object()",
            Sort::Table => "({ ({ 1, 2, 3, #c }), ({ 5, 6, 7, 8, 9 }) })",
        };
        self.fill(form, 0)
    }

    /// A value that code is unlikely to have met.
    pub fn oddity(&mut self) -> String {
        let odd = [
            "0",
            "([ ])[0]",
            "({ })",
            "\"\"",
            "({ 1 })",
            "({ 0.5, \"two\", 3, 4294967296 })",
            "1e308 * same(10.0)",
            "same(1e308) * 10 - same(1e308) * 10",
            "-1",
            "([ 1: 1.5, \"south\": \"x\", \"north\": 4294967296 ])",
            "(: count :)",
            "peers[<1]",
            "\"/base\"",
            "peers",
        ];
        let sort = self.choices.sort();
        if self.choices.one_in(2) { self.choices.pick(&odd).into() } else { self.literal(sort) }
    }

    pub fn call(&mut self, sort: Sort, depth: usize) -> Option<String> {
        let callable = if self.lambda.is_some() { self.current.min(1) } else { self.current };
        let index = self.choices.pick_any((0..callable).rev().filter(|&index| self.functions[index].result == sort))?;
        let signature = self.functions[index];
        self.afford(signature.cost).then_some(())?;
        let form = self.choices.pick(&[
            "f_(@)",
            "f_(@)",
            "f_(@)",
            "#o->f_(@)",
            "#o->f_(@)",
            "\"/base\"->f_(@)",
            "evaluate((: f_ :), @)",
            "call_other(#o, same(\"f_\"), @)",
            "f_(({ @ })...)",
            "#o->f_(@, #?)",
            "({ #o })->f_(@)[0]",
        ]);
        let arguments = format!("#i, #{}", char::from(LETTERS[signature.parameter as usize]));
        Some(self.fill(&form.replace("f_", &format!("f{index}")).replace('@', &arguments), depth))
    }

    fn callback(&mut self, sort: Sort, depth: usize) -> Option<String> {
        // Closures call the first function, so neither may call closures.
        (self.current > 0 && self.lambda.is_none()).then_some(())?;
        let &(_, calls, form) = self.choices.pick_any(CALLBACKS.iter().filter(|each| each.0 == sort))?;
        self.afford(calls * self.functions[0].cost).then(|| self.fill(form, depth))
    }
}
