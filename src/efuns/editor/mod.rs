//! The line editor, with both of its interfaces: `ed` takes over a connection, and `ed_start` is driven by `ed_cmd`.

mod addresses;
mod buffer;
mod commands;
mod files;
mod help;
mod indent;
mod patterns;
mod session;
mod settings;

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Args, Error, Machine, Oid, Result, Value, fail};

use super::parser::Member;
use crate::world::calls::call_named;
use crate::world::roles::is_connected;
use crate::world::{Access, Hosted, messages};
use session::{Mode, Session};

efuns! {
    /// Puts `this_player()` into [the editor](editor.md): `ed(file, write_function, exit_function, restricted, lines)`.
    /// Any argument can be left out; a single function is the exit function. Only with `OLD_ED`.
    "void ed(string?, string|int?, string|int?, int?, int?)", Any => ed;
    /// Starts [the editor](editor.md) for the current object, and gives what it prints:
    /// `ed_start(file, restricted, lines)`. As the last argument, a second one other than 1 is `lines`.
    /// Only without `OLD_ED`.
    "string ed_start(string?, int?, int?)", Any => ed_start;
    /// Gives the current object's editor a line, and gives what it prints.
    "string ed_cmd(string)", Any => ed_cmd;
    /// -1 outside the editor, 0 at its prompt, -2 in the middle of its help, or the number of the line to be typed.
    "int query_ed_mode()", ReadsFrames => query_ed_mode;
    /// The file that an object is editing, or 0.
    "string in_edit(object = this_object())", Pure => in_edit;
}

