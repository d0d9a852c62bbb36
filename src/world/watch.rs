//! Reloading the programs whose files change, into the live world.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use hauki_interp::{Machine, Value};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::migration::{self, Closures};
use super::{Hosted, evaluation};
use crate::compiler::Program;

/// A file is reloaded once it has been left alone for this long, so that an editor has finished writing it.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Watch {
    _watcher: RecommendedWatcher,
    /// The files that are written to, by their names in the mudlib.
    events: Receiver<String>,
    /// Those that were written to in the last pause.
    restless: HashSet<String>,
}

pub fn start(vm: &mut Machine, root: &Path) -> io::Result<()> {
    let (root, (sender, events)) = (root.canonicalize()?, mpsc::channel());
    let name_of = {
        let root = root.clone();
        move |path: &PathBuf| Some(format!("/{}", path.strip_prefix(&root).ok()?.to_str()?))
    };
    let handler = move |event: notify::Result<Event>| {
        if let Ok(Event { kind: EventKind::Create(_) | EventKind::Modify(_), paths, .. }) = event {
            paths.iter().filter_map(&name_of).for_each(|name| _ = sender.send(name));
        }
    };
    let mut watcher = notify::recommended_watcher(handler).map_err(io::Error::other)?;
    watcher.watch(&root, RecursiveMode::Recursive).map_err(io::Error::other)?;
    let world = vm.world_mut();
    world.loader.watch = Some(Watch { _watcher: watcher, events, restless: HashSet::default() });
    world.timers.add_chore(PAUSE, look);
    Ok(())
}

fn look(vm: &mut Machine) {
    let Some(watch) = &mut vm.world_mut().loader.watch else { return };
    // A game saves all the time.
    let written = watch.events.try_iter().filter(|name| ![".o", ".gz", ".tmp"].iter().any(|end| name.ends_with(end)));
    let mut changed = std::mem::replace(&mut watch.restless, written.collect());
    changed.retain(|name| !watch.restless.contains(name));
    if !changed.is_empty() {
        reload(vm, &changed);
    }
}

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
fn reload(vm: &mut Machine, changed: &HashSet<String>) {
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
    let mut failed = HashSet::default();
    for (handle, program) in &programs {
        let is_renewed = |parent: &&Program| is_made_from(parent, changed) && !failed.contains(&parent.path);
        let is_due = is_made_from(program, changed) || ancestors(program).iter().any(is_renewed);
        let Some(oid) = vm.object(*handle).filter(|_| is_due) else { continue };
        let note = match evaluation::run(vm, |vm| migration::recompile(vm, oid, Closures::Follow)) {
            Some(1) => format!("reloaded {} in 1 object\n", program.path),
            Some(count) => format!("reloaded {} in {count} objects\n", program.path),
            None => {
                failed.insert(program.path.clone());
                format!("cannot reload {}: its old code runs on\n", program.path)
            }
        };
        vm.world_mut().console.log(&note);
    }
}
