//! Making, finding and destructing objects, and shadows.

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Machine, Oid, Result, Text, Value};

use crate::world::loader::{self, Name};
use crate::world::master::Master;
use crate::world::{self, Hosted, calls, hiding, lifecycle, shadows};

efuns! {
    /// The object of that name, compiled and created if need be; 0 if there is no such file. With 0 as the second
    /// argument it is only looked for.
    "object load_object(string, int = 1)", Any => find_object;
    /// A new clone of the named object; 0 if there is no such file. The other arguments go to its `create()`.
    "object clone_object(string, ...)", Any => clone_object;
    /// The same as `clone_object`.
    "object new(string, ...)", Any => clone_object;
    /// The object of that name, or 0. With a true second argument it is loaded if need be.
    "object find_object(string, int = 0)", Any => find_object;
    /// Whether the file exists. It is loaded, so errors in it are raised, and unloaded again if it was not loaded.
    "int test_load(string)", Any => test_load;
    /// Destructs an object and its shadows. Each thing in it gets `move_or_destruct()`, and goes too unless it leaves.
    "void destruct(object = this_object())", Any => destruct;
    /// Resets an object's variables, timers, commands and shadows, and calls `create()` again.
    "void reload_object(object)", Any => reload_object;
    /// Sets whether `on_destruct()` is called in this object when it is destructed.
    "void set_notify_destruct(int)", ReadsFrames => set_notify_destruct;
    /// What `set_notify_destruct` has set.
    "int query_notify_destruct(object = this_object())", Pure => query_notify_destruct;
    /// An object's name: its path without the extension, then `#` and a number for a clone.
    "string file_name(object = this_object())", Pure => file_name;
    /// A name, or an object's name, up to the first `#`.
    "string base_name(string|object = this_object())", Pure => base_name;
    /// Whether the value is a cloned object.
    "int clonep(mixed = this_object())", Pure => clonep;
    /// Whether the master's `compile_object()` made an object.
    "int virtualp(object = this_object())", Pure => |vm, args| Ok(vm.world().objects[args.object(vm, 0)?].is_virtual.into());
    /// The named object and all its clones, oldest first.
    "object *children(string)", Pure => children;
    /// All objects, newest first, or those that a closure or a function of this object accepts.
    "object *objects(string|function?)", Any => objects;
    /// Hides this object, or shows it again, if the master agrees. Efuns that find objects give a hidden one only to
    /// those that may hide too.
    "void set_hide(int)", Any => |vm, args| hiding::set_hidden(vm, args.int(vm, 0)? != 0).map(|()| Value::ZERO);
    /// The master object.
    "object master()", Any => master;
    /// Makes this object a shadow of another, and gives the object directly below it, or 0 if the master refuses.
    /// With 0 as the second argument it only gives the object's shadow.
    "object shadow(object, int = 1)", Any => shadow;
    /// The object that a shadow lies directly over, or 0.
    "object query_shadowing(object)", Pure => query_shadowing;
    /// The same as `query_shadowing`.
    "object shadowp(object)", Pure => query_shadowing;
    /// Takes an object out of its chain of shadows. Gives 0 if it was in none.
    "int remove_shadow(object = this_object())", Any => remove_shadow;
    "object __find_loaded(mixed)", Pure => |vm, args| {
        find_object(vm, &Args { name: "find_object", values: &[args[0]] })
    };
}

fn clone_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    let oid = lifecycle::clone(vm, args[0], args.rest(1))?;
    Ok(vm.handle_or_zero(oid))
}

fn find_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    let oid = if args.int(vm, 1)? != 0 { calls::resolve(vm, args[0])? } else { find(vm, args)? };
    Ok(vm.handle_or_zero(oid))
}

fn find(vm: &mut Machine, args: &Args) -> Result<Option<Oid>> {
    let (heap, world) = vm.split::<world::World>();
    Ok(loader::find(&mut world.objects, args.str(heap, 0)?))
}

fn test_load(vm: &mut Machine, args: &Args) -> Result<Value> {
    if find(vm, args)?.is_none() {
        let Some(oid) = calls::resolve(vm, args[0])? else { return Ok(Value::ZERO) };
        lifecycle::destruct(vm, oid)?;
    }
    Ok(Value::ONE)
}

