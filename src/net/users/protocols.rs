//! The telnet options that a game offers, and the applies that hear of them.

use hauki_interp::{Machine, Oid, Result, Value};

use super::{Id, Protocol, apply, connection_mut, user_of};
use crate::config::{Int, Text};
use crate::net::Net;
use crate::net::telnet::{self, Notice, Side};
use crate::world::{Hosted, World, evaluation, master};

/// Starts a subnegotiation that asks, one that answers, and one that tells of a change.
const SEND: u8 = 1;
const IS: u8 = 0;
const INFO: u8 = 2;
/// A compressor takes some 300 KiB, so a client that finds more than this many connected is not offered one.
const MAX_COMPRESSED: usize = 200;
/// The most variables that are taken from one message of NEW-ENVIRON.
const MAX_VARIABLES: usize = 64;

pub fn offer(World { layers, config, .. }: &mut World, id: Id) {
    let net: &mut Net = layers.net.get_mut();
    let has_room = net.users.all().len() <= MAX_COMPRESSED;
    let Some(connection) = net.writable(id) else { return };
    let options = [
        (Side::Client, telnet::TERMINAL_TYPE, true),
        (Side::Client, telnet::WINDOW_SIZE, true),
        (Side::Client, telnet::NEW_ENVIRON, true),
        (Side::Server, telnet::MCCP2, has_room && connection.protocol == Protocol::Telnet),
        (Side::Client, telnet::MXP, config.flag(Int::EnableMxp)),
        (Side::Server, telnet::GMCP, config.flag(Int::EnableGmcp)),
        (Side::Server, telnet::MSDP, config.flag(Int::EnableMsdp)),
        (Side::Server, telnet::ZMP, config.flag(Int::EnableZmp)),
        (Side::Server, telnet::MSSP, config.flag(Int::EnableMssp)),
        (Side::Server, telnet::CHARSET, true),
        (Side::Server, telnet::MSP, config.flag(Int::EnableMsp)),
    ];
    for (side, option, _) in options.into_iter().filter(|&(_, _, is_offered)| is_offered) {
        connection.request(side, option, true);
    }
}

pub fn heed(vm: &mut Machine, id: Id, notice: Notice) {
    let Some(user) = user_of(vm, id) else { return };
    evaluation::run(vm, |vm| {
        vm.hold(user);
        match notice {
            Notice::Enabled(option) => enabled(vm, user, option),
            Notice::Subnegotiation(option, payload) => subnegotiation(vm, user, option, &payload),
        }
    });
}

fn enabled(vm: &mut Machine, user: Oid, option: u8) -> Result<()> {
    let mut tell = |function| apply(vm, user, function, &[]).map(drop);
    let reply = match option {
        telnet::GMCP => return tell("gmcp_enable"),
        telnet::MSDP => return tell("msdp_enable"),
        telnet::MSP => return tell("msp_enable"),
        telnet::MXP => return tell("mxp_enable"),
        telnet::TERMINAL_TYPE | telnet::NEW_ENVIRON => vec![SEND],
        telnet::CHARSET => {
            let Some(connection) = connection_mut(vm.world_mut(), user) else { return Ok(()) };
            format!("\x01;{}", connection.codec.name()).into_bytes()
        }
        telnet::MSSP => server_status(vm)?.into_bytes(),
        _ => return Ok(()),
    };
    connection_mut(vm.world_mut(), user).into_iter().for_each(|connection| connection.subnegotiate(option, &reply));
    Ok(())
}

fn subnegotiation(vm: &mut Machine, user: Oid, option: u8, payload: &[u8]) -> Result<()> {
    let text = |vm: &Machine, bytes: &[u8]| vm.new_string(&String::from_utf8_lossy(bytes));
    let (function, args) = match (option, payload) {
        (telnet::TERMINAL_TYPE, [IS, name @ ..]) => ("terminal_type", vec![text(vm, name)?]),
        (telnet::WINDOW_SIZE, &[a, b, c, d]) => {
            ("window_size", [[a, b], [c, d]].map(|size| Value::small(u16::from_be_bytes(size).into())).into())
        }
        (telnet::NEW_ENVIRON, [IS | INFO, list @ ..]) => {
            return variables(list).iter().take(MAX_VARIABLES).try_for_each(|[name, value]| {
                let args = [text(vm, name)?, text(vm, value)?];
                apply(vm, user, "receive_environ", &args).map(drop)
            });
        }
        (telnet::TERMINAL_TYPE | telnet::WINDOW_SIZE | telnet::NEW_ENVIRON, _) => return Ok(()),
        (telnet::GMCP, _) => ("gmcp", vec![text(vm, payload)?]),
        (telnet::MSDP, _) => ("msdp", vec![text(vm, payload)?]),
        (telnet::ZMP, [words @ .., 0]) => {
            let words = words.split(|&byte| byte == 0).map(|word| text(vm, word)).collect::<Result<Vec<_>>>()?;
            ("zmp_command", vec![words[0], vm.new_array(&words[1..])?])
        }
        // Mudlibs know the NUL of "IS" as an I.
        _ => ("telnet_suboption", vec![vm.new_string(&String::from_utf8_lossy(payload).replace('\0', "I"))?]),
    };
    apply(vm, user, function, &args).map(drop)
}

/// The names and values of RFC 1572.
fn variables(list: &[u8]) -> Vec<[Vec<u8>; 2]> {
    const VAR: u8 = 0;
    const VALUE: u8 = 1;
    const ESC: u8 = 2;
    const USERVAR: u8 = 3;
    let (mut found, mut part, mut bytes) = (Vec::<[Vec<u8>; 2]>::new(), 0, list.iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte, found.last_mut()) {
            (VAR | USERVAR, _) => {
                found.push(Default::default());
                part = 0;
            }
            (VALUE, _) => part = 1,
            (ESC, Some(variable)) => variable[part].extend(bytes.next()),
            (_, Some(variable)) => variable[part].push(byte),
            (_, None) => {}
        }
    }
    found
}

/// For MSSP: what the master's `get_mud_stats()` gives, and the three variables that are required.
fn server_status(vm: &mut Machine) -> Result<String> {
    let stats = master::consult(vm, "get_mud_stats", |_| Ok(Vec::new()))?.and_then(|stats| vm.mapping(stats));
    let world = vm.world();
    let mut variables = indexmap::IndexMap::from([
        ("NAME", vec![world.config.text(Text::Name).to_owned()]),
        ("PLAYERS", vec![world.net().users.all().len().to_string()]),
        ("UPTIME", vec![world.activity.start.time.as_second().to_string()]),
    ]);
    for (name, value) in stats.iter().flat_map(|stats| stats.iter()) {
        let show = |&each: &Value| vm.str(each).map(str::to_owned).or_else(|| Some(vm.int(each)?.to_string()));
        let values: Vec<_> = vm.array(value).unwrap_or(&[value]).iter().filter_map(show).collect();
        variables.extend(vm.str(name).zip((!values.is_empty()).then_some(values)));
    }
    let plain = |text: &str| text.replace(['\0', '\x01', '\x02'], "");
    let entry = |(name, values): (&str, Vec<String>)| {
        values.iter().fold(format!("\x01{}", plain(name)), |entry, value| entry + "\x02" + &plain(value))
    };
    Ok(variables.into_iter().map(entry).collect())
}
