//! Reloading the programs whose files have changed, into the live world.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use hauki_interp::{Machine, Result, Value};

use super::migration::{self, Closures};
use super::{Hosted, evaluation};
use crate::compiler::Program;

fn is_made_from(program: &Program, files: &HashSet<String>) -> bool {
    program.includes.iter().chain([&program.path]).any(|file| files.contains(&**file))
}

/// The programs that `program` inherits, each once.
fn ancestors(program: &Program) -> Vec<&Program> {
    let (mut all, mut seen, mut next) = (vec![program], HashSet::default(), 0);
    while let Some(&heir) = all.get(next) {
        let parents = heir.inherits.iter().map(|inherit| &inherit.program);
        all.extend(parents.filter(|parent| seen.insert(Arc::as_ptr(parent))).map(|parent| &**parent));
        next += 1;
    }
    all.split_off(1)
}

/// Recompiles every program that is made from one of the `changed` files, or inherits one that is, parents first.
/// `tell` is given the path of each, and the number of its objects or why its old code runs on.
pub fn reload(vm: &mut Machine, changed: &HashSet<String>, mut tell: impl FnMut(&mut Machine, &str, Result<usize>)) {
    let mut programs: HashMap<u32, (Value, Arc<Program>)> = HashMap::default();
    for oid in vm.live_objects() {
        if let Some(blueprint) = &vm.world().objects[oid].blueprint {
            programs.entry(blueprint.id.0).or_insert_with(|| (vm.hold(oid), blueprint.program.clone()));
        }
    }
    let mut programs: Vec<_> = programs.into_values().collect();
    if !programs.iter().any(|(_, program)| is_made_from(program, changed)) {
        return;
    }
    programs.sort_by(|(_, a), (_, b)| (a.ancestors, &a.path).cmp(&(b.ancestors, &b.path)));
    let leave = std::mem::take(&mut vm.world_mut().may_wait);
    let mut failed = HashSet::default();
    for (handle, program) in &programs {
        let is_renewed = |parent: &&Program| is_made_from(parent, changed) && !failed.contains(&parent.path);
        let is_due = is_made_from(program, changed) || ancestors(program).iter().any(is_renewed);
        let Some(oid) = vm.object(*handle).filter(|_| is_due) else { continue };
        if vm.world().stop.is_some() {
            break;
        }
        let mark = vm.mark();
        let result = evaluation::attempt(vm, |vm| migration::recompile(vm, oid, Closures::Follow));
        vm.release_to(mark);
        if result.is_err() {
            failed.insert(program.path.clone());
        }
        tell(vm, &program.path, result);
    }
    vm.world_mut().may_wait = leave;
}
