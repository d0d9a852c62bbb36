//! Giving live objects another program: a newer version of their own, or one that they inherit.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use hauki_interp::{BlueprintId, ClosureView, Machine, Oid, Result, Value, fail};

use super::calls::{self, Apply};
use super::loader::{self, Blueprint};
use super::{Hosted, commands, promises};
use crate::compiler::{Program, Source, Variable};

/// What a closure runs once its code no longer fits its owner.
const STALE: &str = r#"void stale() { error("Stale function pointer: its owner was recompiled."); }"#;

#[derive(Default)]
pub struct Migrations {
    /// What `replace_program` has asked for, by object. The handles are pinned.
    replacements: HashMap<Value, Replacement>,
    recompiling: bool,
    stale: Option<BlueprintId>,
}

struct Replacement {
    from: Arc<Blueprint>,
    to: Arc<Program>,
    variable_base: usize,
}

/// What becomes of the closures of a migrated object that use its functions or variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closures {
    Stale,
    /// One of a named function follows its name. Any other keeps its code, and finds the variables by name.
    Follow,
}

/// A program that has been compiled again, and is yet to take the place of the `old` one.
pub struct Renewal {
    pub old: Arc<Blueprint>,
    program: Arc<Program>,
}

/// The objects that have got a new program, and whose new variables are yet to get their initial values.
#[derive(Default)]
pub struct Renewed {
    /// Each is held.
    objects: Vec<Oid>,
    /// The indices of the variables that have kept their values.
    kept: Vec<usize>,
}

/// Compiles the program of `original` again, and gives it to every object that has the old one. Their variables get
/// their initial values, and then the old ones by name. Functions that wait finish on their old code.
/// Says how many objects came through.
pub fn recompile(vm: &mut Machine, original: Oid, closures: Closures) -> Result<usize> {
    let Some(old) = vm.world().objects[original].blueprint.clone() else { fail!("The object has no source.") };
    alone(vm, |vm| {
        users_of(vm, [old.id]).values().try_for_each(|users| require_idle(vm, users))?;
        let renewal = compile_again(vm, old)?;
        let renewed = install(vm, renewal.as_slice(), closures)?.pop().transpose()?;
        renewed.unwrap_or_default().initialise(vm)
    })
}

/// Runs one of the steps of a recompilation, whose LPC must not start another.
pub fn alone<T>(vm: &mut Machine, step: impl FnOnce(&mut Machine) -> Result<T>) -> Result<T> {
    if std::mem::replace(&mut vm.world_mut().migrations.recompiling, true) {
        fail!("recompile_object: another recompilation is in progress.");
    }
    let result = step(vm);
    vm.world_mut().migrations.recompiling = false;
    result
}

/// The objects that have each of these blueprints, oldest first and each held.
fn users_of(vm: &Machine, blueprints: impl IntoIterator<Item = BlueprintId>) -> HashMap<u32, Vec<Oid>> {
    let mut users: HashMap<_, _> = blueprints.into_iter().map(|id| (id.0, Vec::new())).collect();
    for oid in vm.live_objects() {
        if let Some(found) = users.get_mut(&vm.moi(oid).blueprint_id) {
            vm.hold(oid);
            found.push(oid);
        }
    }
    users.values_mut().for_each(|found| found.sort_by_key(|&oid| vm.world().objects[oid].serial));
    users
}

fn require_idle(vm: &Machine, users: &[Oid]) -> Result<()> {
    for &oid in users {
        if vm.is_running(oid) {
            fail!("recompile_object: '{}' is currently executing.", super::object_name(vm, oid));
        }
        if vm.world().migrations.replacements.contains_key(&vm.valid_handle(oid)) {
            fail!("recompile_object: '{}' is waiting for replace_program().", super::object_name(vm, oid));
        }
    }
    Ok(())
}

pub fn compile_again(vm: &mut Machine, old: Arc<Blueprint>) -> Result<Option<Renewal>> {
    let path = &old.program.path;
    let Some(source) = loader::read(vm, path)? else { fail!("recompile_object: there is no file '{path}'.") };
    let program = loader::build(vm, &source, &mut Vec::new(), |_| true)?;
    Ok(program.map(|program| Renewal { old, program: Arc::new(program) }))
}

