//! The commands, by their letters.

use hauki_interp::Machine;

use super::addresses::{Addresses, take, take_mark};
use super::buffer::Line;
use super::session::Session;
use super::settings::Switch;
use super::{Outcome, Refusal, help, indent};
use crate::world::{Access, Hosted, master};

const UNSAVED: Refusal = Refusal::Said("To quit without saving: Q\nSave and quit: x");
const UNKNOWN: Refusal = Refusal::Said("Unrecognized command.");

impl Session {
    pub fn command(&mut self, vm: &mut Machine, mut rest: &str, in_global: bool) -> Outcome<()> {
        let addresses = self.take_addresses(&mut rest)?;
        let (current, last) = (self.buffer.current, self.buffer.last());
        let Some(letter) = take(&mut rest, |_| true) else { return self.go_to(addresses) };
        match letter {
            'e' | 'E' | 'f' | 'r' if self.is_restricted => Err(Refusal::RESTRICTED),
            'w' | 'W' if self.is_restricted && !rest.is_empty() => Err(Refusal::RESTRICTED),
            'a' | 'A' | 'o' | 'i' | 'O' | 'c' if in_global || !rest.is_empty() => Err(Refusal::SYNTAX),
            'd' | 'j' | 'l' | 'p' | 'P' | 'q' | 'Q' | 'x' | 'I' if !rest.is_empty() => Err(Refusal::SYNTAX),
            'q' | 'e' if self.buffer.is_changed && (letter == 'q' || addresses.forbid().is_ok()) => Err(UNSAVED),
            'a' | 'A' | 'o' | 'i' | 'O' | 'c' => self.open_lines(letter, addresses),
            'd' => self.delete(addresses),
            'e' | 'E' | 'f' | 'r' | 'w' | 'W' | 'x' => self.file_command(vm, letter, addresses, rest),
            'g' | 'v' if !in_global => self.global(vm, addresses, rest, letter == 'g'),
            'h' | 'H' => {
                help::show(self, rest);
                Ok(())
            }
            'I' => addresses.forbid().and_then(|()| indent::indent(self)),
            'j' => self.join(addresses),
            'k' => {
                let (mark, lines) = (take_mark(&mut rest)?, addresses.lines_or(current, current)?);
                (1..=last).for_each(|number| *self.buffer.marks(number) &= !mark);
                *self.buffer.marks(*lines.start()) |= mark;
                Ok(())
            }
            'l' | 'p' | 'P' => self.print(addresses.lines_or(current, current)?, letter == 'l'),
            'm' | 't' => self.transfer(addresses, rest, letter == 'm'),
            'n' => {
                self.settings.toggle(Switch::Number);
                let [number, list] = [Switch::Number, Switch::List].map(|switch| self.settings.state(switch as usize));
                self.say(format_args!("number {number}, list {list}"));
                Ok(())
            }
            'q' | 'Q' => addresses.forbid().map(|()| self.is_over = true),
            's' => match rest.strip_prefix("et") {
                Some(options) if options.is_empty() || options.starts_with([' ', '\t']) => self.set(vm, options),
                _ => self.substitute(addresses, rest),
            },
            'z' | 'Z' => self.scroll(*addresses.lines_or(current, current)?.start(), rest, letter == 'Z'),
            '=' => {
                self.say(addresses.or(current, current).1);
                Ok(())
            }
            _ => Err(UNKNOWN),
        }
    }

    /// What addresses do alone. Without any, the next line is meant.
    fn go_to(&mut self, addresses: Addresses) -> Outcome<()> {
        let next = self.buffer.current + 1;
        match addresses {
            Addresses::None if next > self.buffer.last() => Err(Refusal::Said("End of file.")),
            Addresses::One(0) => Ok(()),
            _ => self.print(addresses.lines_or(next, next)?, false),
        }
    }

    fn open_lines(&mut self, letter: char, addresses: Addresses) -> Outcome<()> {
        let (current, indents) = (self.buffer.current, self.settings.has(Switch::AutoIndent) != (letter == 'A'));
        if letter == 'c' {
            let lines = addresses.lines_or(current, current)?;
            self.start_inserting(lines.start() - 1, *lines.start(), indents);
            return self.buffer.splice(lines.start() - 1, lines.count(), Vec::new()).map(drop);
        }
        let number = addresses.single_or(current)?;
        self.start_inserting(number.saturating_sub(usize::from(matches!(letter, 'i' | 'O'))), number, indents);
        Ok(())
    }

