//! Chance. Each VM has its own generator, seeded by the operating system on first use.

use fastrand::Rng;
use hauki_interp::{Args, Error, Heap, Machine, Result, Value, fail};

use super::callbacks::snapshot;
use crate::world::World;

efuns! {
    /// A random int from 0 up to but not including the argument; 0 if that is not positive.
    "int random(int)", Pure => random;
    /// As `random`, but from the operating system's generator, and so fit for secrets.
    "int secure_random(int)", Pure => secure_random;
    /// The sum of a number of dice (at most ten million) with a number of sides, plus a bonus. Without dice or sides
    /// it is 0.
    "int roll_MdN(int, int, int = 0)", Pure => roll;
    /// A random element of an array.
    "mixed element_of(mixed *)", Pure => element_of;
    /// Puts an array in a random order, in place, and returns it.
    "mixed *shuffle(mixed *)", Any => shuffle;
}

const MAX_DICE: i64 = 10_000_000;

pub(super) fn entropy() -> Result<u64> {
    getrandom::u64().map_err(|error| Error::new(format!("The system has no random numbers: {error}.\n")))
}

#[inline]
pub(super) fn generator(vm: &mut Machine) -> Result<(&mut Heap, &mut Rng)> {
    let (heap, world) = vm.split::<World>();
    match &mut world.efuns_mut().random {
        Some(generator) => Ok((heap, generator)),
        unseeded => Ok((heap, unseeded.insert(Rng::with_seed(entropy()?)))),
    }
}

fn random(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, generator) = generator(vm)?;
    Ok(heap.new_int(generator.i64(0..args.int(heap, 0)?.max(1))))
}

fn secure_random(vm: &mut Machine, args: &Args) -> Result<Value> {
    let bound = args.int(vm, 0)?.max(1) as u64;
    // Draws past the last whole multiple of the bound would favour low results.
    let fair = u64::MAX / bound * bound;
    loop {
        let draw = entropy()?;
        if draw < fair {
            return Ok(vm.new_int((draw % bound) as i64));
        }
    }
}

fn roll(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (dice, sides, bonus) = (args.int(vm, 0)?, args.int(vm, 1)?, args.int(vm, 2)?);
    if dice <= 0 || sides <= 0 {
        return Ok(Value::ZERO);
    }
    if dice > MAX_DICE {
        fail!("roll_MdN() rolls at most {MAX_DICE} dice.");
    }
    let (heap, generator) = generator(vm)?;
    heap.charge(dice as usize);
    Ok(heap.new_int((0..dice).fold(bonus, |sum, _| sum.wrapping_add(generator.i64(1..=sides)))))
}

fn element_of(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, generator) = generator(vm)?;
    let Some(&element) = generator.choice(args.array(heap, 0)?) else { fail!("Can't take element from empty array.") };
    Ok(element)
}

fn shuffle(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut elements = snapshot(vm, args, 0)?;
    let (heap, generator) = generator(vm)?;
    heap.charge(elements.len());
    generator.shuffle(&mut elements);
    for (index, element) in elements.into_iter().enumerate() {
        heap.set_element(args[0], index, element)?;
    }
    Ok(args[0])
}