/// Gives the objects their new code before any of it runs, so that none sees another half way. It walks all objects
/// and values once, however many programs there are.
pub fn install(vm: &mut Machine, renewals: &[Renewal], closures: Closures) -> Result<Vec<Result<Renewed>>> {
    let users = users_of(vm, renewals.iter().map(|renewal| renewal.old.id));
    let renewed = renewals.iter().map(|renewal| renew(vm, renewal, &users[&renewal.old.id.0])).collect();
    mend_closures(vm, &users.into_values().flatten().collect(), closures)?;
    Ok(renewed)
}

fn renew(vm: &mut Machine, Renewal { old, program }: &Renewal, users: &[Oid]) -> Result<Renewed> {
    require_idle(vm, users)?;
    if users.is_empty() {
        return Ok(Renewed::default());
    }
    let new = loader::register(vm, loader::without_extension(&program.path), program.clone())?;
    let sources = origins(&old.program.variables, &program.variables);
    let mut places = vec![None; old.program.variables.len()];
    sources.iter().for_each(|&(to, from)| places[from] = Some(to as u16));
    vm.forward(old.id, new.id, &places);

    for &oid in users {
        let before = switch(vm, oid, &new)?;
        sources.iter().try_for_each(|&(to, from)| vm.set_variable(oid, to, before[from]))?;
    }
    if !users.iter().any(|&oid| vm.world().objects[oid].owns_blueprint) {
        vm.unregister(new.id);
    }
    Ok(Renewed { objects: users.into(), kept: sources.into_iter().map(|(to, _)| to).collect() })
}

impl Renewed {
    /// Says how many objects came through.
    pub fn initialise(self, vm: &mut Machine) -> Result<usize> {
        let mut count = 0;
        for &oid in &self.objects {
            let before = vm.variables(oid).iter().map(|&value| vm.keep(value)).collect::<Vec<_>>();
            let initialised = commands::keeping_player(vm, |vm| Apply::Variables.call(vm, oid, &[]));
            if vm.is_alive(oid) {
                let mut kept = self.kept.iter().filter_map(|&index| Some((index, *before.get(index)?)));
                kept.try_for_each(|(index, value)| vm.set_variable(oid, index, value))?;
            }
            match initialised {
                Ok(_) => count += usize::from(vm.is_alive(oid)),
                Err(error) => super::evaluation::dismiss(vm, error)?,
            }
        }
        Ok(count)
    }
}

/// For each new variable that has an old one of its name, both their indices. Namesakes pair up in order.
fn origins(old: &[Variable], new: &[Variable]) -> Vec<(usize, usize)> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, variable) in old.iter().enumerate().rev() {
        by_name.entry(&variable.name).or_default().push(index);
    }
    new.iter().enumerate().filter_map(|(to, variable)| Some((to, by_name.get_mut(&*variable.name)?.pop()?))).collect()
}

/// Gives an object a blueprint and nil variables. The old values are kept.
fn switch(vm: &mut Machine, oid: Oid, blueprint: &Arc<Blueprint>) -> Result<Vec<Value>> {
    let values = vm.variables(oid).iter().map(|&value| vm.keep(value)).collect();
    vm.migrate(oid, blueprint.id)?;
    vm.world_mut().objects[oid].blueprint = Some(blueprint.clone());
    Ok(values)
}

fn mend_closures(vm: &mut Machine, owners: &HashSet<Oid>, closures: Closures) -> Result<()> {
    let is_dated = |closure: ClosureView| {
        owners.contains(&closure.owner())
            && closure.entry().blueprint_id != vm.moi(closure.owner()).blueprint_id
            && calls::needs_its_owner(vm, closure.entry())
    };
    let dated: Vec<_> = vm.closures().filter(|&each| vm.closure(each).is_some_and(is_dated)).collect();
    dated.iter().for_each(|&closure| _ = vm.keep(closure));
    for closure in dated {
        let Some(view) = vm.closure(closure) else { continue };
        let (owner, entry) = (view.owner(), view.entry());
        let namesake =
            super::function(vm, owner, &entry.code().name).map(|each| (BlueprintId(each.blueprint_id), each.slot));
        let old_code = vm.forwarded_blueprint(BlueprintId(entry.blueprint_id), owner).map(|id| (id, entry.slot));
        // A function that waits must be able to finish with the closures that it has made.
        let follows = closures == Closures::Follow || vm.has_frames(owner) || promises::is_suspended_in(vm, owner);
        let (id, slot) = match namesake.or(old_code).filter(|_| follows) {
            Some(found) => found,
            None => (stale_blueprint(vm)?, 0),
        };
        vm.redirect_closure(closure, id, slot)?;
    }
    Ok(())
}

