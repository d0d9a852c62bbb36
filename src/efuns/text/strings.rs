//! Splitting, joining, searching and changing strings.

use hauki_interp::{Args, Heap, Machine, Result, Text, Value, fail};
use memchr::memmem;
use unicode_segmentation::UnicodeSegmentation;

use super::{check_length, split, text_argument, width};
use crate::config::Int;
use crate::world::Hosted;

efuns! {
    /// The pieces of a string between delimiters. One delimiter at each end is ignored, and a string of nothing but
    /// delimiters has no pieces. An empty delimiter gives the characters. The config can make it ignore every
    /// delimiter at the start, or none anywhere.
    "string *explode(string, string)", Constant => |vm, args| {
        let config = &vm.world().config;
        explode(vm, args, match (config.flag(Int::ReversibleExplode), config.flag(Int::SaneExplode)) {
            (true, _) => 0,
            (_, true) => 1,
            _ => usize::MAX,
        })
    };
    /// As `explode`, but keeps every empty piece, so that `implode` gives the string back.
    "string *explode_reversible(string, string)", Pure => |vm, args| explode(vm, args, 0);
    /// Joins the strings of an array with a delimiter, skipping other elements. Given a function, folds the array from
    /// the left, starting from the third argument if there is one.
    "mixed implode(mixed *, string|function, mixed?)", Lpc => "implode";
    /// Replaces a substring: everywhere, the first N times, or from the Nth to the Mth time (0 means the last).
    /// A result past the string limit is undefined.
    "string replace_string(string, string, string, ...)", Constant => replace_string;
    /// The position of a substring or character, or -1. A third argument other than 0 finds the last one.
    "int strsrch(string, string|int, int = 0)", Constant => strsrch;
    /// Less than, equal to or greater than 0, as the first string sorts before, with or after the second.
    "int strcmp(string, string)", Pure => strcmp;
    /// The columns that a string takes on a terminal. Control characters and ANSI colours take none.
    "int strwidth(string)", Pure => |vm, args| Ok(vm.new_int(width::width(args.str(vm, 0)?) as i64));
    /// The string with A to Z in lower case.
    "string lower_case(string)", Constant => |vm, args| recase(vm, args, usize::MAX, false);
    /// The string with a to z in upper case.
    "string upper_case(string)", Constant => |vm, args| recase(vm, args, usize::MAX, true);
    /// The string with its first character in upper case, if that is one of a to z.
    "string capitalize(string)", Constant => |vm, args| recase(vm, args, 1, true);
    /// The string without white space, or the given characters, at either end.
    "string trim(string, string?)", Constant => trim::<true, true>;
    /// As `trim`, at the start only.
    "string ltrim(string, string?)", Pure => trim::<true, false>;
    /// As `trim`, at the end only.
    "string rtrim(string, string?)", Pure => trim::<false, true>;
    /// The string so many times over, or as many times as the string limit allows.
    "string repeat_string(string, int)", Pure => repeat_string;
    /// How many bytes must be added, removed or changed to turn one string into the other.
    "int string_difference(string, string)", Pure => string_difference;
    /// The value under the longest key that matches a path: the path itself, or a folder above it, ending in a slash.
    "mixed match_path(mapping, string)", Pure => match_path;
    "mixed __sum(mixed, ...)", Constant => |vm, args| vm.new_sum(args[0], args.rest(1));
    "string __join(mixed, mixed, ...)", Pure => |vm, args| join(vm, &Args { name: "implode", ..*args });
}

/// Up to `ignored` delimiters at the start give no piece, nor does one at the end unless that is 0.
#[inline(always)]
fn explode(vm: &Heap, args: &Args, ignored: usize) -> Result<Value> {
    let (all, delimiter) = (text_argument(vm, args, 0)?, args.str(vm, 1)?);
    let text = all.as_str();
    vm.charge(text.len() / 64);
    if delimiter.is_empty() || text.is_empty() {
        return characters(vm, args[0], all);
    }
    let mut pieces = vm.build_array((text.len() / 4 + 2).min(32))?;
    let (mut start, mut count, mut from) = (0, 0, 0);
    let could_be_inside = !delimiter.as_bytes()[0].is_ascii() && !vm.is_simple(args[0]);
    while let Some(at) = vm.search(&text[from..], delimiter).map(|found| from + found) {
        if could_be_inside && !is_whole(vm, args[0], at..at + delimiter.len()) {
            from = text.ceil_char_boundary(at + 1);
            continue;
        }
        if at > start || count >= ignored || pieces.size() > 0 {
            pieces.push_text(all.slice(start..at))?;
        }
        if pieces.size() == vm.limits().elements as usize {
            return Ok(pieces.finish());
        }
        (start, count) = (at + delimiter.len(), count + 1);
        from = start;
    }
    if count == 0 {
        pieces.push(args[0])?;
    } else if ignored == 0 || start < text.len() {
        pieces.push_text(all.slice(start..text.len()))?;
    } else if count * delimiter.len() == text.len() {
        return Ok(vm.empty_array());
    }
    Ok(pieces.finish())
}