/// Why a command was not carried out.
enum Refusal {
    /// For the user to read.
    Said(&'static str),
    Error(Error),
}

impl Refusal {
    const BAD_RANGE: Self = Self::Said("Bad line range.");
    const FAILED: Self = Self::Said("Failed command.");
    const RESTRICTED: Self = Self::Said("That command is restricted.");
    const SYNTAX: Self = Self::Said("Bad command syntax.");
    const TOO_LARGE: Self = Self::Said("The text would be too large for the editor.");
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Outcome<T> = std::result::Result<T, Refusal>;

/// An object's place in the editor.
struct Desk {
    file: String,
    takes_input: bool,
    /// Tells it from other desks, wherever it moves.
    opened_for: Member,
    /// Out while it runs a command, during which the mudlib can be called.
    session: Option<Box<Session>>,
}

#[derive(Default)]
pub struct State(HashMap<Oid, Desk>);

fn sessions(vm: &mut Machine) -> &mut HashMap<Oid, Desk> {
    &mut vm.world_mut().efuns_mut().editor.0
}

fn desk(vm: &Machine, owner: Oid) -> Option<&Desk> {
    vm.world().efuns().editor.0.get(&owner)
}

fn mode(vm: &Machine, owner: Oid) -> Option<(Mode, usize)> {
    desk(vm, owner)?.session.as_ref().map(|session| (session.mode, session.buffer.current))
}

/// Seats a new session, reads its file, and gives what it prints.
fn start(vm: &mut Machine, mut session: Session, file: Option<&str>, takes_input: bool) -> Result<String> {
    let path = file.map(|file| session.permit(vm, file, Access::Read)).transpose()?.flatten();
    let outcome = path.ok_or(Refusal::Said("No file.")).and_then(|path| session.load(vm, &path));
    session.report(outcome)?;
    session.buffer.current = session.buffer.last().min(1);
    let (owner, output) = (session.owner, std::mem::take(&mut session.output));
    if vm.is_alive(owner) {
        // An object with extras is not destructed without a call of `abandon`.
        vm.world_mut().objects[owner].extra_mut();
        let opened_for = Member::of(vm, owner);
        sessions(vm).insert(
            owner,
            Desk { file: session.file.clone(), takes_input, opened_for, session: Some(Box::new(session)) },
        );
    }
    Ok(output)
}

/// Gives a held object's session a line. Gives what it prints, and the session itself if that has ended it.
fn run(vm: &mut Machine, owner: Oid, line: &str) -> Result<(String, Option<Box<Session>>)> {
    let taken = sessions(vm).get_mut(&owner).and_then(|desk| Some((desk.session.take()?, desk.opened_for)));
    let Some((mut session, opened_for)) = taken else {
        fail!("The editor is in the middle of another command.");
    };
    let result = session.input(vm, line);
    let output = std::mem::take(&mut session.output);
    // The mudlib may have moved the connection meanwhile, and the desk with it.
    let is_waiting = |desk: &Desk| desk.session.is_none() && desk.opened_for == opened_for;
    let seat = sessions(vm).iter().find(|(_, desk)| is_waiting(desk)).map(|(&owner, _)| owner);
    let owner = seat.unwrap_or(owner);
    if session.is_over {
        sessions(vm).remove(&owner);
        return result.map(|()| (output + "Exit from ed.\n", Some(session)));
    }
    session.owner = owner;
    if let Some(desk) = sessions(vm).get_mut(&owner) {
        desk.session.get_or_insert(session);
    }
    result.map(|()| (output, None))
}

fn file_argument(vm: &Machine, args: &Args) -> Result<Option<String>> {
    args.has(0).then(|| args.str(vm, 0).map(String::from)).transpose()
}

fn ed_start(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (owner, file) = (vm.current_oid(), file_argument(vm, args)?);
    let (is_restricted, lines) = match (args.int(vm, 1)?, args.has(2)) {
        (lines, false) if lines != 1 => (false, lines),
        (flag, _) => (flag != 0, args.int(vm, 2)?),
    };
    if desk(vm, owner).is_some() {
        fail!("ed_start() called while an ed session is already started.");
    }
    let session = Session::new(vm, owner, is_restricted, lines)?;
    let output = start(vm, session, file.as_deref(), false)?;
    vm.new_string(&output)
}

fn ed_cmd(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (owner, line) = (vm.current_oid(), args.str(vm, 0)?.to_owned());
    if desk(vm, owner).is_none() {
        fail!("ed_cmd() called with no ed session active.");
    }
    let (output, _) = run(vm, owner, &line)?;
    vm.new_string(&output)
}

fn query_ed_mode(vm: &mut Machine, _: &Args) -> Result<Value> {
    Ok(vm.new_int(match mode(vm, vm.current_oid()) {
        _ if desk(vm, vm.current_oid()).is_none() => -1,
        Some((Mode::Help(_), _)) => -2,
        Some((Mode::Insert(_), current)) => current as i64 + 1,
        _ => 0,
    }))
}

fn in_edit(vm: &mut Machine, args: &Args) -> Result<Value> {
    desk(vm, args.object(vm, 0)?).map_or(Ok(Value::ZERO), |desk| vm.new_string(&desk.file))
}

fn ed(vm: &mut Machine, args: &Args) -> Result<Value> {
    let file = file_argument(vm, args)?;
    let listener = Member::of(vm, vm.current_oid());
    let mut functions: Vec<_> = args.rest(1).iter().take(2).map_while(|&each| vm.str(each)).map(String::from).collect();
    let numbers = if args.values.len() == 5 { 3 } else { 1 + functions.len() };
    let (flag, lines) = (args.int(vm, numbers)?, args.int(vm, numbers + 1)?);
    let (flag, lines) = if flag > 1 && !args.has(numbers + 1) { (0, flag) } else { (flag, lines) };
    let Some(user) = vm.world().commands.player.filter(|&user| is_connected(vm.world(), user)) else {
        return Ok(Value::ZERO);
    };
    if desk(vm, user).is_some() {
        fail!("Tried to start an ed session, when already active.");
    }
    vm.hold(user);
    let (world, dialect) = (vm.world(), &vm.world().config.dialect);
    let is_mortal = dialect.has("RESTRICTED_ED") && !dialect.has("NO_WIZARDS") && !world.objects[user].wizard;
    let mut session = Session::new(vm, user, flag != 0 || is_mortal, lines)?;
    session.on_exit = functions.pop().map(|name| (listener, name));
    session.on_write = functions.pop().map(|name| (listener, name));
    let output = start(vm, session, file.as_deref(), true)?;
    show(vm, user, &output).map(|()| Value::ZERO)
}

fn show(vm: &mut Machine, user: Oid, output: &str) -> Result<()> {
    if output.is_empty() {
        return Ok(());
    }
    let mut text = vm.new_string(output)?;
    if vm.world().config.dialect.has("RECEIVE_ED") {
        let file = desk(vm, user).map_or(Ok(Value::ZERO), |desk| vm.new_string(&desk.file))?;
        match call_named(vm, user, vm.new_symbol("receive_ed")?, &[text, file], Origin::Driver)? {
            Some(answer) if vm.str(answer).is_some() => text = answer,
            Some(answer) if !vm.is_zero(answer) => return Ok(()),
            _ => {}
        }
    }
    messages::tell(vm, user, text)
}

fn tell_of_exit(vm: &mut Machine, session: &Session) -> Result<()> {
    let Some((listener, function)) = session.on_exit.as_ref().filter(|(listener, _)| listener.exists(vm)) else {
        return Ok(());
    };
    call_named(vm, listener.oid, vm.new_symbol(function)?, &[], Origin::Timer).map(drop)
}

/// The prompt of a user whose lines go to `ed`. `None` for any other.
pub fn prompt(vm: &Machine, user: Oid) -> Option<&'static str> {
    desk(vm, user).filter(|desk| desk.takes_input)?;
    Some(if let Some((Mode::Insert(_), _)) = mode(vm, user) { "*\x08" } else { ":" })
}

/// Takes a line from a user who has a [`prompt`].
pub fn input(vm: &mut Machine, user: Oid, line: &str) -> Result<()> {
    vm.hold(user);
    let (output, ended) = run(vm, user, line)?;
    show(vm, user, &output)?;
    ended.map_or(Ok(()), |session| tell_of_exit(vm, &session))
}

/// Moves a session of `ed` along with the connection that it reads.
pub fn follow(vm: &mut Machine, from: Oid, to: Oid) {
    if prompt(vm, from).is_some()
        && let Some(mut desk) = sessions(vm).remove(&from)
    {
        desk.session.iter_mut().for_each(|session| session.owner = to);
        vm.world_mut().objects[to].extra_mut();
        sessions(vm).insert(to, desk);
    }
}

/// Ends the session, if any, of an object that is being destructed, or has lost the connection that `ed` reads.
pub fn abandon(vm: &mut Machine, owner: Oid) -> Result<()> {
    let Some(Desk { file, takes_input, session: Some(session), .. }) = sessions(vm).remove(&owner) else {
        return Ok(());
    };
    // FluffOS drops the leading slash for `ed_start` only.
    session.rescue(vm, if takes_input { &file } else { &file[1..] })?;
    tell_of_exit(vm, &session)
}
