//! Replacing a file in one step, by way of a draft beside it.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use cap_std::fs::{MetadataExt as _, OpenOptions};

use super::{Files, MudPath};

/// How often, and how long, to wait for another process or VM that is saving the same file.
const TURNS: usize = 5000;
const TURN: Duration = Duration::from_millis(1);

impl Files {
    /// Writes a file so that a failure, even of power, leaves either the old one or the new one whole.
    pub fn replace(&self, path: &MudPath, bytes: &[u8]) -> io::Result<()> {
        let (root, draft) = (self.root()?, path.with_suffix(".tmp"));
        let mut file = self.start_draft(&draft)?;
        if let Ok(old) = self.metadata(path) {
            // Not every file system has modes.
            old.permissions().into_std(&file).and_then(|mode| file.set_permissions(mode)).ok();
        }
        let written = file.write_all(bytes).and_then(|()| file.sync_data());
        written.and_then(|()| root.rename(&draft, root, path)).inspect_err(|_| {
            root.remove_file(&draft).ok();
        })
    }

    /// A new, locked file. Only who has a draft's lock renames or removes it, and one without a lock was left by a kill.
    fn start_draft(&self, draft: &MudPath) -> io::Result<File> {
        let root = self.folder()?;
        for _ in 0..TURNS {
            let (file, is_new) = match self.create(draft, OpenOptions::new().create_new(true)) {
                Ok(file) => (file.into_std(), true),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if root.symlink_metadata(draft).is_ok_and(|about| !about.is_file()) => {
                    root.remove_file(draft)?;
                    continue;
                }
                Err(_) => match self.open(draft) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    file => (file?.into_std(), false),
                },
            };
            // Where there are no locks, one process can still save.
            if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
                std::thread::sleep(TURN);
                continue;
            }
            let inode = file.metadata()?.ino();
            match root.symlink_metadata(draft).is_ok_and(|about| about.ino() == inode) {
                true if is_new => return Ok(file),
                true => root.remove_file(draft)?,
                false => {}
            }
        }
        Err(io::Error::new(io::ErrorKind::ResourceBusy, "another process is saving it"))
    }
}
