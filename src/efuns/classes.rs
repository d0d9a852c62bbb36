//! Class instances, by the positions of their members.

use std::sync::Arc;

use hauki_interp::{Args, Heap, Machine, Result, Value, fail};

use crate::compiler::{Class, Type};
use crate::world;

efuns! {
    /// A class instance whose members are the elements of an array.
    "mixed assemble_class(mixed *)", Pure => |vm, args| vm.new_class(args.array(vm, 0)?);
    /// The members of a class instance, as an array.
    "mixed *disassemble_class(mixed)", Pure => |vm, args| vm.new_array(members(vm, args)?);
    /// The member of a class instance at an index.
    "mixed fetch_class_member(mixed, int)", Pure => |vm, args| Ok(members(vm, args)?[index(vm, args)?]);
    /// Sets the member of a class instance at an index, and returns the instance.
    "mixed store_class_member(mixed, int, mixed)", Any => store_class_member;
    /// The names of the classes that an object knows. With the flag, each is `({ name, ({ member, type }), ... })`.
    "mixed *classes(object, int = 0)", Pure => classes;
    /// How many classes an object knows.
    "int num_classes(object)", Pure => |vm, args| Ok(vm.new_int(known(vm, args)?.len() as i64));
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

fn known<'a>(vm: &'a Machine, args: &Args) -> Result<&'a [Arc<Class>]> {
    Ok(world::program(vm, args.object(vm, 0)?).map_or(&[], |program| &program.classes))
}

fn classes(vm: &mut Machine, args: &Args) -> Result<Value> {
    let detailed = args.int(vm, 1)? != 0;
    let member = |(name, ty): &(Arc<str>, Type)| vm.new_array(&[vm.new_string(name)?, vm.new_string(&ty.to_string())?]);
    let describe = |class: &Arc<Class>| match vm.new_string(&class.name) {
        name if detailed => {
            vm.new_array(&[name].into_iter().chain(class.members.iter().map(member)).collect::<Result<Vec<_>>>()?)
        }
        name => name,
    };
    vm.new_array(&known(vm, args)?.iter().map(describe).collect::<Result<Vec<_>>>()?)
}
