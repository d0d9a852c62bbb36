//! Which mudlib a command works on, how it is compiled, and which of its files are meant.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueHint};
use hauki::compiler::Dialect;
use hauki::config::Config;
use hauki::{Error, Options};

use super::{Failure, style};

#[derive(Args)]
#[command(next_help_heading = "The mudlib")]
pub struct Mudlib {
    /// Take the mudlib, its include folders and its simul_efuns from this FluffOS config file
    #[arg(long, value_name = "CONFIG")]
    pub config: Option<PathBuf>,
    /// The mudlib's root, where there is no config
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath, conflicts_with = "config")]
    root: Option<PathBuf>,
    /// Look for headers in this folder of the mudlib first
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include: Vec<String>,
    #[command(flatten)]
    dialect: DialectFlags,
}

impl Mudlib {
    pub fn config(&self) -> Result<Config, Failure> {
        if let Some(path) = &self.config {
            return self.dialect.read_config(path);
        }
        let mut config = Config::default();
        config.dialect = Arc::new(self.dialect.dialect()?);
        Ok(config)
    }

    /// The options for one VM. They have no root if no flag gives one.
    pub fn options(&self, config: &Config) -> Options {
        let mut options = match self.config {
            Some(_) => Options::for_game(config.clone()),
            None => Options { root: self.root.clone(), config: config.clone(), ..Options::default() },
        };
        options.include_path.splice(..0, self.include.iter().cloned());
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "The language")]
pub struct DialectFlags {
    /// Take the options that FluffOS is built with from this header
    #[arg(long, value_name = "FILE")]
    local_options: Option<PathBuf>,
    /// Leave out a package, such as uids, with its efuns
    #[arg(long, value_name = "PACKAGE")]
    without: Vec<String>,
    /// Predefine a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// The encoding of the sources and of CONFIG, such as gbk or big5 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    source_encoding: Option<String>,
}

impl DialectFlags {
    /// Reads the config file, and prints the warnings about it.
    pub fn read_config(&self, path: &Path) -> Result<Config, Failure> {
        let dialect = self.dialect()?;
        let bytes = read(path)?;
        let (mut config, warnings) = Config::read(&dialect.encoding().decode(&bytes).0, dialect.clone())
            .map_err(|error| Failure::Input(format!("{}: {error}", path.display())))?;
        for warning in warnings {
            style::warn(&format!("{}: {warning}", path.display()));
        }
        config.find_mudlib_from(path.parent().unwrap_or(path));
        Ok(config)
    }

    fn dialect(&self) -> Result<Dialect, Failure> {
        let mut dialect = Dialect::default();
        if let Some(path) = &self.local_options {
            let at_file = |error| Failure::Input(format!("{}: {error}", path.display()));
            dialect.read_local_options(&read(path)?).map_err(at_file)?;
        }
        self.without.iter().try_for_each(|package| dialect.drop_package(package)).map_err(Failure::Usage)?;
        self.macros.iter().try_for_each(|definition| dialect.predefine(definition)).map_err(Failure::Usage)?;
        self.source_encoding.iter().try_for_each(|label| dialect.set_encoding(label)).map_err(Failure::Usage)?;
        Ok(dialect)
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::Setup(format!("read {}", path.display()), cause))
}

/// Source files of one mudlib, by their names in it.
pub struct Batch {
    /// As the user wrote it, so that messages name files in the same way.
    root: PathBuf,
    pub files: Vec<String>,
}

impl Batch {
    pub fn folder(&self) -> PathBuf {
        Path::new(".").join(&self.root)
    }

    /// The path by which the user knows a file of the mudlib.
    pub fn path_of(&self, name: &str) -> PathBuf {
        let path = self.root.join(name.trim_start_matches('/'));
        path.strip_prefix(".").map_or(path.clone(), Path::to_owned)
    }
}

/// Without a `root`, a folder is a mudlib of its own, and a file's is the folder that it is in. No paths mean
/// all of the root, or else of the working directory.
pub fn batches(paths: &[PathBuf], root: Option<&Path>) -> Result<Vec<Batch>, Failure> {
    let mut batches: Vec<Batch> = Vec::new();
    for path in paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then(|| root.unwrap_or(".".as_ref()))) {
        let is_folder = real(path)?.is_dir();
        if !is_folder && !is_source(path) {
            return Err(Failure::Usage(format!("{} is not a folder, or a .lpc or .c file", path.display())));
        }
        let root = root.or(path.parent().filter(|_| !is_folder)).unwrap_or(path);
        let real_root = real(&Path::new(".").join(root))?;
        let files = if is_folder { sources_under(real(path)?)? } else { vec![real(path)?] };
        if files.is_empty() {
            return Err(Failure::Input(format!("there is no .lpc or .c file in {}", path.display())));
        }
        let files = files.iter().map(|file| name_in(&real_root, file)).collect::<Result<Vec<_>, _>>()?;
        match batches.iter_mut().find(|batch| batch.root == root) {
            Some(batch) => batch.files.extend(files),
            None => batches.push(Batch { root: root.to_owned(), files }),
        }
    }
    for batch in &mut batches {
        batch.files.sort();
        batch.files.dedup();
    }
    Ok(batches)
}

/// Leaves out hidden names, and follows no link to a folder.
fn sources_under(top: PathBuf) -> Result<Vec<PathBuf>, Error> {
    let (mut folders, mut files) = (vec![top], Vec::new());
    while let Some(folder) = folders.pop() {
        let unreadable = |cause| Error::Setup(format!("read {}", folder.display()), cause);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            match entry.path() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                path if entry.file_type().map_err(unreadable)?.is_dir() => folders.push(path),
                path if is_source(&path) => files.push(path),
                _ => {}
            }
        }
    }
    Ok(files)
}

pub fn real(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|cause| Error::Setup(format!("open {}", path.display()), cause))
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lpc" || extension == "c")
}

/// A file's name in the mudlib. Both paths are real.
pub fn name_in(root: &Path, file: &Path) -> Result<String, Failure> {
    let Ok(inside) = file.strip_prefix(root) else {
        return Err(Failure::Usage(format!("{} is not inside the root {}", file.display(), root.display())));
    };
    let Some(name) = inside.to_str() else {
        return Err(Failure::Usage(format!("the name of {} is not UTF-8", file.display())));
    };
    Ok(format!("/{}", name.replace(std::path::MAIN_SEPARATOR, "/")))
}
