//! Sockets, and programs outside the driver. Each efun needs the consent of a mudlib's master.

use std::net::SocketAddr;
use std::process::Command;

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Error, Machine, Result, Value, View, fail};

use crate::efuns::calls::function;
use crate::formats::save::save_value;
use crate::net::sockets::{self, Entry, Failure, Mode, Occasion, show_address};
use crate::net::{ports, users};
use crate::world::callbacks::Callback;
use crate::world::{self, Access, Hosted, calls, master};

efuns! {
    /// A new socket in one of the modes of `socket.h`, with its read and close callbacks. Like the efuns that follow,
    /// it gives a negative number of `socket_err.h` if it fails, or if the master's `valid_socket()` refuses.
    "int socket_create(int, string|function, string|function?)", Any => |vm, args| status(create(vm, args));
    /// Binds a socket to a port of the `mud ip`, or to the address given as `"127.0.0.1 23"`. Port 0 is any free one.
    "int socket_bind(int, int, string?)", Any => |vm, args| status(bind(vm, args));
    /// Has a bound socket call a function for each caller. A TLS socket needs its certificate and key by now.
    "int socket_listen(int, string|function)", Any => |vm, args| status(listen(vm, args));
    /// A socket for the next caller, with its read and write callbacks.
    "int socket_accept(int, string|function, string|function)", Any => |vm, args| status(accept(vm, args));
    /// Starts to connect to an address such as `"127.0.0.1 23"`. The second callback is called when that has worked.
    "int socket_connect(int, string, string|function, string|function)", Any => |vm, args| status(connect(vm, args));
    /// Sends a message, which for a datagram needs an address. `EECALLBACK` means that it has been taken, and that no
    /// more is until the write callback has been called.
    "int socket_write(int, mixed, string?)", Any => |vm, args| status(write(vm, args));
    /// Closes a socket. What has been written is still sent.
    "int socket_close(int)", Any => |vm, args| status(close(vm, args));
    /// Offers a socket to an object, by calling a function with the descriptor and that object.
    "int socket_release(int, object, string|function)", Any => |vm, args| status(release(vm, args));
    /// Takes a socket that is being offered, with new read, write and close callbacks.
    "int socket_acquire(int, string|function, string|function, string|function)", Any => |vm, args| status(acquire(vm, args));
    /// What an error number means.
    "string socket_error(int)", Pure => |vm, args| vm.new_string(sockets::describe(args.int(vm, 0)?));
    /// The address of the other end of a socket or of a user's connection. With the flag, that of this end.
    "string socket_address(int|object, int = 0)", Pure => socket_address;
    /// Sets an option of TLS: 1 is whether to verify the server (by default it is), 2 the server's name, and 3 and 4
    /// the mudlib's PEM files with a listener's certificate and key.
    "void socket_set_option(int, int, mixed)", ReadsFrames => set_option;
    /// What `socket_set_option` has set.
    "mixed socket_get_option(int, int)", Pure => get_option;
    /// `({ descriptor, state, mode, local address, remote address, owner })` for a socket, or an array of all those.
    "mixed *socket_status(int?)", Pure => socket_status;
    /// Runs the config's `external_cmd_N` with further arguments, and no shell. Gives a socket to the program's input
    /// and output, which has these read, write and close callbacks.
    "int external_start(int, string|string *, string|function, string|function, string|function?)", Any => |vm, args| status(external_start(vm, args));
}

