//! What an object's program holds: functions, variables and parents.

use std::sync::Arc;

use hauki_interp::{Args, Machine, Oid, Result, Value, fail};

use super::names;
use crate::compiler::{Function, Modifiers, Program, Variable};
use crate::world::loader::{self, without_extension};
use crate::world::{self, World};

efuns! {
    /// The name of the program that defines a function of an object, or 0. One that other objects cannot call counts
    /// only with a true third argument.
    "string function_exists(string, object = this_object(), int = 0)", Pure => function_exists;
    /// The names of an object's functions. Flag 1 gives `({ name, parameter count, return type, parameter types... })`
    /// for each, and flag 2 leaves out inherited ones.
    "mixed *functions(object, int = 0)", Pure => functions;
    /// The names of an object's variables, or with a true flag `({ name, type })` for each.
    "mixed *variables(object, int = 0)", Pure => variables;
    /// The value of a variable of this object, or of one that is not private in another. Of two with one name, it is
    /// the one that was inherited or declared first.
    "mixed fetch_variable(string, object?)", Any => fetch_variable;
    /// Sets a variable of this object, or one that is not private in another.
    "void store_variable(string, mixed, object?)", Any => store_variable;
    /// 1 if an object inherits the named program as it is loaded now, 2 if it inherits an older version, otherwise 0.
    "int inherits(string, object = this_object())", Pure => inherits;
    /// The files that an object inherits directly.
    "string *shallow_inherit_list(object = this_object())", Pure => shallow_inherit_list;
    /// The same as `shallow_inherit_list`.
    "string *inherit_list(object = this_object())", Pure => shallow_inherit_list;
    /// The files that an object inherits, nearest first.
    "string *deep_inherit_list(object = this_object())", Pure => deep_inherit_list;
}

fn program_of(vm: &Machine, oid: Oid) -> Result<&Arc<Program>> {
    let Some(program) = world::program(vm, oid) else { fail!("The object was not compiled from LPC.") };
    Ok(program)
}

fn function_exists(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (name, oid) = (args.str(vm, 0)?, args.object(vm, 1)?);
    let sees_all = args.int(vm, 2)? != 0;
    match world::function(vm, oid, name)
        .filter(|entry| (entry.access == hauki_interp::isa::Access::Public || sees_all) && !name.starts_with('#'))
    {
        Some(entry) => vm.new_string(without_extension(&entry.code().program)),
        None => Ok(Value::ZERO),
    }
}

/// Everything that a program inherits, level by level. One that is inherited twice is there twice.
fn ancestors(program: &Program) -> Vec<&Arc<Program>> {
    let (mut all, mut next) = (Vec::with_capacity(program.ancestors), 0);
    all.extend(program.inherits.iter().map(|inherit| &inherit.program));
    while let Some(&program) = all.get(next) {
        all.extend(program.inherits.iter().map(|inherit| &inherit.program));
        next += 1;
    }
    all
}

/// A program and all that it inherits, each after its parents, and those in the order of its `inherit` statements.
fn lineage(program: &Program) -> Vec<&Program> {
    let (mut all, mut waiting) = (Vec::with_capacity(program.ancestors + 1), vec![program]);
    while let Some(program) = waiting.pop() {
        all.push(program);
        waiting.extend(program.inherits.iter().map(|inherit| &*inherit.program));
    }
    all.reverse();
    all
}

