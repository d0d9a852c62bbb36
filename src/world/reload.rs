//! Reloading the programs whose files have changed, into the live world.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use hauki_interp::{Machine, Result};

use super::loader::Blueprint;
use super::migration::{self, Closures};
use super::{Hosted, evaluation};
use crate::compiler::Program;

/// So many programs share one walk over the heap. Their old code all stays registered until it is done.
const BATCH: usize = 256;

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
    let blueprints = vm.live_objects().filter_map(|oid| vm.world().objects[oid].blueprint.as_ref());
    let blueprints: HashMap<_, _> = blueprints.map(|blueprint| (blueprint.id, blueprint)).collect();
    if !blueprints.values().any(|blueprint| is_made_from(&blueprint.program, changed)) {
        return;
    }
    let mut blueprints: Vec<_> = blueprints.into_values().cloned().collect();
    blueprints.sort_by(|a, b| {
        (a.program.ancestors, &a.program.path, a.id).cmp(&(b.program.ancestors, &b.program.path, b.id))
    });
    let may_wait = std::mem::take(&mut vm.world_mut().may_wait);
    let mut failed = HashSet::default();
    // Programs with as many ancestors do not inherit each other.
    let generations = blueprints.chunk_by(|a, b| a.program.ancestors == b.program.ancestors);
    for batch in generations.flat_map(|generation| generation.chunks(BATCH)) {
        let is_renewed = |parent: &&Program| is_made_from(parent, changed) && !failed.contains(&parent.path);
        let is_due = |program: &Program| is_made_from(program, changed) || ancestors(program).iter().any(is_renewed);
        let due: Vec<_> = batch.iter().filter(|blueprint| is_due(&blueprint.program)).cloned().collect();
        let mark = vm.mark();
        renew(vm, due, |vm, program, result| {
            failed.extend(result.is_err().then(|| program.path.clone()));
            tell(vm, &program.path, result);
        });
        vm.release_to(mark);
    }
    vm.world_mut().may_wait = may_wait;
}

/// Each program has an evaluation for compiling, and another for its variables.
fn renew(vm: &mut Machine, due: Vec<Arc<Blueprint>>, mut tell: impl FnMut(&mut Machine, &Program, Result<usize>)) {
    fn step<T>(vm: &mut Machine, job: impl FnOnce(&mut Machine) -> Result<T>) -> Result<T> {
        evaluation::attempt(vm, |vm| migration::alone(vm, job))
    }

    let mut renewals = Vec::new();
    for old in due {
        if vm.world().stop.is_some() {
            return;
        }
        match step(vm, |vm| migration::compile_again(vm, old.clone())) {
            Ok(renewal) => renewals.extend(renewal),
            Err(error) => tell(vm, &old.program, Err(error)),
        }
    }
    if renewals.is_empty() {
        return;
    }
    let installed = step(vm, |vm| migration::install(vm, &renewals, Closures::Follow));
    let installed = installed.unwrap_or_else(|error| renewals.iter().map(|_| Err(error.clone())).collect());
    for (renewal, renewed) in renewals.iter().zip(installed) {
        let result = renewed.and_then(|renewed| step(vm, |vm| renewed.initialise(vm)));
        tell(vm, &renewal.old.program, result);
    }
}
