//! The core's entries of the IVT.

use crate::isa::{Intrinsic, Operator, TypeSet};
use crate::plan::Unary;
use crate::syscall::bad_argument;
use crate::{Args, Effects, Machine, Result, Syscall, SyscallFn, Value, fail};

/// Makes the owned result of an operation the temporary that a syscall gives.
macro_rules! owned {
    (|$vm:ident, $args:ident| $operation:expr) => {
        |$vm, $args| {
            let result = $operation?;
            Ok($vm.temporary(result))
        }
    };
}

pub(crate) fn core_syscalls() -> impl Iterator<Item = Syscall> {
    Intrinsic::ALL.iter().map(|&intrinsic| {
        let (effects, function) = implementation(intrinsic);
        // Programs know this one as an efun.
        let name = if intrinsic == Intrinsic::Keys { "keys" } else { intrinsic.name() };
        Syscall { name, function, effects }
    })
}

fn implementation(intrinsic: Intrinsic) -> (Effects, SyscallFn) {
    use Effects::{Any, Constant, Pure, ReadsFrames, WritesMappings};
    match intrinsic {
        Intrinsic::MapGet => (Pure, |vm, args| vm.index(args[0], args[1])),
        Intrinsic::MapSet => (Any, owned!(|vm, args| vm.set_index(args[0], args[1], args[2]))),
        Intrinsic::MapUpdate => {
            (Any, owned!(|vm, args| vm.update_index(args[0], args[1], operator(args[3])?, args[2])))
        }
        Intrinsic::MemberGet => (Pure, member_get),
        Intrinsic::MemberSet => (Any, member_set),
        Intrinsic::MemberUpdate => (Any, owned!(|vm, args| member_update(vm, args))),
        Intrinsic::FromEnd => (Pure, owned!(|vm, args| from_end(vm, args))),
        Intrinsic::RangeGet => (Constant, owned!(|vm, args| vm.range(args[0], args[1], args.values.get(2).copied()))),
        Intrinsic::RangeSet => (Any, owned!(|vm, args| vm.set_range(args[0], args[1], args[2], args[3]))),
        Intrinsic::ArrayAlloc => (Pure, |vm, args| vm.new_array(args.values)),
        Intrinsic::MapAlloc => (Pure, map_alloc),
        Intrinsic::ClassAlloc => (Pure, |vm, args| vm.new_class(args.values)),
        Intrinsic::ClosureAlloc => (ReadsFrames, owned!(|vm, args| vm.close_over(index(args[0]), args.rest(1)))),
        Intrinsic::Elements => (Pure, owned!(|vm, args| vm.elements(args[0]))),
        Intrinsic::Keys => (Pure, keys),
        Intrinsic::RefCell => (Pure, owned!(|vm, args| vm.make_reference(vm.new_array(&[args[0]])?, Value::ZERO))),
        Intrinsic::RefElement => (WritesMappings, owned!(|vm, args| vm.refer_to_element(args[0], args[1]))),
        Intrinsic::RefVar => (ReadsFrames, owned!(|vm, args| vm.refer_to_variable(index(args[0])))),
        Intrinsic::RefGet => (Pure, |vm, args| vm.read_reference(args[0])),
        Intrinsic::RefSet => (Any, |vm, args| vm.write_reference(args[0], args[1]).map(|()| Value::NIL)),
        Intrinsic::RefUpdate => (Any, owned!(|vm, args| vm.update_reference(args[0], operator(args[2])?, args[1]))),
        Intrinsic::Sizeof => (Pure, owned!(|vm, args| vm.unary(Unary::Sizeof, args[0]))),
        Intrinsic::IsType => (Pure, |vm, args| Ok(vm.type_of(args[0]).meets(TypeSet(index(args[1]) as u16)).into())),
        Intrinsic::FloatToInt => (Pure, owned!(|vm, args| vm.unary(Unary::FloatToInt, args[0]))),
        Intrinsic::IntToFloat => (Pure, owned!(|vm, args| vm.unary(Unary::IntToFloat, args[0]))),
        Intrinsic::Sqrt => (Pure, owned!(|vm, args| vm.unary(Unary::Sqrt, args[0]))),
        Intrinsic::ThisObject => (ReadsFrames, |vm, _| Ok(vm.valid_handle(vm.current_oid()))),
        Intrinsic::Throw => (Pure, |vm, args| Err(vm.throw(args[0]))),
        Intrinsic::OwnPromise => (Pure, |_, args| Ok(args[0])),
        Intrinsic::Rethrow => (Pure, |vm, args| Err(vm.rethrow(args[0]))),
    }
}

/// A small int as an index; anything else as one that is out of range.
fn index(value: Value) -> u32 {
    value.as_small().map_or(u32::MAX, |index| index as u32)
}

fn operator(value: Value) -> Result<Operator> {
    Operator::from_number(index(value)).map_or_else(|| fail!("Unknown operator."), Ok)
}

fn member_get(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    vm.member(args[0], index(args[1]))?;
    Ok(args.members(vm, 0)?[index(args[1]) as usize])
}

fn member_set(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    vm.member(args[0], index(args[1]))?;
    vm.set_element(args[0], index(args[1]) as usize, args[2]).map(|()| Value::NIL)
}

fn member_update(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let slot = vm.member(args[0], index(args[1]))?;
    // SAFETY: `member` has checked the bounds, and the instance is an argument.
    unsafe { vm.update(slot, operator(args[3])?, args[2]) }
}

fn map_alloc(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let mapping = vm.new_mapping(args.values.len() / 2)?;
    args.values.chunks_exact(2).try_for_each(|pair| vm.insert(mapping, pair[0], pair[1]))?;
    Ok(mapping)
}

fn keys(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    match vm.mapping(args[0]) {
        None if args.has(1) => Err(bad_argument(vm, format_args!("2 to foreach"), "mapping", args[0])),
        _ => vm.new_column(args.mapping(vm, 0)?, false),
    }
}

#[inline(always)]
fn from_end(vm: &Machine, args: &Args<'_>) -> Result<Value> {
    if args.has(2) && vm.str(args[0]).is_some() {
        fail!("String rindex out of bounds.");
    }
    vm.position_from_end(args[0], args[1])
}