/// Whether these bytes of a string cut no grapheme in two.
fn is_whole(heap: &Heap, string: Value, bytes: std::ops::Range<usize>) -> bool {
    heap.position(string, bytes.start).is_some() && heap.position(string, bytes.end).is_some()
}

fn characters(heap: &Heap, string: Value, all: Text) -> Result<Value> {
    let (text, mut pieces) = (all.as_str(), heap.build_array(all.as_str().len())?);
    match heap.is_simple(string) {
        true => (0..text.len()).try_for_each(|at| pieces.push_text(all.slice(at..at + 1)))?,
        false => text.graphemes(true).try_for_each(|piece| pieces.push_text(Text::new(piece)))?,
    }
    Ok(pieces.finish())
}

fn join(vm: &mut Machine, args: &Args) -> Result<Value> {
    let elements = args.array(vm, 0)?;
    let delimiter = vm.text(args[1]).ok_or_else(|| args.bad(vm, 1, "string or function"))?;
    if args.has(2) {
        fail!("Third argument to implode() is illegal with implode(array, string)");
    }
    if let [only] = *elements
        && vm.str(only).is_some()
    {
        return Ok(only);
    }
    vm.charge(elements.len() / 8);
    let mut pieces = elements.iter().filter_map(|&element| vm.text(element));
    let Some(first) = pieces.next() else { return vm.new_string("") };
    let gap = delimiter.as_str().len();
    let len = pieces.clone().fold(first.as_str().len(), |len, piece| len + gap + piece.as_str().len());
    check_length(vm, len)?;
    let mut out = vm.build_string(len)?;
    out.push(first)?;
    for piece in pieces {
        out.push(delimiter)?;
        out.push(piece)?;
    }
    Ok(out.finish())
}

pub(super) fn replace_string(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (all, pattern, replacement) = (text_argument(vm, args, 0)?, args.str(vm, 1)?, text_argument(vm, args, 2)?);
    let (first, last) = match args.values.len() {
        ..=3 => (1, 0),
        4 => (1, args.int(vm, 3)?),
        5 => (args.int(vm, 3)?.max(1), args.int(vm, 4)?),
        _ => fail!("Too many args to replace_string."),
    };
    let (text, last) = (all.as_str(), if last == 0 { i64::MAX } else { last });
    vm.charge(text.len() / 64);
    let mut next = vm.search(text, pattern);
    if next.is_none() || pattern.is_empty() || first > last {
        return Ok(args[0]);
    }
    let mut out = vm.build_string(text.len() + replacement.as_str().len())?;
    let (mut copied, mut count, mut len) = (0, 1, text.len());
    while let Some(at) = next {
        let end = at + pattern.len();
        if count >= first {
            len = len - pattern.len() + replacement.as_str().len();
            if len > vm.limits().string_bytes as usize {
                return Ok(Value::NIL);
            }
            out.push(all.slice(copied..at))?;
            out.push(replacement)?;
            copied = end;
        }
        next = if count < last { vm.search(&text[end..], pattern).map(|found| end + found) } else { None };
        count += 1;
    }
    out.push(all.slice(copied..text.len()))?;
    Ok(out.finish())
}

fn strsrch(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(text) = vm.str(args[0]).filter(|_| vm.is_simple(args[0]) && args[2] == Value::ZERO) else {
        return search_graphemes(vm, args);
    };
    let found = match (args[1].as_small(), vm.str(args[1])) {
        (Some(code @ 1..0x80), _) => vm.search(text, char::from(code as u8).encode_utf8(&mut [0])),
        (_, Some(needle)) => vm.search(text, needle),
        _ => return search_graphemes(vm, args),
    };
    Ok(found_at(vm, text, found))
}

#[inline(always)]
fn found_at(heap: &Heap, text: &str, position: Option<usize>) -> Value {
    heap.charge(position.unwrap_or(text.len()) / 64);
    heap.new_int(position.map_or(-1, |position| position as i64))
}

#[inline(never)]
fn search_graphemes(vm: &Heap, args: &Args) -> Result<Value> {
    let (text, mut encoded) = (args.str(vm, 0)?, [0; 4]);
    let needle = match (vm.str(args[1]), vm.int(args[1])) {
        (Some(needle), _) => needle,
        (_, Some(0)) => return Ok(vm.new_int(vm.length(args[0]) as i64)),
        (_, Some(code)) => match u32::try_from(code).ok().and_then(char::from_u32) {
            Some(character) => character.encode_utf8(&mut encoded),
            None => fail!("Invalid codepoint to search."),
        },
        _ => return Err(args.bad(vm, 1, "string or int")),
    };
    // A match counts only where a character starts. It may end inside one only if it is a single code point, or is
    // ASCII that was found forwards.
    let backwards = args.int(vm, 2)? != 0;
    let may_cut = needle.chars().nth(1).is_none() || needle.is_ascii() && !backwards;
    let position = |at| vm.position(args[0], at).filter(|_| may_cut || is_whole(vm, args[0], at..at + needle.len()));
    let found = if backwards {
        memmem::rfind_iter(text.as_bytes(), needle).find_map(position)
    } else {
        let first = vm.search(text, needle);
        first
            .and_then(|first| position(first).or_else(|| memmem::find_iter(text.as_bytes(), needle).find_map(position)))
    };
    Ok(found_at(vm, text, found))
}

