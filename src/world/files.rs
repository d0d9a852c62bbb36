//! The mudlib's files. Every access goes through one `cap_std` directory, which no path or link can leave.

mod drafts;
mod headers;

use std::cell::{Cell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::{Dir, File, FileExt, Metadata, OpenOptions, OpenOptionsExt};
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

/// The mudlib's folder, and where that is.
pub struct Root {
    folder: Dir,
    path: PathBuf,
}

impl Root {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            folder: Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
            path: std::path::absolute(path)?,
        })
    }

    /// The folder as one that only the compiler reads.
    pub fn into_loader(self) -> SourceLoader {
        let root = Arc::new(self);
        Box::new(move |path| Files { root: Some(root.clone()), ..Files::default() }.source(path))
    }
}

/// Gives the compiler the file at a path, if it has one.
pub type SourceLoader = Box<dyn Fn(&MudPath) -> io::Result<Arc<[u8]>> + Send + Sync>;

#[derive(Default)]
pub struct Files {
    root: Option<Arc<Root>>,
    /// Sources that only the compiler sees. They hide files of the same name.
    pub sources: HashMap<MudPath, Arc<[u8]>>,
    /// Asked in turn for what is not among `sources`, before the root is.
    pub loaders: Vec<SourceLoader>,
    /// How much longer to wait for sources that are empty, as one is for a moment while it is saved.
    pub patience: Cell<Duration>,
    headers: RefCell<headers::Headers>,
}

impl Files {
    pub fn new(root: Option<Root>, sources: HashMap<MudPath, Arc<[u8]>>) -> Self {
        Self { root: root.map(Arc::new), sources, ..Self::default() }
    }

    pub fn has_root(&self) -> bool {
        self.root.is_some()
    }

    /// The same files, for another thread.
    pub fn share(&self) -> Self {
        Self { root: self.root.clone(), ..Self::default() }
    }

    /// For a library that opens files itself: the system's path of a regular file, or of where one can be made. It
    /// leads through no link.
    pub fn real_path(&self, path: &MudPath) -> io::Result<PathBuf> {
        let Root { folder, path: location } = self.root.as_deref().ok_or(io::ErrorKind::NotFound)?;
        let inside = match (folder.symlink_metadata(path), path.split()) {
            (Ok(_), _) if self.metadata(path)?.is_file() => folder.canonicalize(path)?,
            (Ok(_), _) => return Err(io::ErrorKind::Unsupported.into()),
            (Err(_), (parent, name)) => folder.canonicalize(format!(".{parent}"))?.join(name),
        };
        Ok(location.join(inside))
    }

    /// The mudlib's folder, to do anything with. A VM without one has no files.
    pub fn root(&self) -> io::Result<&Dir> {
        self.expect_changes();
        self.folder()
    }

    fn folder(&self) -> io::Result<&Dir> {
        self.root.as_ref().map(|root| &root.folder).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub fn metadata(&self, path: &MudPath) -> io::Result<Metadata> {
        self.folder()?.metadata(path)
    }

    /// Opens a regular file, and gives its size. A pipe or a device could block for ever.
    fn open_with(&self, path: &MudPath, options: &mut OpenOptions) -> io::Result<(File, u64)> {
        let file = self.folder()?.open_with(path, options.custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY))?;
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok((file, metadata.len())) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    /// Opens a regular file for reading, and gives its size.
    pub fn open_sized(&self, path: &MudPath) -> io::Result<(File, u64)> {
        self.open_with(path, OpenOptions::new().read(true))
    }

    pub fn open(&self, path: &MudPath) -> io::Result<File> {
        self.open_sized(path).map(|(file, _)| file)
    }

    /// Opens a regular file for writing, and makes it if there is none.
    pub fn create(&self, path: &MudPath, options: &mut OpenOptions) -> io::Result<File> {
        self.expect_changes();
        self.open_with(path, options.write(true).create(true)).map(|(file, _)| file)
    }

    /// The whole file, unless it has more than `limit` bytes.
    pub fn read(&self, path: &MudPath, limit: usize) -> io::Result<Vec<u8>> {
        let (file, size) = self.open_sized(path)?;
        if size > limit as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        read_at(&file, 0, size as usize)
    }

    /// Removes `old`, if it is there, once `new` has taken its place by [`Files::replace`]. That does not wait for the
    /// new name to reach the disk, so a power cut could otherwise leave neither.
    pub fn retire(&self, old: &MudPath, new: &MudPath) -> io::Result<()> {
        let root = self.root()?;
        if old == new || root.symlink_metadata(old).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Ok(());
        }
        // Some file systems cannot sync a folder, and the file is in place all the same.
        root.open(format!(".{}", new.split().0)).and_then(|folder| folder.sync_all()).ok();
        root.remove_file(old)
    }

    /// A file for the compiler.
    pub fn source(&self, path: &MudPath) -> io::Result<Arc<[u8]>> {
        const LIMIT: usize = 64 << 20;
        self.given_source(path).unwrap_or_else(|| self.patiently(|| self.read(path, LIMIT).map(Arc::from)))
    }

    fn patiently(&self, read: impl Fn() -> io::Result<Arc<[u8]>>) -> io::Result<Arc<[u8]>> {
        const PAUSE: Duration = Duration::from_millis(2);
        loop {
            match (read()?, self.patience.get().checked_sub(PAUSE)) {
                (text, Some(left)) if text.is_empty() => self.patience.set(left),
                (text, _) => return Ok(text),
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// What the host has in place of the root's file.
    fn given_source(&self, path: &MudPath) -> Option<io::Result<Arc<[u8]>>> {
        let is_absent =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
        let texts = self.loaders.iter().map(|load| self.patiently(|| load(path)));
        let loaded = || texts.into_iter().find(|text| !text.as_ref().is_err_and(is_absent));
        self.sources.get(path).cloned().map(Ok).or_else(loaded)
    }
}

/// `count` bytes from `offset` on, or as many as the file has.
pub fn read_at(file: &File, offset: u64, count: usize) -> io::Result<Vec<u8>> {
    let (mut bytes, mut filled) = (vec![0; count], 0);
    while filled < count {
        match file.read_at(&mut bytes[filled..], offset + filled as u64)? {
            0 => break,
            read => filled += read,
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}
