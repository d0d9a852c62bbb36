//! The one file that `run`, `ast` and `disasm` work on.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use hauki::{Options, Vm};

use super::Failure;
use super::mudlib::{is_source, name_in, read, real};

#[derive(Args)]
pub struct Script {
    /// An LPC source file: .lpc, .c, or one that starts with #!
    file: PathBuf,
    /// The mudlib's root, which must hold FILE [default: the folder of FILE]
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
}

impl Script {
    /// A VM for the script's mudlib, and the script's name in that.
    pub fn open(&self, mut options: Options) -> Result<(Vm, String), Failure> {
        let path = real(&self.file)?;
        if !path.is_file() || !is_source(path.as_os_str().to_ascii_lowercase().as_ref()) && !is_command(&path) {
            let file = self.file.display();
            return Err(Failure::Usage(format!("{file} is not a .lpc or .c file, and does not start with #!")));
        }
        let root = real(self.root.as_deref().or(path.parent()).unwrap_or(&path))?;
        let mut name = name_in(&root, &path)?;
        if !is_source(&path) {
            name += ".lpc";
            options.sources.push((name.clone(), read(&path)?));
        }
        Ok((Vm::new(Options { root: Some(root), ..options })?, name))
    }
}

fn is_command(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
