//! Living objects and their commands.

use hauki_interp::{Args, Machine, Result, Value};

use super::calls::function;
use super::objects::all_objects;
use crate::config::Int;
use crate::world::commands::{self, Action, Matching};
use crate::world::roles;
use crate::world::{Hosted, shadows};

efuns! {
    /// Makes this object living and `this_player()`, and calls `init()` in everything next to it, unless the
    /// argument and the setting `enable_commands call init` are both 0.
    "void enable_commands(int = 0)", Any => enable_commands;
    /// Makes this object no longer living, and takes away the commands that others have given it.
    "void disable_commands()", Any => disable_commands;
    /// Whether an object has called `enable_commands`.
    "int living(object = this_object())", Pure => living;
    /// All living objects, newest first.
    "object *livings()", Pure => livings;
    /// The living objects that have a living name.
    "object *named_livings()", Pure => named_livings;
    /// Sets the name by which `find_living` finds this object.
    "void set_living_name(string)", ReadsFrames => set_living_name;
    /// The living object of that name, or 0.
    "object find_living(string)", Pure => find_living;
    /// The living object on whose behalf code is running, or 0. With a true argument, the connected user who began it.
    "object this_player(int = 0)", Pure => this_player;
    /// The same as `this_player`.
    "object this_user(int = 0)", Pure => this_player;
    /// The same as `this_player(1)`.
    "object this_interactive(int = 1)", Pure => this_player;
    /// Makes an object, or 0, `this_player()`.
    "void set_this_player(object|int)", Pure => set_this_player;
    /// The same as `set_this_player`.
    "void set_this_user(object|int)", Pure => set_this_player;
    /// Offers `this_player()` one or more verbs, for as long as it stays next to this object. The function gets the rest
    /// of the line, and gives 0 to let others try. With flag 1 the first word need only start with the verb; with 2 the
    /// argument follows the verb without a space.
    "void add_action(string|function, string|string *, int = 0)", ReadsFrames => add_action;
    /// Takes back the verb that this object added with that name or that very closure. Gives 0 if there was none.
    "int remove_action(string|function, string)", Any => remove_action;
    /// The commands of this object, newest first, each as `({ verb, flag, object, function })`.
    "mixed *commands()", ReadsFrames => list_commands;
    /// Has this object give a command. Gives 0 if no action took it, otherwise what it cost.
    "int command(string)", Any => command;
    /// The verb of the command under way, or 0.
    "string query_verb()", Pure => query_verb;
    /// Sets the message, or a closure that gives it, for the case that no action takes a user's command. Gives 0.
    "void notify_fail(string|function)", Any => notify_fail;
    /// What `notify_fail` has set, or 0.
    "mixed query_notify_fail()", Pure => query_notify_fail;
}

fn enable_commands(vm: &mut Machine, args: &Args) -> Result<Value> {
    let greets = args.int(vm, 0)? != 0 || vm.world().config.flag(Int::EnableCommandsCallInit);
    vm.this_object().map_or(Ok(()), |this| commands::enable(vm, this, greets)).map(|()| Value::ZERO)
}

fn disable_commands(vm: &mut Machine, _: &Args) -> Result<Value> {
    if let Some(this) = vm.this_object() {
        commands::disable(vm, this);
    }
    Ok(Value::ZERO)
}

fn living(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.world().objects[args.object(vm, 0)?].living.into())
}

fn livings(vm: &mut Machine, _: &Args) -> Result<Value> {
    let all = all_objects(vm, |object| object.living);
    vm.handles(&all)
}

fn named_livings(vm: &mut Machine, _: &Args) -> Result<Value> {
    let all = all_objects(vm, |object| {
        object.living && object.extra.as_ref().is_some_and(|extra| extra.living_name.is_some())
    });
    vm.handles(&all)
}

fn set_living_name(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = args.str(vm, 0)?.into();
    if let Some(this) = vm.this_object() {
        commands::set_living_name(vm, this, Some(name));
    }
    Ok(Value::ZERO)
}

