//! The file that `--profile` writes.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use hauki::{Error, Vm};
use inferno::flamegraph::{self, Options, Palette, TextTruncateDirection, color::BasicPalette};

use super::style;

#[derive(Clone)]
pub struct ProfileFile(PathBuf);

impl ProfileFile {
    /// Any other extension is refused, so that a forgotten argument cannot cost the user a source file.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let is_known = [".svg", ".folded"].iter().any(|extension| text.to_ascii_lowercase().ends_with(extension));
        is_known.then(|| Self(text.into())).ok_or("expected a name that ends in .svg, or in .folded for text")
    }

    /// Fails now, and not after a long run, if the file cannot be written.
    pub fn start(&self, vm: &mut Vm) -> Result<(), Error> {
        File::create(&self.0).map_err(|cause| self.unwritable(cause))?;
        vm.start_profile()
    }

    pub fn finish(&self, vm: &mut Vm) -> Result<(), Error> {
        let stacks = vm.finish_profile().into_iter().map(|(functions, samples)| {
            let names: Vec<_> =
                functions.iter().map(|name| name.replace(|c: char| c == ';' || c.is_control(), "?")).collect();
            format!("{} {samples}\n", names.join(";"))
        });
        let mut folded: String = stacks.collect();
        if folded.is_empty() {
            style::warn("the profile is empty: LPC ran for less than a millisecond");
        }
        if self.0.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            folded = draw(&folded).map_err(|cause| self.unwritable(cause))?;
        }
        fs::write(&self.0, folded).map_err(|cause| self.unwritable(cause))
    }

    fn unwritable(&self, cause: io::Error) -> Error {
        Error::Setup(format!("write {}", self.0.display()), cause)
    }
}

fn draw(folded: &str) -> io::Result<String> {
    let (mut options, mut picture) = (Options::default(), Vec::new());
    options.title = "Time in LPC functions".into();
    options.count_name = "ms".into();
    options.colors = Palette::Basic(BasicPalette::Hot);
    options.deterministic = true;
    options.text_truncate_direction = TextTruncateDirection::Right;
    flamegraph::from_lines(&mut options, if folded.is_empty() { "(nothing) 1" } else { folded }.lines(), &mut picture)?;
    String::from_utf8(picture).map_err(io::Error::other)
}
