//! Keeping a running game in order: resets, clean-ups and new programs for live objects.

use hauki_interp::{Args, Machine, Result, Value, fail};

use super::objects::all_objects;
use crate::world::migration::{self, Closures};
use crate::world::{self, Hosted, upkeep};

efuns! {
    /// Sets the seconds until an object's next `reset()`, or else starts the usual wait again.
    "void set_reset(object, int?)", Pure => set_reset;
    /// Has `clean_up()` called in an object after that many seconds, or else once it has been idle for long enough.
    "void set_clean_up(object, int?)", Any => set_clean_up;
    /// Has `clean_up()` called again in an object in which it has given 0. Gives 0 if there is no such function.
    "int request_clean_up(object = this_object())", Any => request_clean_up;
    /// Compiles an object's file again, and gives the new code to it and its clones, which keep their variables by
    /// name. Gives their number. None may be running, and closures of their old code become errors.
    "int recompile_object(object)", Any => recompile_object;
    /// Has this object drop its program for one that it inherits, once the evaluation is over.
    "void replace_program(string)", ReadsFrames => replace_program;
    /// The program that `replace_program` has given an object, or 0.
    "string query_replaced_program(object = this_object())", Pure => query_replaced_program;
    /// Whether an object defines no function itself except `create` and those named.
    "int replaceable(object, string *?)", Pure => replaceable;
    /// The clones that have no environment, hold nothing, shadow nothing and that no variable refers to.
    "object *get_garbage()", Pure => get_garbage;
    /// Sets the variables that refer to destructed objects to 0, and gives their number.
    "int reclaim_objects()", Any => reclaim_objects;
}

fn seconds(vm: &Machine, args: &Args) -> Result<Option<i64>> {
    args.has(1).then(|| args.int(vm, 1)).transpose()
}

fn set_reset(vm: &mut Machine, args: &Args) -> Result<Value> {
    upkeep::set_reset(vm, args.object(vm, 0)?, seconds(vm, args)?);
    Ok(Value::ZERO)
}

fn set_clean_up(vm: &mut Machine, args: &Args) -> Result<Value> {
    upkeep::set_clean_up(vm, args.object(vm, 0)?, seconds(vm, args)?);
    Ok(Value::ZERO)
}

fn request_clean_up(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.object(args[0]).is_some_and(|oid| upkeep::request_clean_up(vm, oid)).into())
}

fn recompile_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    let oid = args.object(vm, 0)?;
    if vm.world().objects[oid].clone_number.is_some() {
        fail!("recompile_object: '{}' is a clone; give its original.", world::object_name(vm, oid));
    }
    migration::recompile(vm, oid, Closures::Stale).map(|count| vm.new_int(count as i64))
}

fn replace_program(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = args.str(vm, 0)?.to_owned();
    vm.this_object().map_or(Ok(()), |this| migration::replace_program(vm, this, &name)).map(|()| Value::ZERO)
}

fn query_replaced_program(vm: &mut Machine, args: &Args) -> Result<Value> {
    let oid = args.object(vm, 0)?;
    let program = world::program(vm, oid).filter(|_| vm.world().objects[oid].is_replaced);
    program.map_or(Ok(Value::ZERO), |program| vm.new_string(&program.path))
}

fn replaceable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (oid, ignored) = (args.object(vm, 0)?, if args.has(1) { args.array(vm, 1)? } else { &[] });
    let is_ignored = |name: &str| {
        name == "create" || name.starts_with(['#', '<']) || ignored.iter().any(|&each| vm.str(each) == Some(name))
    };
    let program = world::program(vm, oid).filter(|_| vm.world().loader.simul_efuns != Some(oid));
    let only_inherits =
        program.is_some_and(|program| program.own_functions().all(|each| !each.defined || is_ignored(&each.name)));
    Ok(only_inherits.into())
}

fn get_garbage(vm: &mut Machine, _: &Args) -> Result<Value> {
    let mut loose = all_objects(vm, |object| {
        object.clone_number.is_some() && object.environment.or(object.first_inside).or(object.shadowing()).is_none()
    });
    loose.retain(|&oid| vm.holders(vm.valid_handle(oid)) == 1);
    loose.truncate(vm.limits().elements as usize);
    vm.handles(&loose)
}

fn reclaim_objects(vm: &mut Machine, _: &Args) -> Result<Value> {
    let mut count = 0;
    for oid in all_objects(vm, |_| true) {
        for index in 0..vm.variables(oid).len() {
            let value = vm.variables(oid)[index];
            if value.tag() == hauki_interp::Tag::Object && vm.object(value).is_none() {
                vm.set_variable(oid, index, Value::NIL)?;
                count += 1;
            }
        }
    }
    Ok(vm.new_int(count))
}