fn destruct(vm: &mut Machine, args: &Args) -> Result<Value> {
    lifecycle::destruct(vm, args.object(vm, 0)?).map(|()| Value::ZERO)
}

fn reload_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    lifecycle::reload(vm, args.object(vm, 0)?).map(|()| Value::ZERO)
}

fn set_notify_destruct(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (oid, wanted) = (vm.current_oid(), args.int(vm, 0)? != 0);
    vm.world_mut().objects[oid].wants_destruct_notice = wanted;
    Ok(Value::ZERO)
}

fn query_notify_destruct(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.world().objects[args.object(vm, 0)?].wants_destruct_notice.into())
}

fn file_name(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (objects, oid) = (&vm.world().objects, args.object(vm, 0)?);
    let (base, mut digits) = (objects.base_name(oid), itoa::Buffer::new());
    let Some(number) = objects[oid].clone_number else { return vm.new_string(base) };
    let number = Text::decimal(number as i64, &mut digits);
    let mut name = vm.build_string(base.len() + 1 + number.as_str().len())?;
    name.push(Text::new(base))?;
    name.push(Text::new("#"))?;
    name.push(number)?;
    Ok(name.finish())
}

fn base_name(vm: &mut Machine, args: &Args) -> Result<Value> {
    match (vm.str(args[0]), vm.object(args[0])) {
        (Some(name), _) => vm.new_string(name.split_once('#').map_or(name, |(base, _)| base)),
        (_, Some(oid)) => vm.new_string(vm.world().objects.base_name(oid)),
        _ => Err(args.bad(vm, 0, "string or object")),
    }
}

fn clonep(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.object(args[0]).is_some_and(|oid| vm.world().objects[oid].clone_number.is_some()).into())
}

fn children(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (objects, given) = (&vm.world().objects, args.str(vm, 0)?);
    let mut family = Vec::with_capacity(64);
    // A name with no number or extension to lose is mostly given just as the objects have it.
    if !given.bytes().any(|byte| matches!(byte, b'#' | b'.')) {
        objects.named(given).for_each(|oid| family.push(oid));
    }
    if family.is_empty()
        && let Some(name) = Name::parse(given)
    {
        family.extend(objects.named(name.path.as_str()));
    }
    family.reverse();
    vm.handles(&family)
}

/// The objects that are `wanted`, newest first.
pub(super) fn all_objects(vm: &mut Machine, wanted: impl Fn(&world::objects::Object) -> bool) -> Vec<Oid> {
    let objects = &vm.world().objects;
    let mut all: Vec<_> = vm.live_objects().filter(|&oid| wanted(&objects[oid])).collect();
    all.sort_by_key(|&oid| std::cmp::Reverse(objects[oid].serial));
    vm.charge(all.len());
    all
}

fn objects(vm: &mut Machine, args: &Args) -> Result<Value> {
    let all = all_objects(vm, |_| true);
    let handles = vm.handles(&all)?;
    if !args.has(0) {
        return Ok(handles);
    }
    let (filter, mut accepted) = (super::calls::function(vm, args, 0)?, Vec::new());
    for oid in all {
        if vm.is_alive(oid) {
            let answer = calls::call_back(vm, vm.current_oid(), filter, &[vm.valid_handle(oid)], Origin::Efun)?;
            accepted.extend((!vm.is_zero(answer)).then_some(oid));
        }
    }
    accepted.retain(|&oid| vm.is_alive(oid));
    vm.handles(&accepted)
}

fn master(vm: &mut Machine, _: &Args) -> Result<Value> {
    if vm.world().master == Master::Loading {
        return Ok(Value::ZERO);
    }
    world::master::object(vm).map(|oid| vm.valid_handle(oid))
}

fn shadow(vm: &mut Machine, args: &Args) -> Result<Value> {
    let target = args.object(vm, 0)?;
    let result = match (args.int(vm, 1)?, vm.this_object()) {
        (0, _) => vm.world().objects[target].shadowed_by(),
        (_, Some(this)) => shadows::attach(vm, this, target)?,
        (_, None) => None,
    };
    Ok(vm.handle_or_zero(result))
}

fn query_shadowing(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.handle_or_zero(vm.world().objects[args.object(vm, 0)?].shadowing()))
}

fn remove_shadow(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.object(args[0]).is_some_and(|oid| shadows::detach(vm, oid)).into())
}
