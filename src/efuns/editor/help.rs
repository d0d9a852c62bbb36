//! The command `h`.

use super::session::{Mode, Session};

/// A command's form, and what it does.
const TOPICS: &[(&str, &str)] = &[
    ("/re/", "go to the next line that matches a regular expression"),
    ("?re?", "go to the previous line that matches"),
    ("=", "show the number of a line"),
    ("a", "add text after a line; a lone . ends the text"),
    ("A", "as a, with autoindent the other way"),
    ("c", "replace lines with new text; a lone . ends the text"),
    ("d", "delete lines"),
    ("e [file]", "edit another file, unless there are unsaved changes"),
    ("E [file]", "edit another file, and drop any changes"),
    ("f [file]", "show or change the name of the file"),
    ("g/re/command", "run a command on each line that matches"),
    ("h[letter]", "show this list, or one command"),
    ("i", "add text before a line; a lone . ends the text"),
    ("I", "indent the whole file as LPC"),
    ("j", "join lines"),
    ("kx", "mark a line with a letter x, which makes 'x its address"),
    ("l", "show lines with a $ at the end of each"),
    ("m address", "move lines to after another"),
    ("n", "turn line numbers on or off"),
    ("o", "the same as a"),
    ("O", "the same as i"),
    ("p", "show lines"),
    ("q", "leave, unless there are unsaved changes"),
    ("Q", "leave, and drop any changes"),
    ("r [file]", "read a file in after a line, or at the end"),
    ("s/re/new/[gp]", "replace the first match, or with g all; & is the match, \\1 a group"),
    ("set [option]", "show or change settings: NAME, noNAME, shiftwidth N, save"),
    ("t address", "copy lines to after another"),
    ("v/re/command", "run a command on each line that does not match"),
    ("w [file]", "write the file"),
    ("W [file]", "add the text to the end of a file"),
    ("x", "write the file and leave"),
    ("z[. - -- ++]", "show a screenful: from here, around, before, further back, further on"),
    ("Z[. - -- ++]", "as z, with more lines"),
    ("", ""),
    ("Addresses", "go before a command: 7, . (here), $ (last), +2, -2, 'x, /re/, ?re?"),
    ("Ranges", "are two addresses with a comma: 1,$p shows everything"),
];

fn print(session: &mut Session, topics: impl Iterator<Item = &'static (&'static str, &'static str)>) {
    topics.for_each(|(form, meaning)| session.say(format!("{form:15}{meaning}").trim_end()));
}

pub fn show(session: &mut Session, topic: &str) {
    let topic = topic.trim();
    let mut found = TOPICS.iter().filter(|(form, _)| !topic.is_empty() && form.starts_with(topic)).peekable();
    if found.peek().is_some() { print(session, found) } else { page(session, 0) }
}

pub fn page(session: &mut Session, from: usize) {
    let end = TOPICS.len().min(from + session.screen_lines - 1);
    print(session, TOPICS[from..end].iter());
    session.mode = Mode::Command;
    if end < TOPICS.len() {
        session.output += "--Return to continue--";
        session.mode = Mode::Help(end);
    }
}