fn find_living(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.handle_or_zero(commands::livings_named(vm.world(), args.str(vm, 0)?).next()))
}

fn this_player(vm: &mut Machine, args: &Args) -> Result<Value> {
    let commands = &vm.world().commands;
    Ok(vm.handle_or_zero(if args.int(vm, 0)? == 0 { commands.player } else { commands.interactive }))
}

fn set_this_player(vm: &mut Machine, args: &Args) -> Result<Value> {
    vm.world_mut().commands.player = if vm.is_zero(args[0]) { None } else { Some(args.object(vm, 0)?) };
    Ok(Value::ZERO)
}

fn add_action(vm: &mut Machine, args: &Args) -> Result<Value> {
    let function = function(vm, args, 0)?;
    let verbs: Vec<Box<str>> = match (vm.str(args[1]), vm.array(args[1])) {
        (Some(verb), _) => vec![verb.into()],
        (_, Some(verbs)) => verbs.iter().filter_map(|&verb| vm.str(verb)).map(Box::from).collect(),
        _ => return Err(args.bad(vm, 1, "string or array")),
    };
    let matching = match args.int(vm, 2)? & 3 {
        0 => Matching::Word,
        1 => Matching::Prefix,
        _ => Matching::Glued,
    };
    if let Some(this) = vm.this_object() {
        verbs.into_iter().for_each(|verb| commands::add_action(vm, this, function, verb, matching));
    }
    Ok(Value::ZERO)
}

fn remove_action(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (wanted, verb, owner) = (function(vm, args, 0)?, args.str(vm, 1)?, shadows::base(vm, vm.current_oid()));
    let living = vm.world().commands.player.unwrap_or(owner);
    let index = commands::actions(&vm.world().objects, living).iter().rposition(|action| {
        vm.object(action.owner) == Some(owner) && &*action.verb == verb && vm.same(action.function, wanted)
    });
    Ok(index.map(|index| commands::remove_action(vm, living, index)).is_some().into())
}

fn list_commands(vm: &mut Machine, _: &Args) -> Result<Value> {
    /// Marks, among the flags, an action that calls a closure.
    const CLOSURE: i32 = 4;
    let describe = |action: &Action| {
        let (flag, name) = vm.str(action.function).map_or((CLOSURE, "<function>"), |name| (0, name));
        let flags = Value::small(action.matching as i32 | flag);
        vm.new_array(&[vm.new_string(&action.verb)?, flags, action.owner, vm.new_string(name)?])
    };
    let actions = commands::actions(&vm.world().objects, vm.current_oid()).iter().rev();
    vm.new_array(&actions.filter(|action| vm.object(action.owner).is_some()).map(describe).collect::<Result<Vec<_>>>()?)
}

fn command(vm: &mut Machine, args: &Args) -> Result<Value> {
    let line = args.str(vm, 0)?.trim_end_matches(' ').to_owned();
    let Some(this) = vm.this_object().filter(|_| !line.is_empty()) else {
        return Ok(Value::ZERO);
    };
    let before = vm.world().budget.spent();
    if !commands::perform(vm, this, &line)? {
        return Ok(Value::ZERO);
    }
    Ok(vm.new_int(super::driver::cost(vm.world().budget.spent().saturating_sub(before)).max(1)))
}

fn query_verb(vm: &mut Machine, _: &Args) -> Result<Value> {
    vm.world().commands.verb.as_ref().map_or(Ok(Value::ZERO), |verb| vm.new_string(verb))
}

fn notify_fail(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (failure, world) = (function(vm, args, 0)?, vm.world());
    if world
        .commands
        .player
        .is_some_and(|player| roles::is_connected(world, player) || world.console.belongs_to(player))
    {
        commands::set_failure(vm, Some(failure));
    }
    Ok(Value::ZERO)
}

fn query_notify_fail(vm: &mut Machine, _: &Args) -> Result<Value> {
    Ok(vm.world().commands.failure.unwrap_or(Value::ZERO))
}
