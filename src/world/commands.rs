//! Living objects, the commands that are offered to them, and `this_player()`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Heap, Machine, Oid, Result, Value};

use super::activity::{self, Task};
use super::objects::Objects;
use super::roles;
use super::{Hosted, World, calls, inventory, messages, shadows};
use crate::config::{Config, Int, Text};

#[derive(Default)]
pub struct Commands {
    /// `this_player()`. It is cleared when that object is destructed.
    pub player: Option<Oid>,
    /// `this_interactive()`: the user whose input began the evaluation, which holds it.
    pub interactive: Option<Oid>,
    /// Under `NO_ADD_ACTION` the driver has no commands of its own.
    pub are_the_mudlibs: bool,
    /// The verb of the command under way.
    pub verb: Option<String>,
    /// What `notify_fail` has left to be said, pinned.
    pub failure: Option<Value>,
    /// The objects that have each living name, by serial.
    names: HashMap<Box<str>, BTreeMap<u64, Oid>>,
    actions_added: u64,
}

impl Commands {
    pub fn new(config: &Config) -> Self {
        Self { are_the_mudlibs: config.dialect.has("NO_ADD_ACTION"), ..Self::default() }
    }
}

/// A command that an object offers to a living one.
pub struct Action {
    /// Ascending in the order added.
    id: u64,
    pub verb: Box<str>,
    pub matching: Matching,
    /// The object that offers it, pinned.
    pub owner: Value,
    /// A closure or the name of one of the owner's functions, pinned.
    pub function: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// The first word is the verb.
    Word = 0,
    /// The first word starts with the verb.
    Prefix = 1,
    /// The line starts with the verb, and the argument follows without a space.
    Glued = 2,
}

impl Action {
    /// What it counts against the memory limit.
    fn weight(verb: &str) -> isize {
        (2 * size_of::<Self>() + verb.len()) as isize
    }

    fn release(self, heap: &mut Heap) {
        heap.count_outside(-Self::weight(&self.verb));
        heap.unpin(self.owner);
        heap.unpin(self.function);
    }

    /// What `query_verb()` gives and the function's argument, if `line` is this command.
    fn parse<'a>(&self, line: &'a str) -> Option<(&'a str, Option<&'a str>)> {
        let (word, rest) = line.split_once(' ').map_or((line, None), |(word, rest)| (word, Some(rest)));
        match self.matching {
            Matching::Word => (word == &*self.verb).then_some((word, rest)),
            Matching::Prefix => line.starts_with(&*self.verb).then_some((word, rest)),
            Matching::Glued if self.verb.is_empty() => Some((word, Some(line))),
            Matching::Glued => {
                line.strip_prefix(&*self.verb).map(|rest| (word.get(self.verb.len()..).unwrap_or_default(), Some(rest)))
            }
        }
    }
}

/// Runs `job`, then puts `this_player()` back as it was.
#[inline]
pub fn keeping_player<T>(vm: &mut Machine, job: impl FnOnce(&mut Machine) -> T) -> T {
    let before = vm.world().commands.player.map(|player| vm.hold(player));
    let result = job(vm);
    vm.world_mut().commands.player = before.and_then(|player| vm.object(player));
    result
}

pub fn as_player<T>(vm: &mut Machine, player: Option<Oid>, job: impl FnOnce(&mut Machine) -> T) -> T {
    keeping_player(vm, |vm| {
        vm.world_mut().commands.player = player;
        job(vm)
    })
}

/// What `this_player()` is to be in a callback that is set now: a handle, or 0.
pub fn player_for_later(vm: &Machine) -> Value {
    let world = vm.world();
    vm.handle_or_zero(world.commands.player.filter(|_| world.config.flag(Int::ThisPlayerInCallOut)))
}

/// Makes `oid` living and the player, and with `greets` has everything near it offer its commands.
pub fn enable(vm: &mut Machine, oid: Oid, greets: bool) -> Result<()> {
    let world = vm.world_mut();
    world.objects.set_living(oid, true);
    world.commands.player = Some(oid);
    if !greets {
        return Ok(());
    }
    if let Some(container) = world.objects[oid].environment {
        inventory::withdraw_actions(vm, oid);
        inventory::introduce(vm, oid, container)?;
    }
    remove_actions(vm, oid, |objects, owner| objects[owner].environment == Some(oid));
    inventory::held_contents(vm, oid).into_iter().try_for_each(|item| inventory::greet(vm, item, oid))
}

/// It keeps the commands that it has given itself.
pub fn disable(vm: &mut Machine, oid: Oid) {
    remove_actions(vm, oid, |_, owner| owner != oid);
    let world = vm.world_mut();
    world.objects.set_living(oid, false);
    world.commands.player.take_if(|player| *player == oid);
}

pub fn set_living_name(vm: &mut Machine, oid: Oid, name: Option<Box<str>>) {
    let (heap, World { commands, objects, .. }) = vm.split::<World>();
    let weight = |name: &Option<Box<str>>| name.as_ref().map_or(0, |name| 256 + 2 * name.len() as isize);
    heap.count_outside(weight(&name) - weight(&objects[oid].extra_mut().living_name));
    if let Some(old) = std::mem::replace(&mut objects[oid].extra_mut().living_name, name.clone())
        && let Some(bearers) = commands.names.get_mut(&old)
    {
        bearers.remove(&objects[oid].serial);
        if bearers.is_empty() {
            commands.names.remove(&old);
        }
    }
    if let Some(name) = name {
        commands.names.entry(name).or_default().insert(objects[oid].serial, oid);
    }
}

