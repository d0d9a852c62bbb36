//! The dwlib package: helpers that were written for the Discworld mudlib. A mudlib's own functions of these names win.

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Machine, Oid, Result, Tag, Text, Value, View, fail};

use super::english::{plural, query_num};
use super::strings::replace_string;
use super::{check_walk, text_argument};
use crate::efuns::random::generator;
use crate::world::{self, Hosted, budget, calls, master};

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
    /// Strings and objects as a list in words, with like ones counted: "two swords, a shield and some coins". An object
    /// is asked for its `short(dark)`, or for the `TYPE_short(dark)` that the second argument names. The three flags drop
    /// `$...$` markers, leave out objects whose `query_quiet()` is true, and are that `dark`.
    "string query_multiple_short(mixed *, int|string?, int?, int?, int?)", Any => query_multiple_short;
    /// Whether a player, by default `this_player()`, may refer to an object. All may unless its `query_invis()` is
    /// true. Then those in its `query_allowed()` may; playtesters, if that has `"playtesters"`; and at level 1,
    /// creators. Gives 0 unless `/obj/handlers/playtesters` and `/obj/handlers/player_handler` are loaded.
    "int reference_allowed(object, string|object = this_player())", Any => reference_allowed;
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

/// What a public function of an object gives; 0 if there is none.
fn ask(vm: &mut Machine, oid: Oid, function: &str, args: &[Value]) -> Result<Value> {
    let name = vm.new_symbol(function)?;
    Ok(calls::call_named(vm, oid, name, args, Origin::CallOther)?.unwrap_or(Value::ZERO))
}

fn agrees(vm: &mut Machine, oid: Oid, function: &str, args: &[Value]) -> Result<bool> {
    ask(vm, oid, function, args).map(|answer| vm.is_true(answer))
}

fn query_multiple_short(vm: &mut Machine, args: &Args) -> Result<Value> {
    let items: Vec<_> = args.array(vm, 0)?.iter().map(|&item| vm.keep(item)).collect();
    let function = if vm.int(args[1]).is_some() { "short".into() } else { format!("{}_short", args.str(vm, 1)?) };
    let (drops_markers, is_quiet, dark) = (args.int(vm, 2)? != 0, args.int(vm, 3)? != 0, vm.new_int(args.int(vm, 4)?));
    let mut counts = indexmap::IndexMap::<String, i64>::new();
    for item in items {
        let short = match vm.object(item) {
            Some(oid) if is_quiet && agrees(vm, oid, "query_quiet", &[])? => continue,
            Some(oid) => ask(vm, oid, &function, &[dark])?,
            None => item,
        };
        let short = vm.str(short).unwrap_or_default();
        vm.charge(1 + short.len() / 16);
        let short = if drops_markers { without_markers(short) } else { short.to_owned() };
        if !short.is_empty() {
            *counts.entry(short).or_default() += 1;
        }
    }
    let mut list = String::new();
    for (index, (short, &count)) in counts.iter().enumerate() {
        list += if index == 0 {
            ""
        } else if index + 1 == counts.len() {
            " and "
        } else {
            ", "
        };
        if count == 1 {
            list += short;
        } else {
            let number = query_num(vm, &Args { values: &[vm.new_int(count)], ..*args })?;
            list.extend([
                vm.str(number).unwrap_or_default(),
                " ",
                &plural(vm, short.strip_prefix("the ").unwrap_or(short)),
            ]);
        }
        check_walk(vm, 0, list.len())?;
    }
    vm.new_string(&list)
}

fn without_markers(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, (_, after))) =
        text.split_once('$').and_then(|(before, rest)| Some((before, rest.split_once('$')?)))
    {
        plain += before;
        text = after;
    }
    plain + text
}

fn reference_allowed(vm: &mut Machine, args: &Args) -> Result<Value> {
    let referee = args.object(vm, 0)?;
    if vm.str(args[1]).is_none() && vm.object(args[1]).is_none() && !vm.is_zero(args[1]) {
        return Err(args.bad(vm, 1, "string or object"));
    }
    let handlers = ["/obj/handlers/playtesters", "/obj/handlers/player_handler"];
    let [Some(playtesters), Some(players)] = handlers.map(|name| vm.world().objects.master_named(name)) else {
        return Ok(Value::ZERO);
    };
    for handler in [playtesters, players] {
        vm.hold(handler);
    }
    let level = ask(vm, referee, "query_invis", &[])?;
    if args[0] == args[1] || !vm.is_true(level) {
        return Ok(Value::ONE);
    }
    let name = vm.object(args[1]).map_or(Ok(args[1]), |referrer| ask(vm, referrer, "query_name", &[]))?;
    let Some(text) = vm.str(name).map(str::to_owned) else { return Ok(Value::ZERO) };
    let allowed = ask(vm, referee, "query_allowed", &[])?;
    let lists = |wanted: &str| vm.array(allowed).unwrap_or_default().iter().any(|&each| vm.str(each) == Some(wanted));
    let (is_listed, allows_playtesters) = (lists(&text), lists("playtesters"));
    let may = is_listed
        || allows_playtesters && agrees(vm, playtesters, "query_playtester", &[name])?
        || level == Value::ONE && agrees(vm, players, "test_creator", &[name])?;
    Ok(may.into())
}