fn strcmp(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (first, second) = (args.str(vm, 0)?.as_bytes(), args.str(vm, 1)?.as_bytes());
    let common = common_prefix(first, second);
    vm.charge(common / 64);
    Ok(Value::small(match (first.get(common), second.get(common)) {
        (Some(&a), Some(&b)) => i32::from(a) - i32::from(b),
        (Some(&a), None) => i32::from(a.max(1)),
        (None, Some(&b)) => -i32::from(b.max(1)),
        (None, None) => 0,
    }))
}

fn common_prefix(first: &[u8], second: &[u8]) -> usize {
    fn skip<const STEP: usize>(first: &[u8], second: &[u8], from: usize) -> usize {
        let (a, b) = (first[from..].as_chunks::<STEP>().0, second[from..].as_chunks::<STEP>().0);
        from + STEP * a.iter().zip(b).take_while(|(a, b)| a == b).count()
    }
    let start = skip::<8>(first, second, skip::<1024>(first, second, 0));
    start + first[start..].iter().zip(&second[start..]).take_while(|(a, b)| a == b).count()
}

#[inline(always)]
fn recase(heap: &Heap, args: &Args, bytes: usize, upper: bool) -> Result<Value> {
    args.str(heap, 0)?;
    heap.new_recased(args[0], bytes, upper)
}

/// White space, as C has it.
pub(in crate::efuns) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn trim<const START: bool, const END: bool>(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut text = args.str(vm, 0)?;
    let set = if args.has(1) { args.str(vm, 1)? } else { "" };
    let large: Option<foldhash::HashSet<char>> = (set.len() > 256).then(|| set.chars().collect());
    let unwanted = |character| match &large {
        _ if set.is_empty() => is_space(character),
        Some(set) => set.contains(&character),
        None => set.contains(character),
    };
    if START {
        text = text.trim_start_matches(unwanted);
    }
    if END {
        text = text.trim_end_matches(unwanted);
    }
    vm.new_substring(args[0], text)
}

fn repeat_string(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = args.str(vm, 0)?;
    let most = (vm.limits().string_bytes as usize).checked_div(text.len()).unwrap_or(0);
    let times = args.int(vm, 1)?.clamp(0, most as i64) as usize;
    let (heap, state) = split(vm);
    state.scratch.string(heap, |out| {
        let text = args.str(heap, 0)?;
        heap.afford(text.len() * times)?;
        out.reserve_exact(text.len() * times);
        out.push_str(if times == 0 { "" } else { text });
        while let missing @ 1.. = text.len() * times - out.len() {
            out.extend_from_within(..missing.min(out.len()));
        }
        Ok(())
    })
}

fn string_difference(vm: &mut Machine, args: &Args) -> Result<Value> {
    /// The work is the product of the lengths.
    const MAX_WORK: usize = 1 << 28;
    let (first, second) = (args.str(vm, 0)?.as_bytes(), args.str(vm, 1)?.as_bytes());
    let start = common_prefix(first, second);
    let end = first[start..].iter().rev().zip(second[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [first, second] = [first, second].map(|text| text[start..text.len() - end].to_vec());
    let work = first.len() * second.len();
    if work > MAX_WORK {
        fail!("string_difference(): the strings are too long: their lengths multiply to more than {MAX_WORK}.");
    }
    vm.charge(work / 4);
    Ok(vm.new_int(strsim::generic_levenshtein::<Vec<_>, Vec<_>, _, _>(&first, &second) as i64))
}

fn match_path(vm: &mut Machine, args: &Args) -> Result<Value> {
    const MAX_PATH: usize = 8192;
    let (mapping, given) = (args.mapping(vm, 0)?, args.str(vm, 1)?);
    if given.len() > MAX_PATH {
        fail!("match_path(): the path is longer than {MAX_PATH} bytes.");
    }
    let mut path = String::with_capacity(given.len());
    for part in given.split_inclusive('/') {
        if part != "/" || path.is_empty() {
            path.push_str(part);
        }
    }
    if path.len() > 1 && path.ends_with('/') {
        path.pop();
    }
    let folders = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]);
    for key in [path.as_str()].into_iter().chain(folders).filter(|key| !key.is_empty()) {
        if let Some(value) = vm.find_symbol(key).and_then(|key| mapping.get(key)) {
            return Ok(value);
        }
    }
    Ok(Value::NIL)
}