/// A socket efun fails with a number, unless it is misused.
enum Refusal {
    Number(Failure),
    Error(Error),
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Number(failure)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Outcome = Result<usize, Refusal>;

const SUCCESS: Outcome = Ok(1);

fn status(outcome: Outcome) -> Result<Value> {
    match outcome {
        Ok(number) => Ok(Value::small(number as i32)),
        Err(Refusal::Number(failure)) => Ok(Value::small(failure as i32)),
        Err(Refusal::Error(error)) => Err(error),
    }
}

fn descriptor(vm: &Machine, args: &Args) -> Result<usize> {
    Ok(args.int(vm, 0)?.try_into().unwrap_or(usize::MAX))
}

fn entry(vm: &Machine, descriptor: usize) -> Result<&Entry, Failure> {
    vm.world().net().sockets.get(descriptor)
}

/// Asks the master, and a script has none to say yes.
fn consent(vm: &mut Machine, action: &str, details: [Value; 4]) -> Result<(), Refusal> {
    let caller = vm.handle_or_zero(vm.this_object());
    let args = |vm: &Machine| Ok(vec![caller, vm.new_string(action)?, vm.new_array(&details)?]);
    let answer = master::ask(vm, "valid_socket", args)?;
    Ok(answer.filter(|&answer| !vm.is_zero(answer)).map(drop).ok_or(Failure::Security)?)
}

fn consent_to_new(vm: &mut Machine, action: &str) -> Result<(), Refusal> {
    let none = Value::small(-1);
    consent(vm, action, [none, vm.handle_or_zero(vm.this_object()), vm.new_string("N/A")?, none])
}

/// The descriptor in the first argument, once the master has agreed. `target` is where a message would go.
fn permitted(vm: &mut Machine, args: &Args, target: Option<SocketAddr>) -> Result<usize, Refusal> {
    let descriptor = descriptor(vm, args)?;
    let found = entry(vm, descriptor).ok();
    let remote = target.or(found.and_then(|entry| entry.socket.remote)).unwrap_or(NOWHERE);
    let owner = found.map_or(Value::ZERO, |entry| vm.hold(entry.owner));
    let details = [args[0], owner, vm.new_string(&remote.ip().to_string())?, Value::small(remote.port().into())];
    consent(vm, args.name.trim_start_matches("socket_"), details)?;
    Ok(descriptor)
}

/// As [`permitted`], for a socket that must be the current object's.
fn own(vm: &mut Machine, args: &Args, target: Option<SocketAddr>) -> Result<usize, Refusal> {
    let descriptor = permitted(vm, args, target)?;
    check_owner(vm, descriptor)?;
    Ok(descriptor)
}

fn check_owner(vm: &Machine, descriptor: usize) -> Result<(), Failure> {
    (Some(entry(vm, descriptor)?.owner) == vm.this_object()).then_some(()).ok_or(Failure::Security)
}

const NOWHERE: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::UNSPECIFIED), 0);

fn parse_address(text: &str) -> Result<SocketAddr, Failure> {
    let parse = |(ip, port): (&str, &str)| Some(SocketAddr::new(ip.parse().ok()?, port.trim().parse().ok()?));
    text.trim().split_once(' ').and_then(parse).ok_or(Failure::BadAddress)
}

/// Checks the callbacks that start at argument `first`, before anything has been changed. One that is 0 is none.
fn check_callbacks(vm: &Machine, args: &Args, first: usize) -> Result<()> {
    (first..args.values.len()).filter(|&at| !vm.is_zero(args[at])).try_for_each(|at| function(vm, args, at).map(drop))
}

fn set_callbacks(vm: &mut Machine, descriptor: usize, occasions: &[Occasion], functions: &[Value]) -> Result<()> {
    for (&occasion, &function) in occasions.iter().zip(functions) {
        let callback = (!vm.is_zero(function)).then(|| Callback::new(vm, function, &[])).transpose()?;
        sockets::set_callback(vm, descriptor, occasion, callback);
    }
    Ok(())
}

const ALL_OCCASIONS: &[Occasion] = &[Occasion::Read, Occasion::Write, Occasion::Close];

fn create(vm: &mut Machine, args: &Args) -> Outcome {
    let mode = args.int(vm, 0)?;
    check_callbacks(vm, args, 1)?;
    consent_to_new(vm, "create")?;
    let descriptor = sockets::create(vm, Mode::numbered(mode).ok_or(Failure::Mode)?)?;
    set_callbacks(vm, descriptor, &[Occasion::Read, Occasion::Close], args.rest(1))?;
    Ok(descriptor)
}

fn bind(vm: &mut Machine, args: &Args) -> Outcome {
    let descriptor = own(vm, args, None)?;
    let address = match args.has(2) {
        true => parse_address(args.str(vm, 2)?)?,
        false => SocketAddr::new(
            ports::own_address(&vm.world().config).map_err(|_| Failure::Bind)?,
            args.int(vm, 1)?.try_into().map_err(|_| Failure::Bind)?,
        ),
    };
    vm.world_mut().net_mut().with_socket(descriptor, |socket, _| socket.bind(address))?;
    SUCCESS
}

fn listen(vm: &mut Machine, args: &Args) -> Outcome {
    check_callbacks(vm, args, 1)?;
    let descriptor = own(vm, args, None)?;
    let Entry { socket, tls: options, .. } = entry(vm, descriptor)?;
    let mut tls = None;
    if socket.mode.is_tls() {
        let [certificate, key] = [options.certificate.clone(), options.key.clone()];
        let (certificate, key) = (read_pem(vm, &certificate)?, read_pem(vm, &key)?);
        tls = Some(sockets::acceptor(&certificate, &key).map_err(|cause| cannot_listen("TLS", cause))?);
        check_owner(vm, descriptor)?;
    }
    vm.world_mut().net_mut().with_socket(descriptor, |socket, _| socket.listen(tls))?;
    set_callbacks(vm, descriptor, &[Occasion::Read], args.rest(1))?;
    SUCCESS
}