/// The living objects of this name, newest first.
pub fn livings_named<'a>(world: &'a World, name: &str) -> impl Iterator<Item = Oid> + use<'a> {
    let bearers = world.commands.names.get(name).into_iter().flat_map(|bearers| bearers.values().rev());
    bearers.copied().filter(|&oid| world.objects[oid].living)
}

/// The commands that `living` can give, oldest first.
pub fn actions(objects: &Objects, living: Oid) -> &[Action] {
    objects[living].extra.as_ref().map_or(&[], |extra| &extra.actions)
}

/// Offers a command to the player, if that is `owner` or next to it.
pub fn add_action(vm: &mut Machine, owner: Oid, function: Value, verb: Box<str>, matching: Matching) {
    let owner = shadows::base(vm, owner);
    let (heap, World { commands, objects, .. }) = vm.split::<World>();
    let Some(player) = commands.player else { return };
    let (around_owner, around_player) = (objects[owner].environment, objects[player].environment);
    if around_owner == around_player || around_owner == Some(player) || around_player == Some(owner) {
        commands.actions_added += 1;
        heap.count_outside(Action::weight(&verb));
        let (owner, function) = (heap.pin(heap.valid_handle(owner)), heap.pin(function));
        objects[player].extra_mut().actions.push(Action {
            id: commands.actions_added,
            verb,
            matching,
            owner,
            function,
        });
    }
}

/// Takes from `living` the commands of each owner that is `unwanted` or destructed.
pub fn remove_actions(vm: &mut Machine, living: Oid, unwanted: impl Fn(&Objects, Oid) -> bool) {
    let (heap, World { objects, .. }) = vm.split::<World>();
    let Some(mut actions) = objects[living].extra.as_mut().map(|extra| std::mem::take(&mut extra.actions)) else {
        return;
    };
    let goes = |action: &mut Action| heap.object(action.owner).is_none_or(|owner| unwanted(objects, owner));
    let removed: Vec<_> = actions.extract_if(.., goes).collect();
    objects[living].extra_mut().actions = actions;
    removed.into_iter().for_each(|action| action.release(heap));
}

pub fn remove_action(vm: &mut Machine, living: Oid, index: usize) {
    vm.world_mut().objects[living].extra_mut().actions.remove(index).release(vm);
}

pub fn set_failure(vm: &mut Machine, failure: Option<Value>) {
    let pinned = failure.map(|failure| vm.pin(failure));
    if let Some(old) = std::mem::replace(&mut vm.world_mut().commands.failure, pinned) {
        vm.unpin(old);
    }
}

/// Has a held living object give a command, and says whether anything took it.
pub fn perform(vm: &mut Machine, living: Oid, line: &str) -> Result<bool> {
    let commands = &mut vm.world_mut().commands;
    // A message of `notify_fail` belongs to the player, through all of that player's nested commands.
    let is_another = commands.player != Some(living);
    let (outer_verb, outer_failure) = (commands.verb.take(), commands.failure.take_if(|_| is_another));
    let result = as_player(vm, Some(living), |vm| {
        let name = |_: &Machine| format!("command {}", line.split(' ').next().unwrap_or_default());
        let taken = activity::span(vm, Task::Command, name, |vm| try_actions(vm, living, line))?;
        if !taken && (vm.world().console.belongs_to(living) || roles::is_connected(vm.world(), living)) {
            explain_failure(vm)?;
        }
        Ok(taken)
    });
    if is_another {
        set_failure(vm, None);
        vm.world_mut().commands.failure = outer_failure;
    }
    vm.world_mut().commands.verb = outer_verb;
    result
}

/// Tries the newest action first. Any of them may add and remove others.
fn try_actions(vm: &mut Machine, living: Oid, line: &str) -> Result<bool> {
    let mut tried = u64::MAX;
    loop {
        let all = actions(&vm.world().objects, living);
        let mut untried = all[..all.partition_point(|action| action.id < tried)].iter().rev();
        let next = untried.find_map(|action| Some((action, action.parse(line)?, vm.object(action.owner)?)));
        let Some((action, (verb, argument), owner)) = next else { return Ok(false) };
        tried = action.id;
        let function = vm.keep(action.function);
        let argument = argument.map_or(Ok(Value::NIL), |argument| vm.new_string(argument))?;
        let commands = &mut vm.world_mut().commands;
        (commands.verb, commands.player) = (Some(verb.to_owned()), Some(living));
        let answer = calls::call_back(vm, owner, function, &[argument], Origin::Driver)?;
        if !vm.is_zero(answer) {
            return Ok(true);
        }
    }
}

fn explain_failure(vm: &mut Machine) -> Result<()> {
    let failure = vm.world().commands.failure.map(|failure| vm.keep(failure));
    set_failure(vm, None);
    let text = match failure {
        Some(function) if vm.closure(function).is_some() => vm.call_closure(function, &[])?,
        Some(text) => text,
        None => vm.new_string(vm.world().config.text(Text::DefaultFailMessage))?,
    };
    if vm.str(text).is_some() { messages::write_value(vm, text) } else { Ok(()) }
}
