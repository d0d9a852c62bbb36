//! The call stack, errors and closures.

use hauki_interp::isa::Origin;
use hauki_interp::{Args, ClosureView, Error, FrameView, Machine, Result, Value, fail};

use super::names;
use crate::compiler::ANONYMOUS;
use crate::world::calls::needs_its_owner;
use crate::world::{Hosted, evaluation, master};

efuns! {
    /// Raises an error. `catch` gives the text with `*` before it and a newline at its end.
    "void error(string)", Pure => error;
    /// The object that called this one, or the one that many calls further back. -1 gives them all in an array.
    "mixed previous_object(int = 0)", ReadsFrames => previous_object;
    /// The same as `previous_object(-1)`.
    "object *all_previous_objects()", ReadsFrames => all_previous_objects;
    /// How the running function was called: `"local"`, `"call_other"`, `"driver"`, `"internal"` (a call-out), `"efun"`,
    /// `"simul"` or `"functional"`.
    "string origin()", ReadsFrames => origin;
    /// One entry for each frame, innermost first: its program (0), object (1), function (2), origin (3), or file and
    /// line (4).
    "mixed *call_stack(int = 0)", ReadsFrames => call_stack;
    /// A mapping for each frame, outermost first, as the master's `error_handler()` gets them.
    "mixed *dump_trace()", ReadsFrames => |vm, _| evaluation::trace(vm);
    /// 0 unless the value is a closure. Otherwise its kind (2 a function, 3 an efun, 5 an expression or anonymous
    /// function), plus 16 if it has bound arguments, 32 if its owner is destructed and 64 if it cannot be rebound.
    "int functionp(mixed)", Pure => functionp;
    /// The object in which a closure runs.
    "object function_owner(function)", Pure => function_owner;
    /// A copy of a closure that runs in another object. It must not use its owner's variables or functions.
    "function bind(function, object)", Any => bind;
}

/// Argument `index`, which must be a closure or the name of a function.
pub(super) fn function(vm: &Machine, args: &Args, index: usize) -> Result<Value> {
    let value = args[index];
    if vm.str(value).is_some() || vm.closure(value).is_some() {
        Ok(value)
    } else {
        Err(args.bad(vm, index, "string or function"))
    }
}

pub(super) fn closure<'a>(vm: &'a Machine, args: &Args, index: usize) -> Result<ClosureView<'a>> {
    vm.closure(args[index]).ok_or_else(|| args.bad(vm, index, "function"))
}

fn error(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = args.str(vm, 0)?;
    Err(Error::new([text.strip_suffix('\n').unwrap_or(text), "\n"].concat()))
}

fn previous_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    match args.int(vm, 0)? {
        -1 => all_previous_objects(vm, args),
        depth => Ok(vm.handle_or_zero(vm.previous_objects().nth(usize::try_from(depth).unwrap_or(0)))),
    }
}

fn all_previous_objects(vm: &mut Machine, _: &Args) -> Result<Value> {
    vm.handles(&vm.previous_objects().collect::<Vec<_>>())
}

fn origin_name(frame: &FrameView) -> &'static str {
    match frame.origin {
        Origin::Closure if &*frame.code().name == ANONYMOUS => "functional",
        Origin::Closure => "local",
        Origin::Timer => "internal",
        other => other.name(),
    }
}

fn origin(vm: &mut Machine, _: &Args) -> Result<Value> {
    vm.new_string(vm.frames().next().map_or("driver", |frame| origin_name(&frame)))
}

fn call_stack(vm: &mut Machine, args: &Args) -> Result<Value> {
    let kind = args.int(vm, 0)?;
    names::make_room(vm);
    let describe = |frame: FrameView| match kind {
        0 => names::string(vm, &frame.code().program),
        1 => Ok(vm.handle_or_zero(Some(frame.oid))),
        2 => names::string_in(vm, &frame.entry.body().code, &frame.code().name),
        3 => vm.new_string(origin_name(&frame)),
        4 => vm.new_string(&frame.line().map(|line| format!("{}:{}", line.file, line.line)).unwrap_or_default()),
        _ => fail!("First argument of call_stack() must be 0, 1, 2, 3, or 4."),
    };
    let mut stack = vm.build_array(8)?;
    vm.frames().try_for_each(|frame| stack.push(describe(frame)?))?;
    Ok(stack.finish())
}

fn functionp(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(closure) = vm.closure(args[0]) else { return Ok(Value::ZERO) };
    let (entry, code) = (closure.entry(), closure.entry().code());
    let kind = if code.hidden {
        3
    } else if &*code.name == ANONYMOUS {
        5
    } else {
        2
    };
    let flags =
        [(16, !closure.bound().is_empty()), (32, !vm.is_alive(closure.owner())), (64, needs_its_owner(vm, entry))];
    Ok(Value::small(flags.into_iter().filter(|&(_, set)| set).fold(kind, |all, (flag, _)| all | flag)))
}

fn function_owner(vm: &mut Machine, args: &Args) -> Result<Value> {
    let owner = closure(vm, args, 0)?.owner();
    Ok(if vm.is_alive(owner) { vm.valid_handle(owner) } else { Value::NIL })
}

fn bind(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (old, owner) = (closure(vm, args, 0)?, args.object(vm, 1)?);
    if old.owner() == owner {
        return Ok(args[0]);
    }
    if needs_its_owner(vm, old.entry()) {
        let is_anonymous = &*old.entry().code().name == ANONYMOUS;
        let what = if is_anonymous {
            "functional that references globals or local functions"
        } else {
            "pointer to a local function"
        };
        fail!("Illegal to rebind a {what}.");
    }
    let parties = vec![vm.handle_or_zero(vm.this_object()), vm.handle_or_zero(Some(old.owner())), args[1]];
    if !master::allows(vm, "valid_bind", |_| Ok(parties))? {
        fail!("Master object denied permission to bind() function pointer.");
    }
    if !vm.is_alive(owner) {
        fail!("The new owner of the function pointer was destructed.");
    }
    vm.new_rebound_closure(args[0], owner, closure(vm, args, 0)?.bound())
}