    fn delete(&mut self, addresses: Addresses) -> Outcome<()> {
        let lines = addresses.lines_or(self.buffer.current, self.buffer.current)?;
        self.buffer.splice(lines.start() - 1, lines.clone().count(), Vec::new())?;
        let current = self.buffer.last().min(*lines.start());
        self.buffer.current = current;
        if self.settings.has(Switch::DeletePrint) && current > 0 {
            self.print(current..=current, false)
        } else {
            Ok(())
        }
    }

    fn join(&mut self, addresses: Addresses) -> Outcome<()> {
        let (first, mut last) = addresses.lines_or(self.buffer.current, self.buffer.current)?.into_inner();
        if !matches!(addresses, Addresses::Two(..)) {
            last = self.buffer.last().min(first + 1);
        }
        if first < last {
            let joined: Vec<u8> = self.buffer.lines(first..=last).flat_map(|line| &line.bytes).copied().collect();
            self.buffer.splice(first, last - first, Vec::new())?;
            self.buffer.rewrite(first, &joined)?;
        }
        Ok(())
    }

    /// Moves or copies lines.
    fn transfer(&mut self, addresses: Addresses, mut rest: &str, moves: bool) -> Outcome<()> {
        let lines = addresses.lines_or(self.buffer.current, self.buffer.current)?;
        let Some(mut after) = self.take_address(&mut rest)?.filter(|&after| after <= self.buffer.last()) else {
            return Err(if moves { Refusal::FAILED } else { Refusal::Said("Bad destination for move or copy.") });
        };
        let (first, count) = (*lines.start(), lines.clone().count());
        let taken = match moves {
            true if lines.contains(&after) => return Err(Refusal::BAD_RANGE),
            true => self.buffer.splice(first - 1, count, Vec::new())?,
            false => self.buffer.lines(lines).map(|line| Line::new(&*line.bytes)).collect(),
        };
        if moves && after > first {
            after -= count;
        }
        self.buffer.splice(after, 0, taken).map(drop)
    }

    fn scroll(&mut self, from: usize, direction: &str, is_tall: bool) -> Outcome<()> {
        let height = self.screen_lines;
        let (span, half) = if is_tall { (height + 3, height / 2 + 2) } else { (height - 2, height / 2) };
        let page = |first: usize| (first.max(1), first.max(1) + span);
        let (first, last) = match direction {
            "" | "+" => page(from),
            "++" => page(from + span),
            "-" => page(from.saturating_sub(span)),
            "--" => page(from.saturating_sub(2 * span)),
            "." => (from.saturating_sub(half).max(1), from + half - usize::from(!is_tall)),
            _ => return Ok(()),
        };
        self.print(first..=last.min(self.buffer.last()), false)
    }

    fn set(&mut self, vm: &mut Machine, options: &str) -> Outcome<()> {
        let mut words = options.split_ascii_whitespace();
        match words.next() {
            None => self.output += &self.settings.describe(),
            Some("save") => {
                let args = |vm: &Machine| Ok(vec![vm.handle_or_zero(Some(self.owner)), vm.new_int(self.settings.0)]);
                if master::consult(vm, "save_ed_setup", args)?.is_none_or(|answer| vm.is_zero(answer)) {
                    return Err(Refusal::Said("`set' command failed."));
                }
            }
            Some(name) => self.settings.set(name, words.next())?,
        }
        Ok(())
    }

    fn file_command(&mut self, vm: &mut Machine, letter: char, addresses: Addresses, rest: &str) -> Outcome<()> {
        let last = self.buffer.last();
        match letter {
            'r' => _ = addresses.single_or(last)?,
            'w' | 'W' => {}
            _ => addresses.forbid()?,
        }
        let path = self.file_argument(vm, rest, if "wWx".contains(letter) { Access::Write } else { Access::Read })?;
        match letter {
            'f' if rest.trim().is_empty() => self.say(path.as_str()),
            'f' => self.rename(vm, &path),
            'r' => {
                let lines = self.read(vm, &path)?.ok_or(Refusal::FAILED)?;
                self.buffer.splice(addresses.single_or(last)?, 0, lines)?;
            }
            'w' | 'W' => self.write(vm, &path, addresses.lines_or(1, last)?, letter == 'W')?,
            'x' => {
                self.write(vm, &path, 1..=last, false)?;
                self.is_over = true;
            }
            _ => self.load(vm, &path)?,
        }
        Ok(())
    }
}
