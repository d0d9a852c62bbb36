//! `hauki new`: writes the starter world, which the binary carries.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use hauki::Error;

use super::{Failure, print};

pub const EXAMPLES: &str = "\
Examples:
  hauki new game && hauki serve game/config --watch";

macro_rules! starter {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../examples/starter/", $path)))),*] };
}

/// A list, because the folder also gets the saves of whoever plays in it.
const STARTER: &[(&str, &str)] = starter![
    "README.md",
    "config",
    "lib/include/world.h",
    "lib/login.lpc",
    "lib/master.lpc",
    "lib/monsters/crayfish.lpc",
    "lib/monsters/pike.lpc",
    "lib/rooms/deep.lpc",
    "lib/rooms/jetty.lpc",
    "lib/rooms/reeds.lpc",
    "lib/rooms/shore.lpc",
    "lib/std/living.lpc",
    "lib/std/monster.lpc",
    "lib/std/player.lpc",
    "lib/std/room.lpc",
    "lib/tests/world.lpc",
];

/// Saves hold password hashes.
const IGNORED: (&str, &str) = (".gitignore", "/lib/save/\n");

#[derive(Args)]
pub struct New {
    /// The folder to make. If it exists, no file in it is replaced
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl New {
    pub fn perform(&self) -> Result<(), Failure> {
        let is_taken = |name: &str| self.folder.join(name).symlink_metadata().is_ok();
        if let Some((name, _)) = STARTER.iter().find(|file| is_taken(file.0)) {
            let taken = self.folder.join(name);
            return Err(Failure::Input(format!("{} exists already, so nothing was written", taken.display())));
        }
        for (name, text) in STARTER.iter().chain((!is_taken(IGNORED.0)).then_some(&IGNORED)) {
            let path = self.folder.join(name);
            write(&path, text).map_err(|cause| Error::Setup(format!("write {}", path.display()), cause))?;
        }
        let config = self.folder.join("config");
        let config = config.to_string_lossy();
        print(format!(
            "Wrote a game to {}. Start it, and open http://127.0.0.1:4080:\n\n    hauki serve {} --watch\n",
            self.folder.display(),
            shlex::try_quote(&config).unwrap_or_default()
        ))
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}
