//! Class instances, by the positions of their members.

use hauki_interp::{Args, Heap, Machine, Result, Value, fail};

efuns! {
    /// A class instance whose members are the elements of an array.
    "mixed assemble_class(mixed *)", Pure => |vm, args| vm.new_class(args.array(vm, 0)?);
    /// The members of a class instance, as an array.
    "mixed *disassemble_class(mixed)", Pure => |vm, args| vm.new_array(members(vm, args)?);
    /// The member of a class instance at an index.
    "mixed fetch_class_member(mixed, int)", Pure => |vm, args| Ok(members(vm, args)?[index(vm, args)?]);
    /// Sets the member of a class instance at an index, and returns the instance.
    "mixed store_class_member(mixed, int, mixed)", Any => store_class_member;
}

fn members<'h>(vm: &'h Heap, args: &Args) -> Result<&'h [Value]> {
    let Some(members) = vm.members(args[0]) else { fail!("Argument to {}() not a class.", args.name) };
    Ok(members)
}

fn index(vm: &Heap, args: &Args) -> Result<usize> {
    match (members(vm, args)?.len(), usize::try_from(args.int(vm, 1)?)) {
        (count, Ok(index)) if index < count => Ok(index),
        _ => fail!("Class index out of bounds."),
    }
}

fn store_class_member(vm: &mut Machine, args: &Args) -> Result<Value> {
    let index = index(vm, args)?;
    vm.set_element(args[0], index, args[2])?;
    Ok(args[0])
}
