//! Telnet's commands, and the protocols that games carry in it. Other kinds of connection ignore them.

use hauki_interp::{Args, Machine, Result, Value, View};

use super::input::{NOT_CONNECTED, given, players};
use crate::net::telnet::{self, Side};
use crate::net::users::{self, Connection};
use crate::world::Hosted;

efuns! {
    /// Whether a user's client has agreed to GMCP.
    "int has_gmcp(object = this_object())", Pure => has::<{ telnet::GMCP }>;
    /// Whether a user's client has agreed to MSDP.
    "int has_msdp(object = this_object())", Pure => has::<{ telnet::MSDP }>;
    /// Whether a user's client has agreed to MSP.
    "int has_msp(object = this_object())", Pure => has::<{ telnet::MSP }>;
    /// Whether a user's client has agreed to MXP.
    "int has_mxp(object = this_object())", Pure => has::<{ telnet::MXP }>;
    /// Whether a user's client has agreed to ZMP.
    "int has_zmp(object = this_object())", Pure => has::<{ telnet::ZMP }>;
    /// Whether a user's output is compressed, by MCCP.
    "int compressedp(object)", Pure => has::<{ telnet::MCCP2 }>;
    /// Sends this object's client a GMCP message: a package's name, a space and JSON.
    "void send_gmcp(string)", ReadsFrames => send_gmcp;
    /// Sends this object's client an MSDP variable.
    "void send_msdp_variable(string, string|float|int|buffer)", ReadsFrames => send_msdp_variable;
    /// Sends the client of `this_player()` a ZMP command, with the strings of an array.
    "void send_zmp(string, string *)", Pure => send_zmp;
    /// Sends this object's client an MSP trigger, if it has agreed to MSP.
    "void telnet_msp_oob(string)", ReadsFrames => telnet_msp_oob;
    /// Tells this object's client to start on MXP.
    "void act_mxp()", ReadsFrames => |vm, _| with_own(vm, |own| own.subnegotiate(telnet::MXP, &[]));
    /// Asks this object's client for its next terminal type, which comes to `terminal_type()`.
    "void request_term_type()", ReadsFrames => |vm, _| with_own(vm, |own| own.subnegotiate(telnet::TERMINAL_TYPE, &[1]));
    /// Asks the client of `this_player()` to tell its terminal types, if it has not agreed to yet.
    "void start_request_term_type()", Pure => start_request_term_type;
    /// Asks this object's client to tell `window_size()` of its size, or with 0 to stop.
    "void request_term_size(int = 1)", ReadsFrames => request_term_size;
    /// Sends this object's client a Go Ahead, which marks the end of a prompt.
    "void telnet_ga()", ReadsFrames => command::<{ telnet::GA }>;
    /// Sends this object's client a command that does nothing, to keep the connection alive.
    "void telnet_nop()", ReadsFrames => command::<{ telnet::NOP }>;
    /// Sends a user's client a NUL. Gives 1, or -2 if the object has no connection.
    "int send_nullbyte(object)", Pure => send_nullbyte;
}

fn with_own(vm: &mut Machine, act: impl FnOnce(&mut Connection)) -> Result<Value> {
    let this = vm.current_oid();
    if let Some(connection) = users::connection_mut(vm.world_mut(), this) {
        act(connection);
    }
    Ok(Value::ZERO)
}

fn has<const OPTION: u8>(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(users::connection(vm.world(), args.object(vm, 0)?).is_some_and(|connection| connection.has(OPTION)).into())
}

fn command<const COMMAND: u8>(vm: &mut Machine, _: &Args) -> Result<Value> {
    with_own(vm, |own| own.with_telnet(|telnet, wire| telnet.send_raw(&[telnet::IAC, COMMAND], wire)))
}

fn send_gmcp(vm: &mut Machine, args: &Args) -> Result<Value> {
    let message = args.str(vm, 0)?.to_owned();
    with_own(vm, |own| own.subnegotiate(telnet::GMCP, message.as_bytes()))
}

fn send_msdp_variable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let value = match (vm.view(args[1]), vm.buffer(args[1])) {
        (_, Some(bytes)) => bytes.to_vec(),
        (View::Int(n), _) => n.to_string().into(),
        (View::Float(x), _) => format!("{x:.6}").into(),
        _ => args.str(vm, 1)?.into(),
    };
    let payload = [&[1], args.str(vm, 0)?.as_bytes(), &[2], &value].concat();
    with_own(vm, |own| own.subnegotiate(telnet::MSDP, &payload))
}

fn send_zmp(vm: &mut Machine, args: &Args) -> Result<Value> {
    let words = [args.str(vm, 0)?].into_iter().chain(args.array(vm, 1)?.iter().filter_map(|&word| vm.str(word)));
    let payload: Vec<_> = words.flat_map(|word| word.bytes().filter(|&byte| byte != 0).chain([0])).collect();
    players(vm).into_iter().for_each(|connection| connection.subnegotiate(telnet::ZMP, &payload));
    Ok(Value::ZERO)
}

fn telnet_msp_oob(vm: &mut Machine, args: &Args) -> Result<Value> {
    let trigger = args.str(vm, 0)?.to_owned();
    with_own(vm, |own| {
        if own.has(telnet::MSP) {
            own.subnegotiate(telnet::MSP, trigger.as_bytes());
        }
    })
}

fn start_request_term_type(vm: &mut Machine, _: &Args) -> Result<Value> {
    players(vm).into_iter().for_each(|connection| connection.request(Side::Client, telnet::TERMINAL_TYPE, true));
    Ok(Value::ZERO)
}

fn request_term_size(vm: &mut Machine, args: &Args) -> Result<Value> {
    let on = args.int(vm, 0)? != 0;
    with_own(vm, |own| own.request(Side::Client, telnet::WINDOW_SIZE, on))
}

fn send_nullbyte(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(given(vm, args)?.map(|connection| connection.send_bytes(&[0])).map_or(NOT_CONNECTED, |()| Value::ONE))
}
