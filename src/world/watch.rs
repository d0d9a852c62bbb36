//! Noticing that source files change.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use hauki_interp::Machine;
use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Hosted, reload};

/// How often changes are looked for.
const PERIOD: Duration = Duration::from_millis(25);
/// How long a file must be left alone after it was closed or renamed: others may be saved with it.
const AFTER_SAVE: Duration = Duration::from_millis(10);
/// The same for one that may still be open. Half a file could compile, and its objects would lose variables.
const AFTER_WRITE: Duration = Duration::from_millis(500);

pub struct Watch {
    _watcher: RecommendedWatcher,
    /// The files that are written to, by their names in the mudlib, and when to reload each.
    events: Receiver<(String, Instant)>,
    due: HashMap<String, Instant>,
}

pub fn start(vm: &mut Machine, folders: &[PathBuf]) -> io::Result<()> {
    let roots = folders.iter().map(|folder| folder.canonicalize()).collect::<io::Result<Vec<_>>>()?;
    let (sender, events) = mpsc::channel();
    let name_in = |root: &Path, path: &Path| Some(format!("/{}", path.strip_prefix(root).ok()?.to_str()?));
    let watched = roots.clone();
    let handler = move |event: notify::Result<Event>| {
        let Ok(Event { kind, paths, .. }) = event else { return };
        let pause = match kind {
            EventKind::Access(AccessKind::Close(AccessMode::Write)) | EventKind::Modify(ModifyKind::Name(_)) => {
                AFTER_SAVE
            }
            EventKind::Create(_) | EventKind::Modify(_) => AFTER_WRITE,
            _ => return,
        };
        let names = paths.iter().flat_map(|path| roots.iter().filter_map(|root| name_in(root, path)));
        // A game saves all the time.
        let sources = names.filter(|name| ![".o", ".gz", ".tmp"].iter().any(|end| name.ends_with(end)));
        sources.for_each(|name| _ = sender.send((name, Instant::now() + pause)));
    };
    let mut watcher = notify::recommended_watcher(handler).map_err(io::Error::other)?;
    watched.iter().try_for_each(|root| watcher.watch(root, RecursiveMode::Recursive)).map_err(io::Error::other)?;
    let world = vm.world_mut();
    if world.loader.watch.replace(Watch { _watcher: watcher, events, due: HashMap::default() }).is_none() {
        world.timers.add_chore(PERIOD, look);
    }
    Ok(())
}

fn look(vm: &mut Machine) {
    let Some(watch) = &mut vm.world_mut().loader.watch else { return };
    watch.due.extend(watch.events.try_iter());
    let now = Instant::now();
    let changed: HashSet<_> = watch.due.extract_if(|_, due| *due <= now).map(|(name, _)| name).collect();
    if changed.is_empty() {
        return;
    }
    // The next save may have begun already.
    vm.world().files.patience.set(AFTER_WRITE);
    reload::reload(vm, &changed, |vm, path, result| {
        let note = match result {
            Ok(1) => format!("reloaded {path} in 1 object\n"),
            Ok(count) => format!("reloaded {path} in {count} objects\n"),
            Err(_) if vm.world().serving => format!("cannot reload {path}: its old code runs on\n"),
            Err(error) => format!("cannot reload {path}: its old code runs on\n{error}\n"),
        };
        vm.world_mut().console.log(&note);
    });
    vm.world().files.patience.take();
}
