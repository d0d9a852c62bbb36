//! Sets of bits in printable strings: each character is a space plus six bits, lowest first.

use hauki_interp::{Args, Heap, Machine, Result, Text, Value, fail};

use crate::config::Int;
use crate::world::Hosted;

efuns! {
    /// A bit string with one bit set, lengthened if need be. The highest bit is 1,000,000, or as the config says.
    "string set_bit(string, int)", Pure => |vm, args| change_bit(vm, args, true);
    /// A bit string with one bit cleared.
    "string clear_bit(string, int)", Pure => |vm, args| change_bit(vm, args, false);
    /// Whether a bit of a bit string is set.
    "int test_bit(string, int)", Pure => |vm, args| Ok(is_set(args.str(vm, 0)?, bit(vm, args)?).into());
    /// The first set bit of a bit string after the given one, or -1. Start with -1.
    "int next_bit(string, int)", Pure => next_bit;
}

const MAX_BIT: usize = 1_000_000;
const PER_CHARACTER: usize = 6;

fn bit(vm: &Heap, args: &Args) -> Result<usize> {
    let Ok(bit) = usize::try_from(args.int(vm, 1)?) else { fail!("Bad argument 2 (negative) to {}().", args.name) };
    Ok(bit)
}

fn is_set(bits: &str, bit: usize) -> bool {
    bits.as_bytes()
        .get(bit / PER_CHARACTER)
        .is_some_and(|byte| byte.wrapping_sub(b' ') >> (bit % PER_CHARACTER) & 1 == 1)
}

fn change_bit(vm: &Machine, args: &Args, set: bool) -> Result<Value> {
    let (old, bit) = (args.str(vm, 0)?, bit(vm, args)?);
    let most = vm.world().config.size(Int::MaxBitfieldBits).min(MAX_BIT);
    if bit > most {
        fail!("{}() bit requested: {bit} > maximum bits: {most}", args.name);
    }
    let at = bit / PER_CHARACTER;
    let byte @ b' '..=b'_' = old.as_bytes().get(at).copied().unwrap_or(b' ') else {
        fail!("Illegal bit pattern in {} character {at}", args.name)
    };
    if is_set(old, bit) == set {
        return Ok(args[0]);
    }
    let flipped = char::from(b' ' + ((byte - b' ') ^ 1 << (bit % PER_CHARACTER)));
    let (all, mut new) = (vm.text(args[0]).unwrap_or(Text::new("")), vm.build_string(old.len().max(at + 1))?);
    new.push(all.slice(0..at.min(old.len())))?;
    if at > old.len() {
        new.push(Text::new(&" ".repeat(at - old.len())))?;
    }
    new.push(Text::new(flipped.encode_utf8(&mut [0])))?;
    new.push(all.slice((at + 1).min(old.len())..old.len()))?;
    Ok(new.finish())
}

fn next_bit(vm: &mut Machine, args: &Args) -> Result<Value> {
    let bits = args.str(vm, 0)?;
    let (first, end) = (usize::try_from(args.int(vm, 1)?).map_or(0, |after| after + 1), bits.len() * PER_CHARACTER);
    let found = bits.bytes().enumerate().skip(first / PER_CHARACTER).find_map(|(at, byte)| {
        let passed = first.saturating_sub(at * PER_CHARACTER);
        let set = (byte.wrapping_sub(b' ') & 0x3f) >> passed << passed;
        (set != 0).then(|| at * PER_CHARACTER + set.trailing_zeros() as usize)
    });
    vm.charge(found.unwrap_or(end).saturating_sub(first) / 16);
    Ok(vm.new_int(found.map_or(-1, |bit| bit as i64)))
}
