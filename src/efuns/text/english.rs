//! English plurals and numerals.

use hauki_interp::{Args, Heap, Machine, Result, Value};

use super::split;

efuns! {
    /// The plural of an English phrase: "a sack of rice" gives "sacks of rice". The empty string gives 0.
    "string pluralize(string)", Pure => pluralize;
    /// A number in English words. It is "many" if negative, above 99,999, or above a second argument that is not 0.
    "string query_num(int, int = 0)", Pure => query_num;
}

/// Words that the endings do not cover, in any case. They are sorted.
#[rustfmt::skip]
const IRREGULAR: &[(&str, &str)] = &[
    ("are", "is"), ("bonus", "bonuses"), ("bus", "buses"), ("child", "children"), ("datum", "data"), ("deer", "deer"),
    ("die", "dice"), ("fish", "fish"), ("foot", "feet"), ("forum", "fora"), ("goose", "geese"), ("have", "has"),
    ("human", "humans"), ("index", "indices"), ("lotus", "lotuses"), ("louse", "lice"), ("marquis", "marquises"),
    ("matrix", "matrices"), ("moose", "moose"), ("mouse", "mice"), ("ox", "oxen"), ("penis", "penises"),
    ("remains", "remains"), ("roof", "roofs"), ("safe", "safes"), ("shaman", "shamans"), ("sheep", "sheep"),
    ("sphinx", "sphinges"), ("staff", "staves"), ("talisman", "talismans"), ("thief", "thieves"), ("tooth", "teeth"),
    ("vax", "vaxen"), ("virus", "viruses"), ("was", "were"),
];

fn pluralize(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, state) = split(vm);
    let phrase = args.str(heap, 0)?;
    if phrase.is_empty() {
        return Ok(Value::ZERO);
    }
    state.scratch.string(heap, |out| {
        out.extend(plural_parts(heap, phrase));
        Ok(())
    })
}

pub fn plural(vm: &Machine, phrase: &str) -> String {
    plural_parts(vm, phrase).concat()
}

fn plural_parts<'a>(heap: &Heap, phrase: &'a str) -> [&'a str; 3] {
    let phrase = ["a ", "A ", "an ", "An "].iter().find_map(|article| phrase.strip_prefix(article)).unwrap_or(phrase);
    let (head, tail) = phrase.split_at(heap.search(phrase, " of ").unwrap_or(phrase.len()));
    let (dropped, added) =
        plural_ending(&head[head.bytes().rposition(|byte| byte == b' ').map_or(0, |space| space + 1)..]);
    [&head[..head.len() - dropped], added, tail]
}

/// How many bytes to drop from a word, and what to add.
fn plural_ending(word: &str) -> (usize, &'static str) {
    let initial = word.bytes().next().unwrap_or(0).to_ascii_lowercase();
    let alike = IRREGULAR[IRREGULAR.partition_point(|(one, _)| one.as_bytes()[0] < initial)..].iter();
    let mut alike = alike.take_while(|(one, _)| one.as_bytes()[0] == initial);
    if let Some((one, many)) = alike.find(|(one, _)| one.eq_ignore_ascii_case(word)) {
        let common = one.bytes().zip(many.bytes()).take_while(|(a, b)| a == b).count();
        return (one.len() - common, &many[common..]);
    }
    if word.ends_with("man") {
        return (2, "en");
    }
    if word.ends_with("ffe") || word.ends_with("ff") {
        return (0, "s");
    }
    let is_vowel = |letter| matches!(letter, b'a' | b'e' | b'i' | b'o' | b'u');
    let mut letters = word.bytes().rev().map(|byte| byte.to_ascii_lowercase());
    let (last, before) = (letters.next(), letters.next());
    match (before, last.unwrap_or_default()) {
        (Some(b'f'), b'e') => (2, "ves"),
        (Some(b'e'), b'f') | (None | Some(b'o'), b'o') => (0, "s"),
        (_, b'f') => (1, "ves"),
        (Some(b'i'), b's') => (2, "es"),
        (Some(b'u'), b's') => (2, "i"),
        (Some(b'a' | b'e' | b'o'), b's') => (0, "ses"),
        (Some(before), b'y') if !is_vowel(before) => (1, "ies"),
        (Some(before), b'z') if is_vowel(before) => (0, "zes"),
        (Some(b'c' | b's'), b'h') | (_, b'o' | b's' | b'x' | b'z') => (0, "es"),
        _ => (0, "s"),
    }
}

pub(super) fn query_num(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (n, most) = (args.int(vm, 0)?, args.int(vm, 1)?);
    if !(0..100_000).contains(&n) || most != 0 && n > most {
        return vm.new_string("many");
    }
    let n = n as usize;
    let groups = [(n / 1000, " thousand"), (n / 100 % 10, " hundred"), (n % 100, "")];
    let separators = if groups.iter().all(|group| group.0 > 0) { ["", ", ", " and "] } else { ["", " and ", ""] };
    let (heap, state) = split(vm);
    state.scratch.string(heap, |out| {
        for ((n, unit), separator) in groups.into_iter().filter(|group| group.0 > 0).zip(separators) {
            out.push_str(separator);
            out.extend(below_hundred(n));
            out.push_str(unit);
        }
        if n == 0 {
            out.extend(below_hundred(0));
        }
        Ok(())
    })
}

fn below_hundred(n: usize) -> [&'static str; 3] {
    #[rustfmt::skip]
    const SMALL: [&str; 20] = [
        "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
        "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
    ];
    const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
    match (n / 10, n % 10) {
        (0 | 1, _) => [SMALL[n], "", ""],
        (tens, 0) => [TENS[tens - 2], "", ""],
        (tens, ones) => [TENS[tens - 2], "-", SMALL[ones]],
    }
}
