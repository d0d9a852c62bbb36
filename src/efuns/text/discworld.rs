//! The dwlib package: helpers that were written for the Discworld mudlib. A mudlib's own functions of these names win.

use hauki_interp::{Args, Machine, Result, Tag, Text, Value, View, fail};

use super::strings::replace_string;
use super::{check_walk, text_argument};
use crate::efuns::random::generator;
use crate::world::{self, budget, master};

efuns! {
    /// A phrase with "a" or "an" before it, unless it has one.
    "string add_a(string)", Pure => |vm, args| vm.new_string(&add_a(args.str(vm, 0)?));
    /// Whether a character is one of a, e, i, o and u, in either case.
    "int vowel(int)", Pure => |vm, args| Ok(u8::try_from(args.int(vm, 0)?).is_ok_and(is_vowel).into());
    /// As `replace_string`. Given an array instead, makes each of its replacements in turn: `({ from, to, ... })`.
    "string replace(string, string|string *, string?)", Pure => replace;
    /// Replaces markers that start with `$`, in one pass, by an array of markers and their replacements.
    "string replace_dollars(string, string *)", Pure => replace_dollars;
    /// The string with `&`, `<`, `>` and `"` as HTML entities.
    "string replace_html(string)", Pure => |vm, args| escape(vm, args, ('"', "&quot;"));
    /// The string with `&`, `<` and `>` as entities, and each line end as MXP's secure `<BR>`.
    "string replace_mxp(string)", Pure => |vm, args| escape(vm, args, ('\n', "\x1b[4z<BR>"));
    /// A copy of a value, with each object as its name and what the master's `object_name` calls it.
    "mixed replace_objects(mixed)", Any => |vm, args| replace_objects(vm, args[0], 0, &mut 0);
    /// A random key of a mapping whose values are the keys' weights.
    "mixed roulette_wheel(mapping)", Pure => roulette_wheel;
}

fn is_vowel(letter: u8) -> bool {
    b"aeiou".contains(&letter.to_ascii_lowercase())
}

fn add_a(phrase: &str) -> String {
    let phrase = phrase.trim_start_matches(' ');
    let start: Vec<_> = phrase.bytes().take(4).map(|byte| byte.to_ascii_lowercase()).collect();
    let article = match start[..] {
        [b'a', b' ', ..] | [b'a', b'n', b' ', ..] => "",
        [b'u', b's', next, ..] if is_vowel(next) => "a ",
        [b'h', b'o', b'u', b'r'] => "an ",
        [first, ..] if is_vowel(first) => "an ",
        _ => "a ",
    };
    [article, phrase].concat()
}

/// The second argument, which must have strings in pairs.
fn pairs(vm: &Machine, args: &Args) -> Result<Vec<[Value; 2]>> {
    match args.array(vm, 1)?.as_chunks() {
        (pairs, []) if pairs.as_flattened().iter().all(|&each| vm.str(each).is_some()) => Ok(pairs.to_vec()),
        _ => fail!("{}(): the array must have an even number of strings.", args.name),
    }
}

fn replace(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    if vm.array(args[1]).is_none() {
        return replace_string(vm, args);
    }
    pairs(vm, args)?.into_iter().try_fold(args[0], |text, [from, to]| {
        budget::spend(vm, 1)?;
        replace_string(vm, &Args { values: &[text, from, to], ..*args })
    })
}

fn replace_dollars(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (all, pairs) = (text_argument(vm, args, 0)?, pairs(vm, args)?);
    let pairs: Vec<_> = pairs.into_iter().filter_map(|[from, to]| vm.str(from).zip(vm.text(to))).collect();
    let (text, mut done) = (all.as_str(), 0);
    let mut out = vm.build_string(text.len())?;
    for (at, _) in text.match_indices('$') {
        budget::spend(vm, pairs.len())?;
        let is_here = |(marker, _): &&(&str, Text)| !marker.is_empty() && text[at..].starts_with(marker);
        if let Some(&(marker, replacement)) = pairs.iter().find(is_here).filter(|_| at >= done) {
            out.push(all.slice(done..at))?;
            out.push(replacement)?;
            done = at + marker.len();
        }
    }
    out.push(all.slice(done..text.len()))?;
    Ok(out.finish())
}

fn escape(vm: &Machine, args: &Args, (special, spelling): (char, &str)) -> Result<Value> {
    let mut out = String::new();
    for character in args.str(vm, 0)?.chars() {
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            _ if character == special => out.push_str(spelling),
            _ => out.push(character),
        }
    }
    vm.new_string(&out)
}

/// A part that is held twice is copied twice, so `copied` bounds the work.
fn replace_objects(vm: &mut Machine, value: Value, depth: usize, copied: &mut usize) -> Result<Value> {
    const MAX_PARTS: usize = 1 << 24;
    const MAX_TITLE: usize = 1000;
    check_walk(vm, depth, 0)?;
    *copied += 1;
    if *copied > MAX_PARTS {
        fail!("The value is too large for replace_objects().");
    }
    let parts: Vec<_> = match vm.view(value) {
        View::Array(parts) | View::Class(parts) => parts.iter().map(|&part| vm.keep(part)).collect(),
        View::Mapping(entries) => entries.iter().flat_map(<[Value; 2]>::from).map(|part| vm.keep(part)).collect(),
        View::Object(oid) => {
            let mut name = world::object_name(vm, oid);
            let title = master::consult(vm, "object_name", |_| Ok(vec![value]))?;
            if let Some(title) = title.and_then(|title| vm.str(title)) {
                name.extend([" (\"", &title[..title.floor_char_boundary(MAX_TITLE)], "\")"]);
            }
            return vm.new_string(&name);
        }
        _ if value.tag() == Tag::Object => return vm.new_string("(destructed)"),
        _ => return Ok(value),
    };
    let parts = parts.into_iter().map(|part| replace_objects(vm, part, depth + 1, copied));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    match vm.view(value) {
        View::Array(_) => vm.new_array(&parts),
        View::Class(_) => vm.new_class(&parts),
        _ => {
            let copy = vm.new_mapping(parts.len() / 2)?;
            parts.chunks(2).try_for_each(|entry| vm.insert(copy, entry[0], entry[1])).map(|()| copy)
        }
    }
}

fn roulette_wheel(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, generator) = generator(vm)?;
    let (mut total, mut bounds) = (0, Vec::new());
    for (key, weight) in args.mapping(heap, 0)?.iter() {
        let Some(weight @ 0..) = heap.int(weight) else {
            fail!("roulette_wheel(): a weight must be an int from 0 up.")
        };
        total += weight as u128;
        bounds.push((total, key));
    }
    if total == 0 {
        fail!("roulette_wheel(): no key has any weight.");
    }
    heap.charge(bounds.len());
    let draw = generator.u128(..total);
    Ok(bounds[bounds.partition_point(|&(bound, _)| bound <= draw)].1)
}