fn functions(vm: &mut Machine, args: &Args) -> Result<Value> {
    names::make_room(vm);
    let (program, flags) = (program_of(vm, args.object(vm, 0)?)?, args.int(vm, 1)?);
    let programs = if flags & 2 == 0 { lineage(program) } else { vec![&**program] };
    let declared = || programs.iter().flat_map(|program| program.own_functions());
    // Each is described as a call finds it: by its last definition.
    let definitions: foldhash::HashMap<&str, &Function> = match flags & 1 {
        0 => Default::default(),
        _ => declared().filter(|function| function.defined).map(|function| (&*function.name, &**function)).collect(),
    };
    let describe = |function: &Function| {
        let function = definitions.get(&*function.name).copied().unwrap_or(function);
        let types = [function.returns].into_iter().chain(function.parameters.iter().map(|parameter| parameter.ty));
        let head = [names::string(vm, &function.name), Ok(vm.new_int(function.parameters.len() as i64))];
        vm.new_array(
            &head.into_iter().chain(types.map(|ty| vm.new_string(&ty.to_string()))).collect::<Result<Vec<_>>>()?,
        )
    };
    let mut all = vm.build_array(program.entry_count)?;
    for function in declared().filter(|function| !function.name.starts_with(['#', '<'])) {
        all.push(if flags & 1 == 0 { names::string(vm, &function.name)? } else { describe(function)? })?;
    }
    Ok(all.finish())
}

fn variables(vm: &mut Machine, args: &Args) -> Result<Value> {
    names::make_room(vm);
    let (program, with_types) = (program_of(vm, args.object(vm, 0)?)?, args.int(vm, 1)? != 0);
    if !with_types {
        return names::array(vm, program.variables.iter().map(|variable| &variable.name));
    }
    let describe = |Variable { name, ty, modifiers, .. }: &Variable| {
        let modifiers = if modifiers.has(Modifiers::ACCESS) { *modifiers } else { *modifiers | Modifiers::PUBLIC };
        let declared = modifiers.names().fold(String::new(), |text, modifier| text + modifier + " ") + &ty.to_string();
        vm.new_array(&[names::string(vm, name)?, vm.new_string(&declared)?])
    };
    vm.new_array(&program.variables.iter().map(describe).collect::<Result<Vec<_>>>()?)
}

/// The object and index of the variable that argument 0 names. Argument `owner` is the object, if it is given.
/// Of several with one name it is the first, which mudlibs rely on when they save an object variable by variable.
fn variable(vm: &Machine, args: &Args, owner: usize) -> Result<(Oid, usize)> {
    let name = args.str(vm, 0)?;
    let oid = if args.has(owner) { args.object(vm, owner)? } else { vm.current_oid() };
    let visible =
        |variable: &Variable| !args.has(owner) || !variable.modifiers.has(Modifiers::PRIVATE | Modifiers::HIDDEN);
    match program_of(vm, oid)?.variables.iter().position(|variable| &*variable.name == name && visible(variable)) {
        Some(index) => Ok((oid, index)),
        None => fail!("Variable named '{name}' does not exist or is not visible!"),
    }
}

fn fetch_variable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (oid, index) = variable(vm, args, 1)?;
    Ok(vm.variables(oid).get(index).copied().unwrap_or(Value::NIL))
}

fn store_variable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (oid, index) = variable(vm, args, 2)?;
    vm.set_variable(oid, index, args[1]).map(|()| Value::ZERO)
}

fn inherits(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, world) = vm.split::<World>();
    let (parent, heir) = (loader::find(&mut world.objects, args.str(heap, 0)?), args.object(heap, 1)?);
    let Some(parent) = parent.and_then(|parent| world::program(vm, parent)) else { return Ok(Value::ZERO) };
    let ancestor = ancestors(program_of(vm, heir)?).into_iter().find(|ancestor| ancestor.path == parent.path);
    Ok(Value::small(ancestor.map_or(0, |ancestor| if Arc::ptr_eq(ancestor, parent) { 1 } else { 2 })))
}

fn shallow_inherit_list(vm: &mut Machine, args: &Args) -> Result<Value> {
    names::make_room(vm);
    names::array(vm, program_of(vm, args.object(vm, 0)?)?.inherits.iter().map(|inherit| &inherit.program.path))
}

fn deep_inherit_list(vm: &mut Machine, args: &Args) -> Result<Value> {
    names::make_room(vm);
    names::array(vm, ancestors(program_of(vm, args.object(vm, 0)?)?).into_iter().map(|ancestor| &ancestor.path))
}