fn stale_blueprint(vm: &mut Machine) -> Result<BlueprintId> {
    if let Some(id) = vm.world().migrations.stale {
        return Ok(id);
    }
    let program = loader::compile(vm, &Source::new("/__stale.lpc", STALE))?;
    let id = loader::register(vm, "/__stale", Arc::new(program))?.id;
    Ok(*vm.world_mut().migrations.stale.insert(id))
}

/// Has an object take one of its ancestors as its program, once the evaluation is over.
pub fn replace_program(vm: &mut Machine, oid: Oid, name: &str) -> Result<()> {
    if vm.world().loader.simul_efuns == Some(oid) {
        fail!("replace_program on simul_efun object");
    }
    let (Some(from), Some(name)) = (vm.world().objects[oid].blueprint.clone(), loader::Name::parse(name)) else {
        fail!("program to replace the current with has to be inherited");
    };
    let (file, mut waiting) = (name.file(), vec![(&from.program, 0)]);
    let (to, variable_base) = loop {
        let Some((program, base)) = waiting.pop() else {
            fail!("program to replace the current with has to be inherited");
        };
        let is_named = *program.path == *file || loader::without_extension(&program.path) == file;
        if is_named && !Arc::ptr_eq(program, &from.program) {
            break (program.clone(), base);
        }
        waiting.extend(program.inherits.iter().rev().map(|each| (&each.program, base + each.variable_base as usize)));
    };
    let handle = vm.pin(vm.valid_handle(oid));
    if vm.world_mut().migrations.replacements.insert(handle, Replacement { from, to, variable_base }).is_some() {
        vm.unpin(handle);
    }
    Ok(())
}

/// Carries out the replacements that were asked for, in the objects that are not running.
#[inline]
pub fn settle(vm: &mut Machine) -> Result<()> {
    if vm.world().migrations.replacements.is_empty() { Ok(()) } else { replace_programs(vm) }
}

fn replace_programs(vm: &mut Machine) -> Result<()> {
    let (mut owners, mut revived) = (HashSet::default(), HashMap::default());
    for (handle, replacement) in std::mem::take(&mut vm.world_mut().migrations.replacements) {
        if vm.object(handle).is_some_and(|oid| vm.has_frames(oid)) {
            vm.world_mut().migrations.replacements.insert(handle, replacement);
            continue;
        }
        vm.keep(handle);
        vm.unpin(handle);
        let Replacement { from, to, variable_base } = replacement;
        let Some(oid) = vm.object(handle).filter(|&oid| vm.moi(oid).blueprint_id == from.id.0) else { continue };
        let objects = &vm.world().objects;
        let loaded = objects.master_named(loader::without_extension(&to.path));
        let loaded = loaded.and_then(|parent| objects[parent].blueprint.clone());
        let blueprint = match (loaded.filter(|each| Arc::ptr_eq(&each.program, &to)), revived.entry(Arc::as_ptr(&to))) {
            (Some(loaded), _) => loaded,
            (None, Entry::Occupied(entry)) => Arc::clone(entry.get()),
            (None, Entry::Vacant(entry)) => entry.insert(loader::register_unnamed(vm, to.clone())?).clone(),
        };
        promises::abandon(vm, oid, "given another program");
        let values = switch(vm, oid, &blueprint)?;
        let kept = values.into_iter().skip(variable_base).take(to.variables.len());
        kept.enumerate().try_for_each(|(index, value)| vm.set_variable(oid, index, value))?;
        let object = &mut vm.world_mut().objects[oid];
        object.is_replaced = true;
        if std::mem::take(&mut object.owns_blueprint) {
            vm.unregister(from.id);
        }
        owners.insert(oid);
    }
    mend_closures(vm, &owners, Closures::Follow)
}