fn read_pem(vm: &mut Machine, name: &str) -> Result<Vec<u8>, Refusal> {
    let path = world::permit(vm, name, Access::Read, "socket_listen")?.ok_or(Failure::Security)?;
    Ok(vm.world().files.read(&path, 1 << 20).map_err(|cause| cannot_listen(&format!("the file '{name}'"), cause))?)
}

fn cannot_listen(what: &str, cause: std::io::Error) -> Failure {
    tracing::warn!("socket_listen() cannot use {what}: {cause}");
    Failure::Listen
}

fn accept(vm: &mut Machine, args: &Args) -> Outcome {
    check_callbacks(vm, args, 1)?;
    let listener = own(vm, args, None)?;
    let descriptor = sockets::accept(vm, listener)?;
    let on_close = entry(vm, listener)?.callbacks[Occasion::Close as usize].as_ref().map(|each| each.duplicate(vm));
    sockets::set_callback(vm, descriptor, Occasion::Close, on_close);
    set_callbacks(vm, descriptor, &ALL_OCCASIONS[..2], args.rest(1))?;
    Ok(descriptor)
}

fn connect(vm: &mut Machine, args: &Args) -> Outcome {
    check_callbacks(vm, args, 2)?;
    let address = parse_address(args.str(vm, 1)?);
    let (descriptor, address) = (own(vm, args, address.ok())?, address?);
    let net = vm.world_mut().net_mut();
    let tls = net.tls_client(descriptor, address)?;
    net.with_socket(descriptor, |socket, _| socket.connect(address, tls))?;
    set_callbacks(vm, descriptor, &ALL_OCCASIONS[..2], args.rest(2))?;
    SUCCESS
}

fn write(vm: &mut Machine, args: &Args) -> Outcome {
    let address = args.has(2).then(|| args.str(vm, 2).map(parse_address)).transpose()?;
    let descriptor = own(vm, args, address.and_then(Result::ok))?;
    let mode = entry(vm, descriptor)?.socket.mode;
    let bytes = encode(vm, mode, args[1])?;
    vm.world_mut().net_mut().with_socket(descriptor, |socket, traffic| match (mode.is_datagram(), address) {
        (true, address) => socket.send_to(&bytes, address.ok_or(Failure::NoAddress)??, traffic),
        (false, None) => socket.write(bytes, traffic),
        (false, Some(_)) => Err(Failure::BadAddress),
    })?;
    SUCCESS
}

fn encode(vm: &Machine, mode: Mode, message: Value) -> Result<Vec<u8>, Failure> {
    if mode == Mode::Mud && vm.object(message).is_none() {
        let text = save_value(vm, message).map_err(|_| Failure::BadData)?;
        return Ok([&(text.len() as u32 + 1).to_be_bytes(), text.as_bytes(), &[0]].concat());
    }
    if let Some(numbers) = vm.array(message).filter(|_| !mode.is_datagram()) {
        let word = |&each: &Value| match vm.view(each) {
            View::Float(x) => x.to_le_bytes(),
            _ => vm.int(each).unwrap_or(0).to_le_bytes(),
        };
        return Ok(numbers.iter().flat_map(word).collect());
    }
    vm.str(message).map(str::as_bytes).or(vm.buffer(message)).map(Vec::from).ok_or(Failure::Type)
}

fn close(vm: &mut Machine, args: &Args) -> Outcome {
    let descriptor = own(vm, args, None)?;
    sockets::close(vm, descriptor);
    SUCCESS
}

fn release(vm: &mut Machine, args: &Args) -> Outcome {
    let (heir, offer) = (args.object(vm, 1)?, function(vm, args, 2)?);
    let descriptor = own(vm, args, None)?;
    let entry = vm.world_mut().net_mut().sockets.get_mut(descriptor)?;
    if entry.heir.is_some() {
        return Err(Failure::Released.into());
    }
    entry.heir = Some(heir);
    let result = calls::call_back(vm, heir, offer, &[args[0], args[1]], Origin::Timer);
    let is_left = vm.world_mut().net_mut().sockets.get_mut(descriptor).is_ok_and(|entry| entry.heir.take().is_some());
    result?;
    if is_left { Err(Failure::NotReleased.into()) } else { SUCCESS }
}

fn acquire(vm: &mut Machine, args: &Args) -> Outcome {
    check_callbacks(vm, args, 1)?;
    let (descriptor, this) = (permitted(vm, args, None)?, vm.this_object());
    let world = vm.world_mut();
    let entry = world.net_mut().sockets.get_mut(descriptor)?;
    entry.heir.ok_or(Failure::NotReleased)?;
    let owner = entry.heir.take_if(|heir| Some(*heir) == this).ok_or(Failure::Security)?;
    entry.owner = owner;
    world.objects[owner].extra_mut().has_had_sockets = true;
    set_callbacks(vm, descriptor, ALL_OCCASIONS, args.rest(1))?;
    SUCCESS
}

