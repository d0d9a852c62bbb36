//! Headers stay in memory: a mudlib includes the same few dozen in every file.

use std::io;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use nix::fcntl::AtFlags;
use nix::sys::stat::{FileStat, fstatat};

use super::{Files, MudPath};
use crate::compiler::Source;

/// Bytes past which the cache starts afresh.
const CAPACITY: usize = 16 << 20;

#[derive(Default)]
pub struct Headers {
    by_path: HashMap<MudPath, Header>,
    bytes: usize,
    /// Goes up whenever files may have changed.
    era: u64,
}

struct Header {
    source: Source,
    stamp: Stamp,
    /// When the stamp was last compared with the file's.
    era: u64,
}

/// What any change to a file, or to the path that leads to it, alters.
#[derive(PartialEq)]
struct Stamp {
    identity: (u64, u64, i64),
    changed: Duration,
}

impl Stamp {
    fn of(status: &FileStat) -> Self {
        let changed = Duration::new(status.st_ctime as u64, status.st_ctime_nsec as u32);
        Self { identity: (status.st_dev, status.st_ino, status.st_size), changed }
    }

    /// File times are coarse, so a file that has only just changed can change again and keep its stamp.
    fn has_settled(&self) -> bool {
        let tick = Duration::from_millis(if self.changed.subsec_nanos() == 0 { 3000 } else { 50 });
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.saturating_sub(self.changed) > tick)
    }
}

impl Files {
    /// A program is about to change files, or an evaluation is starting, before which anyone may have.
    #[inline]
    pub fn expect_changes(&self) {
        self.headers.borrow_mut().era += 1;
    }

    /// An included file. One that has not changed is not read again.
    pub fn header(&self, path: &MudPath) -> io::Result<Source> {
        let named = |text| Source { path: path.as_str().into(), text };
        if let Some(text) = self.given_source(path) {
            return text.map(named);
        }
        let mut headers = self.headers.borrow_mut();
        let era = headers.era;
        let cached = headers.by_path.get_mut(path);
        if let Some(header) = cached.as_ref().filter(|header| header.era == era) {
            return Ok(header.source.clone());
        }
        // This follows links out of the mudlib, but only what the sandbox has let `read` open is ever given out.
        let relative: &std::path::Path = path.as_ref();
        let stamp = Stamp::of(&fstatat(self.folder()?, relative, AtFlags::empty())?);
        if let Some(header) = cached.filter(|header| header.stamp == stamp) {
            header.era = era;
            return Ok(header.source.clone());
        }
        let (has_settled, source) = (stamp.has_settled(), named(self.source(path)?));
        if headers.bytes > CAPACITY {
            *headers = Headers { era, ..Headers::default() };
        }
        if has_settled {
            headers.bytes += source.text.len() + path.as_str().len() + size_of::<Header>();
            headers.by_path.insert(path.clone(), Header { source: source.clone(), stamp, era });
        }
        Ok(source)
    }
}
