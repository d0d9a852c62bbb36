//! The mudlib's files. Every access goes through one `cap_std` directory, which no path or link can leave.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// A path in the mudlib. It starts with a slash, and has no empty, `.` or `..` part.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MudPath(String);

impl MudPath {
    /// Refuses a path with `..` in it.
    pub fn new(path: &str) -> Option<Self> {
        if path.split('/').any(|part| part == "..") { None } else { Self::resolved(path) }
    }

    /// Follows `..`, but not above the root.
    pub fn resolved(path: &str) -> Option<Self> {
        let mut clean = String::with_capacity(path.len() + 1);
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => clean.truncate(clean.rfind('/')?),
                _ => clean.extend(["/", part]),
            }
        }
        if clean.is_empty() {
            clean.push('/');
        }
        Some(Self(clean))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folder, which ends in a slash, and the last part.
    pub fn split(&self) -> (&str, &str) {
        self.0.split_at(self.0.rfind('/').map_or(0, |slash| slash + 1))
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{}{suffix}", self.0))
    }
}

impl AsRef<Path> for MudPath {
    /// Relative to the root.
    fn as_ref(&self) -> &Path {
        Path::new(if self.0.len() == 1 { "." } else { &self.0[1..] })
    }
}

#[derive(Default)]
pub struct Files {
    root: Option<Dir>,
    /// Sources that only the compiler sees. They hide files of the same name.
    sources: HashMap<MudPath, Arc<[u8]>>,
}

impl Files {
    pub fn new(root: Option<Dir>, sources: HashMap<MudPath, Arc<[u8]>>) -> Self {
        Self { root, sources }
    }

    /// The mudlib's folder. A VM without one has no files.
    pub fn root(&self) -> io::Result<&Dir> {
        self.root.as_ref().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub fn metadata(&self, path: &MudPath) -> io::Result<Metadata> {
        self.root()?.metadata(path)
    }

    /// Opens a regular file: a pipe or a device could block for ever.
    pub fn open(&self, path: &MudPath) -> io::Result<File> {
        if self.metadata(path)?.is_file() { self.root()?.open(path) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    /// Opens a regular file for writing, and makes it if there is none.
    pub fn create(&self, path: &MudPath, options: &mut OpenOptions) -> io::Result<File> {
        match self.metadata(path) {
            Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => Err(io::ErrorKind::Unsupported.into()),
            _ => self.root()?.open_with(path, options.write(true).create(true)),
        }
    }

    /// The whole file, unless it has more than `limit` bytes.
    pub fn read(&self, path: &MudPath, limit: usize) -> io::Result<Vec<u8>> {
        let mut file = self.open(path)?;
        let size = file.metadata()?.len();
        if size > limit as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Writes a file so that a failure leaves the old one whole.
    pub fn replace(&self, path: &MudPath, bytes: &[u8]) -> io::Result<()> {
        let (root, draft) = (self.root()?, path.with_suffix(".tmp"));
        let written = self.create(&draft, OpenOptions::new().truncate(true)).and_then(|mut file| file.write_all(bytes));
        written.and_then(|()| root.rename(&draft, root, path)).inspect_err(|_| {
            root.remove_file(&draft).ok();
        })
    }

    /// A file for the compiler.
    pub fn source(&self, path: &MudPath) -> io::Result<Arc<[u8]>> {
        const LIMIT: usize = 64 << 20;
        match self.sources.get(path) {
            Some(text) => Ok(text.clone()),
            None => self.read(path, LIMIT).map(Arc::from),
        }
    }
}