fn external_start(vm: &mut Machine, args: &Args) -> Outcome {
    check_callbacks(vm, args, 2)?;
    consent_to_new(vm, "external")?;
    let words = |line: &str| {
        shlex::split(line).ok_or_else(|| Error::new(format!("external_start(): a quote is left open in {line}\n")))
    };
    let Some(line) = vm.world().config.external_commands.get(&descriptor(vm, args)?) else {
        return Err(Error::new("Bad argument 1 to external_start()\n").into());
    };
    let mut arguments = words(line)?;
    let program = arguments.drain(..arguments.len().min(1)).next().ok_or(Failure::Socket)?;
    arguments.extend(match vm.array(args[1]) {
        None => words(args.str(vm, 1)?)?,
        Some(all) => {
            let strings: Option<_> = all.iter().map(|&each| vm.str(each).map(str::to_owned)).collect();
            strings.ok_or_else(|| args.bad(vm, 1, "array of strings"))?
        }
    });
    let mut command = Command::new(program);
    command.args(arguments);
    for (name, value) in &vm.world().efuns().os_environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let descriptor = sockets::spawn(vm, command)?;
    set_callbacks(vm, descriptor, ALL_OCCASIONS, args.rest(2))?;
    Ok(descriptor)
}

fn socket_address(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (world, is_local) = (vm.world(), args.int(vm, 1)? != 0);
    let address = match vm.object(args[0]) {
        Some(user) => match users::connection(world, user) {
            Some(connection) => {
                Some(if is_local { world.net().ports[connection.port].address } else { connection.peer })
            }
            None => return Ok(Value::NIL),
        },
        None => match entry(vm, descriptor(vm, args)?) {
            Ok(Entry { socket, .. }) if is_local => socket.local,
            Ok(Entry { socket, .. }) => socket.remote,
            Err(_) => return vm.new_string(" 0"),
        },
    };
    vm.new_string(&show_address(address.unwrap_or(NOWHERE)))
}

const VERIFY_PEER: i64 = 1;
const HOST_NAME: i64 = 2;
const CERTIFICATE: i64 = 3;
const KEY: i64 = 4;

fn set_option(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (descriptor, option, this) = (descriptor(vm, args)?, args.int(vm, 1)?, vm.this_object());
    let (heap, world) = vm.split::<world::World>();
    let Some(entry) = world.net_mut().sockets.get_mut(descriptor).ok().filter(|entry| Some(entry.owner) == this) else {
        fail!("Bad socket descriptor: {}", args.int(heap, 0)?);
    };
    match option {
        VERIFY_PEER => entry.tls.trusts_anyone = args.int(heap, 2)? == 0,
        HOST_NAME => entry.tls.host_name = args.str(heap, 2)?.into(),
        CERTIFICATE => entry.tls.certificate = args.str(heap, 2)?.into(),
        KEY => entry.tls.key = args.str(heap, 2)?.into(),
        _ => fail!("Unknown socket option: {option}"),
    }
    Ok(Value::ZERO)
}

fn get_option(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Ok(Entry { tls, .. }) = entry(vm, descriptor(vm, args)?) else {
        fail!("Bad socket descriptor: {}", args.int(vm, 0)?);
    };
    match args.int(vm, 1)? {
        VERIFY_PEER => Ok((!tls.trusts_anyone).into()),
        HOST_NAME => vm.new_string(&tls.host_name),
        CERTIFICATE => vm.new_string(&tls.certificate),
        KEY => vm.new_string(&tls.key),
        option => fail!("Unknown socket option: {option}"),
    }
}

fn socket_status(vm: &mut Machine, args: &Args) -> Result<Value> {
    let describe = |(descriptor, entry): (usize, Option<&Entry>)| {
        let address = |address: Option<SocketAddr>| {
            vm.new_string(&address.map(|address| show_address(address).replace(' ', ".")).unwrap_or_default())
        };
        let socket = entry.map(|entry| &entry.socket);
        vm.new_array(&[
            Value::small(entry.map_or(-1, |_| descriptor as i32)),
            vm.new_string(socket.map_or("CLOSED", |socket| socket.state_name()))?,
            vm.new_string(socket.map_or(Mode::Mud, |socket| socket.mode).name())?,
            address(socket.and_then(|socket| socket.local))?,
            address(socket.and_then(|socket| socket.remote))?,
            vm.handle_or_zero(entry.map(|entry| entry.owner)),
        ])
    };
    let mut all = vm.world().net().sockets.all().enumerate();
    if args.has(0) {
        return all.nth(descriptor(vm, args)?).map_or(Ok(Value::ZERO), describe);
    }
    vm.new_array(&all.map(describe).collect::<Result<Vec<_>>>()?)
}
